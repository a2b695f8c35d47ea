// Perfetto's own format: a sequence of TracePacket messages.
#include <protozero/pbf_writer.hpp>
#include <unordered_map>

#include "export/timelines/timeline.hpp"

namespace clprof::exports {
namespace {

using Message = protozero::pbf_writer;
using Field = protozero::pbf_tag_type;
using timeline::Text;
using timeline::Track;

// Field numbers, by message, from Perfetto's perfetto_trace.proto.
constexpr Field kPacket = 1;
namespace packet {
constexpr Field kTimestamp = 8, kSequenceId = 10, kTrackEvent = 11, kInternedData = 12, kSequenceFlags = 13,
                kTrackDescriptor = 60;
constexpr uint32_t kStateCleared = 1, kNeedsState = 2;
}  // namespace packet
namespace descriptor {
constexpr Field kUuid = 1, kName = 2, kProcess = 3, kThread = 4, kParentUuid = 5, kCounter = 8;
constexpr Field kUnit = 3;
constexpr uint32_t kInBytes = 3;
constexpr Field kPid = 1, kTid = 2, kThreadName = 5, kProcessName = 6;
}  // namespace descriptor
namespace event {
constexpr Field kCategoryIid = 3, kAnnotation = 4, kType = 9, kNameIid = 10, kTrackUuid = 11,
                kCounterValue = 30, kFlowId = 47, kTerminatingFlowId = 48;
constexpr uint32_t kBegin = 1, kEnd = 2, kInstant = 3, kCounter = 4;
}  // namespace event
namespace annotation {
constexpr Field kNameIid = 1, kUnsigned = 3, kSigned = 4, kStringIid = 17;
}
namespace interned {
constexpr Field kCategories = 1, kNames = 2, kAnnotationNames = 3, kAnnotationStrings = 29;
constexpr Field kIid = 1, kText = 2;
}  // namespace interned

// A process and its main thread have one id, but are two tracks.
uint64_t uuid(uint32_t id, bool is_process) { return uint64_t{id} << 1 | is_process; }
uint64_t uuid(const Track& track) { return uuid(track.id, track.type == Track::Type::process); }

class PerfettoWriter final : public timeline::Writer {
 public:
  explicit PerfettoWriter(OutputFile& out) : out_(out) {
    add_packet(packet::kStateCleared, [](Message&) {});
  }

  void track(const Track& track) override {
    add_packet(0, [&](Message& packet) {
      Message message(packet, packet::kTrackDescriptor);
      message.add_uint64(descriptor::kUuid, uuid(track));
      if (track.type == Track::Type::process) {
        Message process(message, descriptor::kProcess);
        process.add_uint32(descriptor::kPid, track.id);
        process.add_string(descriptor::kProcessName, track.name);
      } else if (track.type == Track::Type::thread) {
        Message thread(message, descriptor::kThread);
        thread.add_uint32(descriptor::kPid, track.process);
        thread.add_uint32(descriptor::kTid, track.id);
        thread.add_string(descriptor::kThreadName, track.name);
      } else {
        message.add_uint64(descriptor::kParentUuid, uuid(track.parent, track.type == Track::Type::device));
        message.add_string(descriptor::kName, track.name);
        if (track.type == Track::Type::counter)
          Message(message, descriptor::kCounter).add_uint32(descriptor::kUnit, descriptor::kInBytes);
      }
    });
  }

  // The reader sorts by time and keeps the file's order among equals, so an end can follow its begin at once.
  void slice(const timeline::Slice& slice) override {
    add_event(*slice.track, slice.start, slice.is_instant ? event::kInstant : event::kBegin,
              [&](Message& message) { describe(message, slice); });
    if (!slice.is_instant)
      add_event(*slice.track, slice.start + slice.duration, event::kEnd, [](Message&) {});
    if (block_.size() >= OutputFile::kWriteSize) flush();
  }

  void counter(const Track& track, model::Time time, int64_t bytes) override {
    add_event(track, time, event::kCounter,
              [&](Message& message) { message.add_int64(event::kCounterValue, bytes); });
    if (block_.size() >= OutputFile::kWriteSize) flush();
  }

  void finish() override { flush(); }

 private:
  // Each text is written once, in the first packet that uses it, and is a number from then on.
  struct Table {
    Field field;
    std::unordered_map<const void*, uint64_t> ids;
  };

  void add_packet(uint32_t flags, auto&& fill) {
    Message file(block_);
    Message packet(file, kPacket);
    packet.add_uint32(packet::kSequenceId, 1);
    if (flags != 0) packet.add_uint32(packet::kSequenceFlags, flags);
    fill(packet);
    if (!new_texts_.empty()) packet.add_message(packet::kInternedData, new_texts_);
    new_texts_.clear();
  }

  void add_event(const Track& track, model::Time time, uint32_t type, auto&& fill) {
    add_packet(packet::kNeedsState, [&](Message& packet) {
      packet.add_uint64(packet::kTimestamp, time);
      Message message(packet, packet::kTrackEvent);
      message.add_uint32(event::kType, type);
      message.add_uint64(event::kTrackUuid, uuid(track));
      fill(message);
    });
  }

  void describe(Message& message, const timeline::Slice& slice) {
    message.add_uint64(event::kNameIid, intern(names_, *slice.name));
    message.add_uint64(event::kCategoryIid, intern(categories_, *slice.category));
    for (const auto* arrows : {&slice.arrows.launches, &slice.arrows.waits}) {
      for (const uint64_t id : arrows->tails) message.add_fixed64(event::kFlowId, id);
      for (const uint64_t id : arrows->heads) message.add_fixed64(event::kTerminatingFlowId, id);
    }
    for (const timeline::Argument& argument : slice.arguments) {
      Message entry(message, event::kAnnotation);
      entry.add_uint64(annotation::kNameIid, intern(argument_names_, argument.name));
      std::visit([&](auto value) { add_value(entry, value); }, argument.value);
    }
  }

  static void add_value(Message& entry, uint64_t value) { entry.add_uint64(annotation::kUnsigned, value); }
  static void add_value(Message& entry, int64_t value) { entry.add_int64(annotation::kSigned, value); }
  void add_value(Message& entry, Text value) {
    entry.add_uint64(annotation::kStringIid, intern(argument_texts_, *value));
  }

  uint64_t intern(Table& table, std::string_view text) {
    const auto [known, is_new] = table.ids.try_emplace(text.data(), table.ids.size() + 1);
    if (is_new) {
      Message data(new_texts_);
      Message entry(data, table.field);
      entry.add_uint64(interned::kIid, known->second);
      entry.add_string(interned::kText, text.data(), text.size());
    }
    return known->second;
  }

  void flush() {
    out_.write(block_);
    block_.clear();
  }

  OutputFile& out_;
  std::string block_;
  std::string new_texts_;
  Table names_{interned::kNames};
  Table categories_{interned::kCategories};
  Table argument_names_{interned::kAnnotationNames};
  Table argument_texts_{interned::kAnnotationStrings};
};

}  // namespace

std::unique_ptr<Exporter> create_perfetto(const model::Model& model, OutputFile& out, const Options&) {
  return timeline::create_exporter(model, std::make_unique<PerfettoWriter>(out));
}

}  // namespace clprof::exports
