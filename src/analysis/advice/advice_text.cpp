#include "analysis/advice/advice_text.hpp"

#include <fmt/core.h>

#include "support/units.hpp"

namespace clprof::analysis {
namespace {

// The title, the evidence and the change.
using Words = std::array<std::string, 3>;

class Writer {
 public:
  Writer(const Finding& finding, const DeviceLedger& ledger)
      : finding_(finding),
        loss_(finding.loss),
        ledger_(ledger),
        is_cuda_(ledger.device->api == trace::Api::cuda),
        name_(short_name(*loss_.site)),
        time_(format_duration(loss_.time)),
        each_(mean(loss_.time)) {}

  Words words() const {
    switch (finding_.rule) {
      case Rule::launch_bound: return launch_bound();
      case Rule::sync_in_loop: return sync_in_loop();
      case Rule::small_copies: return small_copies();
      case Rule::pageable_copies: return pageable_copies();
      case Rule::build_in_loop: return build_in_loop();
      case Rule::allocation_in_loop: return allocation_in_loop();
      case Rule::small_work_groups: return small_work_groups();
      case Rule::no_overlap: return no_overlap();
      case Rule::no_tensor_cores: return no_tensor_cores();
      default: return host_work();
    }
  }

 private:
  std::string mean(Time total) const {
    return format_duration(static_cast<double>(total) / static_cast<double>(loss_.count));
  }
  std::string mean_size() const {
    return format_bytes(static_cast<double>(loss_.bytes) / static_cast<double>(loss_.count));
  }
  std::string times() const { return loss_.count == 1 ? "once" : format_count(loss_.count) + " times"; }
  std::string at() const {
    if (finding_.place->source.empty()) return "";
    return (finding_.lines > 1 ? ", most at " : " at ") + finding_.place->label;
  }
  const char* by_api(const char* opencl, const char* cuda) const { return is_cuda_ ? cuda : opencl; }

  Words host_work() const {
    const bool is_start = finding_.rule == Rule::slow_start;
    const Part part{.cause = Cause::host, .place = finding_.place, .after = finding_.after};
    return {
        fmt::format("{} waits for {}", is_start ? "In start-up, the device" : "The device", part.describe()),
        fmt::format("It had nothing to run for {}{}, while the host was outside the GPU's API.", time_,
                    loss_.count == 1 ? "" : fmt::format(" ({} of {})", counted(loss_.count, "gap"), each_)),
        std::string("Shorten the code between these calls, move it to another thread, or launch the next "
                    "work before it.") +
            (loss_.wait
                 ? fmt::format(" The {} before it keeps the two from overlapping.", short_name(*loss_.wait))
                 : "")};
  }

  Words launch_bound() const {
    return {"The loop is bound by its launches" + at(),
            fmt::format(
                "The device idled {} for {} while the next command was on its way, and ran kernels for {} "
                "in all.",
                times(), each_, format_duration(ledger_.total(Phase::steady, Cause::kernel))),
            fmt::format("Launch fewer, larger kernels: fuse those that follow each other, or give each more "
                        "data. {}",
                        by_api("Or record the loop's body once, in a command buffer (cl_khr_command_buffer).",
                               "Or replay the loop's body as a CUDA graph; in PyTorch, "
                               "torch.compile(mode=\"reduce-overhead\") does both."))};
  }

  Words sync_in_loop() const {
    const bool is_copy = loss_.site->kind != trace::Kind::sync;
    return {
        fmt::format("A {} in a loop drains the device{}", is_copy ? "blocking copy" : "wait", at()),
        fmt::format("{} let the queue run empty {}. The device then idled for {} each time, until the host "
                    "had woken and launched again.",
                    name_, times(), each_),
        is_copy && !is_cuda_
            ? "Keep the values on the device and copy them once after the loop, or every so many passes. Or "
              "copy without blocking (is_blocking=False), and wait for its event a pass later."
            : by_api("Wait once after the loop: an in-order queue keeps the order by itself.",
                     "Wait once after the loop, or every so many passes. In PyTorch, .item(), .cpu(), "
                     "printing a tensor and .to(device) without non_blocking=True all wait.")};
  }

  Words small_copies() const {
    return {"Many small copies" + at(),
            fmt::format("{} copies of {} on average took {}, and the device idled for {} before them.",
                        format_count(loss_.count), mean_size(), format_duration(loss_.inside),
                        format_duration(loss_.time - loss_.inside)),
            "Gather the data in one buffer and copy it once. Pass single values as kernel arguments, and let "
            "kernels write results where they belong."};
  }

