#include "analysis/forecast/changes.hpp"

#include <fmt/format.h>

#include <charconv>
#include <cmath>

#include "analysis/summary/grouping.hpp"
#include "support/error.hpp"
#include "support/text.hpp"
#include "support/units.hpp"
#include "symbols/names.hpp"
#include "symbols/owners.hpp"

namespace clprof::analysis {
namespace {

using model::Frame;
using model::Site;

// A name may itself hold brackets, which a glob would take for a set.
bool is_named(const std::string& glob, const std::string& name) {
  return glob == name || matches_glob(glob, name);
}

// A path, or one of the names in it. What is inside a range or an operator belongs to it.
bool is_in_path(const std::string& glob, const std::string* path) {
  return path && (is_named(glob, *path) || matches_glob(glob + " > *", *path) ||
                  matches_glob("* > " + glob, *path) || matches_glob("* > " + glob + " > *", *path));
}

// Decides what one change applies to.
class Matcher {
 public:
  Matcher(const model::Model& model, const Hypothesis& change, double errors)
      : model_(model), change_(change), errors_(errors) {}

  // The part of a label's time that the change applies to, from 0 to 1.
  double share_of(const Label& label) {
    const std::string& key = change_.key;
    if (key == "cause") return is_named(change_.glob, std::string(to_string(label.cause())));
    if (label.is_lag() || label.role == Role::wake || label.role == Role::absent) return 0;
    if (key == "step") return label.step != 0 && is_numbered("step", label.step);
    if (key == "rank")
      return label.process->rank ? is_numbered("rank", *label.process->rank)
                                 : is_numbered("pid", label.process->pid);
    if (key == "range") return is_in_path(change_.glob, label.ranges);
    if (label.role == Role::call && (key == "name" || key == "queue" || key == "device" || key == "shapes"))
      return 0;
    if (label.role != Role::host) return matches(*label.site);
    if (is_of_code() && label.seen) return share_of_code(label);
    // With no samples, code between two calls that match is taken to match too.
    const bool is_inside = label.site && label.after && matches(*label.site) && matches(*label.after);
    return is_inside && (key == "module" || key == "function");
  }

  // The scale of a label.
  double scale_of(const Label& label) {
    const double share = share_of(label), scale = 1 - share + share / change_.factor;
    if (!std::isinf(change_.factor) || change_.key == "cause") return scale;
    // What is removed is no longer launched or waited for.
    const bool is_by_site = change_.key != "step" && change_.key != "rank" && change_.key != "range";
    if (!is_by_site || (label.role == Role::host && is_of_code() && label.seen)) return scale;
    return std::min(scale, scale_without_calls(label, [&](const Site& site) { return matches(site); }));
  }

  bool is_dropped(const Label& label) {
    if (label.role != Role::wake) return false;
    const Site& site = *label.site;
    return is_on_stack(site.stack, *site.process) || is_named(change_.glob, *site.call) ||
           is_in_path(change_.glob, site.operators);
  }

 private:
  double share_in_code(const RunningTotals& samples, const model::Process& process) {
    return samples.share([&](const Seen& seen) {
      return !is_held(seen.state) && is_on_stack(seen.stack->innermost, process);
    });
  }

  // A wait for a helper shrinks with the helper's code. Of several helpers, the samples do not tell which was
  // the last, so the change must apply to all that they ran.
  double share_of_helpers(const Label& label) {
    if (!label.sleep || !label.sleep->ends_with_job()) return 0;
    const double share = share_in_code(label.sleep->helpers, *label.process);
    const bool is_one =
        static_cast<double>(label.sleep->helpers.weight()) < 1.3 * static_cast<double>(label.time);
    if (!is_one && share > 0.1 && share < 0.9 && errors_ == 0) {
      throw Error(
          "{}: that is a part of what several helper threads run at once, and the samples do not show "
          "which of them the program waited for. Name the line that waits for them",
          change_.text);
    }
    return share * label.share_asleep();
  }

