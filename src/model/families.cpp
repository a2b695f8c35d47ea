#include "model/families.hpp"

#include <algorithm>
#include <unordered_map>

#include "model/family_rules.hpp"

namespace clprof::model {
namespace {

using family_rules::Rule;
using family_rules::Subject;

// Removes the text up to the first separator, and returns it.
std::string_view take_until(std::string_view& text, std::string_view separator) {
  const std::string_view first = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(text.size(), first.size() + separator.size()));
  return first;
}

// The types of a kernel's parameters say little of it, and may mislead: an FFT takes a "reduced_divisor".
std::string_view without_parameters(std::string_view name) {
  if (!name.ends_with(')')) return name;
  size_t depth = 0;
  for (size_t at = name.size() - 1; at != 0; --at) {
    depth += name[at] == ')';
    if (name[at] == '(' && --depth == 0) return name.substr(0, at);
  }
  return name;
}

// With its ends marked as in a pattern, which then needs only to be found in it.
std::string as_matched(std::string_view name) {
  constexpr size_t kLongestJudged = 4096;  // enough for any library's name
  if (name.starts_with("void ")) name.remove_prefix(5);
  name = without_parameters(name);
  if (name.ends_with('_')) name.remove_suffix(1);
  std::string text = "^";
  for (const char letter : name.substr(0, kLongestJudged))
    text += letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
  return text + '$';
}

bool holds_pattern(std::string_view name, std::string_view pattern) {
  while (!pattern.empty()) {
    const std::string_view piece = take_until(pattern, "*");
    const size_t at = name.find(piece);
    if (at == std::string_view::npos) return false;
    name.remove_prefix(at + piece.size());
  }
  return true;
}

// Empty if none matches.
std::string_view matching_pattern(const Rule& rule, std::string_view name) {
  for (std::string_view rest = rule.patterns; !rest.empty();) {
    const std::string_view pattern = take_until(rest, " ");
    const bool excludes = pattern.starts_with('!');
    if (holds_pattern(name, pattern.substr(excludes))) return excludes ? "" : pattern;
  }
  return {};
}

// Thousands of sites may share a name, so each is looked up once.
Family family_named(Subject subject, std::string_view name) {
  thread_local std::array<std::unordered_map<std::string, Family>, 3> known;
  const auto [entry, is_new] =
      known.at(static_cast<size_t>(subject)).try_emplace(as_matched(name), Family::other);
  if (!is_new) return entry->second;
  for (const Rule& rule : family_rules::kRules) {
    if (rule.subject == subject && rule.family != Family::other &&
        !matching_pattern(rule, entry->first).empty())
      return entry->second = rule.family;
  }
  return Family::other;
}

}  // namespace

std::string_view to_string(Family family) {
  static constexpr std::array<std::string_view, kFamilies> kWords{
      "matmul",    "convolution", "attention",     "normalization", "elementwise",
      "reduction", "optimizer",   "communication", "copy",          "other"};
  return kWords[static_cast<size_t>(family)];
}

std::string_view to_string(TensorUse use) {
  return use == TensorUse::yes ? "yes" : use == TensorUse::no ? "no" : "unknown";
}

Family family_of(const Site& site) {
  if (site.communicates) return Family::communication;
  if (site.kind != Kind::kernel)
    return site.kind >= Kind::copy_h2d && site.kind <= Kind::migrate ? Family::copy : Family::other;
  Family outer = Family::other, innermost = Family::other;
  for (std::string_view rest = site.operators ? std::string_view(*site.operators) : ""; !rest.empty();) {
    const std::string_view name = take_until(rest, kNesting);
    if (const Family whole = family_named(Subject::enclosing, name); whole != Family::other) return whole;
    if (innermost != Family::other) outer = innermost;
    innermost = family_named(Subject::operation, name);
  }
  if (innermost != Family::other) return innermost;
  const Family of_kernel = family_named(Subject::kernel, *site.name);
  return of_kernel != Family::other ? of_kernel : outer;
}

bool is_communication_kernel(std::string_view name) {
  const std::string text = as_matched(name);
  return std::ranges::any_of(family_rules::kRules, [&](const Rule& rule) {
    return rule.family == Family::communication && !matching_pattern(rule, text).empty();
  });
}

TensorVerdict judge_tensor_use(std::string_view kernel, uint32_t compute_capability) {
  constexpr uint32_t kVolta = 70;
  if (compute_capability != 0 && compute_capability < kVolta) return {TensorUse::no, "the device has none"};
  const std::string name = as_matched(kernel);
  for (const Rule& rule : family_rules::kRules) {
    const std::string_view pattern = rule.cores.reason ? matching_pattern(rule, name) : "";
    if (!pattern.empty())
      return {rule.cores.use, std::string(pattern) + ": " + rule.cores.reason,
              rule.cores.could_use && compute_capability != 0};
  }
  return {TensorUse::unknown, "no rule knows this name"};
}

}  // namespace clprof::model
