// NVTX's payload extension lets an event carry a struct, whose layout the program has registered as a schema.
// We read the event's name from it, and what NCCL says of a collective.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "log/records.hpp"

namespace clprof::shim::nvtx {

struct Payload {
  uint64_t schema;
  size_t size;
  const char* bytes;
};

struct SchemaEntry {
  uint64_t flags, type;
  const char *name, *description;
  uint64_t length, offset;
  const void *semantics, *reserved;
};

struct Schema {
  uint64_t fields;  // which of the others are set
  const char* name;
  uint64_t type, flags;
  const SchemaEntry* entries;
  size_t entry_count, size, packing;
  uint64_t id;
};

struct Enumeration {
  uint64_t fields;
  const char* name;
  const void* entries;
  size_t entry_count, size;
  uint64_t id;
};

// These return the id that was asked for, or else a new one.
uint64_t register_schema(const char* domain, const Schema& schema);
uint64_t register_enumeration(const char* domain, const Enumeration& enumeration);

// The entry that is marked as the message; failing that, the name of a schema.
std::string name_in(const char* domain, std::span<const Payload> payloads);

// Numbers the collective, if this is the range of one of NCCL's transfers.
std::optional<log::CollectiveRecord> next_transfer(const char* domain, std::span<const Payload> payloads);

void keep_schemas_after_fork();

}  // namespace clprof::shim::nvtx
