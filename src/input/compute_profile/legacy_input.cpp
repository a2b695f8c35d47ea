// A log of NVIDIA's old command-line profiler as an input.
#include <algorithm>
#include <charconv>
#include <utility>

#include "input/compute_profile/legacy_lines.hpp"
#include "input/formats.hpp"
#include "input/text/decimal.hpp"
#include "settings/ascii.hpp"
#include "support/error.hpp"

namespace clprof::input {
namespace {

constexpr size_t kLongestDeviceName = 1024;

std::optional<uint64_t> whole_number(const TextRow& row, std::string_view column, int base = 10) {
  const auto cell = row.find(column);
  if (cell == row.end()) return std::nullopt;
  std::string_view text = cell->second;
  if (base == 16 && text.starts_with("0x")) text.remove_prefix(2);
  if (base == 10 && text.ends_with(".0")) text.remove_suffix(2);
  uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value, base);
  if (error == std::errc() && end == text.end()) return value;
  throw Error("{} is '{}', not a {} number; if a spreadsheet changed it, import that column as text", column,
              cell->second.substr(0, 40), base == 16 ? "hexadecimal" : "whole");
}

std::optional<Time> nanoseconds(const TextRow& row, std::string_view column) {
  const auto cell = row.find(column);
  if (cell == row.end()) return std::nullopt;
  if (const auto time = scaled_decimal(cell->second, 3); time >= 0 && time < kLongestRun) return time;
  throw Error("{} is '{}', not a time in microseconds such as 1322.304", column, cell->second.substr(0, 40));
}

Kind kind_of(const std::string& method, const TextRow& row) {
  const std::string name = settings::lower_case(method);
  if (name == "memcopy") {  // version 1.4 tells the direction only on request, with 0 for host to device
    const auto direction = whole_number(row, "memtransferdir");
    return !direction ? Kind::other : direction == 0 ? Kind::copy_h2d : Kind::copy_d2h;
  }
  if (name.starts_with("memset") && (name.size() == 6 || std::isdigit(static_cast<unsigned char>(name[6]))))
    return Kind::fill;
  const std::string_view ending = std::string_view(name).substr(std::min<size_t>(name.size(), 10));
  if (!name.starts_with("memcpy") || name.size() < 10 || name.substr(7, 2) != "to" ||
      !(ending.empty() || ending == "async"))
    return Kind::kernel;
  if (name[6] == 'p') return Kind::copy_p2p;
  return name[6] == 'h'   ? (name[9] == 'h' ? Kind::copy_h2h : Kind::copy_h2d)
         : name[9] == 'h' ? Kind::copy_d2h
                          : Kind::copy_d2d;
}

class LegacyReader {
 public:
  explicit LegacyReader(ImportedFile& file) : file_(file), input_(file.process()), cut_rows_(file) {}

  void read() {
    LegacyLines lines;
    lines.on_header = [this](const std::string& key, std::string_view value) { take_header(key, value); };
    Line current;
    lines.on_row = [&](const TextRow& row) { take_row(current, row); };
    each_line(file_, [&](const Line& line) { lines.take((current = line).text); });
    if (lines.has_table()) return;
    if (lines.has_other_text())
      throw Error("{}: has no header row with the columns method and gputime", file_.path());
    file_.gap("it ends before its header row");
  }

 private:
  void take_header(const std::string& key, std::string_view value) {
    if (key.starts_with("opencl_") || key.starts_with("cuda_"))
      device_.api = key.starts_with("cuda_") ? Api::cuda : Api::opencl;
    if (key.ends_with("_log_version") && scaled_decimal(value, 1) > 20)
      file_.gap(fmt::format("it is of version {}, and clprof knows those up to 2.0", value.substr(0, 20)));
    if (key.ends_with("_context")) std::from_chars(value.begin(), value.end(), context_);
    if (key.ends_with("_device")) {
      if (value.size() > kLongestDeviceName)
        throw Error("the device's name is longer than {} bytes", kLongestDeviceName);
      device_.name =
          settings::trimmed({std::from_chars(value.begin(), value.end(), device_.ordinal).ptr, value.end()});
    }
  }

  void take_row(const Line& line, const TextRow& row) {
    const auto method = row.find("method");
    const auto gputime = nanoseconds(row, "gputime");
    if (gputime && totals_.is_total(method != row.end() ? method->second : "", *gputime))
      return file_.notice(kTotalLeftOut);
    if (method == row.end() || !gputime) throw Error("has no {}", method == row.end() ? "method" : "gputime");
    const auto count = [&](std::string_view column) {
      return static_cast<uint32_t>(whole_number(row, column).value_or(0));
    };

    const Kind kind = kind_of(method->second, row);
    cut_rows_.check(line, row, kind);
    Work work{.kind = kind,
              .shape = {.bytes = whole_number(row, "memtransfersize").value_or(0),
                        .dynamic_shared = count("dynsmemperblock")},
              .symbol = kind == Kind::kernel || kind == Kind::other ? file_.texts().add(method->second) : 0,
              .device = device_number(),
              .context = context_,
              .stream = count("streamid"),
              .static_shared = count("stasmemperblock"),
              .registers = count("regperthread"),
              .blocking = is_copy(kind) && !settings::lower_case(method->second).ends_with("async")};
    for (size_t axis = 0; axis < 3 && count("threadblocksizex") != 0; ++axis) {
      const std::string letter(1, "xyz"[axis]);
      work.set_grid(axis, count("gridsizex") != 0 ? std::max(count("gridsize" + letter), 1U) : 0,
                    std::max(count("threadblocksize" + letter), 1U));
    }

    auto start = whole_number(row, "gpustarttimestamp", 16);
    const auto end = whole_number(row, "gpuendtimestamp", 16);
    // gputime was a float, so the stamps are the more exact.
    const uint64_t duration = start && end ? *end - *start : *gputime;
    if (!start && end) start = *end - duration;
    if (const auto since_first = nanoseconds(row, "timestamp"); !start && since_first)
      start = *since_first + 1;
    if (!start) {
      start = std::exchange(next_start_, next_start_ + duration);
      input_.process.timing = Timing::durations;
      file_.notice("has no timestamps, so its commands are laid end to end, and their starts mean nothing");
    }
    if (*start != 0) work.start = static_cast<Time>(*start);
    work.end = static_cast<Time>(*start + duration);
    input_.add(work);
  }

  uint32_t device_number() {
    const uint32_t number =
        device_numbers_.try_emplace({device_.api, device_.ordinal, device_.name}, device_numbers_.size())
            .first->second;
    input_.devices.try_emplace(number, device_);
    return number;
  }

  ImportedFile& file_;
  ImportedInput& input_;
  CutRows cut_rows_;
  Device device_{.api = Api::cuda};
  std::map<std::tuple<Api, uint32_t, std::string>, uint32_t> device_numbers_;
  uint32_t context_ = 0;
  uint64_t next_start_ = 1;
  TotalRows totals_;
};

}  // namespace

void read_legacy_log(ImportedFile& file) {
  file.set_format("COMPUTE_PROFILE log");
  LegacyReader(file).read();
}

}  // namespace clprof::input
