// Text for a terminal. Every command's text is built here, and this is where it is escaped, so a result
// passes on the names from the user's program as they are.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace clprof::results {

// Without --all, and without --full-names.
inline constexpr size_t kUsualRows = 40;
inline constexpr size_t kLongestName = 100;

// What the user has asked to see, and what the terminal can display.
struct Style {
  bool all_rows = false;
  bool full_names = false;
  size_t width = 0;  // zero if there is no limit
  bool has_bold = false;
  bool has_unicode = false;

  size_t most_rows(size_t usual = kUsualRows) const { return all_rows ? SIZE_MAX : usual; }
  size_t longest_name() const { return full_names ? 0 : kLongestName; }
};

// One column of a table, with its values in words. `ColumnOptions` explains the numbers.
struct TextColumn {
  std::string heading;
  bool is_left_aligned = false;
  int expendable = 0;
  size_t shrinks_to = 0;
  bool keeps_end = false;
  size_t longest = 0;
  bool may_repeat = false;
  std::vector<std::string> cells;
};
using Grid = std::vector<TextColumn>;

class Text {
 public:
  explicit Text(const Style& style) : style_(style) {}

  // A line of any length.
  void line(std::string_view text = "", std::string_view bold_start = "");
  // These two are cut to the terminal's width.
  void clipped(std::string_view text);
  void heading(std::string_view text);
  // Wrapped at the terminal's width, with a hanging indent.
  void note(std::string_view text);
  // Wrapped at a width that is easy to read.
  void paragraph(std::string_view text, size_t indent = 0);
  // Fitted to the terminal. A column whose cells are all empty is left out.
  void table(Grid grid, size_t rows_left_out = 0);
  void append(const Text& more) { text_ += more.text_; }

  const Style& style() const { return style_; }
  const std::string& str() const { return text_; }

 private:
  std::string bold(const std::string& text) const;
  std::string within_width(std::string_view text) const;
  void wrap(std::string_view text, size_t width, size_t indent, size_t hanging);

  Style style_;
  std::string text_;
};

// Stands for the rows that are left out.
std::string more_rows(size_t count);
// `share` is from 0 to 1.
std::string share_bar(double share, const Style& style);
std::string capitalized(std::string words);

}  // namespace clprof::results
