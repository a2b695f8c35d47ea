#include "input/kineto/json_records.hpp"

// RapidJSON inlines its work on each letter only under NDEBUG.
#define RAPIDJSON_FORCEINLINE __attribute__((always_inline))
// RapidJSON 1.1 adds to a null pointer, only to compare the sum.
#ifdef __clang__
#pragma clang attribute push(__attribute__((no_sanitize("pointer-overflow"))), apply_to = function)
#endif
#include <rapidjson/reader.h>
#ifdef __clang__
#pragma clang attribute pop
#endif
#include <tsl/robin_map.h>

#include "input/kineto/json_repair.hpp"
#include "settings/ascii.hpp"
#include "support/error.hpp"
#include "support/units.hpp"

namespace clprof::input {
namespace {

using Keys = tsl::robin_map<std::string_view, Key>;

const Keys kOfTop{
    {"schemaVersion", Key::schema}, {"baseTimeNanoseconds", Key::base_time}, {"host_name", Key::host_name}};
const Keys kOfJob{{"rank", Key::rank}, {"world_size", Key::world_size}, {"pg_count", Key::group_count}};
const Keys kOfDevice{{"id", Key::id},
                     {"name", Key::name},
                     {"totalGlobalMem", Key::memory},
                     {"computeMajor", Key::major},
                     {"computeMinor", Key::minor},
                     {"numSms", Key::compute_units}};
const Keys kOfEvent{{"ph", Key::phase},   {"cat", Key::category}, {"name", Key::name},    {"pid", Key::pid},
                    {"tid", Key::thread}, {"ts", Key::start},     {"dur", Key::duration}, {"id", Key::id}};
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
                        {"Input type", Key::types},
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
                        {"Device Id", Key::device_id},
                        {"kernel", Key::launched_kernel},
                        // These are Ascend's.
                        {"Task Type", Key::task_type},
                        {"connection_id", Key::connection},
                        {"count", Key::elements_in},
                        {"data_type", Key::element_type}};

// Gathers the wanted parts of one value: an event, a device, or a member of the trace's object. Numbers reach
// it as their text.
class Handler : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, Handler> {
 public:
  explicit Handler(const std::string& path) : path_(path) {}

  // The next value is an object with these keys, or else it is put in `text`. Either may be null.
  void begin(JsonRecord& record, const Keys* keys, std::string* text = nullptr) {
    record_ = &record;
    next_keys_ = keys;
    value_ = text;
    depth_ = lists_ = 0;
  }

  // NOLINTBEGIN(readability-identifier-naming): the names are RapidJSON's
  bool Default() { return String("", 0, false); }
  bool RawNumber(const char* text, rapidjson::SizeType size, bool copy) { return String(text, size, copy); }
  bool String(const char* text, rapidjson::SizeType size, bool) {
    if (value_) put({text, size});
    if (lists_ == 0) value_ = nullptr;
    return true;
  }
  bool Key(const char* text, rapidjson::SizeType size, bool) {
    const std::string_view key(text, size);
    const Keys* const keys = keys_[depth_];
    value_ = nullptr;
    next_keys_ = keys == &kOfEvent && key == "args" ? &kOfArguments : nullptr;
    if (keys) {
      if (const auto found = keys->find(key); found != keys->end()) value_ = &record_->set(found->second);
    }
    // An event that has lost its end must not swallow those that follow it.
    return key != "ph" || depth_ == 1 || keys_[1] != &kOfEvent;
  }
  bool StartObject() {
    value_ = nullptr;
    lists_ = 0;
    return enter(next_keys_);
  }
  bool EndObject(rapidjson::SizeType) { return leave(); }
  bool StartArray() {
    if (value_) put("[");
    is_first_item_ = true;
    lists_ += value_ != nullptr;
    return enter(nullptr);
  }
  bool EndArray(rapidjson::SizeType) {
    if (value_) *value_ += ']';
    is_first_item_ = false;
    if (!value_ || --lists_ == 0) value_ = nullptr, lists_ = 0;
    return leave();
  }
  // NOLINTEND(readability-identifier-naming)

