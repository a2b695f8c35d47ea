#include "views/doctor.hpp"

#include <fmt/core.h>

#include "support/text.hpp"

namespace clprof::cli {

std::string as_text(const doctor::Checkup& checkup, const Terminal& terminal) {
  using doctor::Finding;
  std::string text;
  for (const Finding& finding : checkup.findings) {
    const std::string label = fmt::format("{:<9}{:<15}", to_string(finding.state), finding.topic);
    text += finding.state == Finding::State::problem ? terminal.bold(label) : label;
    text += printable(finding.text) + "\n";
    if (!finding.mend.empty()) text += fmt::format("{:<24}Fix: {}\n", "", printable(finding.mend));
  }
  return text + (checkup.records_opencl && checkup.records_cuda ? "\nOpenCL and CUDA can be recorded here.\n"
                 : checkup.records_opencl ? "\nOpenCL can be recorded here; CUDA cannot.\n"
                 : checkup.records_cuda   ? "\nCUDA can be recorded here; OpenCL cannot.\n"
                                          : "\nNothing can be recorded here.\n");
}

}  // namespace clprof::cli
