// The rules on kernels.
#include <fmt/format.h>

#include "analysis/advice/rule.hpp"
#include "support/text.hpp"

namespace clprof::analysis::rules {
namespace {

using Group = Evidence::Group;

// Sampling leaves out most of a kernel's launches. NCCL leaves most of the device to others on purpose.
bool is_judged(const Label& label) {
  return label.role == Role::work && label.site->kind == model::Kind::kernel && !label.site->family &&
         !label.site->communicates && label.stage == Stage::steady;
}

std::vector<Group> by_name(const Evidence& run, const Group& kernels) {
  return run.split(kernels, [](const Label& label) { return label.site->name; });
}

Proposal halved(const Evidence& run, const Group& kernel, Time device_time) {
  const Sum sum = run.sum(kernel);
  const std::string shape = run.shapes.describe(sum.site());
  const model::Frame* const frame = sum.site().library_frame;
  const std::string library = frame ? printable(symbols::short_source(*frame, *sum.site().process)) : "";
  const std::string all = format_duration(sum.time);
  return {
      {.rule = kHotKernel,
       .place = sum.place,
       .title = fmt::format("{} takes {:.0f}% of the device time{}", sum.name(),
                            percent_of(sum.time, device_time), sum.at()),
       .evidence = fmt::format("In the steady state it ran {}, for {}{}{}.{}", sum.times(),
                               sum.count == 1 ? all : fmt::format("{} each and {} in all", sum.mean(), all),
                               shape.empty() ? "" : ", with ", shape,
                               library.empty() ? "" : " It is launched through " + library + "."),
       .premise = "The forecast halves its time.",
       .kernel = &sum.site()},
      run.scaled(kernel, 0.5)};
}

}  // namespace

void no_tensor_cores(const Evidence& run, Proposals& out) {
  // Their peak is eight times that of the ordinary cores, but few products are bound by that alone.
  constexpr double kSpeedUp = 4;
  const Group products = run.group([&](const Label& label) {
    return is_judged(label) && TensorCores::can_judge(*label.site) &&
           run.tensor_cores.verdict(*label.site).could_use;
  });
  const Sum sum = run.sum(products);
  if (!sum) return;
  const bool has_tf32 = sum.site().queue->device->compute_capability >= 80;
  out.push_back(
      {{.rule = "no_tensor_cores",
        .place = sum.place,
        .title = "Matrix products run off the tensor cores" + sum.at(),
        .evidence =
            fmt::format("They took {}; the largest part is {}.", format_duration(sum.time), sum.name()),
        .change = fmt::format(
            "Where the precision allows, use {}, with sizes that are multiples of 8. In {}.",
            has_tf32 ? "TF32, bf16 or fp16" : "fp16",
            has_tf32
                ? sum.in_python("PyTorch: torch.autocast, or torch.set_float32_matmul_precision(\"high\")",
                                "cuBLAS: cublasSetMathMode with CUBLAS_TF32_TENSOR_OP_MATH")
                : sum.in_python("PyTorch: torch.autocast with torch.float16",
                                "cuBLAS: cublasGemmEx with CUDA_R_16F")),
        .premise = fmt::format("The forecast takes them to run {} times as fast.", kSpeedUp)},
       run.scaled(products, 1 / kSpeedUp)});
}

void small_work_groups(const Evidence& run, Proposals& out) {
  std::vector<Group> kernels = by_name(run, run.group([&](const Label& label) {
    return is_judged(label) && run.shapes.fit_of(*label.site).time_if_full < 1;
  }));
  for (const Group& kernel : std::span(kernels).first(std::min(kernels.size(), kMostOfARule))) {
    const Sum sum = run.sum(kernel);
    const model::Device& device = *sum.site().queue->device;
    const std::string_view group = model::traits(device.api).work_group,
                           item = model::traits(device.api).work_item;
    const Occupancy worst = run.shapes.fit_of(sum.site()).worst;
    const bool is_narrow = worst.group_size != 0 && worst.group_size < lanes_of(device);
    const std::string shape =
        worst.groups == 0 ? fmt::format("too few {}s", item)
        : is_narrow       ? fmt::format("{}s of {}", group, counted(worst.group_size, item))
                    : fmt::format("{} of {}", counted(worst.groups, group), counted(worst.group_size, item));
    Edit edit = run.scaled(kernel, 1);
    for (Edit::Change& change : edit.changes)
      change.scale = run.shapes.fit_of(*run.labels[change.label].site).time_if_full;
    out.push_back(
        {{.rule = "small_work_groups",
          .place = sum.place,
          .title = fmt::format("{} leaves most of the device unused{}", sum.name(), sum.at()),
          .evidence = fmt::format(
              "In the steady state it ran {}, for {} in all, at worst with {}. The device has {}{}.",
              sum.times(), format_duration(sum.time), shape, counted(device.compute_units, "compute unit"),
              device.is_processor ? "" : fmt::format(", each at least {} wide", lanes_of(device))),
          .change = is_narrow ? fmt::format("Use {}s of 64 {}s or more{}.", group, item,
                                            sum.by_api({.opencl = ", or leave their size to the driver"}))
                              : fmt::format(
                                    "Split the work into at least {}, or batch several problems in a launch.",
                                    counted(device.compute_units, group)),
          .premise = "The forecast spreads the same work over the whole device.",
          .kernel = &sum.site()},
         std::move(edit)});
  }
}

// Those with the most time on the path, and the one with the most in all, which a table would put first.
void hot_kernel(const Evidence& run, Proposals& out) {
  const std::vector<Group> kernels = by_name(run, run.group(is_judged));
  const auto time_of = [&](const Group& group) {
    Time time = 0;
    for (const uint32_t number : group) time = saturating_add(time, run.labels[number].time);
    return time;
  };
  const Time device_time = time_of(run.group([](const Label& label) {
    return label.role == Role::work && label.stage == Stage::steady && !label.site->communicates;
  }));
  if (kernels.empty() || run.on_path(kernels[0]) / 2 < run.least) return;
  const auto longest = std::ranges::max_element(kernels, {}, time_of);
  for (auto each = kernels.begin(); each != kernels.end(); ++each) {
    const bool is_on_path = each - kernels.begin() < int{kMostOfARule} && run.on_path(*each) / 2 >= run.least;
    if (is_on_path || each == longest) out.push_back(halved(run, *each, device_time));
  }
}

void merge_hot_kernels(std::span<Advice* const> kernels) {
  Advice& first = *kernels[0];
  std::vector<std::string> savings;
  for (const Advice* each : kernels) {
    savings.push_back(
        !each->forecast ? short_name(*each->kernel)
        : each->saves < first.saves / 20
            ? fmt::format("almost nothing for {}, which other work hides", short_name(*each->kernel))
            : fmt::format("{} for {}", format_duration(each->saves), short_name(*each->kernel)));
  }
  if (!first.forecast) {
    if (savings.size() > 1)
      first.change = fmt::format("Next come {}.", fmt::join(savings.begin() + 1, savings.end(), " and "));
  } else {
    first.change = kernels.size() == 1
                       ? fmt::format("Halving it would save {}.", format_duration(first.saves))
                       : fmt::format("Halving a kernel would save {}.", fmt::join(savings, "; "));
    first.change += " clprof kernel has the details.";
    first.premise.clear();
  }
}

}  // namespace clprof::analysis::rules
