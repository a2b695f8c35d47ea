#pragma once

#include "model/model.hpp"

namespace clprof::symbols {

// The text of a frame's line, trimmed. Empty if the file is not at hand, or was changed after the run began.
std::string source_text(const model::Frame& frame, const model::Process& process);

}  // namespace clprof::symbols
