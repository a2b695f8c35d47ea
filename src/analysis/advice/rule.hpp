#pragma once

#include <fmt/core.h>
#include <tsl/robin_map.h>

#include "analysis/advice/kernel_shapes.hpp"
#include "analysis/ledger/ledger.hpp"
#include "analysis/tensor_cores/tensor_cores.hpp"
#include "support/units.hpp"
#include "symbols/owners.hpp"

namespace clprof::analysis {

struct Advice {
  std::string_view rule;
  const Place* place = nullptr;
  Time saves = 0;  // at most
  std::string title;
  std::string evidence;
  std::string change;
  std::string subject;                  // what tells it from the same rule's other advice
  const std::string* kernel = nullptr;  // that it would make faster, if any
  // These are of advice on memory, which saves no time.
  double bytes_per_step = 0;
  uint64_t full_at_step = 0;  // zero if unknown
};

// What is judged together: all of a device's claims, those of a line, of one kind of call on a line, or of a
// kernel.
enum class Per : uint8_t { device, line, call, kernel };

// When a rule speaks.
struct Threshold {
  std::string_view rule;
  uint64_t count = 1;  // how often the fault must happen
  Time percent = 5;    // how much of the steady state it must cost
  Per per = Per::call;

  bool is_met(Time saves, Time whole) const {
    constexpr Time kLeastSaving = 1'000'000;
    return saves >= kLeastSaving && saves >= whole / 100 * percent;
  }
};

// Time that a change to the program might win back.
struct Claim {
  Time time = 0;
  uint64_t count = 0;
  Time inside = 0;  // the time in the calls or commands themselves
  uint64_t bytes = 0;
  const model::Site* site = nullptr;  // in a sum, this and the next three are of the largest claim
  const model::Site* wait = nullptr;
  Occupancy occupancy;
  bool follows_site = false;  // the time came after that call, and no launch came after the time
  bool shapes_differ = false;
  Time largest = -1;
  RunningTotals running;

  // All of an interval in which a copy ran alone.
  static Claim of_copy(const Interval& interval) {
    const Time time = interval.until - interval.from;
    return {time, interval.is_new, time, interval.is_new ? interval.bytes : 0, interval.reason.site};
  }
  void add(const Claim& claim);
};

// The sum of a rule's claims on one line, or on all, with the phrases that rules have in common.
struct Finding : Claim {
  const DeviceLedger* ledger = nullptr;
  const Place* place = nullptr;  // with the most
  const Place* after = nullptr;
  size_t lines = 1;
  std::string subject;
  const model::Site* main_site = nullptr;  // at that place
  bool is_joined = false;                  // with those of other lines

  std::string name() const { return short_name(*site); }
  std::string at() const;
  std::string times() const { return count == 1 ? "once" : format_count(count) + " times"; }
  std::string mean(Time total) const {
    return format_duration(static_cast<double>(total) / static_cast<double>(count));
  }
  std::string mean_size() const {
    return format_bytes(static_cast<double>(bytes) / static_cast<double>(count));
  }
  const model::ApiTraits& api() const { return model::traits(ledger->device->api); }
  std::string by_api(model::ByApi texts) const { return std::string(texts.of(ledger->device->api)); }
  // What is said only to a program in Python, or in its place to any other.
  const char* in_python(const char* text, const char* otherwise = "") const {
    return symbols::is_native(*site->process) ? otherwise : text;
  }
};

struct Words {
  std::string title;
  std::string evidence;
  std::string change;
  const Place* place = nullptr;  // the line to quote, if not the finding's
  const std::string* kernel = nullptr;
};

// One rule, on one device. A file in rules/ gives its test, its threshold and its words.
//
// Rules are shown each thing in turn, until one returns true to keep it, so no nanosecond is claimed twice.
class Rule {
 public:
  struct Context {
    const Calendar& calendar;
    Places& places;
    TensorCores& tensor_cores;
    KernelShapes& shapes;
    Time host_held;
  };

  Rule(const Context& context, Threshold threshold) : context_(context), threshold_(threshold) {}
  virtual ~Rule() = default;

  // These two are shown only the steady state.
  virtual bool take_interval(const Interval&) { return false; }
  virtual bool take_work(const Work&) { return false; }
  // Any gap between the first kernel and a command. `left` is the part of its host code, waits and latency
  // that no rule has claimed yet; a rule that claims only some takes that off.
  virtual bool take_gap(const Gap&, Time& /*left*/) { return false; }
  // The gap after the last command. Only a block of a program has that in its steady state.
  virtual void take_last_gap(const Gap&) {}

  // `slack` is the time that this device has to wait for a busier one anyway.
  std::vector<Advice> advise(const DeviceLedger& ledger, Time slack) const;

 protected:
  // Adds to the claims on the site's line. Returns true.
  bool claim(const Claim& claim, const model::Site* after = nullptr);
  bool is_steady(const Gap& gap) const { return context_.calendar.is_steady(gap.from); }
  // Of the time by which commands could be shortened, what that would save.
  Time if_shorter(const Finding& finding, Time time) const;
  const Context& context() const { return context_; }

 private:
  virtual Words words(const Finding& finding) const = 0;
  virtual Time saving(const Finding& finding, Time /*slack*/) const { return finding.time; }
  // Findings that have the same line to blame are added up. Null if that is only the finding's own.
  virtual const Place* blamed(const Finding&) const { return nullptr; }
  // What the threshold's percentage is of.
  virtual Time whole(const DeviceLedger& ledger) const { return ledger.wall(Phase::steady); }

  struct Key {
    size_t subject;
    const Place* place;
    const Place* after;

    std::array<size_t, 3> order() const { return {subject, place->index, after ? after->index : 0}; }
    bool operator<(const Key& other) const { return order() < other.order(); }
  };

  size_t subject_of(const model::Site& site);
  std::vector<Finding> findings(const DeviceLedger& ledger) const;
  std::vector<Finding> joined_by_blame(std::vector<Finding> findings) const;

  Context context_;
  Threshold threshold_;
  std::map<Key, Claim> claims_;
  std::vector<std::string> subjects_;
  std::map<std::string, size_t> subject_numbers_;
  // By the indexes of a claim's site and of the site before it, which spares a loop all other searches.
  tsl::robin_pg_map<uint64_t, Claim*> known_;
};

}  // namespace clprof::analysis
