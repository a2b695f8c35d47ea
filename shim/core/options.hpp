#pragma once

#include "settings/settings.hpp"

namespace clprof::shim {

// The CLPROF_ variables. The first call reads them, and warns of each bad one.
const settings::Settings& options();
void forget_options_after_fork();

}  // namespace clprof::shim
