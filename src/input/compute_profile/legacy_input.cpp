// A log of NVIDIA's old command-line profiler as an input.
#include <algorithm>
#include <charconv>
#include <cmath>
#include <utility>

#include "input/compute_profile/legacy_lines.hpp"
#include "input/formats.hpp"
#include "input/imported/imported_input.hpp"
#include "settings/ascii.hpp"
#include "support/error.hpp"

namespace clprof::input {
namespace {

constexpr size_t kLongestDeviceName = 1024;

std::optional<uint64_t> whole_number(const LegacyRow& row, std::string_view column, int base = 10) {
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

// The driver wrote no thousands separators, so a comma is a decimal one.
std::optional<uint64_t> nanoseconds(const LegacyRow& row, std::string_view column) {
  const auto cell = row.find(column);
  if (cell == row.end()) return std::nullopt;
  std::string text = cell->second;
  std::ranges::replace(text, ',', '.');
  double microseconds = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), microseconds);
  if (error == std::errc() && end == text.data() + text.size() && microseconds >= 0 && microseconds < 1e14) {
    return std::llround(microseconds * 1000);
  }
  throw Error("{} is '{}', not a time in microseconds such as 1322.304", column, cell->second.substr(0, 40));
}

Kind kind_of(const std::string& method, const LegacyRow& row) {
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

// A row of totals, as a spreadsheet adds, looks like a kernel and doubles the run.
struct RowSums {
  uint64_t rows = 0;
  uint64_t before_last = 0;
  uint64_t last = 0;

  void add(uint64_t time) {
    before_last += std::exchange(last, time);
    ++rows;
  }
  bool ends_with_total() const { return rows > 2 && last != 0 && last == before_last; }
};

class LegacyInput final : public ImportedInput {
 public:
  explicit LegacyInput(const std::string& path) : ImportedInput(path) {
    report_.format = "COMPUTE_PROFILE log";
    check();
  }

 private:
  void parse() override {
    device_ = {.api = Api::cuda};
    context_ = 0;
    next_start_ = 1;
    sums_ = {};
    LegacyLines lines;
    lines.on_header = [this](const std::string& key, std::string_view value) { take_header(key, value); };
    lines.on_row = [this](const LegacyRow& row) { take_row(row); };
    lines.on_cut_row = [this](const std::string& problem) { note(report_.gaps, problem); };
    lines.read(path());
    if (sums_.ends_with_total()) {
      note(report_.notices,
           path() + ": the last row's gputime is the sum of all the others; if it is a total, remove it");
    }
  }

  void take_header(const std::string& key, std::string_view value) {
    if (key.starts_with("opencl_") || key.starts_with("cuda_"))
      device_.api = key.starts_with("cuda_") ? Api::cuda : Api::opencl;
    if (key.ends_with("_context")) std::from_chars(value.begin(), value.end(), context_);
    if (key.ends_with("_device")) {
      if (value.size() > kLongestDeviceName)
        throw Error("the device's name is longer than {} bytes", kLongestDeviceName);
      device_.name =
          settings::trimmed({std::from_chars(value.begin(), value.end(), device_.ordinal).ptr, value.end()});
    }
  }

  void take_row(const LegacyRow& row) {
    const auto method = row.find("method");
    const auto gputime = nanoseconds(row, "gputime");
    if (method == row.end() || !gputime) throw Error("has no {}", method == row.end() ? "method" : "gputime");
    sums_.add(*gputime);
    const auto count = [&](std::string_view column) {
      return static_cast<uint32_t>(whole_number(row, column).value_or(0));
    };

    const Kind kind = kind_of(method->second, row);
    Site described{.api = device_.api,
                   .kind = kind,
                   .queue = &queue(device_, context_, count("streamid")),
                   .blocking = is_copy(kind) && !method->second.ends_with("async"),
                   .static_shared = count("stasmemperblock"),
                   .registers = count("regperthread")};
    Command command{
        .site = &site(described, kind == Kind::kernel || kind == Kind::other ? method->second : "", ""),
        .shape = {.bytes = whole_number(row, "memtransfersize").value_or(0),
                  .dynamic_shared = count("dynsmemperblock")}};
    for (size_t axis = 0; axis < 3 && count("threadblocksizex") != 0; ++axis) {
      const std::string letter(1, "xyz"[axis]);
      command.shape.block[axis] = std::max(count("threadblocksize" + letter), 1U);
      if (count("gridsizex") != 0)
        command.shape.global[axis] =
            uint64_t{std::max(count("gridsize" + letter), 1U)} * command.shape.block[axis];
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
      note(report_.notices, path() +
                                ": has no timestamps, so its commands are laid end to end; starts and busy "
                                "shares mean nothing");
    }
    emit(command, *start, *start + duration);
  }

  Device device_;
  uint32_t context_ = 0;
  uint64_t next_start_ = 1;
  RowSums sums_;
};

}  // namespace

std::unique_ptr<Input> open_legacy_log(const std::string& path) {
  return std::make_unique<LegacyInput>(path);
}

}  // namespace clprof::input
