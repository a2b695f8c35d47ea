#include "input/collectives/numbering.hpp"

#include "input/collectives/operations.hpp"
#include "support/units.hpp"

namespace clprof::input {
namespace {

uint64_t hash_of(const std::string* text) { return text ? std::hash<std::string>()(*text) : 0; }
uint64_t combined(uint64_t first, uint64_t second) { return WordsHash()(std::array{first, second}) | 1; }

std::string_view operation_of(const Collective& collective) {
  return collective.operation ? std::string_view(*collective.operation) : "";
}

void set_bytes(NcclKernel& kernel, uint64_t bytes) {
  kernel.command.shape.bytes = kernel.collective.bytes = bytes;
}

}  // namespace

void CollectiveNumbering::add_replayed(const Kernel& kernel) {
  constexpr size_t kMostInGraph = 1 << 16;
  replayed_.push_back(kernel);
  if (replayed_.size() == kMostInGraph) end_replay(0);
}

// A file has a graph's kernels in no order. One communicator runs its own one after another.
void CollectiveNumbering::end_replay(size_t kernels) {
  if (replayed_.empty()) return;
  std::ranges::stable_sort(replayed_, {}, [](const Kernel& each) { return each.command.start; });
  describe_from_capture(kernels);
  for (const Kernel& kernel : replayed_) show(kernel, true);
  replayed_.clear();
}

void CollectiveNumbering::describe_from_capture(size_t kernels) {
  const auto captured = captures_.find_collectives(kernels, replayed_.size());
  const auto fits = [&](const CollectiveFacts* facts, const Kernel& kernel) {
    return kernel.facts.ranks == 0 && kernel.command.status == Status::ok &&
           can_carry_out(*assembly_.text(facts->operation), *kernel.command.site->name);
  };
  if (!std::ranges::equal(captured, replayed_, fits)) return;
  for (size_t i = 0; i < captured.size(); ++i) replayed_[i].facts = *captured[i];
}

void CollectiveNumbering::show(const Kernel& kernel, bool is_replayed) {
  const auto& [command, facts, step] = kernel;
  NcclKernel shown{.command = command,
                   .collective = {.site = command.site,
                                  .ranks = facts.ranks,
                                  .thread = command.thread,
                                  .start = command.start,
                                  .end = command.status == Status::ok ? command.end() : kNoTime,
                                  .launched = command.call_start,
                                  .call = command.launch}};
  Collective& collective = shown.collective;
  if (facts.operation != 0) collective.operation = assembly_.text(facts.operation);
  if (facts.members != 0) collective.members = assembly_.text(facts.members);
  if (facts.members != 0 || (facts.is_hccl && facts.group != 0))
    collective.group = combined(hash_of(assembly_.text(facts.group)), hash_of(collective.members));
  // With no call, it is not known which step it belongs to. One with no times still takes up a number.
  if (command.call_start != kNoTime && is_collective(operation_of(collective), *command.site->name)) {
    collective.group != 0 ? number_in_group(kernel, is_replayed, collective)
                          : number_in_series(kernel, is_replayed, shown);
  }
  set_bytes(shown, facts.message_size(collective.ranks));
  if (facts.has_bytes_of_all) shown.bytes_of_all = facts.bytes;
  assembly_.emit(shown);
}

// Replays are counted apart, so that a rank whose file lacks the capture still agrees on the others.
void CollectiveNumbering::number_in_group(const Kernel& kernel, bool is_replayed, Collective& collective) {
  Count& count = counts_[{collective.group, kernel.step}];
  if (is_replayed && std::exchange(count.latest_replay, collective.call) != collective.call) {
    ++count.replays;
    count.in_replay = 0;
  }
  collective.number = hash_of(kernel.step) + ++(is_replayed ? count.in_replay : count.launched);
  collective.replay = is_replayed ? count.replays : 0;
}

// PyTorch gives each process group a stream, whose id may differ between the ranks. So a series is known by
// the order in which the step first uses it.
void CollectiveNumbering::number_in_series(const Kernel& kernel, bool is_replayed, NcclKernel& shown) {
  Collective& collective = shown.collective;
  const Process& process = assembly_.process();
  if (!process.rank || (collective.ranks != 0 && collective.ranks != process.world_size)) return;
  // NCCL launches no kernel for a group of one rank.
  if (setting_.has_one_group || process.world_size == 2) collective.ranks = process.world_size;

  const uint64_t operation = hash_of(collective.operation ? collective.operation : collective.site->name);
  std::map<const Queue*, Series>& of_step = series_[kernel.step];
  const uint64_t id = combined(of_step.size(), operation);
  Series& series =
      of_step.try_emplace(is_replayed ? nullptr : collective.site->queue, Series{id, id}).first->second;
  series.operations = combined(series.operations, operation);
  collective.number = combined(series.operations, hash_of(kernel.step));
  if (kernel.command.status != Status::ok) return;
  all_series_.insert(shown.series = series.id);
  groups_.add({.number = collective.number,
               .series = series.id,
               .start = saturating_add(setting_.first, collective.start),
               .end = saturating_add(setting_.first, collective.end),
               .rank = *process.rank,
               .holds_all_ranks = holds_all_ranks(operation_of(collective), *collective.site->name),
               .is_certain = collective.ranks != 0 && kernel.step},
              process.world_size);
}

NcclKernel settled(NcclKernel kernel, const InferredGroups& groups) {
  Collective& collective = kernel.collective;
  if (kernel.series == 0) return kernel;
  if (!groups.is_of_all_ranks(kernel.series)) {
    collective.number = 0;
  } else if (groups.members()) {
    collective.members = groups.members();
    collective.ranks = groups.size();
    if (kernel.bytes_of_all != 0) set_bytes(kernel, kernel.bytes_of_all / collective.ranks);
  }
  return kernel;
}

}  // namespace clprof::input
