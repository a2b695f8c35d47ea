// The SQLite export of Nsight Systems as an input.
#include <fmt/core.h>

#include "input/database/cupti_tables.hpp"
#include "input/formats.hpp"

namespace clprof::input {
namespace {

// A global id is a machine's, a process's and a thread's, the last two in 24 bits each.
uint32_t pid_in(int64_t global) { return global >> 24 & 0xffffff; }
uint32_t thread_in(int64_t global) { return global & 0xffffff; }

// "cudaMemcpy" for "cudaMemcpy_v3020".
std::string_view without_version(std::string_view name) {
  constexpr size_t kFewestDigits = 4;
  const size_t at = name.rfind("_v");
  const bool has_version = at != std::string_view::npos && name.size() >= at + 2 + kFewestDigits &&
                           name.find_first_not_of("0123456789", at + 2) == std::string_view::npos;
  return has_version ? name.substr(0, at) : name;
}

// A table that an export lacks is read as empty. Which it has depends on the release and on what was traced.
class NsightReader {
 public:
  NsightReader(ForeignDatabase& database, ImportedFile& file)
      : database_(database), file_(file), rows_(database, file) {}

  void read() {
    database_.index_strings("StringIds", "id");
    file_.set_format("Nsight Systems export");
    check_schema();
    each("RUNTIME", {"start", "end", "globalTid", "correlationId", "nameId"},
         [&](const Row& row) { take_call(row, Span::Role::call, "nameId"); });
    each("KERNEL", columns_of_work({"globalPid", "demangledName"}), [&](const Row& row) {
      of(row).add(kernel_in(row, rows_.name(row, row.has("mangledName") ? "mangledName" : "demangledName")));
    });
    each("MEMCPY", columns_of_work({"globalPid", "bytes", "copyKind"}),
         [&](const Row& row) { take_copy(row); });
    each("MEMSET", columns_of_work({"globalPid", "bytes"}), [&](const Row& row) {
      Work fill = work_in(row, Kind::fill);
      fill.to_memory = memory(row, "memKind");
      of(row).add(fill);
    });
    each("GRAPH_TRACE", columns_of_work({"globalPid"}),
         [&](const Row& row) { of(row).add(graph_in(row, file_)); });
    each("CUDA_EVENT", {}, [&](const Row& row) {
      of(row).add(EventUse{row.count("correlationId"), row.count("eventId"), row.count("streamId")});
    });
    each("SYNCHRONIZATION", {}, [&](const Row& row) {
      if (const auto wait = wait_in(row, row.number("syncType"), row.count("eventId"))) of(row).add(*wait);
    });
    rows_.each_row("CUDA_GPU_MEMORY_USAGE_EVENTS",
                   {"start", "globalPid", "deviceId", "address", "bytes", "memoryOperationType"},
                   [&](const Row& row) { take_memory(row); });
    read_ranges();
    for (const char* table : {"MPI_COLLECTIVES_EVENTS", "MPI_P2P_EVENTS", "MPI_START_WAIT_EVENTS"})
      rows_.each_row(table, {"start", "end", "globalTid", "textId"},
                     [&](const Row& row) { take_call(row, Span::Role::communication, "textId"); });
    file_.drop_bystanders();
    describe_processes();
    describe_devices();
    note_what_is_not_read();
  }

 private:
  void each(std::string_view kind, const NamedRows::Needed& needed,
            const std::function<void(const Row&)>& visit) {
    rows_.each_row(activity_table(kind), needed, visit);
  }
  ImportedInput& of(const Row& row) {
    return file_.process(pid_in(row.number(row.has("globalTid") ? "globalTid" : "globalPid")));
  }
  // Null unless it is one of those that are kept.
  ImportedInput* known(uint32_t pid) const {
    const auto found = file_.processes().find(pid);
    return found != file_.processes().end() ? found->second.get() : nullptr;
  }
  // Its numbers are CUPTI's less one.
  static Memory memory(const Row& row, std::string_view column) {
    return row.has(column) ? memory_from_cupti(int64_t{row.count(column)} + 1) : Memory::unknown;
  }

  // A new major version may give old columns new meanings.
  void check_schema() {
    constexpr int64_t kNewestKnown = 3;
    for (const char* table : {"META_DATA_EXPORT", "EXPORT_META_DATA"}) {
      rows_.each_row(
          table, {"name", "value"},
          [&](const Row& row) {
            if (row.number("value") > kNewestKnown)
              file_.gap(fmt::format("its schema is of version {}, and clprof knows those up to {}",
                                    row.number("value"), kNewestKnown));
          },
          "WHERE name IN ('EXPORT_SCHEMA_VERSION', 'EXPORT_SCHEMA_VERSION_MAJOR')");
    }
  }

  void take_call(const Row& row, Span::Role role, std::string_view name_column) {
    const std::string_view name = without_version(file_.texts()[rows_.name(row, name_column)]);
    const bool returns_at_once =
        role == Span::Role::communication && (name.starts_with("MPI_I") || name.starts_with("MPI_Start"));
    if (returns_at_once) return;
    file_.add(of(row), {.role = role,
                        .has_failed = row.number("returnValue") != 0,
                        .start = row.number("start"),
                        .end = row.number("end"),
                        .link = row.count("correlationId"),
                        .thread = thread_in(row.number("globalTid")),
                        .name = file_.texts().add(name)});
  }

