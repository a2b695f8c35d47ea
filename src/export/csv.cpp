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

RowTemplate make_template(const trace::Site& site) {
  RowTemplate row;
  each_column([&](const auto& column) {
    if constexpr (kIsSiteColumn<decltype(column)>) {
      row.pieces.back() += site_field(column.value(site)) + ",";
    } else {
      row.pieces.emplace_back(",");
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

class CsvExporter final : public Exporter {
 public:
  explicit CsvExporter(OutputFile& out) : out_(out) {}

  void command(const trace::Command& command) override { order_.command(command); }

  std::vector<std::string> finish() override {
    std::string header;
    each_column(
        [&](const auto& column) { header += (header.empty() ? "" : ",") + std::string(column.name); });
    out_.write(header += kCsvLineEnd);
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
  void write_row(const trace::Command& command) {
    const RowTemplate& row = templates_.get(*command.site, [&] { return make_template(*command.site); });
    if (command.ranges != ranges_) ranges_field_ = (ranges_ = command.ranges) ? csv_field(*ranges_) : "";
    const size_t most = row.size + ranges_field_.size() + kMostForNumbers;
    if (used_ + most > block_.size()) {
      flush();
      block_.resize(std::max(kBlockSize, most));
    }
    char* out = block_.data() + used_;
    const std::string* piece = row.pieces.data();
    each_column([&](const auto& column) {
      if constexpr (!kIsSiteColumn<decltype(column)>)
        out = put(put(out, *piece++), field(column.value(command)));
    });
    used_ = put(out, *piece) - block_.data();
  }

  std::string_view field(const std::string*) const { return ranges_field_; }
  static auto field(auto value) { return value; }

  void flush() { out_.write({block_.data(), std::exchange(used_, 0)}); }

  OutputFile& out_;
  trace::StartOrder order_;
  trace::PerIndex<RowTemplate> templates_;
  const std::string* ranges_ = nullptr;
  std::string ranges_field_;
  std::vector<char> block_;
  size_t used_ = 0;
};

}  // namespace

std::unique_ptr<Exporter> create_csv(const trace::Model&, OutputFile& out) {
  return std::make_unique<CsvExporter>(out);
}

}  // namespace clprof::exports
