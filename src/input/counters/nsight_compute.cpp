// The CSV that Nsight Compute exports.
#include <charconv>
#include <filesystem>

#include "input/counters/counted_launch.hpp"
#include "input/text/rows.hpp"
#include "settings/ascii.hpp"
#include "support/error.hpp"

namespace clprof::input {
namespace {

std::string counter_column(std::string_view name) {
  std::string text = settings::lower_case(name);
  // Metrics' names are made of underscores.
  if (text.find("__") == std::string::npos) std::ranges::replace(text, '_', ' ');
  return text;
}

std::string cell_in(const TextRow& row, std::string_view column) {
  const auto found = row.find(column);
  return found != row.end() ? found->second : "";
}

// Of a size such as "(16, 4, 1)". Zero if it is not one.
std::array<uint64_t, 3> size_in(std::string_view text) {
  std::array<uint64_t, 3> size{};
  const char* at = text.begin();
  for (uint64_t& axis : size) {
    at = std::find_if(at, text.end(), [](char each) { return each >= '0' && each <= '9'; });
    const auto [end, error] = std::from_chars(at, text.end(), axis);
    if (error != std::errc()) return {};
    at = end;
  }
  return size;
}

double nanoseconds_in(const std::string& unit) {
  for (const auto& [brief, whole, length] :
       {std::tuple("ns", "nsecond", 1.0), std::tuple("us", "usecond", 1e3), std::tuple("ms", "msecond", 1e6),
        std::tuple("s", "second", 1e9)}) {
    if (unit == brief || unit == whole) return length;
  }
  throw Error("'{}' is not a unit of time", unit);
}

// Nsight Compute and spreadsheets write numbers in the user's locale, so "1,234" has two readings. Thousands
// come in threes, so any other count of digits after a mark shows which mark the file has for decimals.
class Numbers {
 public:
  void note(std::string_view text) {
    const size_t at = text.find_last_of(".,");
    if (at != text.npos && (text.size() - at != 4 || text.starts_with('0'))) has_commas_ |= text[at] == ',';
  }

  std::optional<double> read(std::string text) const {
    std::erase_if(text, [&](char each) {
      return each == (has_commas_ ? '.' : ',') || each == ' ' || each == '\'' || each == '%' ||
             static_cast<unsigned char>(each) >= 0x80;  // a space that does not break
    });
    std::ranges::replace(text, ',', '.');
    double value = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    const bool is_sound =
        error == std::errc() && end == text.data() + text.size() && value >= 0 && value < 1e18;
    return is_sound ? std::optional(value) : std::nullopt;
  }

 private:
  bool has_commas_ = false;
};

class CounterReader {
 public:
  void take(const Line& line) {
    // A rule's description may have several lines.
    (record_ += line.text) += ' ';
    if (columns_.are_known() && std::ranges::count(record_, '"') % 2 != 0) {
      if (!line.has_end) throw Error("it ends inside quotes");
      if (record_.size() > kLongestLine) throw Error("a quote is never closed");
      return;
    }
    const std::string record = std::exchange(record_, {});
    // Each file of several that were joined has its header, and ncu's own messages start with "==".
    if (record.starts_with("==") || columns_.find_in(record, "id", "kernel name", counter_column)) return;
    if (columns_.are_known()) take(columns_.row_of(record));
  }

  std::vector<CountedLaunch> result(const std::string& path) {
    if (!columns_.are_known())
      throw Error("{}: has no header with ID and Kernel Name, so it is not what ncu --csv prints", path);
    for (const Value& each : values_) {
      if (settings::lower_case(each.text) == "n/a") continue;
      const std::optional<double> number = numbers_.read(each.text);
      if (!number) throw Error("{}: {}: '{}' is not a number", path, each.metric->label, each.text);
      launches_[each.launch].*each.metric->value = *number * each.scale;
    }
    if (launches_.empty()) throw Error("{}: has no kernels", path);
    return std::move(launches_);
  }

 private:
  struct Value {
    size_t launch;
    const Metric* metric;
    std::string text;
    double scale;
  };

  void take(const TextRow& row) {
    const std::string kernel = cell_in(row, "kernel name");
    // On the raw page, the row under the header has the units.
    if (kernel.empty() || !row.contains("id")) {
      if (launches_.empty() && units_.empty()) units_ = row;
      return;
    }
    const auto [entry, is_new] =
        by_id_.try_emplace({cell_in(row, "process id"), cell_in(row, "id"), kernel}, launches_.size());
    if (is_new && launches_.size() == kMostCountedLaunches)
      throw Error("has over {} launches, which is too many", kMostCountedLaunches);
    if (is_new)
      launches_.push_back({kernel, size_in(cell_in(row, "grid size")), size_in(cell_in(row, "block size"))});
    const std::string label = settings::lower_case(cell_in(row, "metric name"));
    numbers_.note(cell_in(row, "metric value"));
    for (const Metric& metric : kMetrics) {
      if (label == metric.label || label == metric.name) {
        add(entry->second, metric, cell_in(row, "metric value"), cell_in(row, "metric unit"));
      } else {
        add(entry->second, metric, cell_in(row, metric.name), cell_in(units_, metric.name));
      }
    }
  }

  void add(size_t launch, const Metric& metric, const std::string& text, const std::string& unit) {
    if (text.empty() || (metric.is_percent && unit != "%")) return;
    numbers_.note(text);
    const bool is_time = metric.value == &CountedLaunch::duration_ns;
    values_.push_back({launch, &metric, text, is_time ? nanoseconds_in(settings::lower_case(unit)) : 1});
  }

  std::string record_;
  Columns columns_;
  TextRow units_;
  Numbers numbers_;
  std::map<std::array<std::string, 3>, size_t> by_id_;
  std::vector<CountedLaunch> launches_;
  std::vector<Value> values_;
};

}  // namespace

std::vector<CountedLaunch> read_nsight_compute(const std::string& path) {
  std::error_code ignored;  // the file says why it cannot be opened
  Progress progress("Reading counters", std::filesystem::file_size(path, ignored));
  ImportedFile file({path}, progress);
  CounterReader reader;
  each_line(file, [&](const Line& line) { reader.take(line); });
  if (!file.gaps().empty()) throw Error("{}: {}", path, file.gaps().front());
  return reader.result(path);
}

}  // namespace clprof::input
