#include "input/database/cupti_tables.hpp"

#include <fmt/format.h>

#include <charconv>

#include "input/collectives/operations.hpp"
#include "input/imported/torch_names.hpp"

namespace clprof::input {
namespace {

std::string work_in_table(const std::string& table) {
  for (const auto& [name, api] : {std::pair("OPENGL_WORKLOAD", "OpenGL"),
                                  {"VULKAN_WORKLOAD", "Vulkan"},
                                  {"DX12_WORKLOAD", "Direct3D"}}) {
    if (table == name) return fmt::format("{} work", api);
  }
  return "table " + table.substr(0, 100);
}

}  // namespace

Text NamedRows::name(const Row& row, std::string_view column) {
  if (!row.has(column)) return 0;
  constexpr size_t kMostKept = 1 << 16;
  if (names_.size() == kMostKept) names_.clear();
  const auto [entry, is_new] = names_.try_emplace(row.number(column));
  if (is_new) entry->second = file_.texts().add(string(entry->first));
  return entry->second;
}

std::string NamedRows::string(int64_t id) {
  std::optional<std::string> text = database_.string(id);
  if (!text) file_.lacks("some of its names, which are not in its table of strings");
  return std::move(text).value_or("");
}

void NamedRows::each_row(const std::string& table, const Needed& needed,
                         const std::function<void(const Row&)>& visit, std::string_view rest) {
  read_tables_.insert(table);
  if (database_.views().contains(table)) file_.gap(fmt::format("its {} is a view, which is not run", table));
  if (!database_.has_rows(table)) return;
  const std::vector<std::string> columns = database_.columns_of(table);
  Needed missing = needed;
  std::erase_if(missing, [&](std::string_view name) { return std::ranges::count(columns, name) != 0; });
  if (!missing.empty())
    return file_.gap(
        fmt::format("its table {} has no column {}, so it is not read", table, fmt::join(missing, " or ")));
  constexpr uint64_t kUsualRowBytes = 70;
  database_.each_row(
      table,
      [&](const Row& row) {
        visit(row);
        file_.progress().advance(kUsualRowBytes);
      },
      rest);
}

// A release may add tables, so a device's work is known by its columns. CUPTI has times of other things too.
void NamedRows::note_unread_work() {
  const auto is_known_to_be_no_work = [](const std::string& table) {
    return std::ranges::any_of(std::array{"OVERHEAD", "OPENACC", "OPENMP", "MEMORY", "JIT",
                                          "INTERNAL_LAUNCH_API", "BLOCK_TRACE", "WARP_TRACE"},
                               [&](const char* kind) { return table.starts_with(activity_table(kind)); });
  };
  constexpr size_t kMostNamed = 8;
  size_t named = 0;
  for (const std::string& table : database_.tables()) {
    if (read_tables_.contains(table) || is_known_to_be_no_work(table) || !database_.has_rows(table)) continue;
    const std::vector<std::string> columns = database_.columns_of(table);
    const auto has = [&](std::string_view name) { return std::ranges::count(columns, name) != 0; };
    const bool is_work = table.ends_with("_WORKLOAD") ||
                         (has("end") && (has("streamId") || table.starts_with(activity_table(""))));
    if (is_work && named++ < kMostNamed) file_.gap(fmt::format("its {} is not read", work_in_table(table)));
  }
}

NamedRows::Needed columns_of_work(NamedRows::Needed more) {
  more.insert(more.begin(), {"start", "end", "deviceId", "streamId"});
  return more;
}

Work work_in(const Row& row, Kind kind) {
  const Time start = row.number("start");
  return {.kind = kind,
          .start = start != 0 ? start : kNoTime,
          .end = row.number("end"),
          .correlation = row.count("correlationId"),
          .shape = {.bytes = static_cast<uint64_t>(row.number("bytes"))},
          .device = row.count("deviceId"),
          .context = row.count("contextId"),
          .stream = row.count("streamId"),
          // A node's id begins with its graph's.
          .graph = row.count("graphId") != 0 ? row.count("graphId")
                                             : static_cast<uint32_t>(row.number("graphNodeId") >> 32)};
}

Work kernel_in(const Row& row, Text symbol) {
  Work work = work_in(row, Kind::kernel);
  work.symbol = symbol;
  work.static_shared = row.count("staticSharedMemory");
  work.registers = row.count("registersPerThread");
  work.shape.dynamic_shared = row.count("dynamicSharedMemory");
  work.set_grid(0, row.count("gridX"), row.count("blockX"));
  work.set_grid(1, row.count("gridY"), row.count("blockY"));
  work.set_grid(2, row.count("gridZ"), row.count("blockZ"));
  return work;
}

std::optional<EventUse> wait_in(const Row& row, int64_t type, uint64_t event) {
  using Type = EventUse::Type;
  constexpr std::array kFromOne{Type::host_awaits_event, Type::stream_awaits_event, Type::host_awaits_stream};
  if (type < 1 || type > std::ssize(kFromOne)) return std::nullopt;
  return EventUse{row.count("correlationId"), event, row.count("streamId"), kFromOne[type - 1]};
}

Work graph_in(const Row& row, ImportedFile& file) {
  Work work = work_in(row, Kind::other);
  work.symbol = file.texts().add(fmt::format("graph {}", work.graph));
  file.lacks(
      "the kernels inside its graphs, so each launch of a graph is one command, and counts as busy "
      "throughout; nsys records them with --cuda-graph-trace=node");
  return work;
}

Kind copy_kind_from_cupti(int64_t kind) {
  constexpr std::array kKinds{Kind::other,    Kind::copy_h2d, Kind::copy_d2h, Kind::copy_h2d,
                              Kind::copy_d2h, Kind::copy_d2d, Kind::copy_d2d, Kind::copy_d2d,
                              Kind::copy_d2d, Kind::copy_h2h, Kind::copy_p2p};
  return static_cast<uint64_t>(kind) < kKinds.size() ? kKinds[kind] : Kind::other;
}

Memory memory_from_cupti(int64_t kind) {
  return static_cast<uint64_t>(kind) <= static_cast<uint64_t>(Memory::managed) ? static_cast<Memory>(kind)
                                                                               : Memory::unknown;
}

// An operator is as "aten::mm, seq = 7, op_id = 41, sizes = [[3, 4], [4, 5]], input_op_ids = []".
void add_nvtx_range(Span span, std::string_view name, ImportedInput& input, ImportedFile& file) {
  const auto after = [&](std::string_view key) {
    const size_t at = name.find(key);
    return at != std::string_view::npos ? name.substr(at + key.size()) : std::string_view();
  };
  const size_t end = std::min(name.find(", seq = "), name.find(", op_id = "));
  if (const std::string_view operation = operation_named_by(name.substr(0, end)); !operation.empty())
    input.add(CollectiveCall{span.start, span.end, span.thread, {.operation = file.texts().add(operation)}});
  if (end == std::string_view::npos || span.role != Span::Role::range) {
    span.name = file.texts().add(name);
    return file.add(input, span);
  }
  const std::string_view sequence = after(", seq = "), sizes = after(", sizes = ");
  if (std::from_chars(sequence.begin(), sequence.end(), span.link).ec == std::errc()) ++span.link;
  name_torch_span(span, name.substr(0, end), Said::either, file.texts());
  if (span.role == Span::Role::operation)
    set_inputs(span, sizes.substr(0, sizes.find(", input_op_ids")), "", file.texts());
  file.add(input, span);
}

}  // namespace clprof::input
