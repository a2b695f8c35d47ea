// Needs no CUDA header, so that an OpenCL-only build can still say what the machine has.
#include <cstdio>

#include "doctor/checkup.hpp"
#include "doctor/child.hpp"
#include "settings/cupti_search.hpp"

namespace clprof::doctor {
namespace {

using settings::CuptiCandidate;
using Origin = CuptiCandidate::Origin;

constexpr uint32_t kCupti11_8 = 18;
// From CUDA 13 on, the API's version spells the release.
constexpr uint32_t kCupti13 = 130000;

// Says the driver, then each device.
void list_devices(const Say& say) {
  const Library driver("libcuda.so.1");
  const auto call = [&]<class... Args>(const char* name, Args... args) {
    const int status = driver.function<int(Args...)>(name)(args...);
    if (status == 0) return;
    const char* text = nullptr;
    driver.function<int(int, const char**)>("cuGetErrorName")(status, &text);
    throw Error("{} gives error {} ({})", name, status, text ? text : "unknown");
  };
  int version = 0, count = 0;
  call("cuDriverGetVersion", &version);
  say(fmt::format("{}, for CUDA {}.{}", driver.path(), version / 1000, version % 1000 / 10));
  call("cuInit", 0U);
  call("cuDeviceGetCount", &count);
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    int device = 0;
    char name[256] = {};
    call("cuDeviceGet", &device, ordinal);
    call("cuDeviceGetName", name, int{sizeof name - 1}, device);
    say(fmt::format("{}: {}", ordinal, name));
  }
}

bool examine_driver(Checkup& checkup) {
  const Answer found = ask_child(checkup.time_limit, [](const Say& say) {
    // Or cuInit would start that tool.
    unsetenv(settings::kInjectionVariable);
    list_devices(say);
  });
  if (found.lines.empty()) {
    checkup.problem("CUDA driver", found.failure,
                    "on a machine with an NVIDIA GPU, install its driver; start a container with --gpus all");
    return false;
  }
  checkup.ok("CUDA driver", found.lines.front());
  for (size_t i = 1; i < found.lines.size(); ++i) checkup.ok("CUDA device", found.lines[i]);
  if (found.failure.empty() && found.lines.size() > 1) return true;
  checkup.problem("CUDA device", found.failure.empty() ? "none" : found.failure,
                  "check that nvidia-smi lists the GPU, and that CUDA_VISIBLE_DEVICES does not hide it");
  return false;
}

// Says the executable, then the package folders. Python is asked, since python3 may be a wrapper script.
void describe_python(const Say& say) {
  FILE* const python =
      popen(R"(python3 -c 'import sys; print(sys.executable, *(p + "/" for p in sys.path), sep="\n")')", "r");
  if (!python) return;
  for (char line[4096]; std::fgets(line, sizeof line, python);) {
    const std::string text = line;
    say(text.substr(0, text.find('\n')));
  }
  pclose(python);
}

Answer load_cupti(const Checkup& checkup, const std::string& path) {
  return ask_child(checkup.time_limit, [&](const Say& say) {
    const Library cupti(path);
    uint32_t version = 0;
    if (const int status = cupti.function<int(uint32_t*)>("cuptiGetVersion")(&version))
      throw Error("cuptiGetVersion gives error {}", status);
    if (version < kCupti11_8) throw Error("API version {} is older than CUDA 11.8", version);
    const std::string release = version >= kCupti13
                                    ? fmt::format("{}.{}", version / 10000, version / 100 % 100)
                                : version == kCupti11_8 ? "11.8"
                                                        : "12";
    say(fmt::format("{}, of CUDA {} (API version {})", cupti.path(), release, version));
  });
}

const char* to_string(Origin origin) {
  switch (origin) {
    case Origin::loaded: return "the process";
    case Origin::setting: return "CLPROF_CUPTI";
    case Origin::python: return "the Python environment";
    case Origin::toolkit: return "the toolkit";
    case Origin::system: break;
  }
  return "the library path";
}

void examine_cupti(Checkup& checkup) {
  const std::string topic = "CUPTI", setting = variable_or("CLPROF_CUPTI");
  const std::string without = "only direct cuLaunchKernel calls are recorded, with coarse times";
  if (setting == settings::kNoCupti) {
    checkup.note(topic, "turned off: " + without, "unset CLPROF_CUPTI");
    return;
  }
  const Lines python = ask_child(checkup.time_limit, describe_python).lines;
  for (const CuptiCandidate& candidate :
       settings::cupti_candidates(setting, python, python.empty() ? "" : python.front())) {
    const Answer loaded = load_cupti(checkup, candidate.path);
    if (loaded.failure.empty()) {
      checkup.ok(topic, fmt::format("{}, from {}", loaded.lines.front(), to_string(candidate.origin)));
      return;
    }
    // Those of the system are only names to try.
    if (candidate.origin == Origin::system) continue;
    checkup.problem(topic, fmt::format("passed over {}: {}", candidate.path, loaded.failure),
                    "set CLPROF_CUPTI to a libcupti of CUDA 11.8 or later");
  }
  checkup.problem(topic, "not found: " + without,
                  "pip install nvidia-cuda-cupti (nvidia-cuda-cupti-cu12 for CUDA 12), or set CLPROF_CUPTI");
}

bool examine_injection(Checkup& checkup) {
  const std::string value = variable_or(settings::kInjectionVariable);
  if (!settings::is_foreign_injection(value)) return true;
  checkup.problem("CUDA hook",
                  fmt::format("{} gives it to another tool: {}", settings::kInjectionVariable, value),
                  fmt::format("unset {}", settings::kInjectionVariable));
  return false;
}

}  // namespace

bool examine_cuda(Checkup& checkup) {
  constexpr bool kIsBuilt = CLPROF_HAS_CUDA != 0;
  if (kIsBuilt) {
    checkup.ok("Build", "records OpenCL and CUDA");
  } else {
    checkup.note("Build", "records only OpenCL", "run tools/dev install, which fetches CUDA's headers");
  }
  const bool has_device = examine_driver(checkup);
  examine_cupti(checkup);
  return examine_injection(checkup) && has_device && kIsBuilt;
}

}  // namespace clprof::doctor
