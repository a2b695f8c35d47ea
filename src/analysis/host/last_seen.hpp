#pragma once

#include <tuple>

#include "model/events.hpp"
#include "symbols/attribution.hpp"
#include "symbols/names.hpp"

namespace clprof::analysis {

// Where the threads were when their logs stopped with no orderly end.
class LastSeen final : public model::Visitor {
 public:
  void host_sample(const model::HostSample& sample) override {
    if (!sample.is_cut_off) return;
    // A thread with no code of the user's that has called nothing is a driver's.
    const model::Process& process = *sample.stack->process;
    if (sample.is_of_driving_thread() || sample.stack->users_frame() ||
        process.calling_threads.contains(sample.thread))
      threads_.push_back(sample);
  }

  // By process. Those that run the program come before its helpers.
  std::vector<model::HostSample> threads() const {
    std::vector<model::HostSample> sorted = threads_;
    std::ranges::stable_sort(sorted, {}, [](const model::HostSample& each) {
      const model::Process& process = *each.stack->process;
      return std::tuple(!each.is_of_driving_thread(), process.rank, process.index);
    });
    return sorted;
  }

 private:
  std::vector<model::HostSample> threads_;
};

// "in queue.get, called in main at /src/solver.py:12". Empty with no stack.
inline std::string place_of(const model::HostStack& stack) {
  const model::Frame* const frame = stack.users_frame();
  std::string call = stack.is_awaiting    ? "in an await"
                     : stack.library_call ? "in " + *stack.library_call
                                          : "";
  if (!frame) return call;
  if (!call.empty()) call += stack.is_awaiting ? " " : ", called ";
  return call + "in " + symbols::plain_name(symbols::function_around(*frame)) +
         (frame->line != 0 ? " at " + frame->source() : "");
}

}  // namespace clprof::analysis
