// `clprof doctor`.
#include "doctor/checkup.hpp"

#include <fmt/core.h>

#include "results/results.hpp"
#include "results/views/json.hpp"

namespace clprof::results {

Text to_text(const doctor::Checkup& checkup, const Style& style) {
  Text text(style);
  for (const doctor::Finding& finding : checkup.findings) {
    const std::string label = fmt::format("{:<9}{:<15}", to_string(finding.state), finding.topic);
    finding.state == doctor::Finding::State::problem ? text.line(finding.text, label)
                                                     : text.line(label + finding.text);
    if (!finding.mend.empty()) text.line(fmt::format("{:<24}Fix: {}", "", finding.mend));
  }
  text.line();
  text.line(checkup.records_opencl && checkup.records_cuda ? "OpenCL and CUDA can be recorded here."
            : checkup.records_opencl                       ? "OpenCL can be recorded here; CUDA cannot."
            : checkup.records_cuda                         ? "CUDA can be recorded here; OpenCL cannot."
                                                           : "Nothing can be recorded here.");
  return text;
}

std::string to_json(const doctor::Checkup& checkup) {
  const auto finding_as_json = [](const doctor::Finding& finding) -> Json {
    return {{"state", to_string(finding.state)},
            {"topic", finding.topic},
            {"text", finding.text},
            {"mend", finding.mend}};
  };
  return dumped({{"opencl", checkup.records_opencl},
                 {"cuda", checkup.records_cuda},
                 {"findings", each_as_json(checkup.findings, finding_as_json)}});
}

}  // namespace clprof::results
