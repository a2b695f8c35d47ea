// Where libcupti may be. The shim loads the first that works, and `clprof doctor` reports the same one.
#pragma once

#include <string>
#include <vector>

namespace clprof::settings {

inline constexpr const char* kInjectionVariable = "CUDA_INJECTION64_PATH";
// As CLPROF_CUPTI: do without.
inline constexpr std::string_view kNoCupti = "none";

struct CuptiCandidate {
  enum class Origin { loaded, setting, python, toolkit, system };
  std::string path;
  Origin origin;
};

// In order of preference. A Python environment's own copy can be shared with its frameworks' profilers.
// `loaded_files` are the process's libraries; those inside site-packages reveal its Python environment.
// `program` is the path of the executable, with its links unresolved.
std::vector<CuptiCandidate> cupti_candidates(const std::string& setting,
                                             const std::vector<std::string>& loaded_files,
                                             const std::string& program);

// Whether a value of CUDA_INJECTION64_PATH names some other tool.
bool is_foreign_injection(std::string_view value);

}  // namespace clprof::settings
