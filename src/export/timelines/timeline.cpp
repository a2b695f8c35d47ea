#include "export/timelines/timeline.hpp"

#include <unordered_map>

#include "analysis/host/stack_slices.hpp"
#include "export/not_shown.hpp"
#include "export/timelines/arrows.hpp"
#include "export/timelines/tracks.hpp"
#include "support/text.hpp"
#include "support/units.hpp"

namespace clprof::exports::timeline {
namespace {

using model::Command;
using model::Kind;
using model::Site;

// Null where a site has none.
struct SiteTexts {
  Text name;
  Text kind;
  Text call;
  Text api;  // null for that of a later version
  Text operators;
  Text shapes;
  Text module;
  Text source;
};

class TimelineExporter final : public Exporter {
 public:
  TimelineExporter(const model::Model& model, std::unique_ptr<Writer> writer)
      : model_(model), writer_(std::move(writer)), tracks_(model, *writer_), arrows_(model) {}

  void command(const Command& command) override {
    if (command.status != model::Status::ok) return not_shown_.add(model::to_string(command.status));
    timeline_.command(command);
  }

  void host_call(const model::HostCall& call) override { timeline_.host_call(call); }

  void host_sample(const model::HostSample& sample) override {
    for (const model::HostCall& slice : stack_slices_.add(sample, model_)) host_call(slice);
  }

  void dependency(const model::Dependency& dependency) override { arrows_.add(dependency); }

  void memory(const model::MemoryChange& change) override {
    using Cause = model::MemoryChange::Cause;
    if (change.error != 0 || change.cause == Cause::exit || change.cause == Cause::overwritten) return;
    Counter& counter = counters_[{change.process->index, change.device->index, change.level}];
    if (!counter.track) counter.track = &tracks_.counter(*change.process, *change.device, change.level);
    if (change.time != counter.time) write(counter);
    counter = {counter.track, change.time, saturating_add(counter.bytes, change.bytes)};
  }

  std::vector<std::string> finish() override {
    for (const auto& [key, counter] : counters_) write(counter);
    timeline_.play<kStreams>("Writing", [this](const auto& event) { take(event); });
    write_calls();
    writer_->finish();
    std::vector<std::string> notices = not_shown_.notices("the timeline");
    if (crowded_out_calls_ != 0) {
      notices.push_back(fmt::format("the timeline cannot show {} beyond the {} lanes of a thread",
                                    counted(crowded_out_calls_, "host slice"),
                                    format_count(Tracks::kMaxLanes)));
    }
    return notices;
  }

 private:
  static constexpr model::Streams kStreams = model::kCommands | model::kLaunches | model::kCalls;

  // Its latest value, which is written once no more changes can have that time.
  struct Counter {
    const Track* track = nullptr;
    model::Time time = model::kNoTime;
    int64_t bytes = 0;
  };

  void write(const Counter& counter) {
    if (counter.time != model::kNoTime) writer_->counter(*counter.track, counter.time, counter.bytes);
  }

  // A call lists its arrows, so it is held until all the launches of its time have come.
  void take(const model::HostCall& call) {
    if (std::exchange(now_, call.start) != call.start) write_calls();
    calls_.push_back(call);
  }
  void take(const model::Launch& launch) {
    if (launch.called == now_) launches_.push_back(launch);
  }
  void write_calls() {
    for (const model::HostCall& call : calls_) write(call);
    calls_.clear();
    launches_.clear();
  }

  void take(const Command& command) {
    write_calls();
    const ArrowEnds& arrows = arrows_.of(command);
    const Track* const track = tracks_.on_queue(command.queue(), command.start, command.end());
    if (!track) return not_shown_.add("beyond the last lane of their queue");
    const SiteTexts& texts = sites_.get(*command.site, [&] { return texts_of(*command.site); });
    describe_on_device(command, texts);
    write({track, texts.name, texts.kind, command.start, command.duration, false, arrows}, texts);
  }

