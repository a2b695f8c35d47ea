#include "core/process/launcher.hpp"

#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <vector>

#include "core/process/process.hpp"

namespace clprof::shim {
namespace {

struct Launcher {
  std::string_view rank;
  std::string_view world_size;
  std::string_view programs;  // that start its ranks
};

constexpr std::string_view kSlurmStepSize = "SLURM_STEP_NUM_TASKS";

// In the order in which they usually nest: torchrun runs under mpirun, and either under srun.
constexpr Launcher kLaunchers[] = {
    {"RANK", "WORLD_SIZE"},
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", " orted prted orterun prterun mpirun.openmpi "},
    {"PMIX_RANK", kSlurmStepSize},  // PMIx has no variable of its own for the size
    {"PMI_RANK", "PMI_SIZE", " hydra_pmi_proxy "},
    {"PMI_ID", "PMI_SIZE", " hydra_pmi_proxy "},  // with its option -pmi-port
    {"MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE", " mpispawn "},
    {"PALS_RANKID", "PMI_SIZE", " palsd "},
    {"SLURM_PROCID", kSlurmStepSize, " slurmstepd "},
};
constexpr const Launcher& kSlurm = *std::prev(std::end(kLaunchers));

std::optional<uint32_t> number_in(std::string_view variable) {
  const std::string_view text = environment(variable);
  uint32_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return number;
}

// A variable was set by the nearest of these that did not have it when it started.
class Lineage {
 public:
  size_t setter_of(std::string_view variable) {
    const std::string entry = '\0' + std::string(variable) + "=" + std::string(environment(variable)) + '\0';
    size_t generation = 0;
    while (at(generation).environment.find(entry) != std::string::npos) ++generation;
    return generation;
  }
  bool is_one_of(size_t generation, std::string_view programs) {
    return programs.find(" " + at(generation).name + " ") != std::string_view::npos;
  }

 private:
  const ProcessFacts& at(size_t generation) {
    while (known_.size() <= generation)
      known_.push_back(facts_of(known_.empty() ? getpid() : known_.back().parent));
    return known_[generation];
  }

  std::vector<ProcessFacts> known_;
};

// The others are inherited from a launcher further out, or from the user's shell.
const Launcher* innermost(const std::vector<const Launcher*>& present, Lineage& lineage) {
  if (present.size() == 1) return present.front();
  return std::ranges::min(present, {}, [&](const Launcher* launcher) {
    const size_t setter = lineage.setter_of(launcher->rank);
    return std::pair(setter, !lineage.is_one_of(setter, launcher->programs));
  });
}

std::optional<uint32_t> slurms_size(uint32_t rank) {
  // Rank 0 may run alone: in a batch script, which has SLURM_NTASKS, or in the shell of `srun --pty`.
  if (rank == 0) return environment("SLURM_PTY_PORT").empty() ? number_in(kSlurmStepSize) : std::nullopt;
  return number_in(kSlurmStepSize) ? number_in(kSlurmStepSize) : number_in("SLURM_NTASKS");
}

}  // namespace

std::optional<Rank> launcher_rank() {
  std::vector<const Launcher*> present;
  for (const Launcher& launcher : kLaunchers) {
    if (number_in(launcher.rank)) present.push_back(&launcher);
  }
  if (present.empty()) return std::nullopt;
  Lineage lineage;
  const Launcher& launcher = *innermost(present, lineage);
  const uint32_t rank = number_in(launcher.rank).value_or(0);
  std::optional<uint32_t> size = number_in(launcher.world_size);
  if (launcher.world_size == kSlurmStepSize) {
    const bool is_slurms = &launcher == &kSlurm || !number_in(kSlurm.rank) ||
                           lineage.setter_of(kSlurm.rank) == lineage.setter_of(launcher.rank);
    size = is_slurms ? slurms_size(rank) : std::nullopt;
  }
  return Rank{rank, size && *size > rank ? *size : 0, launcher.rank};
}

bool was_started_as(const Rank& rank) { return Lineage().setter_of(rank.variable) <= 1; }

}  // namespace clprof::shim
