#include "model/trace.hpp"

#include <algorithm>
#include <map>
#include <numeric>

namespace clprof::model {
namespace {

class Broadcast final : public Visitor {
 public:
  explicit Broadcast(std::vector<Visitor*> visitors) : visitors_(std::move(visitors)) {}
  void command(const Command& command) override {
    if (command.status == Status::ok) last_end = std::max(last_end, command.end());
    for (Visitor* visitor : visitors_) visitor->command(command);
  }
  void host_call(const HostCall& call) override {
    for (Visitor* visitor : visitors_) visitor->host_call(call);
  }
  bool wants_waits() const override { return std::ranges::any_of(visitors_, &Visitor::wants_waits); }
  void wait(const Wait& wait) override {
    for (Visitor* visitor : visitors_) visitor->wait(wait);
  }
  void message(const Message& message) override {
    for (Visitor* visitor : visitors_) visitor->message(message);
  }
  void dependency(const Dependency& dependency) override {
    for (Visitor* visitor : visitors_) visitor->dependency(dependency);
  }
  void host_sample(const HostSample& sample) override {
    for (Visitor* visitor : visitors_) visitor->host_sample(sample);
  }
  void collective(const Collective& collective) override {
    for (Visitor* visitor : visitors_) visitor->collective(collective);
  }
  void memory(const MemoryChange& change) override {
    for (Visitor* visitor : visitors_) visitor->memory(change);
  }
  void overwritten(const Overwritten& totals) override {
    for (Visitor* visitor : visitors_) visitor->overwritten(totals);
  }
  void none_starts_before(Time time) override {
    if (!is_last_input) return;
    for (Visitor* visitor : visitors_) visitor->none_starts_before(time);
  }

  bool is_last_input = false;
  Time last_end = 0;

 private:
  std::vector<Visitor*> visitors_;
};

using Inputs = std::span<const std::unique_ptr<Input>>;

uint64_t work(Inputs inputs) {
  uint64_t total = 0;
  for (const auto& input : inputs) total += input->work();
  return total;
}

}  // namespace

Trace::Trace(OpenedInputs inputs, Filter filter, std::vector<std::string> skipped_packages)
    : filter_(std::move(filter)),
      inputs_(std::move(inputs.readable)),
      unreadable_(std::move(inputs.unreadable)),
      duplicates_(std::move(inputs.duplicates)) {
  model_.skipped_packages = std::move(skipped_packages);
  Progress progress("Scanning", work(inputs_));
  for (const auto& input : inputs_) input->survey(model_, progress);
  align();
  find_groups();
  model_.settle();
}

// The connected components of processes and devices, by union-find. They are numbered in the order in which
// their last inputs are read.
void Trace::find_groups() {
  const size_t processes = model_.processes.size();
  std::vector<size_t> parents(processes + model_.devices.size());
  std::iota(parents.begin(), parents.end(), 0);
  const auto root_of = [&](size_t node) {
    for (; parents[node] != node; node = parents[node]) parents[node] = parents[parents[node]];
    return node;
  };
  for (const Queue& queue : model_.queues) {
    const size_t device = root_of(processes + queue.device->index);
    parents[root_of(queue.process->index)] = device;
  }
  std::vector<size_t> last_input(parents.size()), groups(parents.size());
  const auto root_of_input = [&](size_t input) { return root_of(inputs_[input]->report().process->index); };
  for (size_t input = 0; input < inputs_.size(); ++input) last_input[root_of_input(input)] = input;
  for (size_t input = 0; input < inputs_.size(); ++input) {
    if (last_input[root_of_input(input)] != input) continue;
    groups[root_of_input(input)] = last_of_group_.size();
    last_of_group_.push_back(inputs_[input].get());
  }
  for (Process& process : model_.processes) process.group = groups[root_of(process.index)];
}

// Processes of one boot share a steady clock, so the wall clock is needed only between machines.
void Trace::align() {
  std::map<std::string, uint64_t> wall_minus_host;
  std::vector<std::optional<uint64_t>> starts;
  uint64_t origin = UINT64_MAX;
  for (const auto& input : inputs_) {
    const Epoch epoch = input->epoch();
    std::optional<uint64_t>& start = starts.emplace_back();
    if (epoch.wall_time == 0) continue;
    uint64_t offset = epoch.wall_time - epoch.host_time;
    // A container with its own time namespace shares the boot id, but not the clock.
    const uint64_t shared = wall_minus_host.try_emplace(epoch.boot_id, offset).first->second;
    constexpr uint64_t kSecond = 1'000'000'000;
    if (!epoch.boot_id.empty() && shared - offset + kSecond < 2 * kSecond) offset = shared;
    start = epoch.host_time + offset;
    origin = std::min(origin, *start);
  }
  for (size_t i = 0; i < inputs_.size(); ++i) {
    inputs_[i]->begin_at(
        static_cast<Time>(std::min<uint64_t>(starts[i].value_or(origin) - origin, kLongestRun)));
  }
}

void Trace::read_inputs(Inputs inputs, const std::vector<Visitor*>& visitors) {
  Broadcast broadcast(visitors);
  FilteringVisitor filtered(filter_, broadcast);
  Progress progress("Reading", work(inputs));
  for (const auto& input : inputs) {
    broadcast.is_last_input = input == inputs.back();
    input->read(filter_.keeps_all() ? static_cast<Visitor&>(broadcast) : filtered, progress);
    if (const size_t group = input->report().process->group; last_of_group_[group] == input.get()) {
      for (Visitor* visitor : visitors) visitor->group_has_ended(group);
    }
  }
  last_end_ = std::max(last_end_, broadcast.last_end);
}

void Trace::read(const std::vector<Visitor*>& visitors) { read_inputs(inputs_, visitors); }

void Trace::read_input(size_t input, const std::vector<Visitor*>& visitors) {
  read_inputs({&inputs_[input], 1}, visitors);
}

std::vector<const InputReport*> Trace::reports() const {
  std::vector<const InputReport*> all;
  all.reserve(inputs_.size());
  for (const auto& input : inputs_) all.push_back(&input->report());
  return all;
}

Time Trace::wall_time_of(const Process& process, Time before) const {
  Time total = 0;
  for (const auto& [from, until] : process.recorded)
    total += std::max<Time>(
        std::min({until, process.end, filter_.until, before}) - std::max(from, filter_.from), 0);
  return filter_.keeps(process) ? total : 0;
}

IntervalSet Trace::recorded_until(Time last_end) const {
  IntervalSet::Intervals spans;
  for (const Process& process : model_.processes) {
    for (const auto& [from, until] : process.recorded) {
      if (filter_.keeps(process) && from != until)
        spans.emplace_back(from, until == kNoTime ? process.end : until);
    }
  }
  if (const auto last = std::ranges::max_element(spans); last != spans.end())
    last->second = std::max(last->second, last_end);
  IntervalSet all;
  for (const auto& [from, until] : spans) {
    if (const Time start = std::max(from, filter_.from), end = std::min(until, filter_.until); start < end)
      all.add(start, end);
  }
  if (filter_.by_launch && filter_.until < last_end) all.add(filter_.until, last_end);
  return all;
}

}  // namespace clprof::model
