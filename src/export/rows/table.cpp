#include "export/rows/table.hpp"

#include <unordered_map>

#include "export/rows/host_columns.hpp"
#include "model/timeline.hpp"
#include "support/text.hpp"

namespace clprof::exports {
namespace {

// This bounds the memory, at about 25 MB.
constexpr size_t kRowsInBatch = 65'536;

template <const auto& kColumns, class Row>
class Batcher {
 public:
  explicit Batcher(const BatchSink& sink) : sink_(sink) { batch_.columns.resize(headings().size()); }

  static std::vector<Heading> headings() {
    std::vector<Heading> all;
    each([&]<class Column>(const Column& column) {
      using Value = std::invoke_result_t<decltype(column.value),
                                         const std::conditional_t<kIsSiteColumn<Column>, model::Site, Row>&>;
      all.push_back({column.name, !std::is_same_v<Value, Number> && !std::is_same_v<Value, SignedNumber>});
    });
    return all;
  }

  void add(const Row& row) {
    std::vector<int64_t>* cells = batch_.columns.data();
    const int64_t* of_site = cells_of(row.site).data();
    each([&]<class Column>(const Column& column) {
      if constexpr (kIsSiteColumn<Column>) {
        cells++->push_back(*of_site++);
      } else {
        cells++->push_back(cell(column.value(row)));
      }
    });
    if (batch_.rows() == kRowsInBatch) flush();
  }

  void flush() {
    if (batch_.rows() != 0) sink_(batch_);
    for (std::vector<int64_t>& cells : batch_.columns) cells.clear();
    batch_.texts.clear();
    text_ids_.clear();
    site_cells_.clear();
  }

 private:
  static void each(auto&& visit) {
    std::apply([&](const auto&... column) { (visit(column), ...); }, kColumns);
  }

  const std::vector<int64_t>& cells_of(const model::Site* site) {
    const auto [entry, is_new] = site_cells_.try_emplace(site);
    std::vector<int64_t>& cells = entry->second;
    if (!is_new) return cells;
    each([&]<class Column>(const Column& column) {
      if constexpr (kIsSiteColumn<Column>) cells.push_back(site ? cell(column.value(*site)) : Batch::kNull);
    });
    return cells;
  }

  // Signed, since Spark has no unsigned integers.
  static int64_t cell(Number number) {
    return number && *number <= INT64_MAX ? static_cast<int64_t>(*number) : Batch::kNull;
  }
  static int64_t cell(SignedNumber number) { return number.value_or(Batch::kNull); }
  int64_t cell(const std::string* text) { return text ? cell(std::string_view(*text)) : Batch::kNull; }
  int64_t cell(std::string_view text) {
    if (text.empty()) return Batch::kNull;
    key_ = text;
    const auto [entry, is_new] = text_ids_.try_emplace(key_, batch_.texts.size());
    if (is_new) batch_.texts.push_back(valid_utf8(text));
    return entry->second;
  }

  const BatchSink& sink_;
  Batch batch_;
  std::string key_;
  std::unordered_map<std::string, int64_t> text_ids_;
  std::unordered_map<const model::Site*, std::vector<int64_t>> site_cells_;
};

// The rows of each of `kStreams` in turn, in order of time.
template <const auto& kColumns, class Row, model::Streams... kStreams>
class OrderedRows : public TableRows {
 public:
  explicit OrderedRows(TimeOrigin origin) : origin_(origin) {}

  std::vector<Heading> headings() const override { return Batcher<kColumns, Row>::headings(); }
  void drain(const BatchSink& sink) override {
    Batcher<kColumns, Row> batcher(sink);
    (timeline_.play<kStreams>("Writing", [&](const Row& row) { batcher.add(row); }), ...);
    batcher.flush();
  }

 protected:
  // Only a row's own log decides its times since the epoch, whichever logs are converted with it.
  void shift(const model::Process& process, std::initializer_list<model::Time*> times) const {
    if (origin_ == TimeOrigin::start_of_run) return;
    // In the year 2116. A later start is damage, and could make a sum overflow.
    constexpr uint64_t kLatestStart = uint64_t{1} << 62;
    for (model::Time* time : times) {
      if (*time != model::kNoTime)
        *time += static_cast<model::Time>(std::min(process.start_wall_time, kLatestStart)) - process.start;
    }
  }

  model::Timeline timeline_{(kStreams | ...)};

 private:
  TimeOrigin origin_;
};

class CommandRows final
    : public OrderedRows<column_detail::kColumns, model::Command, model::kCommands, model::kUntimedCommands> {
 public:
  using OrderedRows::OrderedRows;
  void command(const model::Command& command) override {
    model::Command row = command;
    shift(*row.site->process, {&row.call_start, &row.call_end, &row.queued, &row.submit, &row.start});
    timeline_.command(row);
  }
};

template <const auto& kColumns, bool kIsOfRanges>
class CallRows final : public OrderedRows<kColumns, model::HostCall, model::kCalls> {
 public:
  using CallRows::OrderedRows::OrderedRows;
  void host_call(const model::HostCall& call) override {
    if (model::is_annotation(call.site->kind) != kIsOfRanges) return;
    model::HostCall row = call;
    this->shift(*row.site->process, {&row.start, &row.end});
    this->timeline_.host_call(row);
  }
};

class AllocationRows final
    : public OrderedRows<column_detail::kAllocationColumns, model::MemoryChange, model::kMemoryChanges> {
 public:
  using OrderedRows::OrderedRows;
  void memory(const model::MemoryChange& change) override {
    if (change.cause == model::MemoryChange::Cause::exit) return;
    model::MemoryChange row = change;
    shift(*row.process, {&row.time});
    timeline_.memory(row);
  }
};

template <class Rows>
std::unique_ptr<TableRows> create_rows(TimeOrigin origin) {
  return std::make_unique<Rows>(origin);
}

}  // namespace

std::span<const Table> tables() {
  static constexpr Table kTables[] = {
      {"commands", create_rows<CommandRows>},
      {"calls", create_rows<CallRows<column_detail::kCallColumns, false>>},
      {"ranges", create_rows<CallRows<column_detail::kRangeColumns, true>>},
      {"allocations", create_rows<AllocationRows>},
  };
  return kTables;
}

}  // namespace clprof::exports
