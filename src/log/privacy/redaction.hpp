// The one rule for what a log, and all that is made from it, leaves out. Redacting twice changes nothing.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace clprof::log {

// Stands for what is left out.
inline constexpr std::string_view kHidden = "\u2026";

// `c` is for all that quote and comment like C, and `python` for all whose comments begin with '#'.
enum class Language : uint8_t { python, c, fortran, fixed_fortran };
// Of a file that was compiled into a binary.
Language compiled_language(std::string_view path);

// A file with no comments, and with "…" for each string literal. Every line keeps its number.
std::string redacted_source(std::string_view text, Language language);
// The same for a line whose file is not at hand. It may have been cut short.
std::string redacted_line(std::string_view line, Language language);

// The words, joined by spaces, with … for each value that looks secret.
std::string redacted_command(std::span<const std::string_view> words);
// The same for words that are already joined, or quoted for a shell.
std::string redacted_command(std::string_view line);

}  // namespace clprof::log
