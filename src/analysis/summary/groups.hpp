#pragma once

#include <map>
#include <span>

#include "analysis/distribution.hpp"
#include "analysis/sampling.hpp"
#include "analysis/summary/grouping.hpp"
#include "analysis/tensor_cores/tensor_cores.hpp"
#include "model/per_index.hpp"

namespace clprof::analysis {

using model::Time;

// A repeat of a layer that takes much longer than the others.
struct OddRepeat {
  std::string module;
  Time total = 0;
  Time median = 0;  // of all the repeats' totals
};

struct SummaryRow {
  std::string name;
  std::string brief_name;           // if the row is a command's; else empty
  std::optional<model::Kind> kind;  // none if they differ
  uint64_t calls = 0;               // exact: those that were timed, and those that sampling left out
  Time total = 0;
  Time backward = 0;             // the part of the total that is PyTorch's backward pass
  std::optional<Time> critical;  // its part on the critical path, if that was asked for
  bool has_passes = false;       // an optimizer's line, say, is neither forward nor backward
  double flops = 0;
  double percent = 0;
  Time min = model::kNoTime;
  Time median = 0;
  Time p99 = 0;
  Time max = 0;
  bool quantiles_are_exact = true;
  uint64_t overwritten = 0;  // of the timed; the quantiles leave these out
  std::optional<uint64_t> bytes;
  uint64_t copied_bytes = 0;
  Time copy_time = 0;
  const model::Site* main_site = nullptr;  // one on the line with the most time, and likewise in its library
  size_t lines = 0;
  std::string class_name;  // if the row is a PyTorch module
  size_t repeats = 0;      // the modules that a layer stands for
  std::optional<OddRepeat> odd_repeat;
  // Of the total of a family of products, if the kernels' names can tell.
  std::optional<Time> on_tensor_cores;
  Time maybe_on_tensor_cores = 0;
  // By shapes, what `rate` is set against. Zero if unknown.
  double best_rate = 0;  // of any row on such a device
  double peak_rate = 0;

  // With fewer `timed` than `calls`, the times are estimates, and `min` and `max` are those of the timed.
  // With none, the quantiles are zero.
  uint64_t timed = 0;
  // How far the true total may lie from the estimate, with a chance of 95% or more.
  Time below = 0;
  Time above = 0;

  bool is_estimate() const { return timed != calls; }
  Time mean() const { return total / static_cast<Time>(calls); }
  // The minimum or the maximum, and a quantile, if the row has commands to give one.
  std::optional<Time> if_timed(Time time) const { return timed != 0 ? std::optional(time) : std::nullopt; }
  std::optional<Time> if_in_detail(Time time) const {
    return timed != overwritten ? std::optional(time) : std::nullopt;
  }
  Time error() const { return std::max(below, above); }
  Time high() const { return saturating_add(total, above); }
  // Bytes a second, over the copies and fills, and by shapes over the elementwise kernels.
  std::optional<double> bandwidth() const;
  // Meaningful only where the row holds all the commands of its operators, and no others.
  std::optional<double> flops_per_second() const;
  // A product's FLOP/s, or an elementwise operator's bandwidth.
  std::optional<double> rate() const { return flops != 0 ? flops_per_second() : bandwidth(); }
  std::optional<double> percent_of_rate(double whole) const {
    const std::optional<double> own = rate();
    return own && whole != 0 ? std::optional(100 * *own / whole) : std::nullopt;
  }
  std::optional<Time> forward_time() const {
    return has_passes ? std::optional(total - backward) : std::nullopt;
  }
  std::optional<Time> backward_time() const {
    return has_passes || backward != 0 ? std::optional(backward) : std::nullopt;
  }
};

// The counts, totals and shares of several rows.
SummaryRow sum_of(std::span<const SummaryRow> rows);

// Device time by group. Commands with valid times count, and so do those that sampling left out.
class GroupTotals final : public model::Visitor {
 public:
  // Past `exact_limit` durations in all, the large groups' quantiles become estimates.
  GroupTotals(const model::Model& model, const Grouping& grouping, size_t exact_limit = 4'000'000)
      : model_(model), grouping_(grouping), exact_limit_(exact_limit), next_check_(exact_limit) {}

  void command(const model::Command& command) override;
  void host_call(const model::HostCall& call) override { untimed_.host_call(call); }
  void overwritten(const model::Overwritten& totals) override;
  // The largest total first.
  std::vector<SummaryRow> rows();

 private:
  struct Line {
    const model::Site* site = nullptr;
    Time total = 0;
  };
  // A group's sampled commands of one family of sites.
  struct Stratum {
    Draws draws;
    Line* line = nullptr;
    bool copies = false;
  };
  struct Group {
    SummaryRow row;
    uint64_t overwritten_calls = 0;
    std::set<std::string_view> devices;  // the names of those on which it has a rate
    double peak_flops = 0;
    Distribution durations;
    Distribution drawn;                                        // apart, since each stands for several
    std::map<std::string, std::map<std::string, Line>> lines;  // by the user's line, then by the library's
    std::map<size_t, Stratum> strata;                          // by the family's index
  };
  struct Slot {
    Group* group = nullptr;
    Line* line = nullptr;
    Stratum* stratum = nullptr;
    const std::string* ranges = nullptr;
    uint64_t bytes = 0;  // that each launch of an elementwise kernel moves
    Time* by_tensor_use = nullptr;
  };
  static void prepare_rates(const model::Site& site, Slot& slot);
  void prepare_tensor_use(const model::Site& site, Slot& slot);
  void compare_rates();
  Slot slot_for(const model::Command& command);
  void add_time(const Slot& slot, const model::Site& site, Time time, bool copies) const;
  void bound_memory();
  SummaryRow row_of(Group& group);

  const model::Model& model_;
  const Grouping& grouping_;
  size_t exact_limit_;
  size_t next_check_;
  size_t kept_values_ = 0;
  std::map<std::string, Group> groups_;
  model::PerIndex<Slot> slot_of_site_;
  UntimedWork untimed_;
  TensorCores tensor_cores_;
  const std::string unknown_ranges_ = "(overwritten)";
};

}  // namespace clprof::analysis
