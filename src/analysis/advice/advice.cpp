#include "analysis/advice/advice.hpp"

#include <algorithm>

namespace clprof::analysis {
namespace {

constexpr size_t kMostAdvice = 10;

// Of two rules that find the same thing, the earlier says more exactly what to do.
constexpr std::array kAdviceRules{
    rules::no_processor,      rules::slowest_rank,      rules::unbalanced_rank,    rules::data_loader,
    rules::compile_in_loop,   rules::build_in_loop,     rules::allocation_in_loop, rules::small_copies,
    rules::small_all_reduces, rules::host_work,         rules::sync_in_loop,       rules::unfused_attention,
    rules::launch_bound,      rules::pageable_copies,   rules::no_overlap,         rules::large_copies,
    rules::communication,     rules::unaligned_product, rules::no_tensor_cores,    rules::small_work_groups,
    rules::hot_kernel};

// An edit saves no more than it takes off today's critical path, unless it cuts that path.
double most_saved(const Edit& edit, const CriticalPath& path) {
  double most = 0;
  for (const auto& [label, scale] : edit.changes) {
    if (scale == Edit::kCut && path.count[label] != 0) return model::kLongestRun;
    most += static_cast<double>(std::max<Time>(path.time[label], 0)) * std::clamp(1 - scale, 0.0, 1.0);
  }
  return most;
}

Proposals propose(const Evidence& run) {
  Proposals all;
  for (const auto rule : kAdviceRules) rule(run, all);
  // A hot kernel that is hidden is still worth a mention beside the others.
  std::erase_if(all, [&](const Proposal& each) {
    return each.advice.rule != rules::kHotKernel &&
           most_saved(each.edit, run.path) < static_cast<double>(run.least);
  });
  return all;
}

// Whether two edits change mostly the same part of the path.
bool are_alike(const Edit& one, const Edit& other, const Evidence& run) {
  const auto labels_of = [](const Edit& edit) {
    Evidence::Group group;
    for (const Edit::Change& change : edit.changes) group.push_back(change.label);
    return group;
  };
  const Evidence::Group first = labels_of(one), second = labels_of(other);
  Evidence::Group both;
  std::ranges::set_intersection(first, second, std::back_inserter(both));
  return run.on_path(both) > std::min(run.on_path(first), run.on_path(second)) / 2;
}

// Of two like findings, the more exact one stands if it saves nearly as much. If it does not, the wider one
// of a rule stands for both. The hot kernels that remain become one finding.
void merge_like_findings(Proposals& all, const Evidence& run) {
  std::vector<bool> is_merged(all.size());
  for (size_t wide = 0; wide < all.size(); ++wide) {
    const Advice& later = all[wide].advice;
    for (size_t exact = 0; exact < wide && !is_merged[wide]; ++exact) {
      const Advice& earlier = all[exact].advice;
      // The wait for a processor is spread over all host code, and the other edits leave it as it is.
      if (is_merged[exact] || earlier.rule == rules::kNoProcessor ||
          !are_alike(all[exact].edit, all[wide].edit, run))
        continue;
      is_merged[wide] = earlier.saves >= std::max(later.saves - later.saves / 5, run.least);
      is_merged[exact] = !is_merged[wide] && earlier.rule == later.rule;
    }
  }
  Proposals kept;
  for (size_t i = 0; i < all.size(); ++i) {
    if (!is_merged[i]) kept.push_back(std::move(all[i]));
  }
  all = std::move(kept);
  std::ranges::stable_sort(all, std::greater(), [](const Proposal& each) { return each.advice.saves; });

  std::vector<Advice*> kernels;
  for (Proposal& each : all) {
    if (each.advice.rule == rules::kHotKernel) kernels.push_back(&each.advice);
  }
  if (!kernels.empty()) rules::merge_hot_kernels(kernels);
  const auto is_left_out = [&](const Proposal& each) { return each.advice.saves < run.least; };
  all.erase(std::ranges::find_if(all, is_left_out), all.end());
}

std::vector<std::string> unexplained(const Proposals& found, const Evidence& run, Time wall) {
  std::vector<bool> has_advice(run.labels.size());
  for (const Proposal& each : found) {
    for (const Edit::Change& change : each.edit.changes) has_advice[change.label] = true;
    if (!each.also_explains) continue;
    for (const uint32_t number : run.group(each.also_explains)) has_advice[number] = true;
  }
  Evidence::Group rest;
  for (uint32_t number = 1; number < run.labels.size(); ++number) {
    if (!has_advice[number] && run.path.time[number] > 0) rest.push_back(number);
  }
  // Start-up and wind-down are one thing each to a user.
  const auto kind_of = [](const Label& label) {
    return std::pair(std::max(label.stage, Stage::start_up),
                     label.stage == Stage::steady ? label.cause() : Cause::host);
  };
  std::vector<std::string> sentences;
  for (const Evidence::Group& group : run.split(rest, kind_of)) {
    const Time time = run.on_path(group);
    if (time < wall / 10) break;
    const auto [stage, cause] = kind_of(run.labels[group[0]]);
    const Part part = parts_of(run.path, run.labels, run.places, 1, [&](uint32_t number) {
                        return std::ranges::binary_search(group, number);
                      }).at(0);
    const Label& main = *run.sum(group).main;
    const bool is_lost = main.is_unexplained() && main.role != Role::dependency;
    const bool names_code =
        !part.running.empty() && part.running[0].has_stack() && part.running[0].time > part.time / 2;
    sentences.push_back(fmt::format(
        "No advice covers {} of {}, {:.0f}% of the critical path{}: {}{}.{}", format_duration(time),
        stage == Stage::steady     ? in_words(cause)
        : stage == Stage::start_up ? "start-up"
                                   : "wind-down",
        percent_of(time, wall),
        part.time >= time - time / 10
            ? ""
            : fmt::format(". The largest part takes {}", format_duration(part.time)),
        part.describe(), names_code ? ", mostly " + part.running[0].where() : "",
        is_lost
            ? " The input does not show what that was waiting for: it may be compiling, another program on "
              "the device, or work that was not recorded."
            : ""));
  }
  return sentences;
}

// Every command is taken to be on the path.
Proposals propose_without_replay(const Evidence& run) {
  CriticalPath work{.time = std::vector<Time>(run.labels.size()),
                    .count = std::vector<uint64_t>(run.labels.size())};
  const Evidence::Group commands = run.group([](const Label& label) { return label.role == Role::work; });
  for (const uint32_t number : commands) work.time[number] = run.labels[number].time;
  const std::optional<Straggler> nobody;
  Evidence on_device{run.trace, run.labels, work, run.places, run.tensor_cores, run.shapes, nobody, 0};
  on_device.least = std::max<Time>(on_device.on_path(commands) / 50, 1);
  Proposals all;
  for (const auto rule :
       {rules::unaligned_product, rules::no_tensor_cores, rules::small_work_groups, rules::hot_kernel})
    rule(on_device, all);
  for (Proposal& each : all) each.advice.saves = static_cast<Time>(most_saved(each.edit, work));
  merge_like_findings(all, on_device);
  for (Proposal& each : all) {
    each.advice.saves = 0;
    each.advice.premise.clear();
  }
  return all;
}

}  // namespace

Findings advise(Graph& graph, const Completeness& counts, const Evidence& run) {
  Findings result{.no_forecast = why_no_forecast(run.trace, counts, graph)};
  Proposals all;
  if (result.no_forecast.empty()) {
    all = propose(run);
    const Edit none;
    std::vector<const Edit*> edits{&none};
    for (const Proposal& each : all) edits.push_back(&each.edit);
    const std::vector<Outcome> outcomes = replay(graph, edits);
    result.unchanged = outcomes[0];
    result.no_forecast = why_not_replayed(graph, result.unchanged);
    for (size_t i = 0; i < all.size(); ++i) {
      all[i].advice.forecast = outcomes[i + 1];
      all[i].advice.saves = std::max<Time>(result.unchanged.wall - outcomes[i + 1].wall, 0);
    }
  }
  if (result.no_forecast.empty()) {
    merge_like_findings(all, run);
    result.unexplained = unexplained(all, run, graph.recorded);
    if (std::string doubt = doubt_about_waits(run.path, run.labels, run.places); !doubt.empty())
      result.unexplained.insert(result.unexplained.begin(), std::move(doubt));
  } else {
    all = propose_without_replay(run);
  }
  for (Proposal& each : all) {
    const bool is_told = each.advice.rule == rules::kHotKernel &&
                         std::ranges::count(result.advice, rules::kHotKernel, &Advice::rule) != 0;
    if (!is_told && result.advice.size() < kMostAdvice) result.advice.push_back(std::move(each.advice));
  }
  return result;
}

}  // namespace clprof::analysis
