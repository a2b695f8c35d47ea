#include "input/kineto/json_repair.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

namespace clprof::input {
namespace {

constexpr size_t kNowhere = std::string_view::npos;

std::string_view after_blanks(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
}

// The length of the string that `text` begins with, if that is sound JSON.
size_t sound_string_length(std::string_view text) {
  const auto is_hex = [](unsigned char letter) { return std::isxdigit(letter) != 0; };
  for (size_t at = 1; at < text.size() && static_cast<unsigned char>(text[at]) >= ' '; ++at) {
    if (text[at] == '"') return at + 1;
    if (text[at] != '\\') continue;
    const std::string_view escape = text.substr(++at, 5);
    const bool is_sound = escape.starts_with('u')
                              ? escape.size() == 5 && std::ranges::all_of(escape.substr(1), is_hex)
                              : escape.find_first_of(R"("\/bfnrt)") == 0;
    if (!is_sound) break;
  }
  return kNowhere;
}

// Whether a value can end where `rest` begins.
bool can_end_value(std::string_view rest, bool is_in_list) {
  rest = after_blanks(rest);
  if (rest.empty() || rest.starts_with(is_in_list ? ']' : '}')) return true;
  if (!rest.starts_with(',')) return false;
  rest = after_blanks(rest.substr(1));
  if (is_in_list || rest.empty() || rest.starts_with('}')) return true;
  const size_t key_end = rest.starts_with('"') ? rest.find('"', 1) : kNowhere;
  return key_end != kNowhere && after_blanks(rest.substr(key_end + 1)).starts_with(':');
}

// The length of a string in which nothing is escaped. One that runs over a key has lost its closing quote,
// and one with a NUL has a hole in it.
size_t raw_string_length(std::string_view text, bool is_in_list) {
  for (size_t at = 1; at < text.size() && text[at] != '\0'; ++at) {
    if (text[at] != '"') continue;
    if (can_end_value(text.substr(at + 1), is_in_list)) return at + 1;
    if (text.substr(at + 1).starts_with(':')) break;
  }
  return kNowhere;
}

void append_escaped(std::string& json, std::string_view raw) {
  json += '"';
  for (const char letter : raw) {
    if (letter == '"' || letter == '\\') json += '\\';
    static_cast<unsigned char>(letter) < ' ' ? json += fmt::format("\\u{:04x}", int{letter}) : json += letter;
  }
  json += '"';
}

// The length of a word that stands for a missing number. Zero if `text` begins with none.
size_t placeholder_length(std::string_view text) {
  for (const std::string_view word : {"N/A", "nan", "-nan", "inf", "-inf"}) {
    if (text.starts_with(word)) return word.size();
  }
  return 0;
}

}  // namespace

std::string repaired_json(std::string_view text) {
  std::string json, open_brackets = "{";
  char previous = ',';
  while (!(text = after_blanks(text)).empty()) {
    const char letter = text.front();
    const bool is_in_list = open_brackets.ends_with('['),
               is_value = previous == ':' || (is_in_list && (previous == '[' || previous == ','));
    size_t length = 1;
    if (letter == '"') {
      length = sound_string_length(text);
      if (is_value && (length == kNowhere || !can_end_value(text.substr(length), is_in_list))) {
        if ((length = raw_string_length(text, is_in_list)) == kNowhere) break;
        append_escaped(json, text.substr(1, length - 2));
      } else if (length != kNowhere) {
        json += text.substr(0, length);
      } else {
        break;
      }
    } else if (is_value && placeholder_length(text) != 0) {
      length = placeholder_length(text);
      json += "null";
    } else {
      if (previous == ':' && (letter == ',' || letter == '}')) json += "null";
      if (letter == '{' || letter == '[') open_brackets += letter;
      if ((letter == '}' || letter == ']') && !open_brackets.empty()) open_brackets.pop_back();
      // Blanks are kept where they part two words, which would otherwise make one number.
      const bool ends_word = std::isalnum(static_cast<unsigned char>(letter)) != 0 && text.size() > 1 &&
                             std::isspace(static_cast<unsigned char>(text[1])) != 0;
      json += text.substr(0, ends_word ? 2 : 1);
    }
    previous = letter;
    text.remove_prefix(length);
  }
  return json += text;
}

}  // namespace clprof::input
