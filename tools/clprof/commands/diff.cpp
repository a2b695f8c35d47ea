#include "arguments/change_flags.hpp"
#include "arguments/input_flags.hpp"
#include "input/discovery.hpp"
#include "launch/trials/command_times.hpp"

namespace clprof::cli {
namespace diff_command {

struct Options {
  InputFlags inputs;
  ChangeFlags change;
};

int diff(Options& options) {
  const std::vector<std::string>& inputs = options.inputs.given();
  if (inputs.size() != 2) throw UsageError("diff takes OLD and NEW; each is a log, or a folder of logs");
  const std::optional<double> limit = options.change.limit();
  options.inputs.filter();
  const std::array runs{input::runs_in(inputs[0]), input::runs_in(inputs[1])};
  const analysis::Question question = options.change.question(runs[0].size() + runs[1].size() > 2);
  std::vector<std::string> all_logs;
  for (const auto& side : runs) {
    for (const std::vector<std::string>& logs : side)
      all_logs.insert(all_logs.end(), logs.begin(), logs.end());
  }
  options.change.open_output(all_logs);

  std::array<analysis::Side, 2> sides{{{inputs[0]}, {inputs[1]}}};
  launch::CommandTimes command_times;
  for (const size_t side : {0, 1}) {
    const InputFlags flags = options.inputs.only(inputs[side]);
    for (const std::vector<std::string>& logs : runs[side]) {
      model::Trace trace = flags.open(logs);
      const std::string& name = runs[side].size() == 1 ? inputs[side] : logs.front();
      analysis::MeasuredRun& run =
          sides[side].runs.emplace_back(analysis::measure_run(trace, name, question));
      run.command_time = command_times.of(logs.front());
      tell(run.notices);
    }
  }
  return options.change.answer(analysis::diff(std::move(sides[0]), std::move(sides[1]), question.by, limit));
}

std::function<int()> declare(Arguments& arguments) {
  const auto options = std::make_shared<Options>();
  options->change.declare(arguments);
  options->inputs.declare(arguments, "Each a log, or a folder with the logs of one run or of several",
                          "OLD NEW");
  return [options] { return diff(*options); };
}

}  // namespace diff_command

const Subcommand kDiff{"diff", "clprof diff old.clprof new.clprof --fail-over 5",
                       "Compare recorded runs, and tell a change from noise.", diff_command::declare};

}  // namespace clprof::cli
