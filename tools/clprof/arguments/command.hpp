// What a subcommand's file needs to declare itself. Only main.cpp includes CLI11, which is slow to compile.
#pragma once

#include <algorithm>
#include <functional>
#include <string>
#include <vector>

namespace clprof::cli {

class Arguments {
 public:
  virtual ~Arguments() = default;
  virtual void flag(const std::string& names, bool& target, const std::string& help) = 0;
  virtual void option(const std::string& names, std::string& target, const std::string& value_name,
                      const std::string& help) = 0;
  // May be given several times.
  virtual void options(const std::string& names, std::vector<std::string>& target,
                       const std::string& value_name, const std::string& help) = 0;
  virtual void choice(const std::string& names, std::string& target, const std::vector<std::string>& choices,
                      const std::string& help) = 0;
  virtual void positionals(const std::string& name, std::vector<std::string>& target,
                           const std::string& help) = 0;
  // Everything after "--", or from the first word that is not an option, untouched.
  virtual void program(std::vector<std::string>& target) = 0;
};

struct Subcommand {
  const char* name;
  const char* example;
  const char* job;
  // Declares the arguments, and returns what to run once they are parsed. That gives the exit status.
  std::function<int()> (*declare)(Arguments& arguments);
};

extern const Subcommand kRun, kSummary, kConvert, kInfo, kExplain, kForecast, kKernel, kMemory, kReport,
    kDiff, kCompare, kTop, kDebug, kDoctor;

// The `name` of each row of a table, as the choices of an option.
std::vector<std::string> names_of(const auto& table) {
  std::vector<std::string> names;
  names.reserve(table.size());
  for (const auto& row : table) names.emplace_back(row.name);
  return names;
}

// `name` must be one of `names_of(table)`.
const auto& row_named(const auto& table, std::string_view name) {
  return *std::ranges::find_if(table, [&](const auto& row) { return row.name == name; });
}

}  // namespace clprof::cli
