// The rules on copies.
#include <unordered_set>

#include "analysis/advice/rule.hpp"
#include "support/text.hpp"

namespace clprof::analysis::rules {
namespace {

using Group = Evidence::Group;
using model::Kind;

bool is_large_with_host(const Label& label) {
  return label.role == Role::work && label.stage == Stage::steady && label.is_long() && label.bytes != 0 &&
         (label.site->kind == Kind::copy_h2d || label.site->kind == Kind::copy_d2h);
}

bool is_pageable(const model::Site& site) {
  return site.from_memory == model::Memory::pageable || site.to_memory == model::Memory::pageable;
}

double bytes_per_second(const Sum& copies) {
  return copies.time > 0 ? static_cast<double>(copies.bytes) * 1e9 / static_cast<double>(copies.time) : 0;
}

// What copies of pinned memory reach on the PCIe link of a GPU's generation: 3.0 up to Turing, 4.0 up to Ada.
double bus_speed(const model::Device& device) {
  return device.compute_capability >= 90 ? 48e9 : device.compute_capability >= 80 ? 24e9 : 12e9;
}

// The copies' own calls no longer hold the host.
Edit made_asynchronous(const Evidence& run, const Group& copies, double scale) {
  std::unordered_set<const model::Site*> sites;
  for (const uint32_t number : copies) sites.insert(run.labels[number].site);
  return Edit::of(run.labels, [&](const Label& label) {
    if (label.stage != Stage::steady || !sites.contains(label.site)) return 1.0;
    // The host needs what it reads.
    if (label.role == Role::wake && label.site->kind == Kind::copy_h2d) return Edit::kCut;
    return is_large_with_host(label) ? scale : 1.0;
  });
}

}  // namespace

// One copy of a value in each pass is a wait, and not one of many.
void small_copies(const Evidence& run, Proposals& out) {
  constexpr uint64_t kFewestCopies = 50;
  Group copies = run.group([](const Label& label) {
    return label.role == Role::work && !label.is_long() && label.in_a_row > label.count / 2;
  });
  const Sum sum = run.sum(copies);
  if (sum.count < kFewestCopies) return;
  // CUDA's frameworks wait for a copy with a call of its own.
  std::set<const Place*> lines;
  for (const uint32_t number : copies) lines.insert(run.places.unskipped(*run.labels[number].site));
  std::map<const model::Site*, std::pair<uint64_t, uint64_t>> waits;  // after such a copy, and in all
  for (const uint32_t number : run.group([](const Label& label) {
         return label.role == Role::host && label.site && label.site->kind == Kind::sync;
       })) {
    const Label& label = run.labels[number];
    const bool follows = label.after && model::is_copy(label.after->kind) &&
                         lines.contains(run.places.unskipped(*label.after));
    waits[label.site].first += follows ? label.count : 0;
    waits[label.site].second += label.count;
  }
  for (const uint32_t number : run.group([&](const Label& label) {
         const auto found = waits.find(label.site);
         return found != waits.end() && found->second.first > found->second.second / 2;
       }))
    copies.push_back(number);
  out.push_back(
      {{.rule = "small_copies",
        .place = sum.place,
        .title = "Many small copies" + sum.at(),
        .evidence = fmt::format("{} copies of {} on average followed each other. So small a copy is nearly "
                                "all fixed cost, on the host and on the device.",
                                format_count(sum.count), sum.mean_size()),
        .change = "Gather the data in one buffer and copy it once. Pass single values as kernel arguments, "
                  "and let kernels write results where they belong.",
        .premise = "The forecast takes these copies and their waits out."},
       run.without_calls(copies)});
}

void pageable_copies(const Evidence& run, Proposals& out) {
  const Group copies =
      run.group([](const Label& label) { return is_large_with_host(label) && is_pageable(*label.site); });
  const Sum sum = run.sum(copies);
  if (sum.count < 3) return;
  const Sum pinned = run.sum(run.group([](const Label& label) {
    return is_large_with_host(label) && (label.site->from_memory == model::Memory::pinned ||
                                         label.site->to_memory == model::Memory::pinned);
  }));
  const double now = bytes_per_second(sum);
  const double then = std::max(pinned ? bytes_per_second(pinned) : bus_speed(*sum.site().queue->device), now);
  if (then <= 0) return;
  out.push_back(
      {{.rule = "pageable_copies",
        .place = sum.place,
        .title = "Copies use pageable memory" + sum.at(),
        .evidence = fmt::format("{} copies of {} on average ran at {}/s, for {}.", format_count(sum.count),
                                sum.mean_size(), format_bytes(now), format_duration(sum.time)),
        .change = sum.by_api(
            {.opencl =
                 "Copy through a mapped buffer made with CL_MEM_ALLOC_HOST_PTR, which the driver can pin.",
             .cuda = sum.in_python(
                 "Pin the host memory (cudaMallocHost; in PyTorch, pin_memory=True) and copy "
                 "asynchronously (non_blocking=True).",
                 "Pin the host memory (cudaMallocHost) and copy asynchronously (cudaMemcpyAsync).")}),
        .premise = fmt::format("The forecast takes them to run at {}/s, {}.", format_bytes(then),
                               pinned ? "like this run's pinned copies" : "as is usual for this GPU's bus")},
       made_asynchronous(run, copies, now / then)});
}

// Copies can hide only behind as much kernel time as there is.
void no_overlap(const Evidence& run, Proposals& out) {
  const Group copies =
      run.group([](const Label& label) { return is_large_with_host(label) && !is_pageable(*label.site); });
  const Sum sum = run.sum(copies);
  if (sum.count < kFewestInLoop || sum.on_path <= 0 || sum.site().queue->device->is_processor) return;
  const Time kernels = run.on_path(run.group([](const Label& label) {
    return label.role == Role::work && label.stage == Stage::steady && label.cause() == Cause::kernel;
  }));
  const double hidden = std::min(static_cast<double>(kernels) / static_cast<double>(sum.on_path), 1.0);
  out.push_back(
      {{.rule = "no_overlap",
        .place = sum.place,
        .title = "Copies do not overlap kernels" + sum.at(),
        .evidence =
            fmt::format("{} copies between host and device took {}, and the run waited for {} of that.",
                        format_count(sum.count), format_duration(sum.time), format_duration(sum.on_path)),
        .change = fmt::format("Copy the next pass's data on a second {} while this pass computes, with two "
                              "buffers in turn.",
                              model::traits(sum.site().api).queue),
        .premise = "The forecast hides as much of them as the kernels' time allows."},
       made_asynchronous(run, copies, 1 - hidden)});
}

void large_copies(const Evidence& run, Proposals& out) {
  const Group copies = run.group([](const Label& label) {
    return label.role == Role::work && label.stage == Stage::steady && label.is_long() &&
           (label.site->kind == Kind::migrate || (model::is_copy(label.site->kind) && label.bytes != 0));
  });
  const Sum sum = run.sum(copies);
  if (!sum) return;
  const bool is_paging = sum.site().kind == Kind::migrate;
  out.push_back(
      {{.rule = "large_copies",
        .place = sum.place,
        .title = fmt::format("{} take {:.0f}% of the run{}", is_paging ? "Migrations" : "Copies",
                             percent_of(sum.on_path, run.trace.wall_time()), sum.at()),
        .evidence = fmt::format("{} of them took {}. The largest part is '{}'.", format_count(sum.count),
                                format_duration(sum.time), printable(*sum.site().name)),
        .change = is_paging ? "Move the data before the kernel needs them, and leave them on the device."
                            : "Keep the data where they are used, copy only what has changed, or use a "
                              "narrower type.",
        .premise = "The forecast halves them."},
       run.scaled(copies, 0.5)});
}

}  // namespace clprof::analysis::rules
