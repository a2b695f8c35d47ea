// Classes of ASCII letters. Those of <cctype> follow the host's locale.
#pragma once

#include <string>
#include <string_view>

namespace clprof::log {

constexpr bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }
constexpr bool is_lower(char letter) { return letter >= 'a' && letter <= 'z'; }
constexpr bool is_upper(char letter) { return letter >= 'A' && letter <= 'Z'; }
constexpr bool is_alphanumeric(char letter) {
  return is_digit(letter) || is_lower(letter) || is_upper(letter);
}
constexpr bool is_word_letter(char letter) { return is_alphanumeric(letter) || letter == '_'; }
constexpr bool is_quote(char letter) { return letter == '"' || letter == '\''; }

inline std::string in_lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) letter = is_upper(letter) ? static_cast<char>(letter - 'A' + 'a') : letter;
  return lower;
}

}  // namespace clprof::log
