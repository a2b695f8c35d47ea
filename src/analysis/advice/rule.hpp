// A rule recognises a pattern on the critical path, and proposes an edit of the graph with its words. It does
// no arithmetic on what that would save: the replay does.
#pragma once

#include <fmt/core.h>

#include "analysis/advice/kernel_shapes.hpp"
#include "analysis/communication/rank_waits.hpp"
#include "analysis/replay/critical_path.hpp"
#include "analysis/replay/replay.hpp"
#include "analysis/tensor_cores/tensor_cores.hpp"
#include "support/units.hpp"
#include "symbols/owners.hpp"

namespace clprof::analysis {

struct Advice {
  std::string_view rule;
  const Place* place = nullptr;
  std::string title;
  std::string evidence;
  std::string change;
  std::string premise;                  // what the forecast takes to have changed, as a sentence
  const model::Site* kernel = nullptr;  // of advice on one kernel
  Time saves = 0;
  std::optional<Outcome> forecast;  // none if the run cannot be replayed
  // These are of advice on memory, which saves no time.
  double bytes_per_step = 0;
  uint64_t full_at_step = 0;  // zero if unknown
};

struct Proposal {
  Advice advice;
  Edit edit;
  // Time that the edit leaves as it is, but that it takes off the path. None if this is empty.
  std::function<bool(const Label&)> also_explains;
};

// Some labels added up.
struct Sum {
  uint64_t count = 0;
  Time time = 0;
  uint64_t bytes = 0;
  Time on_path = 0;
  uint64_t count_on_path = 0;
  RunningTotals seen;
  const Label* main = nullptr;   // with the most time on the path, or failing that in all
  const Place* place = nullptr;  // its line
  bool has_other_places = false;
  size_t processes = 0;

  explicit operator bool() const { return main != nullptr; }
  const model::Site& site() const { return *main->site; }
  std::string name() const { return short_name(site()); }
  // " at solver.py:12", or ", most at solver.py:12".
  std::string at() const;
  // Who spent the time: "The program", or "Together, the 8 processes".
  std::string who() const;
  // Of exchanges: a sentence after a space, if the input lacks some of the ranks.
  std::string on_missing_ranks() const;
  std::string times() const { return count == 1 ? "once" : format_count(count) + " times"; }
  std::string mean() const { return format_duration(static_cast<double>(time) / static_cast<double>(count)); }
  std::string mean_size() const {
    return format_bytes(static_cast<double>(bytes) / static_cast<double>(count));
  }
  std::string by_api(model::ByApi texts) const { return std::string(texts.of(site().api)); }
  // What is said only to a program in Python, or in its place to any other.
  const char* in_python(const char* text, const char* otherwise = "") const {
    return symbols::is_native(*main->process) ? otherwise : text;
  }
};

// What the rules go by.
struct Evidence {
  // The labels of a group, by number.
  using Group = std::vector<uint32_t>;

  const model::Trace& trace;
  const Labels& labels;
  const CriticalPath& path;
  Places& places;
  TensorCores& tensor_cores;
  KernelShapes& shapes;
  const std::optional<Straggler>& straggler;
  Time least;  // that a finding must save

  Group group(auto&& is_wanted) const {
    Group all;
    for (uint32_t number = 1; number < labels.size(); ++number) {
      if (is_wanted(labels[number])) all.push_back(number);
    }
    return all;
  }
  // Splits a group by `key_of(label)`. The one with the most time on the path comes first.
  std::vector<Group> split(const Group& whole, auto&& key_of) const {
    std::map<decltype(key_of(labels[0])), size_t> numbers;
    std::vector<Group> groups;
    for (const uint32_t number : whole) {
      const auto [entry, is_new] = numbers.try_emplace(key_of(labels[number]), groups.size());
      (is_new ? groups.emplace_back() : groups[entry->second]).push_back(number);
    }
    rank(groups);
    return groups;
  }
  void rank(std::vector<Group>& groups) const;
  Time on_path(const Group& group) const;
  Sum sum(const Group& group) const;
  Edit scaled(Group group, double scale) const;
  // Takes out the calls of a group's sites, with their commands.
  Edit without_calls(const Group& group) const;
};

// One rule makes no more proposals than this, as each has a cost in the replay.
inline constexpr size_t kMostOfARule = 3;

using Proposals = std::vector<Proposal>;

namespace rules {

// In host.cpp.
inline constexpr std::string_view kNoProcessor = "no_processor";
void no_processor(const Evidence& run, Proposals& out);
void data_loader(const Evidence& run, Proposals& out);
void compile_in_loop(const Evidence& run, Proposals& out);
void host_work(const Evidence& run, Proposals& out);
// In calls.cpp.
void build_in_loop(const Evidence& run, Proposals& out);
void allocation_in_loop(const Evidence& run, Proposals& out);
void launch_bound(const Evidence& run, Proposals& out);
// In waits.cpp.
void sync_in_loop(const Evidence& run, Proposals& out);
// In copies.cpp.
void small_copies(const Evidence& run, Proposals& out);
void pageable_copies(const Evidence& run, Proposals& out);
void no_overlap(const Evidence& run, Proposals& out);
void large_copies(const Evidence& run, Proposals& out);
// In kernels.cpp.
void no_tensor_cores(const Evidence& run, Proposals& out);
void small_work_groups(const Evidence& run, Proposals& out);
void hot_kernel(const Evidence& run, Proposals& out);
// In models.cpp.
void unfused_attention(const Evidence& run, Proposals& out);
void unaligned_product(const Evidence& run, Proposals& out);
void small_all_reduces(const Evidence& run, Proposals& out);
// In ranks.cpp.
void slowest_rank(const Evidence& run, Proposals& out);
void unbalanced_rank(const Evidence& run, Proposals& out);
void communication(const Evidence& run, Proposals& out);

inline constexpr std::string_view kHotKernel = "hot_kernel";
// Makes the words of the first of these, which are in order of saving, tell of them all.
void merge_hot_kernels(std::span<Advice* const> kernels);

}  // namespace rules
}  // namespace clprof::analysis
