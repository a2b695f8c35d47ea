// The JSON of a trace, as a stream of flat records.
#pragma once

#include <bitset>
#include <functional>

#include "input/imported/imported_file.hpp"
#include "input/text/decimal.hpp"

namespace clprof::input {

// The keys that are read, wherever in a trace they stand. `arg_name` is the "name" inside "args".
enum class Key : uint8_t {
  phase,
  category,
  name,
  pid,
  thread,
  start,
  duration,
  arg_name,
  correlation,
  device,
  context,
  stream,
  bytes,
  grid,
  block,
  registers,
  shared_memory,
  graph,
  sequence,
  forward_thread,
  sizes,
  types,
  values,
  stack,
  called_from,
  external_id,
  awaited_stream,
  awaited_record,
  elements_in,
  elements_out,
  element_type,
  collective,
  group_name,
  group_ranks,
  group_size,
  address,
  changed_bytes,
  total_allocated,
  total_reserved,
  device_type,
  device_id,
  task_type,
  connection,
  launched_kernel,
  id,
  memory,
  major,
  minor,
  compute_units,
  rank,
  world_size,
  group_count,
  schema,
  base_time,
  host_name,
  count
};

// An object's values as text. A list is as "[1, [2, 3]]", with no quotes around its strings.
class JsonRecord {
 public:
  bool has(Key key) const { return present_[index(key)]; }
  std::string_view text(Key key) const { return has(key) ? std::string_view(texts_[index(key)]) : ""; }
  // Times ten to the power of `places`. None if it is absent, or no number.
  std::optional<int64_t> number(Key key, int places = 0) const {
    return has(key) ? scaled_decimal(text(key), places) : std::nullopt;
  }
  uint32_t count(Key key) const { return static_cast<uint32_t>(number(key).value_or(0)); }

  std::string& set(Key key) {
    present_[index(key)] = true;
    texts_[index(key)].clear();
    return texts_[index(key)];
  }
  void clear() { present_.reset(); }

 private:
  static constexpr size_t index(Key key) { return static_cast<size_t>(key); }

  std::bitset<static_cast<size_t>(Key::count)> present_;
  std::array<std::string, static_cast<size_t>(Key::count)> texts_;
};

struct JsonTrace {
  static constexpr size_t kDeepest = 64, kLongestItem = 64 << 20;

  std::function<void(const JsonRecord&)> on_event;
  std::function<void(const JsonRecord&)> on_device;
  // These are set by `read`.
  JsonRecord about;  // the values at the top, and those of "distributedInfo"
  bool has_events = false;
  bool is_cut_short = false;  // inside its events

  // Gives all that is intact or can be repaired, and tells the file of the rest. Throws Error past a limit.
  void read(ImportedFile& file);
};

}  // namespace clprof::input