  Words pageable_copies() const {
    return {
        "Copies use pageable memory" + at(),
        fmt::format("{} copies of {} on average ran at {}/s, for {} in which no kernel ran.",
                    format_count(loss_.count), mean_size(),
                    format_bytes(static_cast<double>(loss_.bytes) * 1e9 / static_cast<double>(loss_.time)),
                    time_),
        by_api("Copy through a mapped buffer made with CL_MEM_ALLOC_HOST_PTR, which the driver can pin.",
               "Pin the host memory (cudaMallocHost; in PyTorch, pin_memory=True) and copy asynchronously "
               "(non_blocking=True).")};
  }

  Words build_in_loop() const {
    return {"A build is repeated" + at(),
            fmt::format("{} held up a launch {}, for {} each time, of which {} was in the call itself.",
                        name_, times(), each_, mean(loss_.inside)),
            "Build once before the loop and keep the kernel. Pass what varies as an argument, not in the "
            "source."};
  }

  Words allocation_in_loop() const {
    return {"Memory is allocated in a loop" + at(),
            fmt::format("The device idled in {} {}, for {} each time.", name_, times(), each_),
            fmt::format("Allocate once before the loop and reuse the memory, or use a pool ({}).",
                        by_api("in PyOpenCL, pyopencl.tools.MemoryPool", "cudaMallocAsync"))};
  }

  Words small_work_groups() const {
    const trace::Device& device = *ledger_.device;
    const char* const group = by_api("work-group", "block");
    const char* const item = by_api("work-item", "thread");
    const bool is_narrow = loss_.group_size != 0 && loss_.group_size < lanes_of(device);
    const std::string shape =
        loss_.groups == 0 ? "too few " + std::string(item) + "s"
        : is_narrow       ? fmt::format("{}s of {}", group, counted(loss_.group_size, item))
                    : fmt::format("{} of {}", counted(loss_.groups, group), counted(loss_.group_size, item));
    return {fmt::format("{} leaves most of the device unused{}", name_, at()),
            fmt::format("It ran {} for {} in all, with {}. The device has {}, each at least {} wide.",
                        times(), format_duration(loss_.inside), shape,
                        counted(device.compute_units, "compute unit"), lanes_of(device)),
            is_narrow ? fmt::format("Use {}s of 64 {}s or more{}.", group, item,
                                    by_api(", or leave their size to the driver", ""))
                      : fmt::format("Split the work into at least {}, or batch several problems in a launch.",
                                    counted(device.compute_units, group))};
  }

  Words no_overlap() const {
    return {
        "Copies never overlap kernels" + at(),
        fmt::format("{} copies between host and device took {}, in which no kernel ran.",
                    format_count(loss_.count), time_),
        fmt::format(
            "Copy the next pass's data on a second {} while this pass computes, with two buffers in turn.",
            by_api("queue", "stream"))};
  }

  Words no_tensor_cores() const {
    return {
        "Matrix products run off the tensor cores" + at(),
        fmt::format("They took {}; the longest is {}.", format_duration(loss_.inside), name_),
        "Where the precision allows, use TF32, bf16 or fp16, with sizes that are multiples of 8. In PyTorch: "
        "torch.autocast, or torch.set_float32_matmul_precision(\"high\")."};
  }

  const Finding& finding_;
  const Loss& loss_;
  const DeviceLedger& ledger_;
  bool is_cuda_;
  std::string name_;
  std::string time_;
  std::string each_;
};

}  // namespace

Advice put_in_words(const Finding& finding, const DeviceLedger& ledger) {
  auto [title, evidence, change] = Writer(finding, ledger).words();
  return {finding.rule,     finding.place,       finding.loss.time,
          std::move(title), std::move(evidence), std::move(change)};
}

Advice put_in_words(const RankSpread& ranks) {
  return {
      .rule = Rule::unbalanced_rank,
      .saves = ranks.slowest.total - ranks.median,
      .title = fmt::format("Rank {} has more device work than the others", ranks.slowest.rank),
      .evidence = fmt::format("Its commands took {}, against a median of {} over {}.",
                              format_duration(ranks.slowest.total), format_duration(ranks.median),
                              counted(ranks.ranks, "rank")),
      .change = fmt::format("Give it a smaller share of the problem. If the shares are equal, its device is "
                            "slower or shared: compare `clprof summary --rank {}` with another rank's.",
                            ranks.slowest.rank)};
}

}  // namespace clprof::analysis
