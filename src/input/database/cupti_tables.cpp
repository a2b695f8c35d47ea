#include "input/database/cupti_tables.hpp"

#include <fmt/core.h>

#include <charconv>

#include "input/imported/torch_names.hpp"

namespace clprof::input {

Text NamedRows::name(const Row& row, std::string_view column) {
  if (!row.has(column)) return 0;
  constexpr size_t kMostKept = 1 << 16;
  if (names_.size() == kMostKept) names_.clear();
  const auto [entry, is_new] = names_.try_emplace(row.number(column));
  if (is_new) entry->second = file_.texts().add(database_.string(entry->first));
  return entry->second;
}

void NamedRows::each_row(const std::string& table, const std::function<void(const Row&)>& visit) {
  constexpr uint64_t kUsualRowBytes = 70;
  database_.each_row(table, [&](const Row& row) {
    visit(row);
    file_.progress().advance(kUsualRowBytes);
  });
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
