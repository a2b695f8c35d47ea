#pragma once

#include <unordered_map>

#include "input/clprof/definitions.hpp"
#include "support/units.hpp"

namespace clprof::input {

// CUDA's "async" copies can hold the host if its memory is pageable, which only the driver's record of the
// copy tells. From the first pass, this finds the sites whose calls spent most of their time so.
class PageableCopies {
 public:
  // A download has ended when its call returns. An upload's call returns once the last piece is staged, which
  // for a large one is shortly before its end, and for a smaller one may be long before its start. `middle`
  // is the copy's, on the calls' clock; kNoTime if that is not known.
  void copy(const Command& command, Time middle) {
    const Site& site = *command.site;
    if (!is_async_copy(site) || command.call_end == kNoTime) return;
    const bool is_held_by_upload = site.from_memory == Memory::pageable &&
                                   command.shape.bytes > kLargestInlineUpload && middle != kNoTime &&
                                   command.call_end >= middle;
    const Time time = command.call_end - command.call_start;
    by_site_[&site].add(site.to_memory == Memory::pageable || is_held_by_upload ? CallTimes{.held = time}
                                                                                : CallTimes{.free = time});
  }

  // Totals do not say how long these calls took, so they decide only for a site that has no detail left.
  void overwritten(const Overwritten& totals) {
    if (is_async_copy(*totals.site) && totals.site->to_memory == Memory::pageable)
      by_site_[totals.site].add({.held = 1});
  }

  // One call site may copy from several kinds of memory.
  void mark_blocking(LogDefinitions& definitions) const {
    std::unordered_map<Site*, CallTimes> by_call;
    definitions.each_joined([&](Site& call, Site& command) {
      const auto found = by_site_.find(&command);
      if (found == by_site_.end()) return;
      command.blocking = found->second.is_mostly_held();
      by_call[&call].add(found->second);
    });
    for (const auto& [call, times] : by_call) call->blocking = times.is_mostly_held();
  }

 private:
  // The driver sends an upload of this size or less along with its command, and returns at once.
  static constexpr uint64_t kLargestInlineUpload = 64 << 10;

  struct CallTimes {
    Time held = 0;
    Time free = 0;

    void add(const CallTimes& more) {
      *this = {saturating_add(held, more.held), saturating_add(free, more.free)};
    }
    bool is_mostly_held() const { return held > free; }
  };

  static bool is_async_copy(const Site& site) {
    return is_copy(site.kind) && !site.blocking && site.graph == 0 && site.call_number != 0;
  }

  std::unordered_map<const Site*, CallTimes> by_site_;
};

}  // namespace clprof::input
