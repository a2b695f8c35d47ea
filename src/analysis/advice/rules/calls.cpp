// The rules on calls that a loop makes too often.
#include <unordered_set>

#include "analysis/advice/rule.hpp"

namespace clprof::analysis::rules {
namespace {

using Group = Evidence::Group;
using model::Kind;
using Sites = std::unordered_set<const model::Site*>;

std::vector<Group> steady_calls_by_line(const Evidence& run, Kind kind) {
  std::vector<Group> lines = run.split(run.group([&](const Label& label) {
    return label.role == Role::call && label.site->kind == kind && label.stage == Stage::steady;
  }),
                                       [&](const Label& label) { return run.places.unskipped(*label.site); });
  lines.resize(std::min(lines.size(), kMostOfARule));
  return lines;
}

Sites sites_of(const Evidence& run, const Group& group) {
  Sites sites;
  for (const uint32_t number : group) sites.insert(run.labels[number].site);
  return sites;
}

bool launches(const model::Site* site) { return site && log::is_command(site->kind) && !site->holds_host(); }

// Drivers put work off: they finish a build at the first launch, and free memory when its commands have run.
// These are the long delays of the launch after some calls, and of the call after that.
Group delays_after(const Evidence& run, const Sites& calls) {
  const auto next_after = [&](const Sites& sites) {
    return sites_of(run, run.group([&](const Label& label) {
      return label.role == Role::host && label.stage == Stage::steady && label.site &&
             sites.contains(label.after);
    }));
  };
  Sites first = next_after(calls);
  std::erase_if(first, [](const model::Site* site) { return !launches(site); });
  const Sites second = next_after(first);
  return run.group([&](const Label& label) {
    if (!label.is_long() || label.stage != Stage::steady) return false;
    return label.role == Role::wake
               ? second.contains(label.site)
               : (label.is_lag() || label.role == Role::call) && first.contains(label.site);
  });
}

// In words, what the log knows of whether these builds are of one program.
struct Repeats {
  const char* title;
  const char* evidence;
  const char* change;
};

Repeats repeats_of(const Evidence& run, const Group& builds, uint64_t count) {
  std::set<const std::string*> programs;
  for (const uint32_t number : builds) programs.insert(run.labels[number].site->program_digest());
  if (programs.contains(nullptr)) {
    return {"Programs are built in the loop", "The input does not say whether they are the same.",
            "If they are, build once before the loop and keep the kernels. If not, pass what varies as an "
            "argument."};
  }
  if (programs.size() <= count / 2) {
    return {"A build is repeated", "The source and the options were those of an earlier build.",
            "Build once before the loop, and keep the kernels."};
  }
  return {"Each pass builds a new program", "Their sources or options differ.",
          "Pass what varies as an argument, and build once before the loop."};
}

}  // namespace

// Frameworks do much around a build.
void build_in_loop(const Evidence& run, Proposals& out) {
  for (Group builds : steady_calls_by_line(run, Kind::build)) {
    constexpr uint64_t kFewestBuilds = 3;
    const Sum sum = run.sum(builds);
    if (sum.count < kFewestBuilds) continue;
    const Repeats repeats = repeats_of(run, builds, sum.count);
    const Sites sites = sites_of(run, builds);
    const Group around = run.group([&](const Label& label) {
      const bool is_beside = label.role == Role::host && label.stage == Stage::steady &&
                             (sites.contains(label.after) || sites.contains(label.site));
      // Samples may show that it is the program's own code, which stays.
      return is_beside && label.share_of_samples([](const Seen& seen) {
        return seen.stack->users_frame() && !seen.stack->library_call;
      }) < 0.5;
    });
    const Group delays = delays_after(run, sites);
    const Time beside = saturating_add(run.sum(around).time, run.sum(delays).time);
    for (const Group* more : {&around, &delays}) std::ranges::copy(*more, std::back_inserter(builds));
    out.push_back(
        {{.rule = "build_in_loop",
          .place = sum.place,
          .title = repeats.title + sum.at(),
          .evidence = fmt::format("{} was called {} in the steady state, and took {}. Another {} went by "
                                  "between those builds and the calls on either side. {}",
                                  sum.name(), sum.times(), format_duration(sum.time), format_duration(beside),
                                  repeats.evidence),
          .change = repeats.change,
          .premise = "The forecast takes the builds and that time out."},
         run.scaled(std::move(builds), 0)});
  }
}

void allocation_in_loop(const Evidence& run, Proposals& out) {
  for (Group calls : steady_calls_by_line(run, Kind::allocation)) {
    // Libraries set themselves up in their first calls that allocate, and that may take seconds.
    std::map<uint8_t, uint64_t> counts;
    for (const uint32_t number : calls) counts[run.labels[number].size] += run.labels[number].count;
    const auto is_set_up = [&](const Label& label) {
      return label.role == Role::call && counts[label.size] < kFewestInLoop;
    };
    std::erase_if(calls, [&](uint32_t number) { return is_set_up(run.labels[number]); });
    const Sum sum = run.sum(calls);
    if (!sum) continue;
    const Sites sites = sites_of(run, calls);
    Group delays = delays_after(run, sites);
    std::erase_if(delays, [&](uint32_t number) { return run.labels[number].count < kFewestInLoop; });
    std::set<const Label*> delayed;
    for (const uint32_t number : delays) delayed.insert(&run.labels[number]);
    Edit edit = Edit::of(run.labels, [&](const Label& label) {
      return delayed.contains(&label) ? 0
             : label.stage != Stage::steady || is_set_up(label)
                 ? 1
                 : scale_without_calls(label, [&](const model::Site& site) { return sites.contains(&site); });
    });
    out.push_back(
        {{.rule = "allocation_in_loop",
          .place = sum.place,
          .title = "Memory is allocated in a loop" + sum.at(),
          .evidence = fmt::format("Memory was allocated or freed there {} in the steady state, for {} in "
                                  "all, mostly in {}.",
                                  sum.times(), format_duration(sum.time), sum.name()),
          .change = fmt::format("Allocate once before the loop and reuse the memory, or use a pool ({}).",
                                sum.by_api({.opencl = sum.in_python("in PyOpenCL, pyopencl.tools.MemoryPool",
                                                                    "a list of free buffers, by size"),
                                            .cuda = "cudaMallocAsync"})),
          .premise = delays.empty() ? "The forecast takes those calls out."
                                    : fmt::format("The forecast takes those calls out, and {} of delays just "
                                                  "after them, in which the driver may be freeing it.",
                                                  format_duration(run.sum(delays).time))},
         std::move(edit)});
  }
}

// The first launch after a wait stays, however many are fused with it. As with a kernel, how far the user can
// go is not known, so the forecast is for a half.
void launch_bound(const Evidence& run, Proposals& out) {
  constexpr uint64_t kFewestLaunches = 50;
  const auto is_short = [](const Label& label) { return label.stage == Stage::steady && !label.is_long(); };
  const auto is_between = [&](const Label& label) {
    return is_short(label) && label.role == Role::host && launches(label.site) && label.after &&
           !label.after->waits_for_device() && label.after->kind != Kind::communication;
  };
  const Sum between = run.sum(run.group(is_between));
  if (between.count < kFewestLaunches) return;
  const Group costs = run.group([&](const Label& label) {
    return is_between(label) || (is_short(label) && (label.role == Role::gap ||
                                                     (label.role == Role::call && launches(label.site))));
  });
  const Sum sum = run.sum(costs);
  const Sum kernels = run.sum(run.group([](const Label& label) {
    return label.role == Role::work && label.stage == Stage::steady && !label.site->communicates;
  }));
  if (!kernels) return;
  out.push_back(
      {{.rule = "launch_bound",
        .place = sum.place,
        .title = "The loop is bound by its launches" + sum.at(),
        .evidence = fmt::format(
            "{} followed another at once. Each took the host {}, and a command runs for {} on average.",
            counted(between.count, "command"), between.mean(), kernels.mean()),
        .change =
            "Launch fewer, larger kernels: fuse those that follow each other, or give each more data. " +
            sum.by_api(
                {.opencl = "Or record the loop's body once, in a command buffer (cl_khr_command_buffer).",
                 .cuda = sum.in_python("Or replay the loop's body as a CUDA graph; in PyTorch, "
                                       "torch.compile(mode=\"reduce-overhead\") does both.",
                                       "Or replay the loop's body as a CUDA graph.")}),
        .premise = "The forecast halves the number of launches."},
       run.scaled(costs, 0.5),
       [=](const Label& label) { return is_short(label) && label.role == Role::latency; }});
}

}  // namespace clprof::analysis::rules
