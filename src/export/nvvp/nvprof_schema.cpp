#include "export/nvvp/nvprof_schema.hpp"

#include <fmt/core.h>

#include <sstream>

#include "support/text.hpp"

namespace clprof::exports {
namespace {

constexpr int kSchemaVersion = 12;
constexpr char32_t kLastOfThreeBytes = 0xffff;  // nvvp garbles longer characters

}  // namespace

// Columns are integers, except that "name:N" is a blob of N bytes.
Database::Table NvprofFile::activity_table(const std::string& kind, const std::string& columns) {
  std::string sql = "_id_ INTEGER PRIMARY KEY";
  std::istringstream words(columns);
  for (std::string word; words >> word;) {
    const size_t colon = word.find(':');
    sql += colon == std::string::npos ? fmt::format(", {} INT NOT NULL DEFAULT 0", word)
                                      : fmt::format(", {} BLOB NOT NULL DEFAULT x'{}'", word.substr(0, colon),
                                                    std::string(2 * std::stoul(word.substr(colon + 1)), '0'));
  }
  return database_.create_table("CUPTI_ACTIVITY_KIND_" + kind, sql);
}

NvprofFile::NvprofFile(const std::string& path, std::string shown_as) : database_(path, std::move(shown_as)) {
  database_.create_table("Version", "version INTEGER").insert({{"version", kSchemaVersion}});
  strings_ = database_.create_table("StringTable", "_id_ INTEGER PRIMARY KEY, value TEXT");
  strings_.insert({{"_id_", 0}, {"value", "-- null --"}});

  devices = activity_table(
      "DEVICE",
      "flags globalMemoryBandwidth globalMemorySize constantMemorySize l2CacheSize numThreadsPerWarp "
      "coreClockRate numMemcpyEngines numMultiprocessors maxIPC maxWarpsPerMultiprocessor "
      "maxBlocksPerMultiprocessor maxSharedMemoryPerMultiprocessor maxRegistersPerMultiprocessor "
      "maxRegistersPerBlock maxSharedMemoryPerBlock maxThreadsPerBlock maxBlockDimX maxBlockDimY "
      "maxBlockDimZ "
      "maxGridDimX maxGridDimY maxGridDimZ computeCapabilityMajor computeCapabilityMinor id eccEnabled "
      "uuid:16 name");
  device_attributes = activity_table("DEVICE_ATTRIBUTE", "flags deviceId attribute:4 value:8");
  contexts = activity_table("CONTEXT", "contextId deviceId computeApiKind nullStreamId");
  kernels = activity_table(
      "CONCURRENT_KERNEL",
      "cacheConfig:1 sharedMemoryConfig registersPerThread partitionedGlobalCacheRequested "
      "partitionedGlobalCacheExecuted start end completed deviceId contextId streamId gridX gridY gridZ "
      "blockX blockY blockZ staticSharedMemory dynamicSharedMemory localMemoryPerThread localMemoryTotal "
      "correlationId gridId name queued submitted launchType isSharedMemoryCarveoutRequested "
      "sharedMemoryCarveoutRequested sharedMemoryExecuted");
  copies = activity_table("MEMCPY",
                          "copyKind srcKind dstKind flags bytes start end deviceId contextId streamId "
                          "correlationId runtimeCorrelationId");
  fills = activity_table("MEMSET",
                         "value bytes start end deviceId contextId streamId correlationId flags memoryKind");
  driver_calls = activity_table("DRIVER", "cbid start end processId threadId correlationId returnValue");
  names = activity_table("NAME", "objectKind objectId:12 name");
  markers = activity_table("MARKER", "flags timestamp id objectKind objectId:12 name domain");
  marker_data = activity_table("MARKER_DATA", "flags id payloadKind payload:8 color category");
}

int64_t NvprofFile::string(const std::string& text) {
  const auto [entry, is_new] = string_ids_.try_emplace(text, string_ids_.size() + 1);
  if (is_new) strings_.insert({{"_id_", entry->second}, {"value", valid_utf8(text, kLastOfThreeBytes)}});
  return entry->second;
}

}  // namespace clprof::exports
