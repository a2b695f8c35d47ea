#pragma once

#include "model/model.hpp"

namespace clprof::cli {

// The text of a frame's line, trimmed. Empty if the file is not at hand, or was changed after the run began.
std::string source_text(const trace::Frame& frame, const trace::Process& process);

}  // namespace clprof::cli
