#include "manual/reference.hpp"

#include <fmt/format.h>

#include "arguments/input_flags.hpp"
#include "settings/settings.hpp"

namespace clprof::cli {
namespace {

std::vector<std::string> words_of(std::string_view text) {
  std::vector<std::string> words;
  while (!text.empty()) {
    const size_t end = std::min(text.find_first_of(", "), text.size());
    if (end != 0) words.emplace_back(text.substr(0, end));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return words;
}

// The words of a variable's description that it accepts, unless it accepts anything.
std::vector<std::string> keywords(const settings::Variable& variable) {
  settings::Settings ignored;
  if (variable.parse("anything", ignored)) return {};
  std::vector<std::string> words = words_of(variable.expected);
  std::erase_if(words, [&](const std::string& word) {
    return word[0] < 'a' || word[0] > 'z' || !variable.parse(word, ignored);
  });
  return words;
}

std::vector<std::string> values_of(const std::string& names, const std::string& value_name) {
  if (value_name == "KIND") return words_of(kKindWords);
  for (const settings::Variable& variable : settings::variables()) {
    if (names == variable.flag && variable.value_name && value_name == variable.value_name)
      return keywords(variable);
  }
  return {};
}

class Describer final : public Arguments {
 public:
  void flag(const std::string& names, bool&, const std::string& help) override { add(names, "", help, {}); }
  void option(const std::string& names, std::string&, const std::string& value_name,
              const std::string& help) override {
    add(names, value_name == kSwitch ? "" : value_name, help, values_of(names, value_name));
  }
  void options(const std::string& names, std::vector<std::string>&, const std::string& value_name,
               const std::string& help) override {
    add(names, value_name, help, values_of(names, value_name));
  }
  void choice(const std::string& names, std::string&, const std::vector<std::string>& choices,
              const std::string& help) override {
    add(names, fmt::format("{}", fmt::join(choices, "|")), help, choices);
  }
  void positionals(const std::string& name, std::vector<std::string>&, const std::string& help) override {
    usage.operands.push_back({name, help});
  }
  void program(std::vector<std::string>&) override { usage.takes_program = true; }

  Usage usage;

 private:
  void add(const std::string& names, std::string value_name, std::string help,
           std::vector<std::string> values) {
    usage.flags.push_back({split_names(names), std::move(value_name), std::move(help), std::move(values)});
  }
};

}  // namespace

std::vector<std::string> split_names(const std::string& names) { return words_of(names); }

Usage describe(const Subcommand& subcommand) {
  Describer describer;
  describer.usage.subcommand = &subcommand;
  subcommand.declare(describer);
  return describer.usage;
}

}  // namespace clprof::cli
