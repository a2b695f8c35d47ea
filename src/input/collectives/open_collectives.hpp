#pragma once

#include <set>
#include <unordered_map>

#include "input/imported/records.hpp"

namespace clprof::input {

// The collective that each thread of an imported process is launching. PyTorch records one in up to three
// spans, one inside another, which each tell a part.
class OpenCollectives {
 public:
  // These two come in the order of their times.
  void open(const CollectiveCall& call) {
    constexpr size_t kMostOpen = 16;
    std::vector<Open>& open = by_thread_[call.thread];
    std::erase_if(open, [&](const Open& each) { return each.end <= call.start; });
    if (open.size() == kMostOpen) open.erase(open.begin());
    const bool outer_tells_more = !open.empty() && open.back().facts->ranks != 0 && call.facts.ranks == 0;
    const CollectiveFacts* const facts =
        outer_tells_more ? open.back().facts : &*all_.insert(call.facts).first;
    open.push_back({call.end, facts});
  }
  // Null if a call with these times is in none. The result lasts as long as this object.
  const CollectiveFacts* around(uint32_t thread, Time start, Time end) {
    const auto found = by_thread_.find(thread);
    if (found == by_thread_.end()) return nullptr;
    std::vector<Open>& open = found->second;
    std::erase_if(open, [&](const Open& each) { return each.end <= start && each.end < end; });
    return open.empty() ? nullptr : open.back().facts;
  }

 private:
  struct Open {
    Time end;
    const CollectiveFacts* facts;
  };

  std::unordered_map<uint32_t, std::vector<Open>> by_thread_;
  std::set<CollectiveFacts> all_;
};

}  // namespace clprof::input
