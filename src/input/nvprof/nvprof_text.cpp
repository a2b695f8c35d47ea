// What nvprof prints.
#include <charconv>

#include "input/database/cupti_tables.hpp"
#include "input/formats.hpp"
#include "input/text/decimal.hpp"
#include "input/text/rows.hpp"
#include "input/text/transfer_names.hpp"
#include "settings/ascii.hpp"
#include "support/error.hpp"

namespace clprof::input {
namespace {

bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

std::string lower_case_name(std::string_view written) { return settings::lower_case(written); }

// The CSV of --print-gpu-trace, which has the calls and ranges too if --print-api-trace was given.
class TraceReader {
 public:
  explicit TraceReader(ImportedFile& file) : file_(file), cut_rows_(file) {}

  void read() {
    each_line(file_, [this](const Line& line) { take(line); });
    if (!has_commands_column_) {
      throw Error(
          "{}: is nvprof's text, but not its CSV of each kernel; run nvprof --print-gpu-trace --csv "
          "--log-file FILE, or nvprof -o FILE",
          file_.path());
    }
    for (const auto& [key, starts] : open_ranges_) {
      for (const Time start : starts) add_range(key.first, key.second, start, kNoTime);
    }
  }

 private:
  void take(const Line& whole) {
    const std::string_view line = whole.text;
    const std::string_view bare = settings::trimmed(line, " \t,;\"");
    if (bare.empty()) return;
    if (bare.starts_with("==")) return take_message(bare);
    if (columns_.find_in(line, "start", "duration", lower_case_name)) {
      if (!whole.has_end) throw Error("it ends inside a header row");
      is_in_table_ = contains(settings::lower_case(line), "device");
      has_commands_column_ |= is_in_table_;
      if (is_in_table_ && !contains(settings::lower_case(line), "stream"))
        file_.gap("it has no column Stream, so all its commands count as of one");
      units_.clear();
    } else if (is_in_table_ && units_.empty()) {
      take_units(columns_.row_of(line));
    } else if (is_in_table_) {
      take_row(whole, columns_.row_of(line));
    }
  }

  // "==100== Profiling application: ./app"
  void take_message(std::string_view line) {
    constexpr std::string_view kProgram = "Profiling application: ";
    is_in_table_ &= !contains(line, " result:");
    if (contains(line, "Profiling ")) std::from_chars(line.begin() + 2, line.end(), pid_);
    if (const size_t at = line.find(kProgram); at != std::string_view::npos)
      input().process.command = line.substr(at + kProgram.size());
  }

  void take_units(const TextRow& row) {
    const auto unit_of = [&](const char* column) {
      return row.contains(column) ? settings::lower_case(row.at(column)) : "";
    };
    for (const char* column : {"start", "duration"}) {
      constexpr std::array<std::string_view, 4> kUnits{"ns", "us", "ms", "s"};
      const auto* const unit = std::ranges::find(kUnits, unit_of(column));
      if (unit == kUnits.end())
        throw Error("expected the row of units, such as \"ms,us\", that nvprof writes below its header");
      units_[column] = static_cast<int>(unit - kUnits.begin());
    }
    for (const char* column : {"size", "static smem", "dynamic smem", "unified memory"})
      units_[column] = static_cast<int>(std::string_view("kmg").find(unit_of(column).c_str()[0]) + 1);
    if (units_["start"] == 3)
      file_.lacks(
          "starts finer than a microsecond, so short gaps and overlaps are rough; nvprof -u ns writes them "
          "in full");
  }

  std::optional<int64_t> number(const TextRow& row, const std::string& column, int places = 0) const {
    const auto cell = row.find(column);
    if (cell == row.end()) return std::nullopt;
    const auto value = scaled_decimal(cell->second, places);
    if (!value || *value < 0 || *value >= kLongestRun)
      throw Error("{} is '{}', not a number such as 12.5", column, cell->second.substr(0, 40));
    return value;
  }
  uint32_t count(const TextRow& row, const std::string& column) const {
    return static_cast<uint32_t>(number(row, column).value_or(0));
  }
  std::optional<Time> time(const TextRow& row, const std::string& column) const {
    return number(row, column, 3 * units_.at(column));
  }
  uint64_t bytes(const TextRow& row, const std::string& column) const {
    constexpr int64_t kMillion = 1'000'000;
    return static_cast<uint64_t>(
        ((__int128{number(row, column, 6).value_or(0)} << 10 * units_.at(column)) + kMillion / 2) / kMillion);
  }