 private:
  void put(std::string_view text) {
    if (lists_ != 0 && !std::exchange(is_first_item_, false)) *value_ += ", ";
    value_->append(text);
  }
  bool enter(const Keys* keys) {
    if (depth_ == JsonTrace::kDeepest)
      throw Error("{}: its JSON is nested over {} deep, which is too deep", path_, JsonTrace::kDeepest);
    keys_[++depth_] = keys;
    next_keys_ = nullptr;
    return true;
  }
  bool leave() {
    next_keys_ = nullptr;
    --depth_;
    return true;
  }

  const std::string& path_;
  JsonRecord* record_ = nullptr;
  std::array<const Keys*, JsonTrace::kDeepest + 1> keys_{};  // those that are wanted of each open object
  size_t depth_ = 0;
  const Keys* next_keys_ = nullptr;  // the same for the value of the last key
  std::string* value_ = nullptr;     // where that value goes, if it is wanted
  size_t lists_ = 0;                 // that are open in it
  bool is_first_item_ = false;
};

// Steps through the outer object and its lists, and has RapidJSON parse each item by itself. So a broken item
// can be repaired or left out, and the next is found again by how it begins.
class ItemReader {
 public:
  ItemReader(JsonTrace& trace, ImportedFile& file)
      : trace_(trace), file_(file), text_(file.location(), &file.progress()), handler_(file.path()) {}

  void read() {
    extend();
    at_ = window_.size() - settings::without_bom(window_).size();
    while (true) {
      const Stop stop = take_items(rest());
      at_ += stop.offset;
      if (stop.is_at_end && extend()) continue;
      if (rest().empty()) break;
      const Resumption next = find_resumption(rest());
      if (next.offset == rest().size() && extend()) continue;
      take_flawed(rest().substr(0, next.offset));
      at_ += next.offset;
      place_ = next.place.value_or(place_);
      trace_.has_events |= place_ == Place::events;
    }
    state_losses();
  }

 private:
  enum class Place : uint8_t { outside, top, devices, events };
  struct Stop {
    size_t offset = 0;       // of the first item that was not taken
    bool is_at_end = false;  // so more text may complete that
  };
  struct Resumption {
    size_t offset = 0;
    std::optional<Place> place;
  };

  std::string_view rest() const { return std::string_view(window_).substr(at_); }

  // The window doubles while one item fills it, so a long item is parsed only a few times.
  bool extend() {
    constexpr size_t kBlock = 64 << 10;
    dropped_ += at_;
    window_.erase(0, std::exchange(at_, 0));
    const size_t held = window_.size();
    if (held >= JsonTrace::kLongestItem)
      throw Error("{}: holds an event or a value of over 64 MiB, which is too large", file_.path());
    window_.resize(std::min(held + std::max(held, kBlock), JsonTrace::kLongestItem));
    window_.resize(held + text_.read(window_.data() + held, window_.size() - held));
    return window_.size() > held;
  }

  // `text` must be followed by a NUL.
  Stop take_items(std::string_view text) {
    stream_ = rapidjson::StringStream(text.data());
    while (true) {
      while (skip_blanks() == ',') stream_.Take();
      const size_t start = stream_.Tell();
      if (!take_item()) return {start, stream_.Tell() >= text.size()};
    }
  }

  char skip_blanks() {
    rapidjson::SkipWhitespace(stream_);
    return stream_.Peek();
  }

  bool go_to(Place place) {
    stream_.Take();
    place_ = place;
    return true;
  }

  bool take_item() {
    const char first = stream_.Peek();
    if (place_ == Place::outside) {
      if (has_begun_ || (first != '{' && first != '[')) return false;
      has_begun_ = true;
      is_bare_list_ = trace_.has_events = first == '[';
      return go_to(is_bare_list_ ? Place::events : Place::top);
    }
    if (place_ == Place::top) return first == '}' ? go_to(Place::outside) : first == '"' && take_member();
    if (first == ']') return go_to(is_bare_list_ ? Place::outside : Place::top);
    record_.clear();
    if (!parse(record_, place_ == Place::events ? &kOfEvent : &kOfDevice) || first != '{') return false;
    (place_ == Place::events ? trace_.on_event : trace_.on_device)(record_);
    return true;
  }

