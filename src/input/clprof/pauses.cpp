#include "input/clprof/pauses.hpp"

#include <algorithm>
#include "symbols/owners.hpp"

namespace clprof::input {
namespace {

bool is_ipythons_loop(std::string_view file) {
  return file.ends_with("/ipykernel/kernelapp.py") || file.ends_with("/IPython/terminal/ipapp.py");
}

bool is_waiting_for_user(const HostStack& stack) {
  for (const Frame* frame = stack.innermost; frame; frame = frame->caller) {
    if (symbols::bare_name(*frame) == "_input_request" || is_ipythons_loop(*frame->file)) return true;
    const auto file = stack.process->source_files.find(frame->file);
    if ((file != stack.process->source_files.end() && file->second.is_cell) ||
        log::is_cell_path(*frame->file) || symbols::bare_name(*frame) == "run_code")
      return false;
  }
  return false;
}

}  // namespace

Pauses::Pauses(const Process& process)
    : are_possible_(std::ranges::any_of(process.source_files, [](const auto& file) {
        return file.second.is_cell || is_ipythons_loop(*file.first);
      })) {}

bool Pauses::awaits_user(const HostSample& sample) {
  if (!are_possible_ || sample.thread != sample.stack->process->pid) return false;
  const auto [known, is_new] = waiting_stacks_.try_emplace(sample.stack);
  if (is_new) known->second = is_waiting_for_user(*sample.stack);
  return known->second;
}

void Pauses::note_sample(const HostSample& sample) {
  if (awaits_user(sample)) waits_.add(sample.start, sample.end);
}

// Nothing is sampled before the first GPU call, and most of that time is the user's.
void Pauses::leave_out_of(Process& process, Time first_call) {
  if (first_call != kNoTime) waits_.add(0, first_call);
  const auto length = [&] {
    Time total = 0;
    for (const auto& [from, until] : process.recorded)
      total += std::min(until, process.end) - std::min(from, process.end);
    return total;
  };
  const Time before = length();
  IntervalSet recorded;
  for (const auto& [from, until] : process.recorded) recorded.add(from, until);
  IntervalSet::Intervals left = recorded.without(waits_.without(work_)).intervals();
  // One that only waited at its end was not recorded to the end.
  if (!left.empty() && left.back().first >= process.end) left.pop_back();
  if (!left.empty()) process.recorded = std::move(left);
  process.awaited_user = before - length();
}

}  // namespace clprof::input
