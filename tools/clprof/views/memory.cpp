#include "views/memory.hpp"

#include <fmt/core.h>

#include <cmath>

#include "support/text.hpp"
#include "support/units.hpp"
#include "symbols/source_text.hpp"
#include "terminal/table.hpp"
#include "views/summary.hpp"

namespace clprof::cli {
namespace {

using analysis::MemoryPool;
using analysis::MemoryRow;
using model::MemoryLevel;

// The most that was held in each of so many equal stretches.
std::vector<int64_t> columns_of(const MemoryPool& pool, model::Time from, model::Time until, size_t width) {
  const auto column = [&](model::Time time) {
    return std::min(
        static_cast<size_t>(percent_of(time - from, until - from) / 100 * static_cast<double>(width)),
        width - 1);
  };
  std::vector<int64_t> most(width);
  for (size_t i = 0; i < pool.curve.size(); ++i) {
    const size_t last = column(i + 1 < pool.curve.size() ? pool.curve[i + 1].time : until);
    for (size_t x = column(pool.curve[i].time); x <= last; ++x)
      most[x] = std::max(most[x], pool.curve[i].bytes);
  }
  return most;
}

// From the first allocation on, as a Python program's imports would take most of the room.
std::string plot(const MemoryPool& pool, model::Time until, const Terminal& terminal) {
  constexpr size_t kHeight = 4, kMargin = 9, kWidest = 64, kNarrowest = 20, kEighths = 8;
  constexpr std::array kBlocks{" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"},
      kLetters{" ", ".", ".", ".", ":", ":", ":", "#", "#"};
  if (pool.curve.empty() || (terminal.width != 0 && terminal.width < kMargin + kNarrowest)) return "";
  const size_t width = terminal.width != 0 ? std::min(terminal.width - kMargin, kWidest) : kWidest;
  const model::Time from = pool.curve.front().time;
  const std::vector<int64_t> columns = columns_of(pool, from, until, width);
  const int64_t top = std::ranges::max(columns);
  if (top <= 0) return "";
  std::string text;
  for (size_t row = kHeight; row-- > 0;) {
    std::string line = fmt::format("{:>{}} |",
                                   row == kHeight - 1 ? format_bytes(top)
                                   : row == 0         ? "0"
                                                      : "",
                                   kMargin - 2);
    for (const int64_t bytes : columns) {
      const double eighths =
          std::ceil(percent_of(bytes, top) / 100 * kHeight * kEighths) - static_cast<double>(row * kEighths);
      line +=
          (terminal.has_unicode ? kBlocks
                                : kLetters)[static_cast<size_t>(std::clamp<double>(eighths, 0, kEighths))];
    }
    text += line.erase(line.find_last_not_of(' ') + 1) + "\n";
  }
  return text + fmt::format("{:{}}{:<{}}{:>{}}\n\n", "", kMargin, format_duration(from), width / 2,
                            format_duration(until), width - width / 2);
}

std::string holders_table(const MemoryPool& pool, const std::string& by, const Terminal& terminal,
                          bool all_rows) {
  if (pool.rows.empty()) return "";
  std::string title = pool.level == MemoryLevel::host ? "host memory, by " + by : by;
  title[0] = static_cast<char>(std::toupper(title[0]));
  std::vector<TableColumn> columns{
      {.title = title, .is_left_aligned = true, .shrinks_to = 24, .keeps_end = by == "line"},
      {.title = "Held"},
      {.title = "Share", .expendable = 2},
      {.is_left_aligned = true, .expendable = 4},
      {.title = pool.level == MemoryLevel::tensors ? "Tensors" : "Allocations", .expendable = 1},
      {.title = "Text", .is_left_aligned = true, .expendable = 3, .shrinks_to = 24}};
  const auto add = [&](const MemoryRow& row) {
    const model::Frame* const frame = row.site ? row.site->users_frame : nullptr;
    const double percent = percent_of(row.held.bytes, pool.held);
    add_row(columns,
            {ellipsized(printable(frame ? without_folder(row.name, *frame->file) : row.name), kLongestName),
             format_bytes(row.held.bytes), fmt::format("{:.1f}%", percent),
             share_bar(percent / 100, terminal), row.held.count > 0 ? format_count(row.held.count) : "",
             frame && by == "line"
                 ? ellipsized(printable(symbols::source_text(*frame, *row.site->process)), kLongestName)
                 : ""});
  };
  const size_t shown = std::min(pool.rows.size(), all_rows ? SIZE_MAX : kUsualRows / 2);
  MemoryRow rest{more_rows(pool.rows.size() - shown)};
  for (size_t i = 0; i < pool.rows.size(); ++i) {
    const analysis::Held& held = pool.rows[i].held;
    if (i < shown)
      add(pool.rows[i]);
    else
      rest.held = {saturating_add(rest.held.bytes, held.bytes), rest.held.count + held.count};
  }
  if (shown < pool.rows.size()) add(rest);
  return render_table(std::move(columns), terminal) + "\n";
}

}  // namespace

std::string as_text(const analysis::MemoryUse& use, const Terminal& terminal, bool all_rows) {
  constexpr size_t kReadableWidth = 110;
  Terminal page = terminal;
  page.width = std::min(terminal.width == 0 ? SIZE_MAX : terminal.width, kReadableWidth);
  std::string text = wrapped(use.headline, page, "") + "\n";
  for (const analysis::DeviceUseOfMemory& device : use.devices) {
    const analysis::DeviceMemory& totals = device.totals;
    text += terminal.bold(ellipsized(printable(use.model->title_of(*totals.device)), page.width)) + "\n";
    const analysis::DeviceMemory::Amount& own = totals.at(totals.main_level());
    std::string peak =
        fmt::format("Peak{}: {}.", own.peak_at_most ? "" : " at " + format_duration(own.peak_time),
                    totals.describe(&analysis::DeviceMemory::Amount::peak));
    if (const int64_t given = totals.at(MemoryLevel::driver).peak;
        device.own.level == MemoryLevel::tensors && given > totals.at(MemoryLevel::reserved).peak)
      peak += fmt::format(" The driver gave {} in all: see --driver.", format_bytes(given));
    text += wrapped(peak, page, "") + "\n" + plot(device.own, use.until, terminal);
    for (const MemoryPool* pool : {&device.own, &device.host})
      text += holders_table(*pool, use.by, terminal, all_rows);
  }
  for (const std::string& limit : use.limits) text += wrapped(printable(limit), page, "");
  return text;
}

}  // namespace clprof::cli
