#pragma once

#include "doctor/checkup.hpp"
#include "terminal/terminal.hpp"

namespace clprof::cli {

std::string as_text(const doctor::Checkup& checkup, const Terminal& terminal);

}  // namespace clprof::cli
