#include "views/explain.hpp"

#include <fmt/core.h>
#include <algorithm>
#include <span>

#include "support/cut_apart.hpp"
#include "support/text.hpp"
#include "support/units.hpp"
#include "symbols/names.hpp"
#include "symbols/source_text.hpp"
#include "terminal/table.hpp"
#include "views/steps.hpp"

namespace clprof::cli {
namespace {

using namespace analysis;

constexpr size_t kRowsInSection = 8;
constexpr size_t kUsualDevices = 4;
constexpr size_t kLongestText = 100;

std::string as_percent(Time part, Time whole) { return fmt::format("{:.1f}%", percent_of(part, whole)); }

std::string in_words(Cause cause) {
  std::string words(to_string(cause));
  std::ranges::replace(words, '_', ' ');
  return words;
}

class TextWriter {
 public:
  TextWriter(const Explanation& explanation, const Terminal& terminal, bool all_rows)
      : explanation_(explanation), terminal_(terminal), all_rows_(all_rows) {}

  std::string write() {
    paragraph(explanation_.headline);
    std::vector<const DeviceLedger*> ledgers;
    ledgers.reserve(explanation_.devices.size());
    for (const DeviceLedger& ledger : explanation_.devices) ledgers.push_back(&ledger);
    const bool is_cut = !all_rows_ && ledgers.size() > kUsualDevices;
    if (is_cut) {
      std::ranges::stable_sort(ledgers, std::greater(),
                               [](const DeviceLedger* each) { return each->busy(); });
      ledgers = {ledgers.front(), ledgers.back()};
    }
    for (const DeviceLedger* ledger : ledgers) {
      heading(printable(explanation_.model->title_of(*ledger->device)));
      causes(*ledger);
      idle_parts(*ledger, Phase::steady, kRowsInSection);
      idle_parts(*ledger, Phase::start_up, kRowsInSection / 2);
    }
    if (is_cut)
      paragraph(fmt::format("(the most and least busy of {} devices: --all)", explanation_.devices.size()));
    if (!ledgers.empty()) {
      heading("Steps");
      text_ += describe_steps(explanation_.steps, terminal_);
      ranks();
    }
    tensor_cores();
    if (!ledgers.empty() || !explanation_.advice.empty()) advice();
    if (!explanation_.limits.empty()) heading("Limits");
    for (const std::string& limit : explanation_.limits) paragraph(limit);
    return std::move(text_);
  }

 private:
  void heading(const std::string& title) {
    text_ += "\n" + terminal_.bold(terminal_.width != 0 ? ellipsized(title, terminal_.width) : title) + "\n";
  }
  void paragraph(const std::string& line, const std::string& indent = "") {
    constexpr size_t kReadableWidth = 110;
    Terminal room = terminal_;
    room.width =
        std::max(std::min(room.width == 0 ? SIZE_MAX : room.width, kReadableWidth), 2 * indent.size() + 1) -
        indent.size();
    const std::string lines = wrapped(printable(line), room, "");
    for (size_t at = 0, end = 0; at < lines.size(); at = end) {
      end = lines.find('\n', at) + 1;
      text_ += indent + lines.substr(at, end - at);
    }
  }

  void causes(const DeviceLedger& ledger) {
    std::vector<TableColumn> columns{{.title = "Cause", .is_left_aligned = true},
                                     {.title = "Steady"},
                                     {.title = "Share"},
                                     {.is_left_aligned = true, .expendable = 4},
                                     {.title = "Start-up", .expendable = 1},
                                     {.title = "Wind-down", .expendable = 3},
                                     {.title = "Whole run", .expendable = 2}};
    const Time steady_wall = ledger.wall(Phase::steady);
    const auto add = [&](const std::string& name, auto&& time_in, bool has_bar) {
      const auto cell = [&](Phase phase) {
        return time_in(phase) != 0 ? format_duration(time_in(phase)) : "-";
      };
      const Time steady = time_in(Phase::steady);
      const Time whole = time_in(Phase::start_up) + steady + time_in(Phase::wind_down);
      if (whole == 0) return;
      add_row(columns, {name, cell(Phase::steady), as_percent(steady, steady_wall),
                        has_bar ? share_bar(percent_of(steady, steady_wall) / 100, terminal_) : "",
                        cell(Phase::start_up), cell(Phase::wind_down), format_duration(whole)});
    };
    for (size_t i = 0; i < kCauses; ++i) {
      const auto cause = static_cast<Cause>(i);
      add(
          in_words(cause), [&](Phase phase) { return ledger.total(phase, cause); }, true);
    }
    add(
        "wall time", [&](Phase phase) { return ledger.wall(phase); }, false);
    text_ += render_table(std::move(columns), terminal_);
  }