  void write(const model::HostCall& call) {
    const Site& site = *call.site;
    const bool is_unfinished = call.end == model::kNoTime;
    const model::Time end = std::max(is_unfinished ? site.process->end : call.end, call.start);
    const Track* const track = site.kind == Kind::host_stack
                                   ? tracks_.on_stacks(*site.process, call.thread)
                                   : tracks_.on_thread(*site.process, call.thread, call.start, end);
    if (!track) return void(++crowded_out_calls_);
    const SiteTexts& texts = sites_.get(site, [&] { return texts_of(site); });
    if (model::is_annotation(site.kind)) add("domain", texts.call);
    if (log::is_command(site.kind)) add("command", texts.name);
    if (call.error != 0) arguments_.push_back({"error", int64_t{call.error}});
    if (is_unfinished) add("status", text(model::to_string(model::Status::unfinished)));
    const bool is_call = !model::is_annotation(site.kind) && site.kind != Kind::host_stack;
    const bool is_of_api =
        is_call && site.kind != Kind::profiler && site.kind != Kind::communication && texts.api;
    write({.track = track,
           .name = is_call ? texts.call : texts.name,
           .category = is_of_api ? texts.api : texts.kind,
           .start = call.start,
           .duration = end - call.start,
           .is_instant = site.kind == Kind::mark,
           .arrows = arrows_.of(call, launches_)},
          texts);
  }

  void write(Slice slice, const SiteTexts& texts) {
    add("operator", texts.operators);
    add("shapes", texts.shapes);
    add("module", texts.module);
    add("source", texts.source);
    if (!slice.name) slice.name = text("unnamed");
    slice.arguments = arguments_;
    writer_->slice(slice);
    arguments_.clear();
  }

  // The names are the CSV's.
  void describe_on_device(const Command& command, const SiteTexts& texts) {
    static constexpr std::array kGlobal{"global_x", "global_y", "global_z"},
        kGrid{"grid_x", "grid_y", "grid_z"}, kBlock{"block_x", "block_y", "block_z"};
    add("id", command.id);
    add("call", texts.call);
    add("bytes", command.shape.bytes);
    for (size_t axis = 0; axis < 3; ++axis) add(kGlobal[axis], command.shape.global[axis]);
    for (size_t axis = 0; axis < 3; ++axis) add(kGrid[axis], command.grid(axis));
    for (size_t axis = 0; axis < 3; ++axis) add(kBlock[axis], command.shape.block[axis]);
    add("registers", command.site->registers);
    add("static_shared_bytes", command.site->static_shared);
    add("dynamic_shared_bytes", command.shape.dynamic_shared);
    add("graph", command.site->graph);
    add("range", text(command.ranges));
  }

  // Zero and null are unknown, and left out.
  void add(const char* name, uint64_t value) {
    if (value != 0) arguments_.push_back({name, value});
  }
  void add(const char* name, Text value) {
    if (value) arguments_.push_back({name, value});
  }

  SiteTexts texts_of(const Site& site) {
    return {.name = text(site.name),
            .kind = text(model::to_string(site.kind)),
            .call = text(site.call),
            .api = text(model::to_string(site.api)),
            .operators = text(site.operators),
            .shapes = text(site.shapes),
            .module = text(site.module_name()),
            .source = text(site.source_line())};
  }

  Text text(std::string_view raw) { return raw.empty() ? nullptr : &*texts_.insert(valid_utf8(raw)).first; }
  Text text(const std::string* raw) {
    if (!raw) return nullptr;
    const auto [entry, is_new] = model_texts_.try_emplace(raw);
    if (is_new) entry->second = text(*raw);
    return entry->second;
  }

  const model::Model& model_;
  std::unique_ptr<Writer> writer_;
  Tracks tracks_;
  std::map<std::tuple<size_t, size_t, model::MemoryLevel>, Counter> counters_;  // by process and device
  analysis::StackSlices stack_slices_{analysis::StackSlices::Frames::all, Tracks::kDeepestNesting};
  model::Timeline timeline_{kStreams};
  Arrows arrows_;
  model::Time now_ = model::kNoTime;
  std::vector<model::HostCall> calls_;  // these two are of that time
  std::vector<model::Launch> launches_;
  model::PerIndex<SiteTexts> sites_;
  std::unordered_set<std::string> texts_;
  std::unordered_map<const std::string*, Text> model_texts_;
  std::vector<Argument> arguments_;
  NotShown not_shown_;
  uint64_t crowded_out_calls_ = 0;
};

}  // namespace

std::unique_ptr<Exporter> create_exporter(const model::Model& model, std::unique_ptr<Writer> writer) {
  return std::make_unique<TimelineExporter>(model, std::move(writer));
}

}  // namespace clprof::exports::timeline
