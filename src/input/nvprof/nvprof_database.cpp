// An SQLite file of nvprof's, or one of our own nvvp exports, as an input.
#include <fmt/core.h>

#include <utility>

#include "input/database/cupti_tables.hpp"
#include "input/formats.hpp"
#include "input/nvprof/cuda_call_names.hpp"

namespace clprof::input {
namespace {

// Columns are read by name, which serves every version of the schema.
class NvprofReader {
 public:
  NvprofReader(ForeignDatabase& database, ImportedFile& file)
      : database_(database), file_(file), input_(file.process()), rows_(database, file) {}

  void read() {
    database_.each_row("Version", [&](const Row& row) {
      const int64_t version = row.number("version");
      file_.set_format(fmt::format("nvprof database {}", version));
      if (version > kNewestKnown)
        file_.gap(fmt::format("its schema is of version {}, and clprof knows those up to {}", version,
                              kNewestKnown));
    });
    database_.index_strings("StringTable", "_id_");
    each("DEVICE", {"id"}, [&](const Row& row) { take_device(row); });
    // The runtime's come first, as they are what the user wrote.
    const NamedRows::Needed of_call{"start", "end", "cbid", "threadId", "correlationId"};
    each("RUNTIME", of_call, [&](const Row& row) { take_call(row, true); });
    each("DRIVER", of_call, [&](const Row& row) { take_call(row, false); });
    for (const char* kind : {"KERNEL", "CONCURRENT_KERNEL", "CDP_KERNEL"})
      each(kind, columns_of_work({"name"}),
           [&](const Row& row) { input_.add(kernel_in(row, name(row, "name"))); });
    for (const char* kind : {"MEMCPY", "MEMCPY2"})
      each(kind, columns_of_work({"bytes", "copyKind"}), [&](const Row& row) { take_copy(row); });
    each("MEMSET", columns_of_work({"bytes"}), [&](const Row& row) {
      Work fill = work_in(row, Kind::fill);
      fill.to_memory = memory_from_cupti(row.number("memoryKind"));
      input_.add(fill);
    });
    each("GRAPH_TRACE", columns_of_work({}), [&](const Row& row) { input_.add(graph_in(row, file_)); });
    each("UNIFIED_MEMORY_COUNTER", {"start", "end", "counterKind", "value"},
         [&](const Row& row) { take_migration(row); });
    each("CUDA_EVENT", {}, [&](const Row& row) {
      input_.add(EventUse{row.count("correlationId"), row.count("eventId"), row.count("streamId")});
    });
    each("SYNCHRONIZATION", {}, [&](const Row& row) {
      if (const auto wait = wait_in(row, row.number("type"), row.count("cudaEventId"))) input_.add(*wait);
    });
    read_markers();
    rows_.note_unread_work();
  }

 private:
  static constexpr int64_t kNewestKnown = 28;  // to nvprof 12.9, which was the last

  void each(std::string_view kind, const NamedRows::Needed& needed,
            const std::function<void(const Row&)>& visit) {
    rows_.each_row(activity_table(kind), needed, visit);
  }
  // The string of id zero stands for none.
  Text name(const Row& row, std::string_view column) {
    return row.number(column) != 0 ? rows_.name(row, column) : 0;
  }

  void take_device(const Row& row) {
    if (input_.devices.size() > kMaxDevices) return;
    input_.devices[row.count("id")] = {
        .api = Api::cuda,
        .name = file_.texts()[name(row, "name")],
        .ordinal = row.count("id"),
        .compute_units = row.count("numMultiprocessors"),
        .clock_mhz = row.count("coreClockRate") / 1000,
        .memory_bytes = static_cast<uint64_t>(row.number("globalMemorySize")),
        .compute_capability = row.count("computeCapabilityMajor") * 10 + row.count("computeCapabilityMinor")};
  }

