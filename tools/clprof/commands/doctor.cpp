#include "doctor/checkup.hpp"

#include <unistd.h>

#include "arguments/command.hpp"
#include "json.hpp"
#include "launch.hpp"
#include "settings/settings.hpp"
#include "support/error.hpp"
#include "support/text.hpp"
#include "terminal/terminal.hpp"

namespace clprof::cli {
namespace {

struct Options {
  std::string format = "text";
  std::string timeout = "30s";
};

struct Verdict {
  bool opencl;
  bool cuda;
};

const char* to_string(Finding::State state) {
  return state == Finding::State::ok ? "ok" : state == Finding::State::note ? "note" : "problem";
}

bool examine_library(Checkup& checkup) {
  try {
    checkup.ok("Library", library_path());
    return true;
  } catch (const Error& error) {
    checkup.problem("Library", error.what(), "run tools/dev install");
    return false;
  }
}

std::string as_text(const Checkup& checkup, Verdict verdict) {
  const Terminal terminal(STDOUT_FILENO);
  std::string text;
  for (const Finding& finding : checkup.findings) {
    const std::string label = fmt::format("{:<9}{:<15}", to_string(finding.state), finding.topic);
    text += finding.state == Finding::State::problem ? terminal.bold(label) : label;
    text += printable(finding.text) + "\n";
    if (!finding.mend.empty()) text += fmt::format("{:<24}Mend: {}\n", "", printable(finding.mend));
  }
  return text + (verdict.opencl && verdict.cuda ? "\nOpenCL and CUDA can be recorded here.\n"
                 : verdict.opencl               ? "\nOpenCL can be recorded here; CUDA cannot.\n"
                 : verdict.cuda                 ? "\nCUDA can be recorded here; OpenCL cannot.\n"
                                                : "\nNothing can be recorded here.\n");
}

Json as_json(const Checkup& checkup, Verdict verdict) {
  Json findings = Json::array();
  for (const Finding& finding : checkup.findings) {
    findings.push_back({{"state", to_string(finding.state)},
                        {"topic", finding.topic},
                        {"text", finding.text},
                        {"mend", finding.mend}});
  }
  return {{"opencl", verdict.opencl}, {"cuda", verdict.cuda}, {"findings", findings}};
}

int examine(const Options& options) {
  Checkup checkup{.time_limit = settings::parse_duration(options.timeout).value_or(0)};
  if (checkup.time_limit == 0) throw UsageError("--timeout: expected a time such as 30s");
  const bool has_library = examine_library(checkup);
  const Verdict verdict{.opencl = examine_opencl(checkup) && has_library,
                        .cuda = examine_cuda(checkup) && has_library};
  print_as(options.format,
           options.format == "json" ? to_text(as_json(checkup, verdict)) : as_text(checkup, verdict));
  return verdict.opencl || verdict.cuda ? 0 : 1;
}

std::function<int()> declare(Arguments& arguments) {
  const auto options = std::make_shared<Options>();
  arguments.choice("--format", options->format, {"text", "json"}, "Default: text");
  arguments.option("--timeout", options->timeout, "TIME", "How long each driver may take. Default: 30s");
  return [options] { return examine(*options); };
}

}  // namespace

const Subcommand kDoctor{"doctor", "clprof doctor",
                         "Show what can be recorded here, and how to mend what cannot.", declare};

}  // namespace clprof::cli
