#include "analysis/replay/edges/sleeps.hpp"

#include <cstring>

namespace clprof::analysis {
namespace {

bool sleeps_in(const model::HostStack& stack, model::ThreadState state, const char* word) {
  return state == model::ThreadState::blocked && stack.library_call &&
         strcasestr(stack.library_call->c_str(), word) != nullptr;
}

}  // namespace

bool waits_on_queue(const model::HostStack& stack, model::ThreadState state) {
  return sleeps_in(stack, state, "queue.get") || sleeps_in(stack, state, "queue.put");
}

Sleeps::Shares Sleeps::add(const model::Site* after, const model::Site* next,
                           std::span<const model::HostSample> samples, model::Time from, model::Time until) {
  constexpr size_t kMostPairs = 10'000;
  if (between_.size() == kMostPairs) between_.clear();
  Times& times = between_[{after, next}];
  for (const model::HostSample& each : samples) {
    const auto weight = static_cast<double>(each.weight_in(from, until));
    times.all += weight;
    times.on_queue += waits_on_queue(*each.stack, each.state) ? weight : 0;
    times.on_signal += sleeps_in(*each.stack, each.state, "wait") ? weight : 0;
  }
  return times.all > 0 ? Shares{times.on_queue / times.all, times.on_signal / times.all} : Shares();
}

}  // namespace clprof::analysis
