#pragma once

#include "model/model.hpp"

namespace clprof::symbols {

// The text of a frame's line, trimmed: from the log, or else from the file, if that is at hand and was not
// changed after the run began.
std::string source_text(const model::Frame& frame, const model::Process& process);

}  // namespace clprof::symbols
