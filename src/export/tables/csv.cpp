#include <fmt/compile.h>

#include <bitset>

#include "export/exporter.hpp"
#include "export/rows/columns.hpp"
#include "export/rows/table_exporters.hpp"
#include "export/tables/csv_text.hpp"
#include "model/per_index.hpp"
#include "model/timeline.hpp"
#include "support/units.hpp"

namespace clprof::exports {
namespace {

constexpr size_t kMostForNumbers = 1024;
constexpr size_t kMostTemplateBytes = 32 << 20;
constexpr uint64_t kSpreadsheetRows = 1'048'576;
// Nearly always, all of a site's commands have one shape, so that its columns repeat as well.
enum class Repeats : uint8_t { site, site_and_shape };

template <Repeats repeats, class Column>
constexpr bool kIsRepeated = kIsSiteColumn<Column> ||
                             (repeats == Repeats::site_and_shape && FollowsShape<Column>);

// The repeated columns as text: one piece for each stretch of them, with its separators.
struct RowTemplate {
  std::string text;
  std::vector<uint32_t> sizes;
  model::Shape shape;
};

std::string repeated_field(std::string_view text) { return csv_field(text); }
std::string repeated_field(Number number) { return number ? std::to_string(*number) : ""; }

template <Repeats repeats>
RowTemplate make_template(const model::Command& command, char separator) {
  RowTemplate row{.shape = command.shape};
  bool is_in_piece = false;
  const auto add = [&](const auto& value) {
    const std::string field = repeated_field(value) + separator;
    if (!is_in_piece) row.sizes.push_back(0);
    row.sizes.back() += field.size();
    row.text += field;
  };
  each_column([&]<class Column>(const Column& column) {
    if constexpr (kIsSiteColumn<Column>) {
      add(column.value(*command.site));
    } else if constexpr (kIsRepeated<repeats, Column>) {
      add(column.value(command));
    }
    is_in_piece = kIsRepeated<repeats, Column>;
  });
  return row;
}

char* put_text(char* out, std::string_view text) { return std::copy(text.begin(), text.end(), out); }

class CsvExporter final : public Exporter {
 public:
  CsvExporter(OutputFile& out, const CsvStyle& style) : out_(out), style_(style) {
    write_header();
    timeline_.follow_commands([this](const model::Command& command) { write_row(command); });
  }

  void command(const model::Command& command) override { timeline_.command(command); }
  void none_starts_before(model::Time time) override { timeline_.none_starts_before(time); }

  std::vector<std::string> finish() override {
    const auto write = [this](const model::Command& command) { write_row(command); };
    timeline_.play<model::kCommands>("Writing", write);
    timeline_.play<model::kUntimedCommands>("Writing", write);
    flush();
    if (rows_ < kSpreadsheetRows) return {};
    return {fmt::format(
        "{} are more than a spreadsheet holds ({} with the header); --from, --until and --name cut it down",
        counted(rows_, "row"), format_count(kSpreadsheetRows))};
  }

 private:
  void write_header() {
    std::string header;
    size_t index = 0;
    each_column([&](const auto& column) {
      has_fraction_.set(index++, CsvStyle::is_time(column.name) && style_.time_unit.nanoseconds != 1);
      header += style_.heading(column.name) + style_.dialect.separator;
    });
    header.pop_back();
    header += kCsvLineEnd;
    used_ = put_text(room_for(header.size()), header) - block_.data();
  }

  [[gnu::noinline]] void flush() { out_.write({block_.data(), std::exchange(used_, 0)}); }

  char* room_for(size_t size) {
    if (used_ >= OutputFile::kWriteSize) flush();
    if (used_ + size > block_.size()) block_.resize(OutputFile::kWriteSize + size);
    return block_.data() + used_;
  }

  template <Repeats repeats>
  const RowTemplate& template_for(const model::Command& command) {
    const RowTemplate& row = templates_[static_cast<size_t>(repeats)].get(*command.site);
    return row.text.empty() ? add_template<repeats>(command) : row;
  }

  // Many sites may share one long name, so their templates are not all kept.
  template <Repeats repeats>
  [[gnu::noinline]] const RowTemplate& add_template(const model::Command& command) {
    RowTemplate row = make_template<repeats>(command, style_.dialect.separator);
    if ((template_bytes_ += row.text.size()) > kMostTemplateBytes) {
      templates_ = {};
      template_bytes_ = 0;
    }
    return templates_[static_cast<size_t>(repeats)].get(*command.site) = std::move(row);
  }

  [[gnu::noinline]] void use_ranges(const std::string* ranges) {
    ranges_ = ranges;
    ranges_field_ = ranges ? csv_field(*ranges) : "";
  }

  void write_row(const model::Command& command) {
    const RowTemplate& row = template_for<Repeats::site_and_shape>(command);
    if (row.shape == command.shape) return fill_in<Repeats::site_and_shape>(row, command);
    fill_in<Repeats::site>(template_for<Repeats::site>(command), command);
  }

  template <Repeats repeats>
  [[gnu::flatten]] void fill_in(const RowTemplate& row, const model::Command& command) {
    if (command.ranges != ranges_) use_ranges(command.ranges);
    char* out = room_for(row.text.size() + ranges_field_.size() + kMostForNumbers);
    const char* piece = row.text.data();
    const uint32_t* piece_size = row.sizes.data();
    const char separator = style_.dialect.separator;
    const auto has_fraction = has_fraction_;
    size_t index = 0;
    bool is_in_piece = false;
    each_column([&]<class Column>(const Column& column) {
      if constexpr (!kIsRepeated<repeats, Column>) {
        out = put_field(out, column.value(command), has_fraction[index]);
        *out++ = separator;
      } else if (!is_in_piece) {
        out = put_text(out, {piece, *piece_size});
        piece += *piece_size++;
      }
      is_in_piece = kIsRepeated<repeats, Column>;
      ++index;
    });
    used_ = put_text(out - 1, kCsvLineEnd) - block_.data();
    ++rows_;
  }

  char* put_field(char* out, const std::string*, bool) const { return put_text(out, ranges_field_); }
  static char* put_field(char* out, std::string_view word, bool) { return put_text(out, word); }
  char* put_field(char* out, Number number, bool has_fraction) const {
    return !number ? out : has_fraction ? put_time(out, *number) : put_number(out, *number);
  }

  static char* put_number(char* out, uint64_t number) {
    return fmt::format_to(out, FMT_COMPILE("{}"), number);
  }

  // In integers, so that every digit is kept.
  [[gnu::noinline]] char* put_time(char* out, uint64_t time) const {
    const uint64_t unit = style_.time_unit.nanoseconds;
    char* const mark = put_number(out, time / unit);
    // Its leading 1 keeps the fraction's zeros, and gives way to the mark.
    out = put_number(mark, unit + time % unit);
    *mark = style_.dialect.decimal_mark;
    return out;
  }

  OutputFile& out_;
  std::vector<char> block_;
  size_t used_ = 0;
  CsvStyle style_;
  std::bitset<kColumnCount> has_fraction_;
  model::Timeline timeline_{model::kCommands | model::kUntimedCommands};
  std::array<model::PerIndex<RowTemplate>, 2> templates_;  // by what repeats
  size_t template_bytes_ = 0;
  const std::string* ranges_ = nullptr;
  std::string ranges_field_;
  uint64_t rows_ = 0;
};

}  // namespace

std::unique_ptr<Exporter> create_csv(const model::Model&, OutputFile& out, const Options& options) {
  if (options.table != &tables().front()) return create_table_csv(out, options);
  return std::make_unique<CsvExporter>(out, options.csv);
}

}  // namespace clprof::exports
