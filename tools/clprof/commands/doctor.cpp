#include <memory>

#include "arguments/command.hpp"
#include "doctor/checkup.hpp"
#include "settings/settings.hpp"
#include "support/error.hpp"
#include "terminal/terminal.hpp"

namespace clprof::cli {
namespace doctor_command {

struct Options {
  std::string format = "text";
  std::string timeout = "30s";
};

int examine(const Options& options) {
  const uint64_t time_limit = settings::parse_duration(options.timeout).value_or(0);
  if (time_limit == 0) throw UsageError("--timeout: expected a time such as 30s");
  const doctor::Checkup checkup = doctor::examine(time_limit);
  print_as(options.format, checkup);
  return checkup.records_opencl || checkup.records_cuda ? 0 : 1;
}

std::function<int()> declare(Arguments& arguments) {
  const auto options = std::make_shared<Options>();
  arguments.choice("--format", options->format, {"text", "json"}, "Default: text");
  arguments.option("--timeout", options->timeout, "TIME", "How long each driver may take. Default: 30s");
  return [options] { return examine(*options); };
}

}  // namespace doctor_command

const Subcommand kDoctor{"doctor", "clprof doctor",
                         "Show what can be recorded here, and how to mend what cannot.",
                         doctor_command::declare};

}  // namespace clprof::cli
