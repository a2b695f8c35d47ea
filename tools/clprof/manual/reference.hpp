// The command line as plain data, taken from the subcommands' own declarations, and the texts made from it.
#pragma once

#include "arguments/command.hpp"

namespace clprof::cli {

// The value name of an option whose value may be left out, and is then 1.
inline constexpr std::string_view kSwitch = "0|1";

struct Flag {
  std::vector<std::string> names;
  std::string value_name;  // empty if it needs no value
  std::string help;
  std::vector<std::string> values;  // the words that it takes, if any
};

struct Operand {
  std::string name;
  std::string help;
};

struct Usage {
  const Subcommand* subcommand = nullptr;
  std::vector<Flag> flags;
  std::vector<Operand> operands;
  bool takes_program = false;
};

struct Reference {
  std::vector<Flag> flags;  // those that go with no subcommand
  std::vector<Usage> subcommands;
};

// "-o,--output"
std::vector<std::string> split_names(const std::string& names);
Usage describe(const Subcommand& subcommand);

std::string man_page(const Reference& reference);
std::string bash_completion(const Reference& reference);

}  // namespace clprof::cli
