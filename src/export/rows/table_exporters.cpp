#include "export/rows/table_exporters.hpp"

#include <utility>

#include "export/tables/csv_text.hpp"

namespace clprof::exports {
namespace {

class TableExporter : public Exporter {
 public:
  TableExporter(OutputFile& out, const Options& options)
      : out_(out), rows_(options.table->create(TimeOrigin::start_of_run)) {}

  void command(const model::Command& command) override { rows_->command(command); }
  void host_call(const model::HostCall& call) override { rows_->host_call(call); }
  void memory(const model::MemoryChange& change) override { rows_->memory(change); }

 protected:
  OutputFile& out_;
  std::unique_ptr<TableRows> rows_;
};

class StreamExporter final : public TableExporter {
 public:
  using TableExporter::TableExporter;

  std::vector<std::string> finish() override {
    BatchStream stream([this](std::string_view bytes) { out_.write(bytes); });
    stream.begin(rows_->headings());
    rows_->drain([&](const Batch& batch) { stream.add(batch); });
    stream.end();
    return {};
  }
};

class TableCsvExporter final : public TableExporter {
 public:
  TableCsvExporter(OutputFile& out, const Options& options)
      : TableExporter(out, options), style_(options.csv) {}

  std::vector<std::string> finish() override {
    for (const Heading& heading : headings_) text_ += style_.heading(heading.name) + style_.dialect.separator;
    end_row();
    rows_->drain([this](const Batch& batch) { write(batch); });
    out_.write(text_);
    return {};
  }

 private:
  void write(const Batch& batch) {
    std::vector<std::string> fields(batch.texts.size());
    std::ranges::transform(batch.texts, fields.begin(), csv_field);
    for (size_t row = 0; row < batch.rows(); ++row) {
      for (size_t column = 0; column < headings_.size(); ++column) {
        const int64_t cell = batch.columns[column][row];
        if (cell != Batch::kNull)
          text_ += headings_[column].is_text ? fields[cell] : number(cell, headings_[column]);
        text_ += style_.dialect.separator;
      }
      end_row();
    }
  }

  std::string number(int64_t value, const Heading& heading) const {
    const uint64_t unit = style_.time_unit.nanoseconds;
    if (unit == 1 || !CsvStyle::is_time(heading.name)) return std::to_string(value);
    // In integers, so that every digit is kept. The leading 1 keeps the fraction's zeros.
    return std::to_string(value / unit) + style_.dialect.decimal_mark +
           std::to_string(unit + value % unit).substr(1);
  }

  void end_row() {
    text_.pop_back();
    text_ += kCsvLineEnd;
    if (text_.size() >= OutputFile::kWriteSize) out_.write(std::exchange(text_, {}));
  }

  CsvStyle style_;
  std::vector<Heading> headings_ = rows_->headings();
  std::string text_;
};

}  // namespace

std::unique_ptr<Exporter> create_table_csv(OutputFile& out, const Options& options) {
  return std::make_unique<TableCsvExporter>(out, options);
}

std::unique_ptr<Exporter> create_batches(const model::Model&, OutputFile& out, const Options& options) {
  return std::make_unique<StreamExporter>(out, options);
}

}  // namespace clprof::exports
