// Chrome's Trace Event Format, as JSON with one event to a line.
#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <unordered_map>
#include <utility>

#include "export/timelines/timeline.hpp"

namespace clprof::exports {
namespace {

using timeline::Text;
using timeline::Track;

std::string json_string(const std::string& text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

// Perfetto multiplies by 1000 in floating point and cuts off the rest, so 1.001 would lose a nanosecond.
// Such a value gets a hundredth of one more.
std::string exact_microseconds(model::Time time) {
  const auto survives = [](model::Time value) {
    return static_cast<model::Time>(static_cast<double>(value) / 1000 * 1000) == value;
  };
  return fmt::format("{}.{:03}{}", time / 1000, time % 1000,
                     survives(time) && survives(time % 1000) ? "" : "01");
}

// The format knows only processes and threads, so a device is a process, and its queues are threads.
uint32_t pid_of(const Track& track) {
  return track.type == Track::Type::queue ? track.parent : track.process;
}

class ChromeWriter final : public timeline::Writer {
 public:
  explicit ChromeWriter(OutputFile& out) : out_(out) {
    append(R"({{"displayTimeUnit":"ns","traceEvents":[)");
  }

  void track(const Track& track) override {
    if (track.type == Track::Type::counter) return;
    const bool is_device = track.type == Track::Type::device;
    const bool is_process = is_device || track.type == Track::Type::process;
    begin_event('M', is_process ? track.id : pid_of(track), track.id);
    append(R"(,"name":"{}_name","args":{{"name":{}}}}})", is_process ? "process" : "thread",
           json_string(is_device ? track.name + " for " + track.process_name : track.name));
  }

  void slice(const timeline::Slice& slice) override {
    const std::string start = exact_microseconds(slice.start);
    begin_event(slice.is_instant ? 'i' : 'X', pid_of(*slice.track), slice.track->id);
    append(R"(,"ts":{},)", start);
    slice.is_instant ? append(R"("s":"t")") : append(R"("dur":{})", exact_microseconds(slice.duration));
    append(R"(,"cat":{},"name":{},"args":{{)", json(slice.category), json(slice.name));
    const char* separator = "";
    for (const timeline::Argument& argument : slice.arguments) {
      std::visit([&](auto value) { append(R"({}"{}":{})", separator, argument.name, json(value)); },
                 argument.value);
      separator = ",";
    }
    append("}}}}");
    const auto add_end = [&](char phase, uint64_t id, const char* name) {
      // "bp":"e" ties an end to the slice around it, and not to the next.
      begin_event(phase, pid_of(*slice.track), slice.track->id);
      append(R"(,"ts":{0},"cat":"{1}","name":"{1}","id":{2},"bp":"e"}})", start, name, id);
    };
    for (const uint64_t id : slice.arrows.launches.heads) add_end('f', id, "launch");
    for (const uint64_t id : slice.arrows.launches.tails) add_end('s', id, "launch");
    for (const uint64_t id : slice.arrows.waits.heads) add_end('f', id, "dependency");
    for (const uint64_t id : slice.arrows.waits.tails) add_end('s', id, "dependency");
  }

  void counter(const Track& track, model::Time time, int64_t bytes) override {
    begin_event('C', track.parent, track.parent);
    append(R"(,"ts":{},"name":{},"args":{{"bytes":{}}}}})", exact_microseconds(time), json(&track.name),
           bytes);
  }

  void finish() override {
    append("\n]}}\n");
    flush();
  }

 private:
  void begin_event(char phase, uint32_t pid, uint32_t tid) {
    if (block_.size() >= OutputFile::kWriteSize) flush();
    append(R"({}{{"ph":"{}","pid":{},"tid":{})", std::exchange(separator_, ",\n"), phase, pid, tid);
  }

  template <class... Args>
  void append(fmt::format_string<Args...> format, Args&&... args) {
    fmt::format_to(fmt::appender(block_), format, std::forward<Args>(args)...);
  }

  static uint64_t json(uint64_t number) { return number; }
  static int64_t json(int64_t number) { return number; }
  const std::string& json(Text text) {
    const auto [entry, is_new] = quoted_.try_emplace(text);
    if (is_new) entry->second = json_string(*text);
    return entry->second;
  }

  void flush() {
    out_.write({block_.data(), block_.size()});
    block_.clear();
  }

  OutputFile& out_;
  fmt::memory_buffer block_;
  const char* separator_ = "\n";
  std::unordered_map<Text, std::string> quoted_;
};

}  // namespace

std::unique_ptr<Exporter> create_chrome(const model::Model& model, OutputFile& out, const Options&) {
  return timeline::create_exporter(model, std::make_unique<ChromeWriter>(out));
}

}  // namespace clprof::exports
