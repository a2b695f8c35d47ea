#include "input/kineto/json_records.hpp"

// RapidJSON 1.1 adds to a null pointer, only to compare the sum.
#ifdef __clang__
#pragma clang attribute push(__attribute__((no_sanitize("pointer-overflow"))), apply_to = function)
#endif
#include <rapidjson/reader.h>
#ifdef __clang__
#pragma clang attribute pop
#endif
#include <tsl/robin_map.h>

#include "input/kineto/json_stream.hpp"
#include "support/units.hpp"

namespace clprof::input {
namespace {

using Keys = tsl::robin_map<std::string_view, Key>;

const Keys kOfTop{
    {"schemaVersion", Key::schema}, {"baseTimeNanoseconds", Key::base_time}, {"host_name", Key::host_name}};
const Keys kOfJob{{"rank", Key::rank}, {"world_size", Key::world_size}};
const Keys kOfDevice{{"id", Key::id},
                     {"name", Key::name},
                     {"totalGlobalMem", Key::memory},
                     {"computeMajor", Key::major},
                     {"computeMinor", Key::minor},
                     {"numSms", Key::compute_units}};
const Keys kOfEvent{{"ph", Key::phase},   {"cat", Key::category}, {"name", Key::name},   {"pid", Key::pid},
                    {"tid", Key::thread}, {"ts", Key::start},     {"dur", Key::duration}};
const Keys kOfArguments{{"name", Key::arg_name},
                        {"correlation", Key::correlation},
                        {"device", Key::device},
                        {"context", Key::context},
                        {"stream", Key::stream},
                        {"bytes", Key::bytes},
                        {"grid", Key::grid},
                        {"block", Key::block},
                        {"registers per thread", Key::registers},
                        {"shared memory", Key::shared_memory},
                        {"graph id", Key::graph},
                        {"Sequence number", Key::sequence},
                        {"Fwd thread id", Key::forward_thread},
                        {"Input Dims", Key::sizes},
                        {"Input dims", Key::sizes},
                        {"Concrete Inputs", Key::values},
                        {"Call stack", Key::stack},
                        {"CallFrom", Key::called_from},
                        {"External id", Key::external_id},
                        {"wait_on_stream", Key::awaited_stream},
                        {"wait_on_cuda_event_record_corr_id", Key::awaited_record},
                        {"In msg nelems", Key::elements_in},
                        {"Out msg nelems", Key::elements_out},
                        {"dtype", Key::element_type},
                        {"Collective name", Key::collective},
                        {"Process Group Name", Key::group_name},
                        {"Process Group Ranks", Key::group_ranks},
                        {"Group size", Key::group_size},
                        {"Addr", Key::address},
                        {"Bytes", Key::changed_bytes},
                        {"Total Allocated", Key::total_allocated},
                        {"Total Reserved", Key::total_reserved},
                        {"Device Type", Key::device_type},
                        {"Device Id", Key::device_id}};

// Numbers reach it as their text.
class Handler : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, Handler> {
 public:
  Handler(JsonTrace& trace, JsonStream& stream, const std::string& path)
      : trace_(trace), stream_(stream), path_(path) {}

  bool has_left_events() const { return trace_.has_events && !is_in_events_; }

