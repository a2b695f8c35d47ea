// `clprof summary --tree`, and what `memory --tree` shares with it.
#include <fmt/core.h>

#include "results/shared.hpp"
#include "support/units.hpp"

namespace clprof::results {

using namespace analysis;

Table<TreeRow> tree_table(const Style& style, const std::function<void(Table<TreeRow>&)>& add_amounts) {
  using R = TreeRow;
  using enum Unit;
  // A deep tree would leave no room for its names.
  static constexpr uint32_t kDeepestIndent = 24;
  const auto indented = [](const R& r) {
    return std::string(std::min(r.depth, kDeepestIndent / 2) + std::min(r.depth, kDeepestIndent), ' ') +
           r.name;
  };
  const auto passes = [](const R& r) {
    return r.passes == 0 ? ""
                         : format_count(r.passes) + (r.is_step     ? " steps"
                                                     : r.is_layers ? " layers"
                                                                   : "");
  };
  const auto source = [=](const R& r) {
    return !r.context || style.full_names ? r.source()
                                          : symbols::short_source(r.context->place(), *r.context->process);
  };
  Table<R> table;
  table.add("name", "Call tree", text, &R::name,
            {.shrinks_to = 44, .longest = style.full_names ? 0U : 76U, .may_repeat = true, .cell = indented});
  table.add("kind", &R::kind, {.views = kData | kPage});
  table.add("depth", &R::depth);
  table.add("parent", [](auto& r) { return or_null(r.depth != 0, r.parent); }, {.views = kData | kPage});
  add_amounts(table);
  table.add("passes", "Passes", count, [](auto& r) { return unless_zero(r.passes); },
            {.expendable = 1, .cell = passes});
  table.add("is_step", &R::is_step, {.views = kData | kPage});
  table.add("source", "Where", text, &R::source,
            {.expendable = 2, .shrinks_to = 24, .keeps_end = true, .cell = source});
  table.add("where", source, {.views = kPage});
  return table;
}

Table<TreeRow> time_tree_table(const TimeTree& tree, const Style& style) {
  return tree_table(style, [&](Table<TreeRow>& table) {
    table.add("device_ns", "Device", Unit::duration, [](auto& r) { return r.amounts[0]; },
              {.zero = "", .is_estimate = [&](auto&) { return tree.is_device_estimated; }});
    const auto add_of_host = [&](const char* key, const char* heading, size_t index, bool is_known) {
      const auto cell = [=, period = tree.sample_period](const TreeRow& r) {
        const Time time = r.amounts[index];
        return time == 0 ? "" : period == 0 ? format_duration(time) : format_estimate(time, time / period);
      };
      table.add(key, heading, Unit::duration, [=](auto& r) { return or_null(is_known, r.amounts[index]); },
                {.cell = cell});
    };
    add_of_host("host_ns", "Host", 1, tree.has_host);
    add_of_host("device_idle_ns", "Device idle", 2, tree.has_host && tree.knows_idle);
  });
}

Text to_text(const TreeSummary& summary, const Style& style) {
  Text text(style);
  const TimeTree& tree = summary.tree;
  time_tree_table(tree, style).draw(text, tree.rows);
  text.line();
  text.note(fmt::format(
      "A row includes those inside it.{}{}",
      style.all_rows ? "" : " Thin branches are folded: --all opens them.",
      tree.sample_period != 0 || tree.is_device_estimated ? " ~ marks an estimate from samples." : ""));
  text.note(summary.completeness.verdict());
  return text;
}

std::string to_json(const TreeSummary& summary) {
  const TimeTree& tree = summary.tree;
  return dumped(merged({{"by", "tree"},
                        {"rows", time_tree_table(tree).json(tree.rows)},
                        {"device_estimated", tree.is_device_estimated},
                        {"host_estimated", tree.sample_period != 0}},
                       counts_as_json(summary.completeness)));
}

std::string to_csv(const TreeSummary& summary) {
  return time_tree_table(summary.tree).csv(summary.tree.rows);
}

}  // namespace clprof::results
