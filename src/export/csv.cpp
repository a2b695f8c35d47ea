#include <fmt/compile.h>

#include "export/columns.hpp"
#include "export/csv_text.hpp"
#include "export/exporter.hpp"
#include "support/units.hpp"
#include "trace/per_index.hpp"
#include "trace/start_order.hpp"

namespace clprof::exports {
namespace {

constexpr size_t kBlockSize = 256 << 10;
constexpr size_t kMostForNumbers = 1024;
constexpr uint64_t kSpreadsheetRows = 1'048'576;

// A site's columns as text: the piece that comes before each of the other columns, and the line's end.
struct RowTemplate {
  std::vector<std::string> pieces{""};
  size_t size = 0;
};

std::string site_field(std::string_view text) { return csv_field(text); }
std::string site_field(Number number) { return number ? std::to_string(*number) : ""; }

RowTemplate make_template(const trace::Site& site, char separator) {
  RowTemplate row;
  each_column([&](const auto& column) {
    if constexpr (kIsSiteColumn<decltype(column)>) {
      row.pieces.back() += site_field(column.value(site)) + separator;
    } else {
      row.pieces.emplace_back(1, separator);
    }
  });
  row.pieces.back().pop_back();
  row.pieces.back() += kCsvLineEnd;
  for (const std::string& piece : row.pieces) row.size += piece.size();
  return row;
}

char* put(char* out, std::string_view word) {
  if (word.size() != 1) return std::copy(word.begin(), word.end(), out);
  *out = word.front();
  return out + 1;
}
char* put(char* out, Number number) { return number ? fmt::format_to(out, FMT_COMPILE("{}"), *number) : out; }

// In integers, so that every digit is kept.
char* put_time(char* out, Number time, const CsvStyle& style) {
  const uint64_t unit = style.time_unit.nanoseconds;
  if (!time) return out;
  char* const mark = put(out, *time / unit);
  out =
      put(mark, unit + *time % unit);  // its leading 1 keeps the fraction's zeros, and gives way to the mark
  *mark = style.dialect.decimal_mark;
  return out;
}

class CsvExporter final : public Exporter {
 public:
  CsvExporter(OutputFile& out, const CsvStyle& style) : out_(out), style_(style) {}

  void command(const trace::Command& command) override { order_.command(command); }

  std::vector<std::string> finish() override {
    write_header();
    uint64_t rows = 0;
    order_.drain([&](const trace::Command& command) {
      write_row(command);
      ++rows;
    });
    flush();
    if (rows < kSpreadsheetRows) return {};
    return {fmt::format(
        "{} are more than a spreadsheet holds ({} with the header); --from, --until and --name cut it down",
        counted(rows, "row"), format_count(kSpreadsheetRows))};
  }

 private:
  void write_header() {
    std::string header;
    each_column([&](const auto& column) {
      std::string name = column.name;
      const bool is_time = name.ends_with("_ns");
      if (is_time) name.replace(name.rfind('_') + 1, std::string::npos, style_.time_unit.name);
      if constexpr (!kIsSiteColumn<decltype(column)>)
        has_fraction_.push_back(is_time && style_.time_unit.nanoseconds != 1);
      header += name + style_.dialect.separator;
    });
    header.pop_back();
    out_.write(header += kCsvLineEnd);
  }

  void write_row(const trace::Command& command) {
    const RowTemplate& row =
        templates_.get(*command.site, [&] { return make_template(*command.site, style_.dialect.separator); });
    if (command.ranges != ranges_) ranges_field_ = (ranges_ = command.ranges) ? csv_field(*ranges_) : "";
    const size_t most = row.size + ranges_field_.size() + kMostForNumbers;
    if (used_ + most > block_.size()) {
      flush();
      block_.resize(std::max(kBlockSize, most));
    }
    char* out = block_.data() + used_;
    size_t index = 0;
    each_column([&](const auto& column) {
      if constexpr (!kIsSiteColumn<decltype(column)>) {
        out = put_field(put(out, row.pieces[index]), column.value(command), index);
        ++index;
      }
    });
    used_ = put(out, row.pieces[index]) - block_.data();
  }

  char* put_field(char* out, const std::string*, size_t) const { return put(out, ranges_field_); }
  static char* put_field(char* out, std::string_view word, size_t) { return put(out, word); }
  char* put_field(char* out, Number number, size_t index) const {
    return has_fraction_[index] ? put_time(out, number, style_) : put(out, number);
  }

  void flush() { out_.write({block_.data(), std::exchange(used_, 0)}); }

  OutputFile& out_;
  CsvStyle style_;
  std::vector<uint8_t> has_fraction_;  // for each column that is not the site's
  trace::StartOrder order_;
  trace::PerIndex<RowTemplate> templates_;
  const std::string* ranges_ = nullptr;
  std::string ranges_field_;
  std::vector<char> block_;
  size_t used_ = 0;
};

}  // namespace

std::unique_ptr<Exporter> create_csv(const trace::Model&, OutputFile& out, const Options& options) {
  return std::make_unique<CsvExporter>(out, options.csv);
}

}  // namespace clprof::exports
