#include "input/imported_run.hpp"

#include <fmt/core.h>

namespace clprof::input {
namespace {

const std::string& path_of(const ImportedInput* input) { return input->report().path; }

// All that a file says of which process it is.
auto process_key(const ImportedInput* input) {
  const Process& process = input->process;
  return std::tie(process.pid, process.rank, process.host, input->report().format);
}

// Calls `visit` with each input and the one before it, among those with one key, in the order of their
// starts. It may set the later to null.
void each_neighbour(std::vector<ImportedInput*>& inputs, const auto& key, const auto& visit) {
  std::vector<ImportedInput**> order;
  order.reserve(inputs.size());
  for (ImportedInput*& input : inputs) order.push_back(&input);
  std::ranges::stable_sort(order, {},
                           [&](ImportedInput** each) { return std::pair(key(*each), (*each)->begins()); });
  ImportedInput* earlier = nullptr;
  for (ImportedInput** later : order) {
    if (earlier && key(earlier) == key(*later)) visit(*earlier, *later);
    if (*later) earlier = *later;
  }
  std::erase(inputs, nullptr);
}

}  // namespace

void ImportedRun::add(std::vector<std::unique_ptr<ImportedInput>> processes) {
  uint64_t digest = 0;
  for (const auto& input : processes) digest += input->identity();
  if (!seen_.insert(digest).second) return opened_.duplicates.push_back(path_of(processes.front().get()));
  for (auto& input : processes) {
    input->infer_groups_with(groups_);
    inputs_.push_back(input.get());
    opened_.readable.push_back(std::move(input));
  }
}

void ImportedRun::finish() {
  drop_partial_copies();
  std::vector<ImportedInput*> captures = set_captures_aside();
  join_windows();
  hand_over(std::move(captures));
  drop_clashing_ranks();
  tell_namesakes_apart();
  note_runs_in_turn();
  note_unknown_starts();
}

void ImportedRun::drop(ImportedInput*& input) {
  std::ranges::find(opened_.readable, std::exchange(input, nullptr), &std::unique_ptr<Input>::get)->reset();
  std::erase(opened_.readable, nullptr);
}

// An interrupted download or compression leaves the start of a trace beside the whole of it.
void ImportedRun::drop_partial_copies() {
  const auto key = [](const ImportedInput* input) {
    return std::pair(input->process.pid, input->first_digest());
  };
  std::map<std::pair<uint32_t, uint64_t>, const ImportedInput*> longest;
  for (const ImportedInput* input : inputs_) {
    const ImportedInput*& known = longest[key(input)];
    if (!known || input->work() > known->work()) known = input;
  }
  for (ImportedInput*& input : inputs_) {
    const ImportedInput* const whole = longest[key(input)];
    const bool is_part = whole != input && input->is_cut_short && input->process.pid != 0 &&
                         whole->process.rank == input->process.rank &&
                         (input->clock_start == 0 || input->clock_start == whole->clock_start);
    if (!is_part) continue;
    opened_.duplicates.push_back(path_of(input));
    drop(input);
  }
  std::erase(inputs_, nullptr);
}

std::vector<ImportedInput*> ImportedRun::set_captures_aside() {
  std::vector<ImportedInput*> captures;
  for (ImportedInput*& input : inputs_) {
    const auto replays_it = [&](const ImportedInput* later) {
      return later && process_key(input) == process_key(later) && input->has_captures_for(*later);
    };
    if (input->graph_captures != 0 && std::ranges::any_of(inputs_, replays_it))
      captures.push_back(std::exchange(input, nullptr));
  }
  std::erase(inputs_, nullptr);
  return captures;
}

void ImportedRun::hand_over(std::vector<ImportedInput*> captures) {
  for (ImportedInput*& earlier : captures) {
    for (ImportedInput* input : inputs_) {
      if (process_key(earlier) == process_key(input) && earlier->precedes(*input))
        input->take_captures(*earlier);
    }
    drop(earlier);
  }
}

// A profiler with a schedule writes a file for each window in which it was on.
void ImportedRun::join_windows() {
  each_neighbour(inputs_, process_key, [&](ImportedInput& earlier, ImportedInput*& later) {
    if (!earlier.is_continued_by(*later)) return;
    earlier.append(*later);
    drop(later);
  });
}

// A device's number is no rank if the job has several hosts.
void ImportedRun::drop_clashing_ranks() {
  bool do_clash = false;
  each_neighbour(
      inputs_, [](const ImportedInput* input) { return input->process.rank; },
      [&](ImportedInput& earlier, ImportedInput* later) {
        if (do_clash || !later->is_rank_guessed || later->begins() >= earlier.ends()) return;
        do_clash = true;
        later->notice(
            fmt::format("{} and {} do not say which ranks they are; give the folders that the "
                        "profiler wrote. The name of its file stands for the host of each",
                        path_of(&earlier), path_of(later)));
      });
  for (ImportedInput* input : inputs_) {
    if (!do_clash || !std::exchange(input->is_rank_guessed, false)) continue;
    input->process.rank.reset();
    input->process.host = path_of(input);
  }
}

// Containers give many processes one pid. With neither a host nor a rank, their devices would count as one.
void ImportedRun::tell_namesakes_apart() {
  std::set<ImportedInput*> namesakes;
  each_neighbour(inputs_, process_key, [&](ImportedInput& earlier, ImportedInput* later) {
    if (later->process.pid == 0 || later->process.rank || later->begins() >= earlier.ends()) return;
    const bool has_host = !later->process.host.empty();
    if (namesakes.empty()) {
      later->notice(fmt::format("{} and {} each have a process {} at the same time, and no rank; {}",
                                path_of(&earlier), path_of(later), later->process.pid,
                                has_host ? "tables by rank or queue add them up"
                                         : "the name of its file stands for the host of each"));
    }
    namesakes.insert({&earlier, later});
  });
  for (ImportedInput* input : namesakes) {
    if (input->process.host.empty()) input->process.host = path_of(input);
  }
}

void ImportedRun::note_runs_in_turn() {
  const auto rank = [](const ImportedInput* input) {
    return std::pair(input->process.rank, input->has_wall_clock());
  };
  bool is_said = false;
  each_neighbour(inputs_, rank, [&](ImportedInput& earlier, ImportedInput* later) {
    if (is_said || !later->has_wall_clock() || later->begins() < earlier.ends() ||
        path_of(later) == path_of(&earlier))
      return;
    is_said = true;
    later->notice(
        fmt::format("{} and {} are of processes that ran one after the other, and are added up as one run; "
                    "to compare them, use clprof diff",
                    path_of(&earlier), path_of(later)));
  });
}

void ImportedRun::note_unknown_starts() {
  const auto unplaced = std::ranges::find_if(inputs_, [](const ImportedInput* each) {
    return !each->has_wall_clock() && each->process.timing != Timing::durations && each->uses_a_device();
  });
  if (unplaced == inputs_.end()) return;
  const auto is_of_other_file = [&](const auto& each) { return each->report().path != path_of(*unplaced); };
  if (std::ranges::none_of(opened_.readable, is_of_other_file)) return;
  (*unplaced)->notice(
      fmt::format("{}: does not say when it began, so it is taken to begin with the other inputs, and what "
                  "overlaps them may not have",
                  path_of(*unplaced)));
}

}  // namespace clprof::input