  // NOLINTBEGIN(readability-identifier-naming): the names are RapidJSON's
  bool Default() { return String("", 0, false); }
  bool RawNumber(const char* text, rapidjson::SizeType size, bool copy) { return String(text, size, copy); }
  bool String(const char* text, rapidjson::SizeType size, bool) {
    stream_.token_has_ended();
    if (value_) put({text, size});
    if (lists_ == 0) value_ = nullptr;
    return true;
  }
  bool Key(const char* text, rapidjson::SizeType size, bool) {
    stream_.token_has_ended();
    const std::string_view key(text, size);
    const Level& level = levels_[depth_];
    value_ = nullptr;
    next_ = Place::elsewhere;
    if (!level.keys) return true;
    if (const auto found = level.keys->find(key); found != level.keys->end()) {
      value_ = &level.record->set(found->second);
    } else if (level.place == Place::event) {
      if (key == "args") next_ = Place::arguments;
    } else if (level.place == Place::top) {
      next_ = key == "traceEvents"        ? Place::events
              : key == "deviceProperties" ? Place::devices
              : key == "distributedInfo"  ? Place::job
                                          : Place::elsewhere;
    }
    return true;
  }
  bool StartObject() {
    const Place outer = levels_[depth_].place;
    value_ = nullptr;
    if (depth_ == 0) return enter({Place::top, &kOfTop, &trace_.about});
    if (outer == Place::events || outer == Place::devices) {
      record_.clear();
      return enter(outer == Place::events ? Level{Place::event, &kOfEvent, &record_}
                                          : Level{Place::device, &kOfDevice, &record_});
    }
    if (next_ == Place::arguments) return enter({Place::arguments, &kOfArguments, &record_});
    return enter(next_ == Place::job ? Level{Place::job, &kOfJob, &trace_.about} : Level());
  }
  bool EndObject(rapidjson::SizeType) {
    const Place place = leave();
    if (place == Place::event) trace_.on_event(record_);
    if (place == Place::device) trace_.on_device(record_);
    return true;
  }
  bool StartArray() {
    if (value_) put("[");
    is_first_item_ = true;
    lists_ += value_ != nullptr;
    is_in_events_ |= next_ == Place::events;
    trace_.has_events |= is_in_events_;
    return enter({next_ == Place::events || next_ == Place::devices ? next_ : Place::elsewhere});
  }
  bool EndArray(rapidjson::SizeType) {
    is_in_events_ &= leave() != Place::events;
    if (value_) *value_ += ']';
    is_first_item_ = false;
    if (!value_ || --lists_ == 0) value_ = nullptr, lists_ = 0;
    return true;
  }
  // NOLINTEND(readability-identifier-naming)

 private:
  enum class Place : uint8_t { elsewhere, top, job, devices, device, events, event, arguments };
  struct Level {
    Place place = Place::elsewhere;
    const Keys* keys = nullptr;
    JsonRecord* record = nullptr;
  };

  void put(std::string_view text) {
    if (lists_ != 0 && !std::exchange(is_first_item_, false)) *value_ += ", ";
    if (value_->append(text).size() > Texts::kLongest)
      throw Error("{}: holds a value of over 1 MiB, which is too large", path_);
  }
  bool enter(Level level) {
    if (depth_ == JsonTrace::kDeepest)
      throw Error("{}: its JSON is nested over {} deep, which is too deep", path_, JsonTrace::kDeepest);
    stream_.token_has_ended();
    levels_[++depth_] = level;
    next_ = Place::elsewhere;
    return true;
  }
  Place leave() {
    next_ = Place::elsewhere;
    return levels_[depth_--].place;
  }

  JsonTrace& trace_;
  JsonStream& stream_;
  const std::string& path_;
  std::array<Level, JsonTrace::kDeepest + 1> levels_;
  size_t depth_ = 0;
  Place next_ = Place::elsewhere;  // what the value of the last key is, if it holds others
  JsonRecord record_;
  std::string* value_ = nullptr;  // where that value goes, if it is wanted
  size_t lists_ = 0;              // that are open in it
  bool is_first_item_ = false;
  bool is_in_events_ = false;
};

}  // namespace

// Kineto has at times written names without escaping them. One such event must not cost all that follow it.
void JsonTrace::read(ImportedFile& file) {
  constexpr size_t kMostFaults = 1000;
  JsonStream stream(file);
  size_t faults = 0, first_fault = 0;
  while (true) {
    Handler handler(*this, stream, file.path());
    const rapidjson::ParseResult result =
        rapidjson::Reader().Parse<rapidjson::kParseNumbersAsStringsFlag | rapidjson::kParseNanAndInfFlag>(
            stream, handler);
    if (result) break;
    const bool has_all_events =
        handler.has_left_events() && result.Code() != rapidjson::kParseErrorDocumentRootNotSingular;
    if (stream.is_at_end()) {
      is_cut_short = !has_all_events;
      if (stream.damage().empty()) file.gap("it is cut short");
      break;
    }
    if (faults++ == 0) first_fault = stream.Tell();
    if (faults == kMostFaults || !stream.skip_to_event()) {
      is_cut_short = !has_all_events;
      break;
    }
  }
  if (!stream.damage().empty()) file.gap(stream.damage());
  if (faults != 0) {
    file.gap(fmt::format("it is not valid JSON at byte {}{}, so {} left out", first_fault,
                         faults > 1 ? fmt::format(" and in {}", counted(faults - 1, "later place")) : "",
                         is_cut_short ? "what follows is"
                         : faults > 1 ? "the events there are"
                                      : "the event there is"));
  }
}

}  // namespace clprof::input