  void take_call(const Row& row, bool is_runtime) {
    if (input_.process.pid == 0) input_.process.pid = row.count("processId");
    if (row.number("start") <= 0) return;  // it was under way when recording began
    Text& name = call_names_[{is_runtime, row.count("cbid")}];
    if (name == 0) name = file_.texts().add(cuda_call_name(is_runtime, row.count("cbid")));
    file_.add(input_, {.has_failed = row.number("returnValue") != 0,
                       .start = row.number("start"),
                       .end = row.number("end"),
                       .link = row.count("correlationId"),
                       .thread = row.count("threadId"),
                       .name = name,
                       .number = is_runtime ? 0 : row.count("cbid")});
  }

  void take_copy(const Row& row) {
    Work copy = work_in(row, copy_kind_from_cupti(row.number("copyKind")));
    copy.correlation = std::max<uint64_t>(copy.correlation, row.count("runtimeCorrelationId"));
    copy.blocking = (row.number("flags") & 1) == 0;
    copy.from_memory = memory_from_cupti(row.number("srcKind"));
    copy.to_memory = memory_from_cupti(row.number("dstKind"));
    input_.add(copy);
  }

  // The other counters are of page faults, which move nothing themselves.
  void take_migration(const Row& row) {
    constexpr int64_t kToDevice = 1, kToHost = 2, kBetweenDevices = 8;
    const int64_t counter = row.number("counterKind");
    if (counter != kToDevice && counter != kToHost && counter != kBetweenDevices) return;
    Work work = work_in(row, counter == kToDevice ? Kind::copy_h2d
                             : counter == kToHost ? Kind::copy_d2h
                                                  : Kind::copy_d2d);
    work.shape.bytes = row.number("value");
    work.device = row.count(counter == kToHost ? "srcId" : "dstId");
    make_migration(work, file_.texts());
    input_.add(work);
  }

  // A range's start and end are two rows with one id, in either order.
  void read_markers() {
    constexpr int64_t kInstant = 1, kStart = 2, kEnd = 4;
    std::optional<Span> open;
    std::string open_name;
    int64_t open_id = 0;
    const auto take = [&](const Row& row) {
      const int64_t flags = row.number("flags"), time = row.number("timestamp");
      if ((flags & kEnd) != 0) {
        if (!open || open_id != row.number("id")) return;
        open->end = time;
        return add_nvtx_range(*std::exchange(open, std::nullopt), open_name, input_, file_);
      }
      std::array<uint32_t, 2> process_and_thread{};
      row.text("objectId")
          .copy(reinterpret_cast<char*>(process_and_thread.data()), sizeof process_and_thread);
      const Span span{.role = (flags & kInstant) != 0 ? Span::Role::mark : Span::Role::range,
                      .start = time,
                      .end = time,
                      .thread = process_and_thread[1],
                      .detail = name(row, "domain")};
      const std::string text = row.number("name") != 0 ? rows_.string(row.number("name")) : "";
      if ((flags & kInstant) != 0) return add_nvtx_range(span, text, input_, file_);
      if ((flags & kStart) == 0) return;
      if (open) add_unended(*open, open_name);
      std::tie(open, open_name, open_id) = std::tuple(span, text, row.number("id"));
    };
    rows_.each_row(activity_table("MARKER"), {"id", "flags", "timestamp", "name"}, take,
                   fmt::format("ORDER BY id, flags & {}", kEnd));
    if (open) add_unended(*open, open_name);
  }

  void add_unended(Span span, const std::string& name) {
    span.end = kNoTime;
    add_nvtx_range(span, name, input_, file_);
  }

  ForeignDatabase& database_;
  ImportedFile& file_;
  ImportedInput& input_;
  NamedRows rows_;
  std::map<std::pair<bool, uint32_t>, Text> call_names_;
};

}  // namespace

void read_nvprof_database(ForeignDatabase& database, ImportedFile& file) {
  NvprofReader(database, file).read();
}

}  // namespace clprof::input
