#include "input/open.hpp"

#include <filesystem>
#include <set>

#include "input/formats.hpp"
#include "log/privacy/readers.hpp"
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
  std::set<uint64_t> seen;
  for (const std::string& path : paths) {
    try {
      auto inputs = open_inputs(path, progress);
      if (const log::Readers readers = log::Readers().narrow_to(path); !readers.are_everyone)
        OutputFile::keep_private(readers.group);
      if (seen.insert(inputs.front()->identity()).second) {
        std::ranges::move(inputs, std::back_inserter(opened.readable));
      } else {
        opened.duplicates.push_back(path);
      }
    } catch (const Error& error) {
      opened.unreadable.emplace_back(error.what());
    }
  }
  return opened;
}

}  // namespace

Trace open_trace(const std::vector<std::string>& paths, Filter filter,
                 std::vector<std::string> skipped_packages) {
  OpenedInputs opened = open_each(paths);
  if (opened.readable.empty() && opened.unreadable.size() == 1) throw Error("{}", opened.unreadable.front());
  if (opened.readable.empty())
    throw Error("none of the {} inputs can be read{}", paths.size(),
                paths.empty() ? "" : "; " + opened.unreadable.front());
  Trace trace(std::move(opened), std::move(filter), std::move(skipped_packages));
  symbols::name_briefly(trace.model());
  return trace;
}

}  // namespace clprof::input