  void take_copy(const Row& row) {
    constexpr std::array kUnified{Kind::copy_h2d, Kind::copy_d2h, Kind::copy_d2d};
    const uint32_t unified = row.count("copyKind") - 11;
    Work copy = work_in(
        row, unified < kUnified.size() ? kUnified[unified] : copy_kind_from_cupti(row.number("copyKind")));
    copy.from_memory = memory(row, "srcKind");
    copy.to_memory = memory(row, "dstKind");
    if (unified < kUnified.size()) make_migration(copy, file_.texts());
    of(row).add(copy);
  }

  void take_memory(const Row& row) {
    constexpr int64_t kDeallocation = 1;
    const Memory kind = memory(row, "memKind");
    of(row).add(MemoryEvent{.type = row.number("memoryOperationType") == kDeallocation
                                        ? MemoryEvent::Type::release
                                        : MemoryEvent::Type::allocation,
                            .kind = kind == Memory::pageable ? Memory::pinned : kind,
                            .time = row.number("start"),
                            .address = static_cast<uint64_t>(row.number("address")),
                            .bytes = static_cast<uint64_t>(row.number("bytes")),
                            .device = row.count("deviceId")});
  }

  void read_ranges() {
    constexpr int64_t kMark = 34, kPushAndPop = 59, kStartAndEnd = 60, kNewDomain = 75;
    std::map<std::pair<uint32_t, int64_t>, Text> domains;
    const auto take = [&](const Row& row) {
      const int64_t type = row.number("eventType"), thread = row.number("globalTid"),
                    start = row.number("start");
      const std::string name = row.has("text") || !row.has("textId") ? std::string(row.text("text"))
                                                                     : rows_.string(row.number("textId"));
      const std::pair domain(pid_in(thread), row.number("domainId"));
      if (type == kNewDomain) return void(domains[domain] = file_.texts().add(name));
      const auto named = domains.find(domain);
      add_nvtx_range({.role = type == kMark ? Span::Role::mark : Span::Role::range,
                      .start = start,
                      .end = type == kMark    ? start
                             : row.has("end") ? row.number("end")
                                              : kNoTime,
                      .thread = thread_in(thread),
                      .detail = named != domains.end() ? named->second : 0},
                     name, of(row), file_);
    };
    rows_.each_row("NVTX_EVENTS", {"start", "end", "eventType", "globalTid"}, take,
                   fmt::format("NOT INDEXED WHERE eventType IN ({}, {}, {}, {})", kMark, kPushAndPop,
                               kStartAndEnd, kNewDomain));
  }

  void describe_processes() {
    std::string host;
    Time clock_start = 0;
    rows_.each_row(
        "TARGET_INFO_SYSTEM_ENV", {"name", "value"},
        [&](const Row& row) { host = row.text("value").substr(0, kLongestName); }, "WHERE name = 'Hostname'");
    database_.each_row("TARGET_INFO_SESSION_START_TIME",
                       [&](const Row& row) { clock_start = row.number("utcEpochNs"); });
    for (const auto& [pid, input] : file_.processes()) {
      input->process.host = host;
      input->clock_start = clock_start;
    }
    database_.each_row("PROCESSES", [&](const Row& row) {
      if (ImportedInput* const input = known(row.count("pid")))
        input->process.command = row.text("name").substr(0, kLongestName);
    });
    database_.each_row("MPI_RANKS", [&](const Row& row) {
      if (ImportedInput* const input = known(pid_in(row.number("globalTid"))))
        input->process.rank = row.count("rank");
    });
    database_.each_row("ThreadNames", [&](const Row& row) {
      const int64_t id = row.number("globalTid");
      if (ImportedInput* const input = known(pid_in(id));
          input && input->process.calling_threads.contains(thread_in(id)))
        input->process.thread_names[thread_in(id)] =
            database_.string(row.number("nameId")).value_or("").substr(0, kLongestName);
    });
  }

  // Each process numbers the GPUs that it can see.
  void describe_devices() {
    std::map<uint32_t, Device> gpus;
    database_.each_row("TARGET_INFO_GPU", [&](const Row& row) {
      if (gpus.size() == kMaxDevices) return;
      gpus[row.count("id")] = {
          .api = Api::cuda,
          .name = std::string(row.text("name").substr(0, kLongestName)),
          .ordinal = row.count("id"),
          .uuid = std::string(row.text("uuid").substr(0, kLongestName)),
          .compute_units = row.count("smCount"),
          .clock_mhz = static_cast<uint32_t>(row.number("clockRate") / 1'000'000),
          .memory_bytes = static_cast<uint64_t>(row.number("totalMemory")),
          .compute_capability = row.count("computeMajor") * 10 + row.count("computeMinor")};
    });
    database_.each_row("TARGET_INFO_CUDA_DEVICE", [&](const Row& row) {
      ImportedInput* const input = known(row.count("pid"));
      if (input && gpus.contains(row.count("gpuId")) && row.count("cudaId") < kMaxDevices)
        input->devices[row.count("cudaId")] = gpus[row.count("gpuId")];
    });
    for (const auto& [pid, input] : file_.processes()) {
      if (input->devices.empty()) input->devices = gpus;
    }
  }

  void note_what_is_not_read() {
    rows_.note_unread_work();
    if (!std::ranges::any_of(file_.processes(),
                             [](const auto& each) { return each.second->uses_a_device(); }))
      file_.notice("has nothing of CUDA; record it with nsys profile --trace=cuda,nvtx");
  }

  static constexpr size_t kLongestName = 256;

  ForeignDatabase& database_;
  ImportedFile& file_;
  NamedRows rows_;
};

}  // namespace

void read_nsight_database(ForeignDatabase& database, ImportedFile& file) {
  NsightReader(database, file).read();
}

}  // namespace clprof::input
