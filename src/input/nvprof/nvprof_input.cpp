// An SQLite file of nvprof's, or one of our own nvvp exports, as an input.
#include <utility>

#include "input/formats.hpp"
#include "input/imported/foreign_database.hpp"
#include "input/imported/imported_input.hpp"
#include "input/nvprof/cuda_call_names.hpp"
#include "support/error.hpp"

namespace clprof::input {
namespace {

using Row = ForeignDatabase::Row;

constexpr size_t kMaxText = 256 << 20;

std::string table(std::string_view kind) { return fmt::format("CUPTI_ACTIVITY_KIND_{}", kind); }

uint32_t count(const Row& row, std::string_view column) { return static_cast<uint32_t>(row.number(column)); }

Memory memory(const Row& row, std::string_view column) {
  return count(row, column) <= static_cast<uint32_t>(Memory::managed)
             ? static_cast<Memory>(count(row, column))
             : Memory::unknown;
}

// Columns are read by name, which serves every version of the schema.
class NvprofInput final : public ImportedInput {
 public:
  explicit NvprofInput(const std::string& path) : ImportedInput(path) { check(); }

 private:
  void parse() override {
    const ForeignDatabase file(path());
    if (!file.has_table("Version") || !file.has_table("StringTable"))
      throw Error("{}: an SQLite file, but not one of nvprof's", path());
    file.each_row("Version", [&](const Row& row) {
      report_.format = fmt::format("nvprof database {}", row.number("version"));
    });
    read_strings(file);
    devices_.clear();
    file.each_row(table("DEVICE"), [&](const Row& row) {
      devices_[count(row, "id")] = {.api = Api::cuda,
                                    .name = strings_[row.number("name")],
                                    .ordinal = count(row, "id"),
                                    .compute_units = count(row, "numMultiprocessors"),
                                    .clock_mhz = count(row, "coreClockRate") / 1000,
                                    .memory_bytes = static_cast<uint64_t>(row.number("globalMemorySize")),
                                    .compute_capability = count(row, "computeCapabilityMajor") * 10 +
                                                          count(row, "computeCapabilityMinor")};
    });
    read_calls(file);
    for (const char* kind : {"KERNEL", "CONCURRENT_KERNEL", "CDP_KERNEL", "MEMCPY", "MEMCPY2", "MEMSET"}) {
      if (!file.has_table(table(kind))) continue;
      last_call_ = 0;
      const char* const link =
          kind == std::string_view("MEMCPY") ? "max(correlationId, runtimeCorrelationId)" : "correlationId";
      file.query(fmt::format("SELECT * FROM main.{} LEFT JOIN temp.calls ON call_id = {}", table(kind), link),
                 [&](const Row& row) { take_command(kind, row); });
    }
    for (const auto& [kind, what] :
         {std::pair("MARKER", "ranges"), {"UNIFIED_MEMORY_COUNTER", "unified memory transfers"}}) {
      if (!file.has_table(table(kind))) continue;
      file.query(fmt::format("SELECT 1 FROM main.{} LIMIT 1", table(kind)), [&, what = what](const Row&) {
        note(report_.notices, fmt::format("{}: its {} are not read", path(), what));
      });
    }
    strings_.clear();
  }

  void read_strings(const ForeignDatabase& file) {
    size_t total = 0;
    file.each_row("StringTable", [&](const Row& row) {
      constexpr size_t kCostOfEntry = 80;
      total += (strings_[row.number("_id_")] = row.text("value")).size() + kCostOfEntry;
      if (total > kMaxText) throw Error("{}: holds over 256 MiB of names, which is too much", path());
    });
    strings_.erase(0);
  }

