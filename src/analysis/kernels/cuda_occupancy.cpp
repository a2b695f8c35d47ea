#include "analysis/kernels/cuda_occupancy.hpp"

#include <algorithm>

namespace clprof::analysis {
namespace {

struct Multiprocessor {
  uint32_t capability;
  uint64_t blocks, threads, shared_kib;
};
constexpr auto kMultiprocessors = std::to_array<Multiprocessor>({{70, 32, 2048, 96},
                                                                 {75, 16, 1024, 64},
                                                                 {80, 32, 2048, 164},
                                                                 {86, 16, 1536, 100},
                                                                 {89, 24, 1536, 100},
                                                                 {90, 32, 2048, 228},
                                                                 {100, 32, 2048, 228},
                                                                 {120, 24, 1536, 100}});

constexpr uint64_t rounded_up(uint64_t amount, uint64_t unit) { return (amount + unit - 1) / unit * unit; }

}  // namespace

std::optional<CudaOccupancy> cuda_occupancy(const model::Command& kernel) {
  constexpr uint64_t kWarp = 32, kLargestBlock = 1024;
  // An SM has four partitions, each of which holds whole warps and hands out its registers 256 at a time.
  constexpr uint64_t kPartitions = 4, kRegistersOfPartition = 16384, kRegisterUnit = 256;
  const model::Site& site = *kernel.site;
  const model::Device& device = kernel.device();
  const auto* const sm =
      std::ranges::find(kMultiprocessors, device.compute_capability, &Multiprocessor::capability);
  double threads = 1, grid = 1;
  for (size_t axis = 0; axis < 3; ++axis) {
    threads *= kernel.shape.block[axis];
    grid *= static_cast<double>(kernel.grid(axis));
  }
  if (site.api != log::Api::cuda || sm == kMultiprocessors.end() || site.registers == 0 ||
      device.compute_units == 0 || grid == 0 || threads > kLargestBlock)
    return std::nullopt;

  const uint64_t warps = rounded_up(static_cast<uint64_t>(threads), kWarp) / kWarp;
  // From Ampere on, the driver takes 1 KiB for each block.
  const bool is_ampere = sm->capability >= 80;
  const uint64_t shared =
      rounded_up(uint64_t{site.static_shared} + kernel.shape.dynamic_shared + (is_ampere ? 1024 : 0),
                 is_ampere ? 128 : 256);
  using Limit = std::pair<uint64_t, std::string_view>;
  const std::array limits{
      Limit{sm->threads / kWarp / warps, "threads"},
      Limit{kPartitions * (kRegistersOfPartition / rounded_up(kWarp * site.registers, kRegisterUnit)) / warps,
            "registers"},
      Limit{shared != 0 ? (sm->shared_kib << 10) / shared : UINT64_MAX, "shared_memory"},
      Limit{sm->blocks, "blocks"}};
  const auto [blocks, limit] = *std::ranges::min_element(limits, {}, &Limit::first);
  if (blocks == 0) return std::nullopt;
  const auto fit = static_cast<double>(blocks), most = static_cast<double>(sm->threads);
  const double offered = grid / device.compute_units;
  return CudaOccupancy{.theoretical = fit * static_cast<double>(warps * kWarp) / most,
                       .with_grid = std::min(fit, offered) * threads / most,
                       .limited_by = offered < fit ? "grid" : limit,
                       .waves = offered / fit};
}

}  // namespace clprof::analysis
