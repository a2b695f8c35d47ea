#include "nvtx/payloads.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <map>
#include <optional>

#include "core/basics/per_process.hpp"
#include "core/basics/utf8.hpp"

namespace clprof::shim::nvtx {
namespace {

constexpr uint64_t kFirstDynamicId = uint64_t{1} << 32;
constexpr size_t kMaxSchemas = 1 << 16;

namespace field {
constexpr uint64_t kName = 1 << 1, kEntries = 1 << 4, kCount = 1 << 5, kSize = 1 << 6, kPacking = 1 << 7,
                   kId = 1 << 8;
constexpr uint64_t kEnumerationId = 1 << 5;
}  // namespace field
namespace flag {
constexpr uint64_t kPointer = 1 << 1, kRelative = 3 << 2, kArray = 7 << 4, kFixed = 1 << 4,
                   kTerminated = 2 << 4;
constexpr uint64_t kMeaning = 3 << 10, kMessage = 1 << 10;
}  // namespace flag
namespace type {
constexpr uint64_t kString = 75, kUtf8 = 76, kUtf32 = 78, kRegistered = 80;
}  // namespace type

struct Extent {
  size_t size = 0;  // zero if it varies, or is not known
  size_t alignment = 1;
};

struct Known {
  std::string name;
  Extent extent;
  std::optional<SchemaEntry> message;  // with its offset
  // Where NCCL's schemas have these, each in 8 bytes.
  std::optional<size_t> communicator, bytes;
  std::optional<size_t> peer;  // in 4 bytes
};

// A program registers its schemas once, so the child of a fork keeps them.
constinit Lazy<Guarded<std::map<std::pair<const char*, uint64_t>, Known>>> known;
CLPROF_PER_PROCESS Lazy<std::map<uint64_t, uint64_t>> collectives;  // so far, by communicator
CLPROF_PER_PROCESS Lazy<std::map<std::pair<uint64_t, uint32_t>, uint64_t>> messages;  // and by peer
constinit std::atomic<uint64_t> next_id = kFirstDynamicId;

bool is_text(uint64_t kind) { return kind >= type::kString && kind <= type::kUtf32; }

// Of a number, or of one letter of a string.
size_t size_of(uint64_t kind) {
  constexpr std::array<uint8_t, 28> kFirst{0, 1, 1, 2, 2, 4, 4, 8,  8, 8, 8, 1, 1, 2,
                                           2, 4, 4, 8, 8, 4, 8, 16, 8, 8, 4, 1, 2, 4};
  constexpr std::array<std::array<uint8_t, 2>, 21> kOthers{
      {{32, 1}, {33, 16}, {34, 16}, {42, 2}, {43, 4}, {44, 8}, {45, 16}, {50, 2}, {52, 4}, {68, 4}, {69, 4},
       {70, 8}, {71, 4},  {72, 8},  {73, 4}, {74, 8}, {75, 1}, {76, 1},  {77, 2}, {78, 4}, {80, 8}}};
  if (kind < kFirst.size()) return kFirst[kind];
  const auto* const found =
      std::ranges::find(kOthers, kind, [](const auto& each) { return uint64_t{each[0]}; });
  return found != kOthers.end() ? (*found)[1] : 0;
}

bool is_pointer(const SchemaEntry& entry) {
  return entry.flags & flag::kPointer || entry.type == type::kRegistered ||
         (is_text(entry.type) && entry.length == 0 && (entry.flags & flag::kArray) == 0);
}

Extent extent_of(const char* domain, const SchemaEntry& entry) {
  if (is_pointer(entry) || entry.flags & flag::kRelative) return {sizeof(void*), alignof(void*)};
  const auto nested = known.get().value.find({domain, entry.type});
  const size_t size = size_of(entry.type);
  const Extent item =
      nested != known.get().value.end() ? nested->second.extent : Extent{size, std::max<size_t>(size, 1)};
  const uint64_t array = entry.flags & flag::kArray;
  const uint64_t count =
      array == flag::kFixed || (array == 0 && is_text(entry.type)) ? entry.length : array == 0;
  return {item.size * count, item.alignment};
}

// An entry with no offset follows the one before it.
Known laid_out(const char* domain, const Schema& schema) {
  Known result{.name = schema.fields & field::kName && schema.name ? schema.name : ""};
  const size_t count = !(schema.fields & field::kEntries) || !schema.entries      ? 0
                       : schema.fields & field::kCount && schema.entry_count != 0 ? schema.entry_count
                                                                                  : SIZE_MAX;
  const size_t packing = schema.fields & field::kPacking && schema.packing != 0 ? schema.packing : SIZE_MAX;
  const auto aligned = [](size_t at, size_t step) { return (at + step - 1) / step * step; };
  std::optional<size_t> end = 0;
  for (size_t i = 0; i < count && schema.entries[i].type != 0; ++i) {
    SchemaEntry entry = schema.entries[i];
    const Extent extent = extent_of(domain, entry);
    const size_t alignment = std::min(extent.alignment, packing);
    result.extent.alignment = std::max(result.extent.alignment, alignment);
    if (entry.offset == 0 && !end) continue;
    if (entry.offset == 0) entry.offset = aligned(*end, alignment);
    end = extent.size != 0 ? std::optional(entry.offset + extent.size) : std::nullopt;
    if ((entry.flags & flag::kMeaning) == flag::kMessage) result.message = entry;
    const std::string_view name = entry.name ? entry.name : "";
    if (extent.size == sizeof(uint64_t) && name == "NCCL communicator ID") result.communicator = entry.offset;
    if (extent.size == sizeof(uint64_t) && name == "Message size [bytes]") result.bytes = entry.offset;
    if (name == "Peer rank") result.peer = entry.offset;
  }
  result.extent.size =
      schema.fields & field::kSize ? schema.size : aligned(end.value_or(0), result.extent.alignment);
  return result;
}

uint64_t keep(const char* domain, uint64_t wanted_id, Known what) {
  const uint64_t id = wanted_id != 0 ? wanted_id : next_id++;
  if (known.get().value.size() < kMaxSchemas) known.get().value[{domain, id}] = std::move(what);
  return id;
}

std::string text_at(const char* letters, size_t letter_size, size_t most) {
  std::string text;
  for (size_t i = 0; letters && i < most; ++i) {
    uint32_t point = 0;
    std::memcpy(&point, letters + i * letter_size, letter_size);
    if (point == 0) break;
    letter_size == 1 ? text.push_back(static_cast<char>(point)) : append_utf8(text, point);
  }
  return text;
}

std::string message_in(const Payload& payload, const SchemaEntry& entry) {
  const bool has_end = entry.length != 0
                           ? (entry.flags & flag::kArray) <= flag::kFixed
                           : (entry.flags & flag::kArray) == flag::kTerminated || is_pointer(entry);
  if ((!is_text(entry.type) && entry.type != type::kRegistered) || !has_end ||
      entry.flags & flag::kRelative || entry.offset + (is_pointer(entry) ? sizeof(void*) : 0) > payload.size)
    return {};
  const size_t letter = entry.type == type::kRegistered ? 1 : size_of(entry.type);
  const size_t most = entry.length != 0 ? entry.length : SIZE_MAX;
  const char* letters = payload.bytes + entry.offset;
  if (!is_pointer(entry))
    return text_at(letters, letter, std::min(most, (payload.size - entry.offset) / letter));
  std::memcpy(&letters, letters, sizeof letters);
  return text_at(letters, letter, most);
}

}  // namespace

uint64_t register_schema(const char* domain, const Schema& schema) {
  const std::lock_guard lock(known.get().mutex);
  return keep(domain, schema.fields & field::kId ? schema.id : 0, laid_out(domain, schema));
}

uint64_t register_enumeration(const char* domain, const Enumeration& enumeration) {
  const std::lock_guard lock(known.get().mutex);
  return keep(domain, enumeration.fields & field::kEnumerationId ? enumeration.id : 0,
              {.extent = {enumeration.size, std::max<size_t>(enumeration.size, 1)}});
}

std::string name_in(const char* domain, std::span<const Payload> payloads) {
  const std::lock_guard lock(known.get().mutex);
  std::string schemas_name;
  for (const Payload& payload : payloads) {
    if (payload.schema == type::kString || payload.schema == type::kUtf8)
      return text_at(payload.bytes, 1, payload.size);
    const auto schema = known.get().value.find({domain, payload.schema});
    if (schema == known.get().value.end()) continue;
    const auto& message = schema->second.message;
    if (std::string name = message && payload.bytes ? message_in(payload, *message) : ""; !name.empty())
      return name;
    if (schemas_name.empty()) schemas_name = schema->second.name;
  }
  return schemas_name;
}

std::optional<log::CollectiveRecord> next_transfer(const char* domain, std::span<const Payload> payloads) {
  if (!domain || domain != std::string_view("NCCL") || payloads.empty()) return std::nullopt;
  const Payload& payload = payloads.front();
  const auto number_at = [&](std::optional<size_t> offset, auto number) {
    if (offset && payload.bytes && *offset + sizeof number <= payload.size)
      std::memcpy(&number, payload.bytes + *offset, sizeof number);
    return number;
  };
  const std::lock_guard lock(known.get().mutex);
  const auto schema = known.get().value.find({domain, payload.schema});
  if (schema == known.get().value.end() || !schema->second.bytes) return std::nullopt;
  const Known& layout = schema->second;
  log::CollectiveRecord record{.group = number_at(layout.communicator, uint64_t{}),
                               .bytes = number_at(layout.bytes, uint64_t{})};
  if (record.group == 0) return record;
  if (layout.peer) {
    record.with_peer = ++messages.get()[{record.group, number_at(layout.peer, uint32_t{})}];
  } else {
    record.number = ++collectives.get()[record.group];
  }
  return record;
}

void keep_schemas_after_fork() { keep_after_fork(known); }

}  // namespace clprof::shim::nvtx
