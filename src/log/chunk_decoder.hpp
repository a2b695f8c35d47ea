#pragma once

#include <optional>

#include "log/fields.hpp"

namespace clprof::log {

// One decoded record. Which members are set depends on its type.
struct Entry {
  enum class Type : uint8_t { call, call_entered, call_returned, completion, tagged };
  Type type = Type::tagged;
  uint32_t thread = 0;
  uint64_t id = 0;
  uint32_t site = 0;
  int32_t error = 0;
  uint64_t start = 0;  // host times
  uint64_t end = 0;
  DeviceTimes times;
  std::optional<Shape> shape;
  uint64_t tag = 0;
  std::string_view body;

  template <class Record>
  std::optional<Record> as() const {
    if (type != Type::tagged || tag != static_cast<uint64_t>(Record::kTag)) return std::nullopt;
    return read_fields<Record>(body);
  }
};

// Decodes one chunk's payload, whatever bytes it holds. Thread, shape and time records are applied here.
class ChunkDecoder {
 public:
  ChunkDecoder(std::string_view payload, uint64_t base_time)
      : in_(payload), last_{.time = base_time}, latest_(base_time) {}

  // False at the end, or at a record that is cut short or unknown.
  bool next();
  const Entry& entry() const { return entry_; }
  // The latest host time seen, which orders this entry among those of other chunks.
  uint64_t time() const { return latest_; }
  bool failed() const { return in_.failed(); }

 private:
  void read_call(uint8_t first);
  void read_return(uint8_t first);
  void read_completion(uint8_t first);
  void advance_to(uint64_t time);

  ByteReader in_;
  DeltaState last_;
  uint64_t latest_;
  Entry entry_;
};

}  // namespace clprof::log
