// The file that NVIDIA's Visual Profiler and nvprof import.
#include "export/exporter.hpp"
#include "export/not_shown.hpp"
#include "export/nvvp/rows.hpp"
#include "model/timeline.hpp"

namespace clprof::exports {
namespace {

using model::Command;
using model::Kind;
using model::Time;

constexpr int kInstant = 1, kRangeStart = 2, kRangeEnd = 4, kThreadObject = 2, kHasColor = 2;

// nvvp drops a record with a time of 0, and shows an unknown one as "n/a".
Time stamp(Time time) { return time == model::kNoTime ? 0 : std::max<Time>(time, 1); }

int copy_kind(Kind kind) {
  switch (kind) {
    case Kind::copy_h2d: return 1;
    case Kind::copy_d2h: return 2;
    case Kind::copy_h2h: return 9;
    default: return 8;
  }
}

// The log's numbers for memory are CUPTI's.
int memory_kind(model::Memory memory, bool is_on_device) {
  return static_cast<int>(memory == model::Memory::unknown && is_on_device ? model::Memory::device : memory);
}

// nvvp 12.9 names an API row by its number, and throws at those of CUDA 13, which are new forms of older
// calls.
uint32_t known_call_number(uint32_t number) {
  constexpr uint32_t kLastKnown = 779, kContextWait = 17, kContextWaitV2 = 800, kFirstBatchCopyV2 = 796,
                     kFirstBatchCopy = 776;
  if (number == kContextWaitV2) return kContextWait;
  if (number >= kFirstBatchCopyV2 && number < kContextWaitV2)
    return number - kFirstBatchCopyV2 + kFirstBatchCopy;
  return number <= kLastKnown ? number : 0;
}

uint32_t color_of(const model::Site& site) {
  if (model::is_annotation(site.kind)) return 0xff59a14f;
  if (site.kind == Kind::profiler) return 0xffbab0ac;
  if (site.kind == Kind::build) return 0xffb07aa1;
  if (site.kind == Kind::allocation) return 0xffedc948;
  return site.kind == Kind::sync || site.kind == Kind::communication || site.blocking ? 0xffe15759
                                                                                      : 0xff4e79a7;
}

std::string_view domain_of(const model::Site& site) {
  if (model::is_annotation(site.kind)) return *site.call;
  if (site.kind == Kind::profiler) return "clprof";
  if (site.kind == Kind::communication) return "MPI";
  return model::traits(site.api).title;
}

class NvvpExporter final : public Exporter {
 public:
  NvvpExporter(const model::Model& model, OutputFile& out)
      : file_(out.path_to_fill(), out.name()), rows_(model, file_), processes_(model.processes.size()) {}

  void command(const Command& command) override {
    const Kind kind = command.site->kind;
    if (command.status != model::Status::ok) {
      not_shown_.add(model::to_string(command.status));
    } else if (kind != Kind::kernel && kind != Kind::fill && !model::is_copy(kind)) {
      not_shown_.add(model::to_string(kind));
    } else if (command.duration == 0) {
      not_shown_.add("of zero duration");
    } else {
      if (kind == Kind::copy_h2h) not_shown_.add("copy_h2h (nvprof lists these)");
      timeline_.command(command);
    }
  }

  void host_call(const model::HostCall& call) override {
    const model::Site& site = *call.site;
    const Time start = stamp(call.start);
    const Time end = std::max(call.end != model::kNoTime ? call.end : site.process->end, start + 1);
    const uint32_t number = known_call_number(site.call_number);
    if (number == 0) return write_range(call, start, end);
    file_.driver_calls.insert({{"cbid", number},
                               {"start", start},
                               {"end", end},
                               {"processId", rows_.pid(*site.process)},
                               {"threadId", call.thread},
                               {"correlationId", correlation(site, call.call_id)},
                               {"returnValue", call.error}});
  }

  std::vector<std::string> finish() override {
    timeline_.play<model::kCommands>("Writing", [this](const Command& command) { write(command); });
    file_.commit();
    return not_shown_.notices("nvvp");
  }

