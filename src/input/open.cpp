#include "input/open.hpp"

#include <set>

#include "input/formats.hpp"
#include "support/error.hpp"
#include "symbols/names.hpp"

namespace clprof::input {

Trace open_trace(const std::vector<std::string>& paths, Filter filter,
                 std::vector<std::string> skipped_packages) {
  OpenedInputs opened;
  std::set<uint64_t> seen;
  for (const std::string& path : paths) {
    try {
      auto input = open_input(path);
      if (seen.insert(input->identity()).second) {
        opened.readable.push_back(std::move(input));
      } else {
        opened.duplicates.push_back(path);
      }
    } catch (const Error& error) {
      opened.unreadable.emplace_back(error.what());
    }
  }
  if (opened.readable.empty() && opened.unreadable.size() == 1) throw Error("{}", opened.unreadable.front());
  if (opened.readable.empty())
    throw Error("none of the {} inputs can be read{}", paths.size(),
                paths.empty() ? "" : "; " + opened.unreadable.front());
  Trace trace(std::move(opened), std::move(filter), std::move(skipped_packages));
  symbols::name_briefly(trace.model());
  return trace;
}

}  // namespace clprof::input
