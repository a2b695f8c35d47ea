// Ranges, marks and names, as the log has them. Text is a literal or interned.
#pragma once

#include "log/records.hpp"

namespace clprof::shim::nvtx {

// These never open a log. What comes before the first GPU call, or is open when a window opens, is written
// then. A range belongs to the thread that begins it, and any thread may end it.
uint64_t begin_range(const char* domain, const char* name);
void end_range(uint64_t id);
// For a range that the program did not ask to have recorded: it is not kept if it ends before the first GPU
// call.
void end_unasked_range(uint64_t id);
void mark(const char* domain, const char* name);
void label(const log::LabelRecord& record);

// Interns a range's name. Programs that number their ranges could fill memory, so past 65,536 names digits
// become '#', and past twice that all new names are the same.
const char* range_name(std::string_view text);

void write_waiting();

}  // namespace clprof::shim::nvtx