 private:
  // A click lights all rows with the same id, so those of different processes must differ.
  uint64_t correlation(const model::Site& site, uint64_t call_id) const {
    return call_id == 0 ? 0 : call_id * processes_ + site.process->index;
  }

  // An API row can only bear a CUDA function's name, so OpenCL calls are ranges.
  void write_range(const model::HostCall& call, Time start, Time end) {
    const model::Site& site = *call.site;
    const std::array<uint32_t, 3> thread{rows_.pid(*site.process), call.thread};
    const bool is_annotation = model::is_annotation(site.kind);
    const int64_t name = file_.string(is_annotation        ? *site.name
                                      : site.call->empty() ? "unknown"
                                                           : *site.call);
    const std::string_view domain_name = domain_of(site);
    const int64_t domain = domain_name.empty() ? 0 : file_.string(std::string(domain_name));
    ++ranges_;
    const auto marker = [&](int flags, Time time, int64_t label) {
      file_.markers.insert({{"flags", flags},
                            {"timestamp", time},
                            {"id", ranges_},
                            {"objectKind", kThreadObject},
                            {"objectId", blob_of(thread)},
                            {"name", label},
                            {"domain", domain}});
    };
    marker(site.kind == Kind::mark ? kInstant : kRangeStart, start, name);
    if (site.kind != Kind::mark) marker(kRangeEnd, end, 0);
    file_.marker_data.insert(
        {{"flags", kHasColor}, {"id", ranges_}, {"payloadKind", 1}, {"color", color_of(site)}});
  }

  void write(const Command& command) {
    const NvvpRows::Place place = rows_.place(command);
    if (place.is_covered) not_shown_.add("covered by others on their queue's row");
    const model::Site& site = *command.site;
    const Time start = stamp(command.start);
    const std::initializer_list<Database::Cell> placement{
        {"start", start},           {"end", start + command.duration},
        {"deviceId", place.device}, {"contextId", place.context},
        {"streamId", place.stream}, {"correlationId", correlation(site, command.call_id)}};
    const int is_async = site.blocking ? 0 : 1;
    if (site.kind == Kind::kernel) {
      file_.kernels.insert(placement,
                           {{"name", kernel_names_.get(site, [&] { return file_.string(*site.name); })},
                            {"registersPerThread", site.registers},
                            {"gridX", command.grid(0)},
                            {"gridY", command.grid(1)},
                            {"gridZ", command.grid(2)},
                            {"blockX", command.shape.block[0]},
                            {"blockY", command.shape.block[1]},
                            {"blockZ", command.shape.block[2]},
                            {"staticSharedMemory", site.static_shared},
                            {"dynamicSharedMemory", command.shape.dynamic_shared},
                            {"queued", stamp(command.queued)},
                            {"submitted", stamp(command.submit)}});
    } else if (site.kind == Kind::fill) {
      file_.fills.insert(placement, {{"bytes", command.shape.bytes},
                                     {"flags", is_async},
                                     {"memoryKind", memory_kind(site.to_memory, true)}});
    } else {
      const bool host_only = site.kind == Kind::copy_h2h;
      file_.copies.insert(
          placement, {{"bytes", command.shape.bytes},
                      {"flags", is_async},
                      {"copyKind", copy_kind(site.kind)},
                      {"srcKind", memory_kind(site.from_memory, !host_only && site.kind != Kind::copy_h2d)},
                      {"dstKind", memory_kind(site.to_memory, !host_only && site.kind != Kind::copy_d2h)}});
    }
  }

  NvprofFile file_;
  NvvpRows rows_;
  uint64_t processes_;
  model::Timeline timeline_{model::kCommands};
  model::PerIndex<int64_t> kernel_names_;
  int64_t ranges_ = 0;
  NotShown not_shown_;
};

}  // namespace

std::unique_ptr<Exporter> create_nvvp(const model::Model& model, OutputFile& out, const Options&) {
  return std::make_unique<NvvpExporter>(model, out);
}

}  // namespace clprof::exports
