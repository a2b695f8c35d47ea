#include "analysis/kernels/kernel_profile.hpp"

#include <fmt/core.h>

#include <cmath>

#include "analysis/kernels/counter_join.hpp"
#include "model/timeline.hpp"
#include "support/text.hpp"
#include "support/units.hpp"

namespace clprof::analysis {
namespace {

// Is shown the commands in order, since ncu picks a launch by its number.
class SizeMeter {
 public:
  explicit SizeMeter(Places& places) : places_(places) {}

  void operator()(const model::Command& command) {
    constexpr size_t kMostSizes = 100'000;
    const model::Site& site = *command.site;
    if (site.kind != model::Kind::kernel) return;
    Kernel& kernel = *of_site_.get(site, [&] { return &kernels_[site.name]; });
    const model::Shape& shape = command.shape;
    Key key{shape.global,       shape.block,    shape.dynamic_shared,
            site.static_shared, site.registers, command.device().name};
    const bool is_past_limit = sizes_ >= kMostSizes && !kernel.sizes.contains(key);
    const auto [entry, is_new] = kernel.sizes.try_emplace(is_past_limit ? Key() : key);
    LaunchSize& size = entry->second;
    const uint64_t earlier = kernel.launches[site.process]++;
    if (is_new && !is_past_limit)
      size = {.first = command, .earlier = earlier, .occupancy = cuda_occupancy(command)};
    sizes_ += is_new;
    ++size.calls;
    size.total = saturating_add(size.total, command.duration);
    const Place* const place = places_.of(&site);
    KernelProfile::Line& line = kernel.lines[place->index];
    line = {place, saturating_add(line.total, command.duration)};
    if (!kernel.site) kernel.site = &site;
  }

  std::vector<KernelProfile> result() const {
    std::vector<KernelProfile> all;
    for (const auto& [name, kernel] : kernels_) {
      KernelProfile& profile = all.emplace_back(KernelProfile{.name = *name, .site = kernel.site});
      for (const auto& [key, size] : kernel.sizes) {
        profile.sizes.push_back(size);
        profile.calls += size.calls;
        profile.total = saturating_add(profile.total, size.total);
      }
      for (const auto& [index, line] : kernel.lines) {
        if (!line.place->at().empty()) profile.lines.push_back(line);
      }
      std::ranges::stable_sort(profile.sizes, std::greater(), &LaunchSize::total);
      std::ranges::stable_sort(profile.lines, std::greater(), &KernelProfile::Line::total);
    }
    std::ranges::sort(all, {}, [](const KernelProfile& each) {
      return std::pair(-each.total, std::string_view(each.name));
    });
    return all;
  }

 private:
  using Key = std::tuple<std::array<uint64_t, 3>, std::array<uint32_t, 3>, uint32_t, uint32_t, uint32_t,
                         std::string_view>;
  struct Kernel {
    const model::Site* site = nullptr;
    std::map<Key, LaunchSize> sizes;
    std::map<size_t, KernelProfile::Line> lines;
    std::map<const model::Process*, uint64_t> launches;
  };

