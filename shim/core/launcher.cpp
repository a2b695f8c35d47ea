#include "core/launcher.hpp"

#include <charconv>

#include "core/process.hpp"

namespace clprof::shim {
namespace {

struct Launcher {
  std::string_view rank;
  std::string_view world_size;
};

constexpr std::string_view kSlurmStepSize = "SLURM_STEP_NUM_TASKS";

// The innermost comes first: torchrun runs under mpirun, and either under srun.
constexpr Launcher kLaunchers[] = {
    {"RANK", "WORLD_SIZE"},        {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
    {"PMIX_RANK", kSlurmStepSize},  // PMIx has no variable of its own for the size
    {"PMI_RANK", "PMI_SIZE"},      {"MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"},
    {"PALS_RANKID", "PMI_SIZE"},   {"SLURM_PROCID", kSlurmStepSize},
};

std::optional<uint32_t> number_in(std::string_view variable) {
  const std::string_view text = environment(variable);
  uint32_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return number;
}

const Launcher* innermost_launcher() {
  for (const Launcher& launcher : kLaunchers) {
    if (number_in(launcher.rank)) return &launcher;
  }
  return nullptr;
}

}  // namespace

std::optional<uint32_t> launcher_rank() {
  const Launcher* const launcher = innermost_launcher();
  return launcher ? number_in(launcher->rank) : std::nullopt;
}

uint32_t launcher_world_size() {
  const Launcher* const launcher = innermost_launcher();
  if (!launcher) return 0;
  const uint32_t rank = number_in(launcher->rank).value_or(0);
  std::optional<uint32_t> size = number_in(launcher->world_size);
  // A batch script has SLURM_NTASKS too, though it runs alone, as rank 0.
  if (!size && launcher->world_size == kSlurmStepSize && rank != 0) size = number_in("SLURM_NTASKS");
  return size && *size > rank ? *size : 0;
}

}  // namespace clprof::shim
