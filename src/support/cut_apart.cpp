#include "support/cut_apart.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "support/text.hpp"

namespace clprof {
namespace {

using Texts = std::set<std::string_view>;
using Tags = std::map<std::string_view, std::string>;

constexpr size_t kLongestTagWord = 16, kDeepestTag = 3;

bool is_in_word(char letter) { return std::isalnum(static_cast<unsigned char>(letter)) || letter & 0x80; }

std::string_view word_at(std::string_view text, size_t at) {
  // What tells two C++ names apart is not the namespace in which the difference begins.
  constexpr std::string_view kAnonymous = "(anonymous namespace)::";
  if (text.substr(at).starts_with(kAnonymous)) at += kAnonymous.size();
  size_t from = at, until = at;
  const auto is_inside_letter = [&](size_t i) { return i < text.size() && (text[i] & 0xc0) == 0x80; };
  while (from != 0 && at - from < kLongestTagWord / 2 && is_in_word(text[from - 1])) --from;
  while (until < text.size() && until - from < kLongestTagWord && (is_in_word(text[until]) || until == from))
    ++until;
  for (int bytes = 1; bytes < 4 && from != 0 && is_inside_letter(from); ++bytes) --from;
  for (int bytes = 1; bytes < 4 && is_inside_letter(until); ++bytes) ++until;
  return text.substr(from, until - from);
}

// In sorted texts, what the first and the last have in common, all have.
void add_tags(const Texts& texts, Tags& tags, size_t depth) {
  if (texts.size() < 2 || depth == kDeepestTag) return;
  const std::string_view first = *texts.begin();
  const size_t at = std::ranges::mismatch(first, *texts.rbegin()).in1 - first.begin();
  std::map<std::string_view, Texts> by_word;
  for (const std::string_view text : texts) by_word[word_at(text, at)].insert(text);
  for (const auto& [word, alike] : by_word) {
    for (const std::string_view text : alike) (tags[text] += depth == 0 ? "" : " ") += word;
    add_tags(alike, tags, depth + 1);
  }
}

}  // namespace

std::vector<std::string> cut_apart(const std::vector<std::string>& texts, size_t width, Cut cut) {
  std::vector<std::string> results;
  results.reserve(texts.size());
  for (const std::string& text : texts) results.push_back(cut(text, width));
  if (results == texts) return results;
  std::map<std::string, Texts> alike;
  for (size_t i = 0; i < texts.size(); ++i) alike[results[i]].insert(texts[i]);

  std::map<std::string_view, std::string> tagged;
  std::set<std::string> taken;
  size_t number = 0;
  for (const auto& [result, group] : alike) {
    Tags tags;
    add_tags(group, tags, 0);
    for (const auto& [text, words] : tags) {
      const auto with = [&, whole = text](const std::string& tag) {
        return cut(whole, width - std::min(display_width(tag), width)) + tag;
      };
      const std::string tag = " [" + printable(words) + "]";
      const bool tells =
          display_width(tag) <= width * 2 / 3 && !alike.contains(with(tag)) && taken.insert(with(tag)).second;
      tagged[text] = with(tells ? tag : " #" + std::to_string(++number));
    }
  }
  for (size_t i = 0; i < texts.size(); ++i) {
    if (const auto found = tagged.find(texts[i]); found != tagged.end()) results[i] = found->second;
  }
  return results;
}

}  // namespace clprof
