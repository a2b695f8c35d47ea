#include "analysis/forecast/forecast.hpp"

#include "arguments/input_flags.hpp"
#include "arguments/step_flags.hpp"
#include "terminal/terminal.hpp"

namespace clprof::cli {
namespace forecast_command {

struct Options {
  InputFlags inputs;
  StepFlags steps;
  std::vector<std::string> speed_ups, dropped_waits;
  std::string format = "text";
  results::Style style = style_of();
};

int forecast(const Options& options) {
  std::vector<analysis::Hypothesis> changes;
  std::ranges::transform(options.speed_ups, std::back_inserter(changes), analysis::Hypothesis::speed_up);
  std::ranges::transform(options.dropped_waits, std::back_inserter(changes), analysis::Hypothesis::no_wait);
  const analysis::StepHint hint = options.steps.hint();
  model::Trace trace = options.inputs.open();
  const analysis::Forecast forecast = analysis::forecast(trace, std::move(changes), hint);
  tell(forecast.completeness.notices_with_verdict());
  if (options.format == "csv" && !forecast.no_forecast.empty())
    notice("there is no forecast, because " + forecast.no_forecast);
  print_as(options.format, forecast, options.style);
  return 0;
}

std::function<int()> declare(Arguments& arguments) {
  const auto options = std::make_shared<Options>();
  arguments.options(
      "--speed-up", options->speed_ups, "KEY:GLOB=FACTOR",
      "Make what matches so many times as fast; inf removes it. KEY is one of summary --by, or cause");
  arguments.options("--no-wait", options->dropped_waits, "FILE:LINE",
                    "Do not wait for the device on this line, or in this call or operator");
  arguments.choice("--format", options->format, {"text", "csv", "json"}, "Default: text");
  arguments.flag("--all", options->style.all_rows, "Show more of the critical path");
  options->steps.declare(arguments);
  options->inputs.declare(arguments);
  return [options] { return forecast(*options); };
}

}  // namespace forecast_command

const Subcommand kForecast{"forecast", "clprof forecast --speed-up 'name:gemm*=2'",
                           "Show how long the run would take after a change.", forecast_command::declare};

}  // namespace clprof::cli
