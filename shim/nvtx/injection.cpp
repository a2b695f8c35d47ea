// NVTX is compiled into each module that uses it, and calls a tool through a table that the tool fills. We
// fill it ourselves, so that ranges work before CUDA starts, and without it. Its interface is fixed, and
// small enough to declare here, which lets a build with no CUDA headers have it.
#include <array>
#include <cstring>

#include "core/keep_errno.hpp"
#include "core/per_thread.hpp"
#include "core/process.hpp"
#include "core/session.hpp"
#include "core/utf8.hpp"
#include "nvtx/backend.hpp"
#include "nvtx/ranges.hpp"

namespace clprof::shim::nvtx {
namespace {

constexpr const char* kVariable = "NVTX_INJECTION64_PATH";

// A domain's handle, and a registered string's, is its interned text. The default domain's is null.
using Domain = const char*;

struct Attributes {
  uint16_t version;
  uint16_t size;
  std::array<uint32_t, 5> category_color_and_payload_type;
  uint64_t payload;
  enum class Message : int32_t { none, ascii, wide, registered } message_type;
  const void* message;
};
static_assert(offsetof(Attributes, message) == 40);

using Function = void (*)();
struct Callbacks {
  size_t size;
  int (*table_of)(int module, Function*** slots, unsigned* last_id);
};
constexpr uint32_t kCallbacksTable = 1;

const char* text_of(const char* text) { return range_name(text ? text : ""); }

const char* text_of(const wchar_t* text) {
  std::string encoded;
  for (; text && *text; ++text) append_utf8(encoded, *text);
  return range_name(encoded);
}

const char* text_of(const Attributes* event) {
  const bool has_message = event && event->size >= sizeof *event && event->message;
  switch (has_message ? event->message_type : Attributes::Message::none) {
    case Attributes::Message::ascii: return text_of(static_cast<const char*>(event->message));
    case Attributes::Message::wide: return text_of(static_cast<const wchar_t*>(event->message));
    case Attributes::Message::registered: return static_cast<const char*>(event->message);
    default: return "";
  }
}

template <class Work>
auto harmlessly(Work&& work) {
  const KeepErrno keep_errno;
  decltype(work()) result{};
  guarded([&] { result = work(); });
  return result;
}

// Each domain has its own stack. Ranges deeper than this are only counted.
struct Pushed {
  static constexpr size_t kMost = 128;
  std::array<std::pair<Domain, uint64_t>, kMost> ranges{};
  size_t size = 0;
  size_t too_deep = 0;

  int depth_of(Domain domain) const {
    int depth = 0;
    for (size_t i = 0; i < size; ++i) depth += ranges[i].first == domain;
    return depth;
  }
};

template <class Text>
int push_in(Domain domain, Text text) {
  Pushed* const mine = harmlessly([] { return &PerThread<Pushed>::get(); });
  if (!mine) return -1;
  Pushed& pushed = *mine;
  const int depth = pushed.depth_of(domain);
  if (pushed.size == Pushed::kMost) return depth + static_cast<int>(pushed.too_deep++);
  pushed.ranges[pushed.size++] = {domain, harmlessly([&] { return begin_range(domain, text_of(text)); })};
  return depth;
}

void end(uint64_t id) {
  harmlessly([&] { return end_range(id), 0; });
}

int pop_in(Domain domain) {
  if (!PerThread<Pushed>::existing()) return -1;
  Pushed& pushed = PerThread<Pushed>::get();
  if (pushed.too_deep != 0) return pushed.depth_of(domain) + static_cast<int>(--pushed.too_deep);
  for (size_t at = pushed.size; at-- > 0;) {
    if (pushed.ranges[at].first != domain) continue;
    end(pushed.ranges[at].second);
    std::copy(pushed.ranges.begin() + at + 1, pushed.ranges.begin() + pushed.size--,
              pushed.ranges.begin() + at);
    return pushed.depth_of(domain);
  }
  return -1;
}

template <class Text>
uint64_t start_in(Domain domain, Text text) {
  return harmlessly([&] { return begin_range(domain, text_of(text)); });
}

template <class Text>
void mark_in(Domain domain, Text text) {
  harmlessly([&] { return mark(domain, text_of(text)), 0; });
}

template <auto kFunction, class Text>
auto in_default_domain(Text text) {
  return kFunction(nullptr, text);
}

template <class Text>
const char* make_handle(Text text) {
  return harmlessly([&] { return text_of(text); });
}

template <class Text>
const char* register_string(Domain, Text text) {
  return make_handle(text);
}

template <class Text>
void name_thread(uint32_t thread, Text text) {
  harmlessly([&] { return label({.text = text_of(text), .thread = thread}), 0; });
}

template <class Text>
void name_queue(const void* handle, Text text) {
  harmlessly(
      [&] { return label({.text = text_of(text), .handle = reinterpret_cast<uintptr_t>(handle)}), 0; });
}

// Slots are numbered by NVTX's callback ids. Those that stay empty do nothing.
class Table {
 public:
  Table(const Callbacks& callbacks, int module) {
    if (callbacks.table_of(module, &slots_, &last_id_) == 0) slots_ = nullptr;
  }
  void fill(unsigned id, auto*... functions) const {
    const auto set = [&](auto* function) {
      if (slots_ && id <= last_id_ && slots_[id]) *slots_[id] = reinterpret_cast<Function>(function);
      ++id;
    };
    (set(functions), ...);
  }

