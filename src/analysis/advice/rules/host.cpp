// The rules on the program's own code.
#include "analysis/advice/host_words.hpp"
#include "analysis/advice/rule.hpp"

namespace clprof::analysis::rules {
namespace {

using Group = Evidence::Group;

bool is_loading(const Label& label) { return label.site && label.site->kind == model::Kind::range; }

double share_without_processor(const Label& label) {
  return label.share_of_samples(
      [](const Seen& seen) { return seen.state == model::ThreadState::waiting_for_processor; });
}

double share_held(const Label& label) {
  return label.share_of_samples([](const Seen& seen) { return is_held(seen.state); });
}

// A change to the code does not give its thread a processor.
Edit without_code(const Evidence& run, const Group& group, double kept = 0) {
  Edit edit = run.scaled(group, kept);
  for (Edit::Change& change : edit.changes) change.scale += (1 - kept) * share_held(run.labels[change.label]);
  return edit;
}

// A trace with no stacks has the compiler's own ranges.
bool is_compiling(const Seen& seen) {
  if (is_held(seen.state)) return false;
  for (const model::Frame* frame = seen.stack->innermost; frame; frame = frame->caller) {
    if ((*frame->function == "_compile" && frame->file->ends_with("_dynamo/convert_frame.py")) ||
        frame->file->find("torch/_inductor/compile_fx.py") != std::string::npos ||
        frame->file->ends_with("triton/compiler/compiler.py"))
      return true;
  }
  return seen.ranges && seen.ranges->find("(dynamo_timed)") != std::string::npos;
}

const Place* blamed_line(const Evidence& run, const Sum& sum) {
  return HostWords(sum.seen, sum.time, run.places).line();
}

// The long stretches before each line's calls. Those that have the same line to blame are one.
// What comes before the first kernel is mostly the loading of libraries, which few programs can change.
std::vector<Group> stretches_by_line(const Evidence& run) {
  const Group all = run.group([&](const Label& label) {
    return label.role == Role::host && label.is_long() && !is_loading(label) &&
           (label.stage == Stage::start_up || label.stage == Stage::steady);
  });
  std::vector<Group> joined;
  std::map<const Place*, size_t> numbers;
  for (const Group& group : run.split(all, [&](const Label& label) {
         const model::Site* const site = label.site ? label.site : label.after;
         return std::pair(site ? run.places.unskipped(*site) : nullptr, label.stage);
       })) {
    const Place* const line = blamed_line(run, run.sum(group));
    const size_t number = line ? numbers.try_emplace(line, joined.size()).first->second : joined.size();
    if (number == joined.size()) joined.emplace_back();
    std::ranges::copy(group, std::back_inserter(joined[number]));
  }
  run.rank(joined);
  return joined;
}

// None unless the code is mostly a wait for a helper thread, or for a process at the other end of a queue.
std::optional<Advice> on_helper(const Evidence& run, std::string_view who, const Group& group, const Sum& sum,
                                const HostWords& host) {
  Label::Sleep sleep;
  for (const uint32_t number : group) {
    const Label::Sleep* const more = run.labels[number].sleep.get();
    if (!more || !more->ends_with_job()) continue;
    sleep.time += more->time;
    sleep.on_request += more->on_request;
    sleep.helpers.add(more->helpers);
  }
  if (sleep.time <= sum.time / 2) return std::nullopt;
  const bool is_thread = sleep.helpers.weight() != 0;
  const std::string work = HostWords(sleep.helpers, sleep.helpers.weight(), run.places).most();
  return Advice{
      .title =
          fmt::format("{} waits for another thread{}{}", who, is_thread ? "" : " or process", host.most()),
      .evidence = fmt::format(
          "{} spent {} in {} there.{}", sum.who(), format_duration(sum.time), counted(sum.count, "wait"),
          work.empty() ? "" : fmt::format(" Other threads were working meanwhile{}.", work)),
      .change =
          sleep.on_request < sleep.time / 2
              ? "The other side never rests: make it faster, or give it more workers. Until then, faster "
                "kernels gain nothing."
              : "The other side rests between its jobs: give it the next one sooner, or make it faster.",
      .premise = "The forecast takes that wait out."};
}

Proposal on_code(const Evidence& run, std::string_view rule, std::string_view who, const Group& group,
                 bool is_scattered) {
  const Sum sum = run.sum(group);
  const HostWords host(sum.seen, sum.time, run.places);
  const Place *const after = run.places.of(sum.main->after), *const place = sum.place ? sum.place : after;
  const std::string between = Part{.cause = Cause::host, .place = sum.place, .after = after}.describe();
  const std::string stretches =
      sum.count == 1 ? "" : fmt::format(" ({} stretches of {})", format_count(sum.count), sum.mean());
  const model::Site* const wait =
      sum.main->after && sum.main->after->waits_for_device() ? sum.main->after : nullptr;
  if (std::optional<Advice> advice = is_scattered ? std::nullopt : on_helper(run, who, group, sum, host)) {
    advice->rule = rule;
    advice->place = host.line() ? host.line() : place;
    return {std::move(*advice), without_code(run, group)};
  }
  return {
      {.rule = rule,
       .place = host.line() ? host.line() : place,
       .title = fmt::format("{} waits for {}{}", who,
                            is_scattered  ? "host code on many lines"
                            : host.line() ? "host code"
                                          : between,
                            host.most()),
       .evidence = fmt::format("{} spent {}{} in {}{}.{}", sum.who(), format_duration(sum.time), stretches,
                               between, sum.has_other_places ? ", and elsewhere" : "", host.evidence()),
       .change = fmt::format(
           "Shorten {}, move it to another thread, or launch the next work before it.{}{}",
           host.line() ? "that code" : "the code between these calls", host.hint(),
           wait && !is_scattered
               ? fmt::format(" The {} before it keeps the two from overlapping.", short_name(*wait))
               : ""),
       .premise =
           is_scattered ? "The forecast halves that time." : "The forecast takes all of that code out."},
      without_code(run, group, is_scattered ? 0.5 : 0)};
}

}  // namespace

void no_processor(const Evidence& run, Proposals& out) {
  Edit edit = Edit::of(run.labels, [](const Label& label) { return 1 - share_without_processor(label); });
  double time = 0;
  for (const auto& [label, scale] : edit.changes)
    time += static_cast<double>(run.labels[label].time) * (1 - scale);
  // Start-up is often crowded by the threads of libraries that are being loaded.
  double steady = 0, held = 0;
  for (const uint32_t number : run.group([](const Label& label) { return label.stage == Stage::steady; })) {
    const auto on_path = static_cast<double>(run.path.time[number]);
    steady += on_path;
    held += on_path * share_without_processor(run.labels[number]);
  }
  if (held <= steady / 10) return;
  out.push_back({{.rule = kNoProcessor,
                  .title = "The program waits for a processor",
                  .evidence = fmt::format(
                      "By its samples, it was ready to run but had no processor for about {}. That "
                      "is {:.0f}% of the steady state's critical path, and it lengthens all host code.",
                      format_duration(time), 100 * held / steady),
                  .change = "Give the process more cores, or run fewer threads and processes on them.",
                  .premise = "The forecast takes that wait out."},
                 std::move(edit)});
}

void data_loader(const Evidence& run, Proposals& out) {
  const Group all =
      run.group([](const Label& label) { return is_loading(label) && label.stage != Stage::wind_down; });
  // A program may have one loader with workers, and one without.
  std::vector<Group> loaders = run.split(
      all, [&](const Label& label) { return std::pair(label.site->name, run.places.of(label.site)); });
  for (const Group& loader : std::span(loaders).first(std::min(loaders.size(), kMostOfARule))) {
    const Sum sum = run.sum(loader);
    const Place* const line = blamed_line(run, sum);
    const Place* const place = sum.place->source.empty() && line ? line : sum.place;
    const bool has_workers = analysis::has_workers(sum.site());
    out.push_back(
        {{.rule = "data_loader",
          .place = place,
          .title = "The device waits for the DataLoader" + place->at(),
          .evidence = fmt::format("{} spent {} {}.", sum.who(), format_duration(sum.time),
                                  has_workers ? "waiting for batches from that loader's workers"
                                              : "making batches, as that loader has no workers"),
          .change = has_workers
                        ? "Raise num_workers if there are idle cores, set persistent_workers=True, or make "
                          "the dataset's reading and transforms cheaper."
                        : "Give the DataLoader num_workers above 0, so that batches are made while the "
                          "device computes, and pin_memory=True.",
          .premise = "The forecast takes each batch to be ready when it is asked for."},
         without_code(run, loader)});
  }
}

// What is compiled once in the loop may be a path that had not run before.
void compile_in_loop(const Evidence& run, Proposals& out) {
  const Group stretches = run.group([](const Label& label) {
    return label.role == Role::host && label.is_long() && label.stage == Stage::steady &&
           label.share_of_samples(is_compiling) > (1 - share_held(label)) / 2;
  });
  const Sum sum = run.sum(stretches);
  if (sum.count < 2 * std::max<size_t>(sum.processes, 1)) return;
  const Place* const line = blamed_line(run, sum);
  const Place* const place = line ? line : sum.place;
  out.push_back(
      {{.rule = "compile_in_loop",
        .place = place,
        .title = "The model is compiled again in the loop" + (place ? place->at() : ""),
        .evidence = fmt::format("{} spent {} in the compiler after start-up, in {}.", sum.who(),
                                format_duration(sum.time), counted(sum.count, "pause")),
        .change =
            "Run with TORCH_LOGS=recompiles to see what changed. If it is a size, pad the inputs to a few "
            "fixed sizes, or pass dynamic=True. If it is a Python number, pass it as a tensor.",
        .premise = "The forecast takes those pauses out."},
       without_code(run, stretches)});
}

// Code that runs mostly before the steady state is `slow_start`.
void host_work(const Evidence& run, Proposals& out) {
  Group rest;
  std::array<size_t, 2> proposed{};
  for (const Group& group : stretches_by_line(run)) {
    Group steady = group;
    std::erase_if(steady, [&](uint32_t number) { return run.labels[number].stage != Stage::steady; });
    const bool is_steady = run.on_path(steady) >= run.on_path(group) / 2;
    if (proposed[is_steady]++ < (is_steady ? kMostOfARule : 1) && run.on_path(group) >= run.least) {
      out.push_back(is_steady ? on_code(run, "host_work", "The device", group, false)
                              : on_code(run, "slow_start", "In start-up, the device", group, false));
    } else {
      std::ranges::copy(steady, std::back_inserter(rest));
    }
  }
  if (!rest.empty()) out.push_back(on_code(run, "host_work", "The device", rest, true));
}

}  // namespace clprof::analysis::rules
