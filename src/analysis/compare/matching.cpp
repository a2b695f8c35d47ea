#include "analysis/compare/matching.hpp"

#include <fmt/format.h>
#include <utility>

namespace clprof::analysis {
namespace {

using Row = Measures::value_type;
using Likeness = std::string (*)(const Statement&);

std::string key_of(const auto&... parts) { return fmt::format("{}", fmt::join(std::array{parts...}, "\n")); }
std::string work_text(const Statement& statement) {
  return fmt::format("{}", fmt::join(statement.work, "\n"));
}

// From the surest sign to the weakest. An empty one matches nothing.
constexpr std::array<Likeness, 7> kLikenesses{
    [](const Statement& s) { return key_of(s.file, s.function, s.text, work_text(s)); },
    [](const Statement& s) { return s.text.empty() ? "" : key_of(s.file, s.function, s.text); },
    [](const Statement& s) { return s.text.empty() ? "" : key_of(s.function, s.text, work_text(s)); },
    [](const Statement& s) { return s.text.empty() ? "" : key_of(s.text, work_text(s)); },
    [](const Statement& s) { return key_of(s.file, s.function, work_text(s)); },
    [](const Statement& s) { return key_of(s.function, work_text(s)); },
    [](const Statement& s) { return work_text(s); },
};

// Those with statements, in the order of their lines.
std::vector<const Row*> in_order(const Measures& rows) {
  std::vector<const Row*> all;
  for (const Row& row : rows) {
    if (row.second.statement) all.push_back(&row);
  }
  std::ranges::sort(all, {}, [](const Row* row) {
    return std::tie(row->second.statement->file, row->second.statement->line);
  });
  return all;
}

}  // namespace

std::map<std::string, std::string> follow_edits(Measures& rows, const Measures& latest) {
  std::vector<const Row*> ours = in_order(rows), theirs = in_order(latest);
  std::map<std::string, std::string> names;
  for (const Likeness likeness : kLikenesses) {
    std::map<std::string, std::deque<const Row**>> alike;
    for (const Row*& row : theirs) alike[likeness(*row->second.statement)].push_back(&row);
    alike.erase("");
    for (const Row*& row : ours) {
      const auto found = alike.find(likeness(*row->second.statement));
      if (found == alike.end() || found->second.empty()) continue;
      names[std::exchange(row, nullptr)->first] = std::exchange(*found->second.front(), nullptr)->first;
      found->second.pop_front();
    }
    std::erase(ours, nullptr);
    std::erase(theirs, nullptr);
  }
  for (const Row* gone : ours)
    names[gone->first] = latest.contains(gone->first) ? gone->first + " (old)" : gone->first;

  Measures renamed;
  std::map<std::string, std::string> former;
  for (auto& [name, measure] : rows) {
    const std::string& now = names.try_emplace(name, name).first->second;
    if (now != name) former[now] = name;
    renamed[now] = std::move(measure);
  }
  rows = std::move(renamed);
  return former;
}

}  // namespace clprof::analysis
