// What a user is shown of a program's text. All of it is redacted, unless CLPROF_REDACT is 0.
#pragma once

#include "log/privacy/redaction.hpp"
#include "model/model.hpp"

namespace clprof::symbols {

// The text of a frame's line, trimmed: from the log, or else from the file, if that is the one that ran and
// all who may read the log may read it.
std::string source_text(const model::Frame& frame, const model::Process& process);

// The blocks around a frame's line, within its function. None if its source is not known.
std::optional<std::vector<log::Block>> blocks_around(const model::Frame& frame,
                                                     const model::Process& process);

// For text that an input holds, which an older release or another profiler did not redact.
std::string shown_line(std::string_view line, log::Language language);
std::string shown_command(std::string_view command);

// Whether a process ran on this machine since that last started, so that its paths mean the same here.
bool ran_here(const log::ProcessRecord& process);

}  // namespace clprof::symbols
