// An input is a CSV of Nsight Compute's, or a torch.profiler trace with counters.
#include "analysis/kernels/kernel_profile.hpp"
#include "fuzz.hpp"
#include "results/results.hpp"
#include "support/error.hpp"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace clprof;
  const fuzz::InputFile file{fuzz::InputFile::Named()};
  file.write_at(0, data, size);
  try {
    const analysis::KernelProfiles profiles =
        analysis::profile_counted_kernels(input::read_counters(file.path()), {});
    EXPECT(!profiles.kernels.empty());
    results::to_json(profiles);
    results::to_text(profiles, {});
  } catch (const Error& error) {
    EXPECT(std::string_view(error.what()).find(file.path()) != std::string_view::npos);
  }
  return 0;
}