  void take_row(const Line& line, const TextRow& row) {
    const auto cell = [&](const char* column) { return row.contains(column) ? row.at(column) : ""; };
    std::string name = cell("name");
    // No command lacks its device, and no call its start.
    if (cell("device").empty() && !scaled_decimal(cell("start"), 0) &&
        (line.has_end || row.contains("duration")))
      return file_.notice("a row that is no kernel, copy or call is taken as a total, and left out");
    const auto start = time(row, "start"), duration = time(row, "duration");
    if (!start || name.empty()) throw Error("has no {}", start ? "name" : "start");
    cut_rows_.check(line, row,
                    !duration                      ? Kind::mark
                    : cell("device").empty()       ? Kind::other_call
                    : name.starts_with("[Unified") ? Kind::migrate
                    : name.starts_with('[')        ? kind_of_transfer(name)
                                                   : Kind::kernel);
    if (!duration) return take_marker(name, *start);

    uint64_t correlation = count(row, "correlation_id");
    // Older releases put it after the name.
    if (const size_t open = name.rfind(" [");
        !row.contains("correlation_id") && open != std::string::npos && name.ends_with(']') &&
        std::from_chars(name.data() + open + 2, &name.back(), correlation).ptr == &name.back())
      name.resize(open);
    if (cell("device").empty())
      return file_.add(input(), {.start = *start,
                                 .end = *start + *duration,
                                 .link = correlation,
                                 .name = file_.texts().add(name.substr(0, name.find(' ')))});

    const bool is_unified = name.starts_with("[Unified Memory");
    if (is_unified && !contains(name, "Memcpy")) return;  // a page fault, which moves nothing itself
    Work work{.kind = name.starts_with('[') ? kind_of_transfer(name) : Kind::kernel,
              .start = *start,
              .end = *start + *duration,
              .correlation = correlation,
              .shape = {.bytes = bytes(row, is_unified ? "unified memory" : "size"),
                        .dynamic_shared = static_cast<uint32_t>(bytes(row, "dynamic smem"))},
              .device = device(cell("device")),
              .context = number_for(cell("context")),
              .stream = number_for(cell("stream")),
              .static_shared = static_cast<uint32_t>(bytes(row, "static smem")),
              .registers = count(row, "registers per thread"),
              .from_memory = memory_named(cell("srcmemtype")),
              .to_memory = memory_named(cell("dstmemtype"))};
    for (size_t axis = 0; axis < 3; ++axis)
      work.set_grid(axis, count(row, std::string("grid ") + "xyz"[axis]),
                    count(row, std::string("block ") + "xyz"[axis]));
    if (work.kind == Kind::kernel || work.kind == Kind::other) work.symbol = file_.texts().add(name);
    if (is_unified) make_migration(work, file_.texts());
    input().add(work);
  }

  // "[Range start] solve (Domain: <unnamed>)"
  void take_marker(const std::string& text, Time time) {
    const size_t space = text.find("] ");
    if (!text.starts_with('[') || space == std::string::npos) {
      if (text.starts_with("[Unified Memory")) return;
      throw Error("has no duration");
    }
    const std::string name = text.substr(space + 2, text.rfind(" (Domain: ") - space - 2);
    if (!text.starts_with("[Range"))
      return file_.add(
          input(), {.role = Span::Role::mark, .start = time, .end = time, .name = file_.texts().add(name)});
    const std::pair key(pid_, file_.texts().add(name));
    std::vector<Time>& starts = open_ranges_[key];
    if (text.starts_with("[Range start")) return starts.push_back(time);
    if (starts.empty()) return;
    add_range(pid_, key.second, starts.back(), time);
    starts.pop_back();
  }

  void add_range(uint32_t pid, Text name, Time start, Time end) {
    add_nvtx_range({.role = Span::Role::range, .start = start, .end = end}, file_.texts()[name],
                   file_.process(pid), file_);
  }

  // A context or a stream that the program has named is shown by that name.
  uint32_t number_for(const std::string& text) {
    constexpr uint32_t kAboveAnyOfCudas = 1 << 24;
    const std::optional<int64_t> number = text.empty() ? 0 : scaled_decimal(text, 0);
    return number ? static_cast<uint32_t>(*number) : kAboveAnyOfCudas + file_.texts().add(text);
  }

  // "Tesla T4 (0)". Between two devices, the one that is named last receives.
  uint32_t device(const std::string& text) {
    const size_t comma = text.rfind("), "), first = comma != std::string::npos ? comma + 3 : 0,
                 open = text.rfind(" (");
    Device device{.api = Api::cuda, .name = text.substr(first, open - first)};
    if (open != std::string::npos)
      std::from_chars(text.data() + open + 2, text.data() + text.size(), device.ordinal);
    return input().devices.try_emplace(device.ordinal, device).first->first;
  }

  ImportedInput& input() { return file_.process(pid_); }

  ImportedFile& file_;
  CutRows cut_rows_;
  Columns columns_;
  bool is_in_table_ = false;
  bool has_commands_column_ = false;
  std::map<std::string, int> units_;  // as a power of 1,000 or 1,024
  uint32_t pid_ = 0;
  std::map<std::pair<uint32_t, Text>, std::vector<Time>> open_ranges_;  // by process and name
};

}  // namespace

bool looks_like_nvprof_text(std::string_view first_bytes) {
  const std::string text = settings::lower_case(first_bytes);
  return contains(text, "== nvprof is profiling") || contains(text, "== profiling result:") ||
         (contains(text, "duration") && contains(text, "registers per thread") &&
          contains(text, "static smem"));
}

void read_nvprof_text(ImportedFile& file) {
  file.set_format("nvprof CSV");
  TraceReader(file).read();
}

}  // namespace clprof::input