  bool take_member() {
    std::string key, value;
    if (!parse(record_, nullptr, &key) || skip_blanks() != ':') return false;
    stream_.Take();
    if (skip_blanks() == '[' && (key == "traceEvents" || key == "deviceProperties")) {
      trace_.has_events |= key == "traceEvents";
      return go_to(key == "traceEvents" ? Place::events : Place::devices);
    }
    const auto wanted = kOfTop.find(key);
    // A number is not whole until something follows it.
    if (!parse(trace_.about, key == "distributedInfo" ? &kOfJob : nullptr,
               wanted != kOfTop.end() ? &value : nullptr) ||
        (skip_blanks() != ',' && stream_.Peek() != '}'))
      return false;
    if (wanted != kOfTop.end()) trace_.about.set(wanted->second) = value;
    return true;
  }

  bool parse(JsonRecord& record, const Keys* keys, std::string* text = nullptr) {
    constexpr unsigned kFlags = rapidjson::kParseStopWhenDoneFlag | rapidjson::kParseNumbersAsStringsFlag |
                                rapidjson::kParseNanAndInfFlag | rapidjson::kParseTrailingCommasFlag;
    handler_.begin(record, keys, text);
    return !reader_.Parse<kFlags>(stream_, handler_).IsError();
  }

  // The next event, or the next member of the trace that we read. It is never at the very start.
  Resumption find_resumption(std::string_view text) const {
    const auto last_before = [&](size_t at) {
      return at == 0 || at == text.npos ? text.npos : text.find_last_not_of(" \t\r\n", at - 1);
    };
    const auto is_at = [&](size_t at, char letter) { return at != text.npos && text[at] == letter; };
    constexpr size_t kLongestKey = 24;
    for (size_t quote = text.find('"', 1); quote != text.npos; quote = text.find('"', quote + 1)) {
      const std::string_view after = text.substr(quote + 1, kLongestKey),
                             key = after.substr(0, after.find('"'));
      if (!settings::trimmed(after.substr(key.size()), "\" ").starts_with(':')) continue;
      if (kOfTop.contains(key) || key == "traceEvents" || key == "deviceProperties" ||
          key == "distributedInfo")
        return {quote, Place::top};
      const size_t brace = last_before(quote), comma = last_before(brace);
      if (brace == 0 || !is_at(brace, '{')) continue;
      const bool follows_event =
          place_ == Place::events && is_at(comma, ',') && is_at(last_before(comma), '}');
      if (key == "ph" || (follows_event && (kOfEvent.contains(key) || key == "args")))
        return {brace, Place::events};
    }
    return {text.size()};
  }

  void take_flawed(std::string_view piece) {
    const std::string repaired = repaired_json(piece);
    const Stop stop = take_items(repaired);
    if (stop.offset == repaired.size()) return;
    const bool is_last = piece.size() == rest().size();
    const std::string_view bare = settings::trimmed(piece);
    const bool closes_file =
        is_last &&
        (is_bare_list_ ? bare.ends_with(']')
                       : bare.ends_with('}') && (place_ != Place::events || bare.find(']') != bare.npos));
    // The item in which a file is cut short is no further fault.
    if (is_last && (stop.is_at_end || !closes_file) && place_ != Place::outside) return;
    if (faults_++ == 0) first_fault_ = dropped_ + at_;
    if (is_last) place_ = Place::outside;
  }

  void state_losses() {
    trace_.is_cut_short = place_ == Place::events;
    if (!text_.damage().empty() || place_ != Place::outside)
      file_.gap(text_.damage().empty() ? "it is cut short" : text_.damage());
    if (faults_ == 0) return;
    file_.gap(fmt::format("it is not valid JSON at byte {}{}, so the {} left out", first_fault_,
                          faults_ > 1 ? " and in " + counted(faults_ - 1, "later place") : "",
                          faults_ > 1 ? "events there are" : "event there is"));
  }

  JsonTrace& trace_;
  ImportedFile& file_;
  TextFile text_;
  std::string window_;
  size_t at_ = 0;         // in the window
  uint64_t dropped_ = 0;  // the bytes before the window
  rapidjson::StringStream stream_{""};
  rapidjson::Reader reader_;
  Handler handler_;
  JsonRecord record_;
  Place place_ = Place::outside;
  bool has_begun_ = false;
  bool is_bare_list_ = false;
  uint64_t faults_ = 0;
  uint64_t first_fault_ = 0;
};

}  // namespace

void JsonTrace::read(ImportedFile& file) { ItemReader(*this, file).read(); }

}  // namespace clprof::input
