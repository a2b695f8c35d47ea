// The one table of a command's columns. Their names and order are a promise to scripts: only add at the end.
#pragma once

#include <tuple>

#include "model/events.hpp"

namespace clprof::exports {

// An unknown value is no value.
using Number = std::optional<uint64_t>;
using SignedNumber = std::optional<int64_t>;

// Text from the user's program that differs between a site's commands is a pointer, null if there is none.
//
// `value` takes a Site, if it is the same for all of a site's commands, or else a Command.
template <class Value>
struct Column {
  const char* name;
  Value value;
};
template <class Value>
Column(const char*, Value) -> Column<Value>;

// Its `value` takes a Command, but looks only at the site and the shape.
template <class Value>
struct ShapeColumn {
  const char* name;
  Value value;
  static constexpr bool kFollowsShape = true;
};
template <class Value>
ShapeColumn(const char*, Value) -> ShapeColumn<Value>;

namespace column_detail {

using model::Command;
using model::Site;

inline Number time(model::Time value) { return value == model::kNoTime ? Number() : value; }
inline Number nonzero(uint64_t value) { return value == 0 ? Number() : value; }
inline Number if_timed(const Command& command, model::Time value) {
  return command.start == model::kNoTime ? Number() : value;
}
inline Number if_kernel(const Site& site, uint64_t value) {
  return site.kind == model::Kind::kernel ? value : Number();
}
inline std::string_view word_for(model::Memory memory) {
  constexpr std::array<std::string_view, 6> kWords{"", "pageable", "pinned", "device", "array", "managed"};
  const auto index = static_cast<size_t>(memory);
  return index < kWords.size() ? kWords[index] : "";
}

inline constexpr std::tuple kColumns{
    Column{"kind", [](const Site& s) { return model::to_string(s.kind); }},
    Column{"name", [](const Site& s) { return *s.name; }},
    Column{"start_ns", [](const Command& c) { return time(c.start); }},
    Column{"duration_ns", [](const Command& c) { return if_timed(c, c.duration); }},
    Column{"end_ns", [](const Command& c) { return if_timed(c, c.end()); }},
    ShapeColumn{"bytes", [](const Command& c) { return nonzero(c.shape.bytes); }},
    Column{"status", [](const Command& c) { return model::to_string(c.status); }},
    Column{"api", [](const Site& s) { return model::to_string(s.api); }},
    Column{"device", [](const Site& s) { return s.queue->device->label(); }},
    Column{"queue", [](const Site& s) { return nonzero(s.queue->number); }},
    Column{"host", [](const Site& s) { return s.process->host; }},
    Column{"pid", [](const Site& s) { return nonzero(s.process->pid); }},
    Column{"rank", [](const Site& s) { return Number(s.process->rank); }},
    Column{"thread", [](const Command& c) { return nonzero(c.thread); }},
    Column{"id", [](const Command& c) { return Number(c.id); }},
    Column{"call", [](const Site& s) { return *s.call; }},
    Column{"call_start_ns", [](const Command& c) { return time(c.call_start); }},
    Column{"call_end_ns", [](const Command& c) { return time(c.call_end); }},
    Column{"queued_ns", [](const Command& c) { return time(c.queued); }},
    Column{"submit_ns", [](const Command& c) { return time(c.submit); }},
    ShapeColumn{"global_x", [](const Command& c) { return nonzero(c.shape.global[0]); }},
    ShapeColumn{"global_y", [](const Command& c) { return nonzero(c.shape.global[1]); }},
    ShapeColumn{"global_z", [](const Command& c) { return nonzero(c.shape.global[2]); }},
    ShapeColumn{"grid_x", [](const Command& c) { return nonzero(c.grid(0)); }},
    ShapeColumn{"grid_y", [](const Command& c) { return nonzero(c.grid(1)); }},
    ShapeColumn{"grid_z", [](const Command& c) { return nonzero(c.grid(2)); }},
    ShapeColumn{"block_x", [](const Command& c) { return nonzero(c.shape.block[0]); }},
    ShapeColumn{"block_y", [](const Command& c) { return nonzero(c.shape.block[1]); }},
    ShapeColumn{"block_z", [](const Command& c) { return nonzero(c.shape.block[2]); }},
    Column{"registers", [](const Site& s) { return nonzero(s.registers); }},
    Column{"static_shared_bytes", [](const Site& s) { return if_kernel(s, s.static_shared); }},
    ShapeColumn{"dynamic_shared_bytes",
                [](const Command& c) { return if_kernel(*c.site, c.shape.dynamic_shared); }},
    Column{"graph", [](const Site& s) { return nonzero(s.graph); }},
    Column{"operator", [](const Site& s) { return s.operators ? *s.operators : ""; }},
    Column{"range", [](const Command& c) { return c.ranges; }},
    Column{"source", [](const Site& s) { return s.source_line(); }},
    Column{"source_memory", [](const Site& s) { return word_for(s.from_memory); }},
    Column{"target_memory", [](const Site& s) { return word_for(s.to_memory); }},
    Column{"shapes", [](const Site& s) { return s.shapes ? *s.shapes : ""; }},
    Column{"module", [](const Site& s) { return s.module_name(); }},
    Column{"library_source", [](const Site& s) { return s.library_line(); }},
};

}  // namespace column_detail

inline constexpr size_t kColumnCount = std::tuple_size_v<decltype(column_detail::kColumns)>;

template <class Visit>
void each_column(Visit&& visit) {
  std::apply([&](const auto&... column) { (visit(column), ...); }, column_detail::kColumns);
}

template <class Column>
inline constexpr bool kIsSiteColumn =
    std::is_invocable_v<decltype(std::remove_cvref_t<Column>::value), const model::Site&>;

template <class Column>
concept FollowsShape = std::remove_cvref_t<Column>::kFollowsShape;

}  // namespace clprof::exports
