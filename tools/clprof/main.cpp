#include <CLI/CLI.hpp>
#include <deque>

#include "arguments/command.hpp"
#include "manual/reference.hpp"
#include "support/error.hpp"
#include "support/notice.hpp"
#include "terminal/terminal.hpp"

namespace clprof::cli {
namespace {

std::string opening(std::string_view example, std::string_view job) {
  return fmt::format("Example: {}\n\n{}\n", example, job);
}

// Help opens with the example, which the list of subcommands leaves out.
class HelpFormatter final : public CLI::Formatter {
 public:
  std::string make_subcommand(const CLI::App* app) const override {
    const std::string text = app->get_description();
    const std::string job = text.substr(text.find("\n\n") + 2);
    return fmt::format("  {:<10}{}\n", app->get_name(), job.substr(0, job.find('\n')));
  }
};

class Parser final : public Arguments {
 public:
  Parser(CLI::App& parent, const Subcommand& subcommand)
      : app_(*parent.add_subcommand(subcommand.name, opening(subcommand.example, subcommand.job))),
        subcommand_(subcommand),
        action_(subcommand.declare(*this)) {}

  void flag(const std::string& names, bool& target, const std::string& help) override {
    app_.add_flag(names, target, help);
  }
  void option(const std::string& names, std::string& target, const std::string& value_name,
              const std::string& help) override {
    CLI::Option* const option = app_.add_option(names, target, help)->type_name(value_name);
    if (value_name == kSwitch) option->expected(0, 1)->default_str("1");
  }
  void options(const std::string& names, std::vector<std::string>& target, const std::string& value_name,
               const std::string& help) override {
    app_.add_option(names, target, help)->type_name(value_name)->allow_extra_args(false);
  }
  void choice(const std::string& names, std::string& target, const std::vector<std::string>& choices,
              const std::string& help) override {
    app_.add_option(names, target, help)->type_name("")->check(CLI::IsMember(choices));
  }
  void positionals(const std::string& name, std::vector<std::string>& target,
                   const std::string& help) override {
    app_.add_option(name, target, help)->type_name("");
  }
  void program(std::vector<std::string>& target) override {
    program_ = &target;
    app_.prefix_command()->footer("The program and its arguments come last, after --.");
  }

  bool takes_program(std::string_view name) const { return program_ && app_.get_name() == name; }

  // A switch takes the next word only if that is its value, and not the program.
  void complete_switches(std::vector<std::string>& words) const {
    for (size_t i = 1; i < words.size() && words[i].starts_with('-'); ++i) {
      const CLI::Option* const option = app_.get_option_no_throw(words[i]);
      const bool has_digit =
          i + 1 < words.size() && std::isdigit(static_cast<unsigned char>(words[i + 1][0]));
      if (option && option->get_type_name() == kSwitch && !has_digit) {
        words[i] += "=1";
      } else if (option && option->get_expected_max() != 0) {
        ++i;
      }
    }
  }

  const Subcommand& subcommand() const { return subcommand_; }
  bool was_chosen() const { return app_.parsed(); }

  int run(const std::vector<std::string>& after_dashes, bool had_dashes) {
    if (program_) {
      *program_ = app_.remaining();
      if (!program_->empty() && program_->front().starts_with('-'))
        throw UsageError("unknown option {}", program_->front());
      if (had_dashes && !program_->empty()) program_->emplace_back("--");
      program_->insert(program_->end(), after_dashes.begin(), after_dashes.end());
    }
    return action_();
  }

 private:
  CLI::App& app_;
  const Subcommand& subcommand_;
  std::vector<std::string>* program_ = nullptr;
  std::function<int()> action_;
};

Reference reference(const CLI::App& app, const std::deque<Parser>& parsers) {
  Reference all;
  for (const CLI::Option* option : app.get_options())
    all.flags.push_back(
        {.names = split_names(option->get_name(false, true)), .help = option->get_description()});
  for (const Parser& parser : parsers) all.subcommands.push_back(describe(parser.subcommand()));
  return all;
}

int run_tool(std::vector<std::string> words) {
  CLI::App app(opening("clprof run -- python OpenCL_test.py",
                       "Profiles unmodified GPU programs, and reads their logs."),
               "clprof");
  app.formatter(std::make_shared<HelpFormatter>());
  app.set_version_flag("--version", "clprof " CLPROF_VERSION);
  bool wants_man_page = false, wants_completion = false;
  app.add_flag("--man-page", wants_man_page, "Print the man page's source and exit");
  app.add_flag("--completion", wants_completion, "Print a script for bash completion and exit");
  app.require_subcommand(0, 1);
  std::deque<Parser> parsers;
  for (const Subcommand* subcommand : {&kRun, &kSummary, &kConvert, &kInfo, &kExplain, &kForecast, &kKernel,
                                       &kMemory, &kReport, &kDiff, &kCompare, &kTop, &kDebug, &kDoctor})
    parsers.emplace_back(app, *subcommand);

  std::vector<std::string> after_dashes;
  const auto dashes = std::ranges::find(words, "--");
  const bool had_dashes = dashes != words.end() && std::ranges::any_of(parsers, [&](const Parser& each) {
                            return each.takes_program(words[0]);
                          });
  if (had_dashes) {
    after_dashes.assign(dashes + 1, words.end());
    words.erase(dashes, words.end());
  }
  for (const Parser& parser : parsers) {
    if (!words.empty() && parser.takes_program(words[0])) parser.complete_switches(words);
  }
  try {
    app.parse(std::vector(words.rbegin(), words.rend()));
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    throw UsageError("{}", error.what());
  }
  if (wants_man_page || wants_completion) {
    print((wants_man_page ? man_page : bash_completion)(reference(app, parsers)));
    return 0;
  }
  for (Parser& parser : parsers) {
    if (parser.was_chosen()) return parser.run(after_dashes, had_dashes);
  }
  std::cerr << app.help();
  return kBadUsage;
}

}  // namespace
}  // namespace clprof::cli

int main(int count, char** words) {
  return clprof::exit_status_of([&] { return clprof::cli::run_tool({words + 1, words + count}); });
}
