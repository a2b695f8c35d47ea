#pragma once

#include <vector>

#include "terminal/terminal.hpp"

namespace clprof::cli {

// Without --all, and --full-names.
inline constexpr size_t kUsualRows = 40;
inline constexpr size_t kLongestName = 100;

struct TableColumn {
  std::string title;
  bool is_left_aligned = false;
  // On a narrow terminal the highest goes first; zero always stays.
  int expendable = 0;
  // Not zero if the text may be cut, down to this width, before columns go.
  size_t shrinks_to = 0;
  bool keeps_end = false;  // as of "file:line", where a cut must leave the number
  std::vector<std::string> cells{};
};

// One cell for each column.
void add_row(std::vector<TableColumn>& columns, std::vector<std::string> cells);

// Lays out printable cells to fit the terminal. A column whose cells are all empty is left out.
std::string render_table(std::vector<TableColumn> columns, const Terminal& terminal);

// Stands for the rows that are left out.
std::string more_rows(size_t count);

// `share` is from 0 to 1.
std::string share_bar(double share, const Terminal& terminal);

// Breaks a line at spaces to fit the terminal. Lines after the first begin with `indent`.
std::string wrapped(const std::string& line, const Terminal& terminal, const std::string& indent = "  ");

}  // namespace clprof::cli
