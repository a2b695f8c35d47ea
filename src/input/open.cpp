#include "input/open.hpp"

#include <filesystem>
#include <set>

#include "input/formats.hpp"
#include "input/imported_run.hpp"
#include "log/privacy/readers.hpp"
#include "model/layers.hpp"
#include "support/error.hpp"
#include "support/output_file.hpp"
#include "symbols/names.hpp"

namespace clprof::input {
namespace {

OpenedInputs open_each(const std::vector<std::string>& paths) {
  uint64_t bytes = 0;
  for (const std::string& path : paths) {
    std::error_code error;
    const uint64_t size = std::filesystem::file_size(path, error);
    bytes += error ? 0 : size;
  }
  Progress progress("Parsing", bytes);
  OpenedInputs opened;
  const auto attempt = [&](const auto& step) {
    try {
      step();
    } catch (const Error& error) {
      opened.unreadable.emplace_back(error.what());
    }
  };
  std::set<uint64_t> logs;
  ImportedRun imported(opened);
  const auto open_one = [&](const Location& location) {
    OpenedFile file = open_file(location, progress);
    if (const log::Readers readers = log::Readers().narrow_to(location.path); !readers.are_everyone)
      OutputFile::keep_private(readers.group);
    if (!file.log) {
      imported.add(std::move(file.imported));
    } else if (logs.insert(file.log->identity()).second) {
      opened.readable.push_back(std::move(file.log));
    } else {
      opened.duplicates.push_back(location.path);
    }
  };
  for (const std::string& path : paths) {
    attempt([&] {
      for (const Location& location : locations_in(path)) attempt([&] { open_one(location); });
    });
  }
  imported.finish();
  return opened;
}

}  // namespace

Trace open_trace(const std::vector<std::string>& paths, Filter filter,
                 std::vector<std::string> skipped_packages) {
  OpenedInputs opened = open_each(paths);
  if (opened.readable.empty() && opened.unreadable.size() == 1) throw Error("{}", opened.unreadable.front());
  if (opened.readable.empty())
    throw Error("none of the {} inputs can be read{}", opened.unreadable.size(),
                paths.empty() ? "" : "; " + opened.unreadable.front());
  Trace trace(std::move(opened), std::move(filter), std::move(skipped_packages));
  symbols::name_briefly(trace.model());
  model::name_layers(trace.model());
  return trace;
}

}  // namespace clprof::input
