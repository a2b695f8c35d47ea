#include <algorithm>

#include "log/privacy/letters.hpp"
#include "log/privacy/redaction.hpp"

namespace clprof::log {
namespace {

// Knows just enough of each language to find where its literals and comments end.
class Lexer {
 public:
  Lexer(std::string_view text, Language language) : text_(text), language_(language) {}

  std::string redact() const {
    std::string kept;
    for (size_t at = 0, end = 0; at < text_.size(); at = end) {
      if (end = comment_end(at); end != at) {
        while (kept.ends_with(' ') || kept.ends_with('\t')) kept.pop_back();
        const size_t lines = line_ends_in(at, end);
        kept.append(lines, '\n');
        if (lines == 0 && is_word_letter(letter(end))) kept += ' ';
      } else if (end = literal_end(at); end != at) {
        add_literal(kept, line_ends_in(at, end));
      } else {
        end = is_digit(text_[at]) && !is_word_letter(letter(at - 1)) ? number_end(at) : at + 1;
        kept += text_.substr(at, end - at);
      }
    }
    return kept;
  }

 private:
  static constexpr int kDeepestField = 16;

  // A literal's later lines are indented past its first, so that they end no block of Python's.
  static void add_literal(std::string& kept, size_t more_lines) {
    constexpr size_t kDeepestIndent = 200;
    const std::string mark = '"' + std::string(kHidden) + '"';
    kept += mark;
    if (more_lines == 0) return;
    const size_t line = kept.rfind('\n') + 1;
    const std::string indent(std::min(kept.find_first_not_of(" \t", line) - line, kDeepestIndent) + 1, ' ');
    while (more_lines-- > 0) kept.append("\n").append(indent).append(mark);
  }

  char letter(size_t at) const { return at < text_.size() ? text_[at] : '\0'; }
  bool has(size_t at, std::string_view word) const {
    return at <= text_.size() && text_.substr(at).starts_with(word);
  }
  size_t line_ends_in(size_t at, size_t end) const {
    return std::ranges::count(text_.substr(at, end - at), '\n');
  }
  size_t line_end(size_t at) const { return std::min(text_.find('\n', at), text_.size()); }
  size_t after(std::string_view closer, size_t from) const {
    const size_t found = text_.find(closer, from);
    return found != std::string_view::npos ? found + closer.size() : text_.size();
  }
  std::string_view word_before(size_t at) const {
    size_t start = at;
    while (is_word_letter(letter(start - 1))) --start;
    return text_.substr(start, at - start);
  }

  // C++ has 1'000.
  size_t number_end(size_t at) const {
    while (is_word_letter(letter(at)) ||
           (language_ == Language::c && letter(at) == '\'' && is_word_letter(letter(at + 1))))
      ++at;
    return at;
  }

  // These two return `at` if none begins there.
  size_t comment_end(size_t at) const {
    const char first = text_[at];
    if (language_ == Language::python) return first == '#' ? line_end(at) : at;
    if (language_ == Language::c)
      return first != '/' ? at : has(at, "//") ? line_end(at) : has(at, "/*") ? after("*/", at + 2) : at;
    const bool marks_line = language_ == Language::fixed_fortran && (at == 0 || text_[at - 1] == '\n') &&
                            std::string_view("cC*").find(first) != std::string_view::npos;
    return first == '!' || marks_line ? line_end(at) : at;
  }

  size_t literal_end(size_t at) const {
    if (language_ == Language::c && text_[at] == '`') return after("`", at + 1);  // Go's
    if (!is_quote(text_[at])) return at;
    return language_ == Language::python ? python_literal_end(at, 0)
           : language_ == Language::c    ? c_literal_end(at)
                                         : fortran_literal_end(at);
  }

  size_t escape_end(size_t at) const { return std::min(at + (has(at + 1, "\r\n") ? 3 : 2), text_.size()); }

  size_t python_literal_end(size_t at, int depth) const {
    const std::string_view prefix = word_before(at);
    const bool has_fields = depth < kDeepestField && !prefix.empty() && prefix.size() <= 2 &&
                            prefix.find_first_not_of("fFtTrR") == std::string_view::npos &&
                            prefix.find_first_of("fFtT") != std::string_view::npos;
    const bool is_triple = letter(at + 1) == text_[at] && letter(at + 2) == text_[at];
    const std::string_view closer = text_.substr(at, is_triple ? 3 : 1);
    for (at += closer.size(); at < text_.size() && (is_triple || text_[at] != '\n');) {
      if (has(at, closer)) return at + closer.size();
      at = text_[at] == '\\' && letter(at + 1) != '{' ? escape_end(at)
           : !has_fields || text_[at] != '{'          ? at + 1
           : letter(at + 1) == '{'                    ? at + 2
                                                      : expression_end(at + 1, depth + 1);
    }
    return at;
  }