  // Samples leave doubt only about code in which they found a match, or that lies beside a call that matches.
  double share_of_code(const Label& label) {
    const double share = std::min(share_in_code(*label.seen, *label.process) + share_of_helpers(label), 1.0);
    const bool is_beside = (label.site && matches(*label.site)) || (label.after && matches(*label.after));
    if (errors_ == 0 || label.process->is_traced || (share == 0 && !is_beside)) return share;
    // An end of Wilson's score interval.
    const double looks = std::max(label.seen->looks(), 1.0), square = errors_ * errors_ / looks;
    const double spread = errors_ * std::sqrt((share * (1 - share) + square / 4) / looks);
    return std::clamp((share + square / 2 + spread) / (1 + square), 0.0, 1.0);
  }

  bool is_of_code() const {
    return change_.key == "line" || change_.key == "function" || change_.key == "symbol";
  }
  bool is_numbered(const char* noun, uint32_t number) const {
    return is_named(change_.glob, std::to_string(number)) ||
           is_named(change_.glob, fmt::format("{} {}", noun, number));
  }

  bool matches(const Frame& frame, const model::Process& process) const {
    const std::string& glob = change_.glob;
    if (change_.key == "line" || change_.key.empty()) {
      return frame.line != 0 &&
             (is_named(glob, frame.source()) || matches_glob("*/" + glob, frame.source()) ||
              glob == symbols::short_source(frame, process));
    }
    const std::string name = symbols::plain_name(frame);
    return is_named(glob, *frame.function) || is_named(glob, name) || matches_glob("*[.:]" + glob, name) ||
           glob == fmt::format("{} ({}:{})", *frame.function, *frame.file, frame.first_line);
  }

  // What a line or a function calls belongs to it.
  bool is_on_stack(const Frame* frame, const model::Process& process) {
    std::vector<const Frame*> unknown;
    for (; frame && !on_stack_.contains(frame); frame = frame->caller) unknown.push_back(frame);
    bool is_on = frame && on_stack_[frame];
    for (auto each = unknown.rbegin(); each != unknown.rend(); ++each)
      on_stack_[*each] = is_on = is_on || matches(**each, process);
    return is_on;
  }

  bool matches(const Site& site) {
    return of_site_.get(site, [&] {
      const std::string &key = change_.key, &glob = change_.glob;
      if (is_of_code()) return is_on_stack(site.stack, *site.process);
      if (key == "call") return is_named(glob, *site.call);
      if (key == "operator") return is_in_path(glob, site.operators);
      if (key == "module")
        return site.module &&
               (is_named(glob, site.module_name()) || matches_glob(glob + ".*", site.module_name()));
      if (!log::is_command(site.kind)) return false;
      if (key == "name" &&
          (is_named(glob, site.brief_name()) || is_named(glob, symbols::shorten(*site.name))))
        return true;
      if (key == "device" && glob == std::to_string(site.queue->device->ordinal)) return true;
      if (key == "queue" && glob == std::to_string(site.queue->number)) return true;
      const Grouping& grouping = *std::ranges::find(groupings(), key, &Grouping::name);
      return is_named(glob, grouping.key(model_, {.site = &site}));
    });
  }