  // A table of our own indexes the calls on disk. The runtime's come first, as they are what the user wrote.
  void read_calls(const ForeignDatabase& file) {
    file.query(
        "CREATE TEMP TABLE calls(call_id INTEGER PRIMARY KEY, is_runtime, call_number, call_start, call_end, "
        "call_thread)");
    for (const bool is_runtime : {true, false}) {
      const std::string name = table(is_runtime ? "RUNTIME" : "DRIVER");
      if (!file.has_table(name)) continue;
      file.query(
          fmt::format("INSERT OR IGNORE INTO temp.calls SELECT CAST(correlationId AS INTEGER), {:d}, cbid, "
                      "start, \"end\", threadId "
                      "FROM main.{} WHERE correlationId > 0 AND start > 0 AND \"end\" >= start",
                      is_runtime, name));
      file.each_row(name, [&](const Row& row) {
        if (process().pid == 0) process().pid = count(row, "processId");
        const std::string call = cuda_call_name(is_runtime, row.number("cbid"));
        const auto kind = host_call_kind(call);
        if (!kind || row.number("start") <= 0) return;
        const Site described{
            .api = Api::cuda, .kind = *kind, .call_number = is_runtime ? 0 : count(row, "cbid")};
        emit(HostCall{.site = &site(described, "", call), .thread = count(row, "threadId")},
             row.number("start"), row.number("end"));
      });
    }
  }

  void take_command(std::string_view kind, const Row& row) {
    const uint32_t ordinal = count(row, "deviceId");
    const auto device = devices_.find(ordinal);
    Site described{.api = Api::cuda,
                   .queue = &queue(device != devices_.end() ? device->second
                                                            : Device{.api = Api::cuda, .ordinal = ordinal},
                                   count(row, "contextId"), count(row, "streamId")),
                   .graph = count(row, "graphId")};
    Command command{.call_id = static_cast<uint64_t>(row.number("call_id")),
                    .shape = {.bytes = static_cast<uint64_t>(row.number("bytes"))}};
    std::string symbol;
    if (kind.ends_with("KERNEL")) {
      if (const auto name = strings_.find(row.number("name")); name != strings_.end()) symbol = name->second;
      described.kind = Kind::kernel;
      described.static_shared = count(row, "staticSharedMemory");
      described.registers = count(row, "registersPerThread");
      command.shape.dynamic_shared = count(row, "dynamicSharedMemory");
      for (size_t axis = 0; axis < 3; ++axis) {
        command.shape.block[axis] = count(row, std::string("block") + "XYZ"[axis]);
        command.shape.global[axis] =
            uint64_t{count(row, std::string("grid") + "XYZ"[axis])} * command.shape.block[axis];
      }
    } else {
      described.kind = kind == "MEMSET" ? Kind::fill : copy_kind_from_cupti(row.number("copyKind"));
      described.blocking = kind != "MEMSET" && (row.number("flags") & 1) == 0;
      described.from_memory = memory(row, "srcKind");
      described.to_memory = memory(row, kind == "MEMSET" ? "memoryKind" : "dstKind");
    }

    const bool has_call = command.call_id != 0, is_runtime = row.number("is_runtime") != 0;
    if (has_call) {
      described.call_number = is_runtime ? 0 : count(row, "call_number");
      command.call_start = row.number("call_start");
      command.call_end = row.number("call_end");
      command.thread = count(row, "call_thread");
    }
    command.site =
        &site(described, symbol, has_call ? cuda_call_name(is_runtime, row.number("call_number")) : "");
    // The nodes of a graph share their launch.
    if (has_call && std::exchange(last_call_, command.call_id) != command.call_id) {
      emit(HostCall{.site = command.site, .call_id = command.call_id, .thread = command.thread},
           command.call_start, command.call_end);
    }
    emit(command, row.number("start"), row.number("end"));
  }

  std::map<int64_t, std::string> strings_;
  std::map<uint32_t, Device> devices_;
  uint64_t last_call_ = 0;
};

}  // namespace

std::unique_ptr<Input> open_nvprof(const std::string& path) { return std::make_unique<NvprofInput>(path); }

}  // namespace clprof::input
