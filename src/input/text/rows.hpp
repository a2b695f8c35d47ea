// Lines and tables of text, as a profiler wrote them or as a spreadsheet saved them.
#pragma once

#include <functional>

#include "input/imported/imported_file.hpp"

namespace clprof::input {

inline constexpr size_t kLongestLine = 1 << 20, kMostColumns = 1024;
inline constexpr std::string_view kSeparators = ",;\t|";

struct Line {
  std::string_view text;
  bool has_end = true;
};

// An Error from `take` gets the file's name and the line's number. On a last line with no end, it is only a
// gap, as the writer may have been killed.
void each_line(ImportedFile& file, const std::function<void(const Line&)>& take);

// Trimmed, and without the empty ones at the end.
std::vector<std::string> cells_of(std::string_view line, char separator);

// By column. Empty values are left out.
using TextRow = std::map<std::string, std::string, std::less<>>;

// The columns of a table, once its header has been seen.
class Columns {
 public:
  // True if the line is a header with both of these. `name_of` gives a column's name from how it is written.
  bool find_in(std::string_view line, std::string_view one, std::string_view other,
               std::string (*name_of)(std::string_view));
  bool are_known() const { return !names_.empty(); }
  // Throws Error if the line has more cells than there are columns.
  TextRow row_of(std::string_view line) const;

 private:
  std::vector<std::string> names_;
  char separator_ = ',';
};

// A last line with no end was cut short, or else saved by an editor that writes none. A profiler's rows of
// one kind are all alike, so the earlier ones tell which.
class CutRows {
 public:
  explicit CutRows(ImportedFile& file) : file_(file) {}

  // Call for each row in turn. Throws Error if it is cut short, and gives a notice if it may be.
  void check(const Line& line, const TextRow& row, Kind kind);

 private:
  struct Least {
    size_t values = 0;
    size_t decimals = 0;  // of the last value
  };

  ImportedFile& file_;
  std::map<Kind, Least> least_;
};

inline constexpr const char* kTotalLeftOut =
    "a row whose time is the sum of those above it is taken as a total, and left out";

// Tells a row of totals, as a spreadsheet adds, which would look like a kernel and double the run.
class TotalRows {
 public:
  // Call for each row in turn. A row is a total if its name says so, or is new, and its time is the sum of
  // those above.
  bool is_total(const std::string& name, Time duration);

 private:
  uint64_t rows_ = 0;
  Time sum_ = 0;
  std::unordered_set<std::string> names_;
};

}  // namespace clprof::input