  // In an f-string's braces. From Python 3.12 on, it may hold literals with the quotes of the outer one.
  size_t expression_end(size_t at, int depth) const {
    for (int brackets = 0; at < text_.size();) {
      const char next = text_[at];
      if (brackets == 0 && (next == '}' || next == ':')) break;
      brackets += (next == '(' || next == '[' || next == '{') - (next == ')' || next == ']' || next == '}');
      at = is_quote(next) ? python_literal_end(at, depth) : at + 1;
    }
    return at;
  }

  size_t c_literal_end(size_t at) const {
    const char quote = text_[at];
    if (quote == '"' && word_before(at).ends_with('R')) {
      constexpr size_t kLongestDelimiter = 16;
      const std::string_view rest = text_.substr(at + 1, kLongestDelimiter + 1);
      if (const size_t size = rest.find_first_of("( \"\n"); size < rest.size() && rest[size] == '(')
        return after(')' + std::string(rest.substr(0, size)) + '"', at + size + 2);
    }
    size_t hashes = 0;  // Rust's r#"..."#
    while (letter(at - hashes - 1) == '#') ++hashes;
    if (quote == '"' && hashes != 0 && word_before(at - hashes).ends_with('r')) {
      const size_t closer = text_.find('"' + std::string(hashes, '#'), at + 1);
      return closer != std::string_view::npos ? closer + 1 : text_.size();
    }
    for (++at; at < text_.size() && text_[at] != '\n'; at = text_[at] == '\\' ? escape_end(at) : at + 1) {
      if (text_[at] == quote) return at + 1;
    }
    return at;
  }

  size_t fortran_literal_end(size_t at) const {
    const char quote = text_[at];
    for (++at; at < text_.size(); ++at) {
      if (text_[at] == quote && letter(++at) != quote) return at;
      if (text_[at] != '\n') continue;
      const bool goes_on = language_ == Language::fortran
                               ? letter(text_.find_last_not_of(" \t\r", at - 1)) == '&'
                               : has(at + 1, "     ") && letter(at + 6) != ' ';
      if (!goes_on) break;
    }
    return at;
  }

  std::string_view text_;
  Language language_;
};

// How much of a line of Python is the end of a literal that began on an earlier one.
size_t end_of_earlier_literal(std::string_view line) {
  const size_t at = std::min(line.find(R"(""")"), line.find("'''"));
  if (at == std::string_view::npos) return 0;
  const std::string_view before = line.substr(0, at), rest = line.substr(at + 3);
  if (before.empty() || rest.find(line.substr(at, 3)) != std::string_view::npos) return 0;
  const size_t last = before.find_last_not_of("rRbBfFuU");
  const bool follows_code = last == std::string_view::npos ||
                            std::string_view("(=,[{ ").find(before[last]) != std::string_view::npos;
  return !follows_code || rest.find_first_of(")],.") == 0 ? at + 3 : 0;
}

}  // namespace

Language compiled_language(std::string_view path) {
  const std::string ending = in_lower_case(path.substr(path.rfind('.') + 1));
  const auto is_among = [&](std::initializer_list<std::string_view> endings) {
    return std::ranges::count(endings, ending) != 0;
  };
  return is_among({"f", "for", "ftn", "f77"})                          ? Language::fixed_fortran
         : is_among({"f90", "f95", "f03", "f08", "f18", "cuf", "fpp"}) ? Language::fortran
         : is_among({"py", "pyx", "pxd", "pxi", "jl", "nim"})          ? Language::python
                                                                       : Language::c;
}

std::string redacted_source(std::string_view text, Language language) {
  return Lexer(text, language).redact();
}

std::string redacted_line(std::string_view line, Language language) {
  const size_t hidden = language == Language::python ? end_of_earlier_literal(line) : 0;
  // The line has been trimmed, so its columns tell nothing.
  return (hidden != 0 ? '"' + std::string(kHidden) + '"' : "") +
         redacted_source(line.substr(hidden),
                         language == Language::fixed_fortran ? Language::fortran : language);
}

}  // namespace clprof::log