 private:
  Function** slots_ = nullptr;
  unsigned last_id_ = 0;
};

void install(const Callbacks& callbacks) {
  using Ex = const Attributes*;
  using A = const char*;
  using W = const wchar_t*;
  constexpr int kCore = 1, kCuda = 2, kOpenCl = 3, kCudaRuntime = 4, kDomains = 5;

  const Table core(callbacks, kCore);
  core.fill(1, in_default_domain<mark_in<Ex>, Ex>, in_default_domain<mark_in<A>, A>,
            in_default_domain<mark_in<W>, W>);
  core.fill(4, in_default_domain<start_in<Ex>, Ex>, in_default_domain<start_in<A>, A>,
            in_default_domain<start_in<W>, W>, end);
  core.fill(
      8, in_default_domain<push_in<Ex>, Ex>, in_default_domain<push_in<A>, A>,
      in_default_domain<push_in<W>, W>, +[] { return pop_in(nullptr); });
  core.fill(14, name_thread<A>, name_thread<W>);

  const Table domains(callbacks, kDomains);
  domains.fill(
      1, mark_in<Ex>, start_in<Ex>, +[](Domain, uint64_t id) { end(id); }, push_in<Ex>, pop_in);
  domains.fill(10, register_string<A>, register_string<W>, make_handle<A>, make_handle<W>);

  for (const auto& [module, id] : {std::pair(kCuda, 5), {kOpenCl, 5}, {kCudaRuntime, 3}}) {
    Table(callbacks, module).fill(id, name_queue<A>, name_queue<W>);
  }
}

void offer_injection() {
  if (environment(kVariable).empty()) set_environment(kVariable, own_path());
}

// The ranges that are open belong to the parent's log.
void in_forked_child() {
  forget_ranges_after_fork();
  if (Pushed* const pushed = PerThread<Pushed>::existing()) {
    for (auto& [domain, id] : pushed->ranges) id = 0;
  }
}

}  // namespace

constinit const Backend kBackend{
    .at_load = offer_injection, .in_forked_child = in_forked_child, .when_recording = write_waiting};

// Called once for each module that uses NVTX.
extern "C" [[gnu::visibility("default")]] int InitializeInjectionNvtx2(
    const void* (*export_table)(uint32_t)) {
  const auto* const callbacks =
      static_cast<const Callbacks*>(export_table ? export_table(kCallbacksTable) : nullptr);
  if (!callbacks || callbacks->size < sizeof *callbacks) return 0;
  ensure_loaded();
  install(*callbacks);
  return 1;
}

}  // namespace clprof::shim::nvtx