  Places& places_;
  std::map<const std::string*, Kernel> kernels_;
  model::PerIndex<Kernel*> of_site_;
  size_t sizes_ = 0;
};

// Low occupancy alone is no fault, as tuned products often have it. NCCL leaves the device to others on
// purpose.
std::string remark_on_grid(const KernelProfile& kernel) {
  // A kernel takes about this long however well it fills the device.
  constexpr Time kShortest = 10'000;
  const LaunchSize& size = kernel.sizes.front();
  if (!size.occupancy || kernel.site->communicates || size.total / static_cast<Time>(size.calls) < kShortest)
    return "";
  const auto [x, y, z] = size.grid();
  const uint32_t units = size.first.device().compute_units;
  const double waves = size.occupancy->waves, last = waves - std::floor(waves);
  if (waves < 1 && x * y * z <= units / 2) {
    return fmt::format(
        "Its main size has {} for {} SMs, so most of the GPU is empty. Split the work into more "
        "blocks, or give one launch more of it.",
        counted(x * y * z, "block"), units);
  }
  if (waves <= 1 || waves / std::ceil(waves) >= 0.75) return "";
  return fmt::format(
      "Its main size takes {:.2f} waves, so the last of {:.0f} is only {:.0f}% full. A grid that "
      "fills whole waves, or smaller blocks, would leave less of the GPU idle.",
      waves, std::ceil(waves), 100 * last);
}

bool is_plain(std::string_view text, std::string_view also) {
  return !text.empty() && std::ranges::all_of(text, [&](unsigned char each) {
    return (each < 0x80 && std::isalnum(each)) || also.find(static_cast<char>(each)) != also.npos;
  });
}

// Only a log of a whole run can say which launch is meant. Nothing that a shell would act on is passed on.
std::string ncu_command_for(const KernelProfile& kernel, bool knows_all_launches) {
  const LaunchSize& size = kernel.sizes.front();
  if (kernel.site->api != log::Api::cuda || kernel.site->communicates || !size.first.site) return "";
  const model::Process& process = *size.first.site->process;
  const std::string* const symbol = kernel.site->symbol;
  const bool is_exact = knows_all_launches && symbol && is_plain(*symbol, "_");
  const std::string_view function = function_name_of(kernel.name);
  if (!is_exact && !is_plain(function, "_")) return "";
  return fmt::format(
      "ncu {} --launch-count 1 --kill yes --set full --csv --print-kernel-base mangled --log-file "
      "counters.csv {}",
      is_exact ? fmt::format("--kernel-name-base mangled -k {} --launch-skip {}", *symbol, size.earlier)
               : fmt::format("-k {}", function),
      is_exact && is_plain(process.command, " ./_-=,:+") ? process.command : "PROGRAM");
}

}  // namespace

// These are the bounds of Nsight Compute's own verdicts.
std::optional<std::string_view> KernelProfile::bound() const {
  if (!counters || !counters->compute_percent || !counters->memory_percent) return std::nullopt;
  const double compute = counters->compute_percent.value_or(0), memory = counters->memory_percent.value_or(0);
  return std::max(compute, memory) < 60 ? "latency" : compute > memory ? "compute" : "memory";
}

// The metrics are named as "smsp__sass_thread_inst_executed_op_ffma_pred_on.sum".
double KernelProfile::flops() const {
  double all = 0;
  for (const auto& [metric, count] : sums) {
    if (!metric.starts_with("smsp__sass_thread_inst_executed_op_")) continue;
    const bool is_single = metric.ends_with("add_pred_on.sum") || metric.ends_with("mul_pred_on.sum");
    all += metric.ends_with("fma_pred_on.sum") ? 2 * count : is_single ? count : 0;
  }
  return all;
}

KernelProfiles profile_counted_kernels(std::span<const input::CountedLaunch> counters,
                                       const model::Filter& filter) {
  KernelProfiles result{.kernels = kernels_of(counters)};
  std::erase_if(result.kernels, [&](const KernelProfile& kernel) {
    return !filter.names.empty() && std::ranges::none_of(filter.names, [&](const std::string& glob) {
      return matches_glob(glob, kernel.name) ||
             matches_glob(glob, std::string(function_name_of(kernel.name)));
    });
  });
  return result;
}

KernelProfiles profile_kernels(model::Trace& trace, std::span<const input::CountedLaunch> counters) {
  KernelProfiles result;
  const Completeness& counts = result.completeness.emplace(trace);
  model::Timeline timeline(model::kCommands);
  trace.read({&timeline, &*result.completeness});
  SizeMeter meter(*result.places);
  timeline.play<model::kCommands>("Adding up", meter);
  result.kernels = meter.result();
  result.notices = join_counters(counters, result.kernels);
  const bool knows_all_launches = std::ranges::none_of(trace.reports(), &model::InputReport::is_imported) &&
                                  counts.overwritten() == 0 && counts.dropped() == 0 &&
                                  trace.filter().from == 0 && trace.filter().modules.empty() &&
                                  trace.filter().devices.empty() &&
                                  std::ranges::none_of(trace.model().processes, &model::Process::is_windowed);
  for (KernelProfile& kernel : result.kernels) {
    result.total = saturating_add(result.total, kernel.total);
    if (std::string remark = remark_on_grid(kernel); !remark.empty())
      kernel.remarks.push_back(std::move(remark));
    if (!kernel.counters) kernel.ncu_command = ncu_command_for(kernel, knows_all_launches);
  }
  if (trace.filter().splits_operators() || !trace.filter().modules.empty()) result.total = 0;
  return result;
}

}  // namespace clprof::analysis