  void idle_parts(const DeviceLedger& ledger, Phase phase, size_t most) {
    std::vector<TableColumn> columns{
        {.title = phase == Phase::steady ? "Idle when steady" : "Idle in start-up",
         .is_left_aligned = true,
         .expendable = 2},
        {.title = "Time"},
        {.title = "Share", .expendable = 3},
        {.title = "Gaps", .expendable = 1},
        {.title = "Where", .is_left_aligned = true, .shrinks_to = 48}};
    const Time wall = ledger.wall(phase);
    size_t shown = 0;
    for (const Part& part : ledger.parts) {
      if (part.phase != phase || part.cause == Cause::kernel || part.cause == Cause::transfer) continue;
      if (!all_rows_ && (shown++ == most || part.time < wall / 100)) break;
      add_row(columns, {in_words(part.cause), format_duration(part.time), as_percent(part.time, wall),
                        format_count(part.count), printable(part.describe())});
      for (const Running& running :
           std::span(part.running).first(std::min<size_t>(part.running.size(), all_rows_ ? SIZE_MAX : 3))) {
        if (all_rows_ ||
            (running.samples.value_or(2) > 1 && running.time >= std::max(part.time / 20, wall / 100)))
          add_row(columns, {"", "", "", "", "  " + running.describe()});
      }
    }
    if (!columns[0].cells.empty()) text_ += "\n" + render_table(std::move(columns), terminal_);
  }

  void ranks() {
    const std::vector<CollectiveRow>& rows = explanation_.collectives;
    if (rows.empty() && explanation_.on_ranks.empty()) return;
    heading("Ranks");
    if (!explanation_.on_ranks.empty()) paragraph(explanation_.on_ranks);
    std::vector<TableColumn> columns{
        {.title = "Collective, in all ranks", .is_left_aligned = true, .shrinks_to = 24},
        {.title = "Calls", .expendable = 2},
        {.title = "Time"},
        {.title = "Waiting"},
        {.title = "Bytes", .expendable = 3},
        {.title = "Among", .is_left_aligned = true, .expendable = 4},
        {.title = "Source", .is_left_aligned = true, .expendable = 1, .shrinks_to = 20, .keeps_end = true}};
    const size_t shown = all_rows_ ? rows.size() : std::min(rows.size(), kRowsInSection / 2);
    for (const CollectiveRow& row : std::span(rows).first(shown)) {
      add_row(columns, {row.name(), format_count(row.calls), format_duration(row.time),
                        row.waiting != 0 ? format_duration(row.waiting) : "-",
                        row.bytes != 0 ? format_bytes(row.bytes) : "", row.group_name(),
                        printable(model::file_name(row.site->source_line()))});
    }
    if (shown != 0) text_ += render_table(std::move(columns), terminal_);
    if (shown < rows.size()) text_ += more_rows(rows.size() - shown) + "\n";
  }

  void tensor_cores() {
    const TensorReport& report = explanation_.tensor_cores;
    if (report.kernels.empty()) return;
    heading("Tensor cores");
    const auto share = [&](TensorUse use) { return as_percent(report.all.time_of(use), report.all.total()); };
    paragraph(fmt::format("Of the kernels' time, going by their names: yes {}, no {}, unknown {}.",
                          share(TensorUse::yes), share(TensorUse::no), share(TensorUse::unknown)));
    tensor_rows("Kernel", report.kernels);
    if (!report.operators.empty()) text_ += "\n";
    tensor_rows("Operator", report.operators);
  }

  void tensor_rows(const char* title, const std::vector<TensorRow>& rows) {
    std::vector<TableColumn> columns{
        {.title = title, .is_left_aligned = true, .shrinks_to = 24},
        {.title = "Total"},
        {.title = "Use", .is_left_aligned = true},
        {.title = "Rule", .is_left_aligned = true, .expendable = 1, .shrinks_to = 24}};
    const size_t shown = all_rows_ ? rows.size() : std::min(rows.size(), kRowsInSection);
    std::vector<std::string> names;
    for (size_t i = 0; i < shown; ++i) names.push_back(rows[i].name);
    names = cut_apart(names, all_rows_ ? kLongestText : 70, symbols::shorten_to_fit);
    for (size_t i = 0; i < shown; ++i) {
      add_row(columns, {names[i], format_duration(rows[i].total()), std::string(to_string(rows[i].use)),
                        rows[i].rule});
    }
    text_ += render_table(std::move(columns), terminal_);
    if (shown < rows.size()) text_ += more_rows(rows.size() - shown) + "\n";
  }

  void advice() {
    heading("Advice");
    if (explanation_.advice.empty()) paragraph("None: no rule found a loss that is worth a change.");
    size_t rank = 0;
    for (const Advice& advice : explanation_.advice) {
      if (rank++ != 0) text_ += "\n";
      paragraph(fmt::format("{}. {}: {}", rank, advice.title,
                            advice.bytes_per_step > 0 ? format_bytes(advice.bytes_per_step) + " a step"
                                                      : "up to " + format_duration(advice.saves)));
      if (const Place* place = advice.place; place && !place->source.empty()) {
        const std::string line =
            ellipsized(printable(symbols::source_text(*place->frame, *place->process)), kLongestText);
        if (!line.empty()) paragraph(place->label + ": " + line, "   ");
      }
      paragraph(advice.evidence, "   ");
      paragraph(advice.change, "   ");
    }
  }

  const Explanation& explanation_;
  const Terminal& terminal_;
  bool all_rows_;
  std::string text_;
};

}  // namespace

std::string as_text(const Explanation& explanation, const Terminal& terminal, bool all_rows) {
  return TextWriter(explanation, terminal, all_rows).write();
}

}  // namespace clprof::cli