  const model::Model& model_;
  const Hypothesis& change_;
  double errors_;
  model::PerIndex<bool> of_site_;
  std::unordered_map<const Frame*, bool> on_stack_;
};

std::string why_nothing_matches(const std::string& key) {
  if (key.empty())
    return "the program does not wait for a device there; clprof explain --all lists its waits";
  if (key == "cause")
    return "the run has no time with that cause; clprof forecast with no change shows the main ones";
  if (key == "line" || key == "function" || key == "symbol")
    return "nothing that the run waited for matches; clprof summary --host lists the host's code";
  return fmt::format("nothing in the run matches; clprof summary --by {} lists what could", key);
}

void add_to(Matched& matched, const Label& label, double share) {
  const auto time = static_cast<Time>(static_cast<double>(label.time) * share);
  Time& sum = label.role == Role::work || label.is_lag() ? matched.device_time : matched.host_time;
  sum = saturating_add(sum, time);
  matched.commands += label.role == Role::work ? label.count : 0;
}

}  // namespace

std::vector<std::string> keys_of_changes() {
  std::vector<std::string> keys;
  for (const Grouping& grouping : groupings()) keys.emplace_back(grouping.name);
  keys.insert(keys.end(), {"step", "symbol", "cause"});
  return keys;
}

Hypothesis Hypothesis::speed_up(const std::string& text) {
  const size_t colon = text.find(':'), equals = text.rfind('=');
  if (colon == std::string::npos || equals == std::string::npos || equals <= colon + 1)
    throw UsageError("--speed-up: '{}' is not KEY:GLOB=FACTOR, such as 'name:gemm*=2'", text);
  Hypothesis change{"--speed-up " + text, text.substr(0, colon), text.substr(colon + 1, equals - colon - 1)};
  if (const std::vector<std::string> keys = keys_of_changes(); std::ranges::count(keys, change.key) == 0)
    throw UsageError("--speed-up: '{}' is not a key; use one of {}", change.key, fmt::join(keys, ", "));
  // Tables print a cause with spaces.
  if (change.key == "cause") std::ranges::replace(change.glob, ' ', '_');
  const std::string_view factor = std::string_view(text).substr(equals + 1);
  const auto [end, error] = std::from_chars(factor.begin(), factor.end(), change.factor);
  constexpr double kSlowest = 0.001;
  if (error != std::errc() || end != factor.end() || std::isnan(change.factor) || change.factor < kSlowest)
    throw UsageError("--speed-up: '{}' is not a factor of {} or more, such as 2, 0.5 or inf", factor,
                     kSlowest);
  return change;
}

Hypothesis Hypothesis::no_wait(const std::string& text) {
  if (text.empty()) throw UsageError("--no-wait needs a line, such as solver.py:45");
  return {.text = "--no-wait " + text, .glob = text};
}

GraphOptions options_for(std::span<const Hypothesis> changes) {
  GraphOptions options;
  std::vector<std::string> ranges;
  for (const Hypothesis& change : changes) {
    options.labels_steps |= change.key == "step";
    if (change.key == "range") ranges.push_back(change.glob);
  }
  options.labels_ranges = !ranges.empty();
  if (!options.labels_ranges) return options;
  options.follows_range = [ranges](const Site& range) {
    return std::ranges::any_of(ranges, [&](const std::string& glob) {
      return is_named(glob, *range.name) || is_in_path(*range.name, &glob);
    });
  };
  return options;
}

Edit edit_for(const model::Model& model, const Labels& labels, std::span<const Hypothesis> changes,
              std::vector<Matched>& matched, double errors) {
  std::vector<Matcher> matchers;
  matchers.reserve(changes.size());
  for (const Hypothesis& change : changes)
    matchers.emplace_back(model, change, change.factor < 1 ? -errors : errors);
  matched.assign(changes.size(), {});
  Edit edit = Edit::of(labels, [&](const Label& label) {
    double scale = 1;
    bool is_cut = false;
    for (size_t i = 0; i < changes.size(); ++i) {
      const bool is_wait = changes[i].key.empty();
      const double own = !is_wait                        ? matchers[i].scale_of(label)
                         : matchers[i].is_dropped(label) ? Edit::kCut
                                                         : 1;
      if (const double share = is_wait ? 0 : matchers[i].share_of(label); share > 0)
        add_to(matched[i], label, share);
      matched[i].waits += own == Edit::kCut ? label.count : 0;
      is_cut |= own == Edit::kCut;
      scale *= own;
    }
    return is_cut ? Edit::kCut : scale;
  });
  for (size_t i = 0; i < changes.size(); ++i) {
    const auto& [commands, device_time, host_time, waits] = matched[i];
    if (errors != 0 || commands != 0 || device_time != 0 || host_time != 0 || waits != 0) continue;
    throw Error("{}: {}", changes[i].text, why_nothing_matches(changes[i].key));
  }
  return edit;
}

}  // namespace clprof::analysis
