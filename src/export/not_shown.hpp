#pragma once

#include <fmt/format.h>

#include <map>
#include <string>
#include <vector>

#include "support/units.hpp"

namespace clprof::exports {

// Counts the commands that a viewer's file leaves out, by reason.
class NotShown {
 public:
  void add(std::string_view reason) { ++counts_[std::string(reason)]; }

  // One notice, or none if nothing was left out.
  std::vector<std::string> notices(std::string_view viewer) const {
    if (counts_.empty()) return {};
    uint64_t total = 0;
    std::vector<std::string> parts;
    for (const auto& [reason, count] : counts_) {
      total += count;
      parts.push_back(format_count(count) + " " + reason);
    }
    return {fmt::format("{} cannot show {}: {}. The CSV has them all", viewer, counted(total, "command"),
                        fmt::join(parts, ", "))};
  }

 private:
  std::map<std::string, uint64_t> counts_;
};

}  // namespace clprof::exports
