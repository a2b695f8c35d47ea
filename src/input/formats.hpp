#pragma once

#include "input/imported/imported_input.hpp"
#include "input/text/text_file.hpp"

namespace clprof::input {

class ForeignDatabase;
class ImportedFile;

// In one input.
inline constexpr size_t kMaxDevices = 1024;

// torch_npu writes NAME_ascend_pt/ASCEND_PROFILER_OUTPUT/trace_view.json for each rank.
inline constexpr std::string_view kAscendFolder = "ASCEND_PROFILER_OUTPUT";

// One of our logs, or else an input for each process in another profiler's file.
struct OpenedFile {
  std::unique_ptr<Input> log;
  std::vector<std::unique_ptr<ImportedInput>> imported;
};

// The file itself, or those in it if it is a zip archive.
std::vector<Location> locations_in(const std::string& path);
// It tells the format by the content, and throws an Error that says what the file is if it cannot be read.
// Another profiler's file is parsed now, and advances `progress` by its size.
OpenedFile open_file(const Location& location, Progress& progress);
// Whether it looks like a file of another profiler's that can be read.
bool is_foreign_input(const std::string& path);

std::unique_ptr<Input> open_log(const std::string& path);
void read_kineto_trace(ImportedFile& file);
void read_nsight_database(ForeignDatabase& database, ImportedFile& file);
void read_nvprof_database(ForeignDatabase& database, ImportedFile& file);
bool looks_like_nvprof_text(std::string_view first_bytes);
void read_nvprof_text(ImportedFile& file);
void read_legacy_log(ImportedFile& file);

}  // namespace clprof::input
