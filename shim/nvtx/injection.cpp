// NVTX is compiled into each module that uses it, and calls a tool through a table that the tool fills. We
// fill it ourselves, so that ranges work before CUDA starts, and without it. Its interface is fixed, and
// small enough to declare here, which lets a build with no CUDA headers have it.
#include <dlfcn.h>

#include <array>
#include <cstring>

#include "core/basics/keep_errno.hpp"
#include "core/basics/per_thread.hpp"
#include "core/basics/spare_stack.hpp"
#include "core/basics/utf8.hpp"
#include "core/diagnostics.hpp"
#include "core/process/process.hpp"
#include "core/session.hpp"
#include "nvtx/backend.hpp"
#include "nvtx/payloads.hpp"
#include "nvtx/ranges.hpp"
#include "nvtx/transfers.hpp"
#include "settings/ascii.hpp"

namespace clprof::shim::nvtx {
namespace {

constexpr const char* kVariable = "NVTX_INJECTION64_PATH";

// A domain's handle, and a registered string's, is its interned text. The default domain's is null.
using Domain = const char*;

struct Attributes {
  uint16_t version;
  uint16_t size;
  std::array<uint32_t, 3> category_and_color;
  uint32_t payload_type, payload_count;
  const Payload* payloads;  // or a number, unless the type is `kPayloads`
  enum class Message : int32_t { none, ascii, wide, registered } message_type;
  const void* message;
};
static_assert(offsetof(Attributes, message) == 40);

constexpr uint32_t kPayloads = 0xdfbd0009;

using Function = void (*)();
struct Callbacks {
  size_t size;
  int (*table_of)(int module, Function*** slots, unsigned* last_id);
};
constexpr uint32_t kCallbacksTable = 1;

// What an extension of NVTX tells its tool.
struct Extension {
  struct Segment {
    size_t id, slot_count;
    Function* slots;
  };
  uint16_t version, size, id, compatibility;
  size_t segment_count;
  const Segment* segments;
};
constexpr uint16_t kPayloadExtension = 2;

constinit std::atomic<bool> has_offered = false;

using Payloads = std::span<const Payload>;
Payloads payloads_at(const Payload* first, size_t count) { return {first, first ? count : 0}; }

std::string_view in_utf8(const char* text) { return text ? text : ""; }

std::string in_utf8(const wchar_t* text) {
  std::string encoded;
  for (; text && *text; ++text) append_utf8(encoded, *text);
  return encoded;
}

const char* text_of(Domain, const char* text) { return range_name(in_utf8(text)); }
const char* text_of(Domain, const wchar_t* text) { return range_name(in_utf8(text)); }
const char* text_of(Domain domain, Payloads payloads) { return range_name(name_in(domain, payloads)); }

const char* text_of(Domain domain, const Attributes* event) {
  if (!event || event->size < sizeof *event) return "";
  switch (event->message ? event->message_type : Attributes::Message::none) {
    case Attributes::Message::registered:
    case Attributes::Message::ascii: return text_of(domain, static_cast<const char*>(event->message));
    case Attributes::Message::wide: return text_of(domain, static_cast<const wchar_t*>(event->message));
    default:
      return event->payload_type == kPayloads
                 ? text_of(domain, payloads_at(event->payloads, event->payload_count))
                 : "";
  }
}

template <class Work>
auto harmlessly(Work&& work) {
  decltype(work()) result{};
  with_room([&] {
    const KeepErrno keep_errno;
    guarded([&] { result = work(); });
  });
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

// NCCL puts its payloads in an event's attributes.
Payloads payloads_of(const Attributes* event) {
  const bool has_some = event && event->size >= sizeof *event && event->payload_type == kPayloads;
  return has_some ? payloads_at(event->payloads, event->payload_count) : Payloads();
}
Payloads payloads_of(Payloads payloads) { return payloads; }
Payloads payloads_of(const void*) { return {}; }

template <class Text>
uint64_t begin_pushed(Domain domain, Text text) {
  if (const auto transfer = next_transfer(domain, payloads_of(text))) note_transfer(*transfer);
  return begin_range(domain, text_of(domain, text));
}

template <class Text>
int push_in(Domain domain, Text text) {
  Pushed* const mine = harmlessly([] { return &PerThread<Pushed>::get(); });
  if (!mine) return -1;
  Pushed& pushed = *mine;
  const int depth = pushed.depth_of(domain);
  if (pushed.size == Pushed::kMost) return depth + static_cast<int>(pushed.too_deep++);
  pushed.ranges[pushed.size++] = {domain, harmlessly([&] { return begin_pushed(domain, text); })};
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
  return harmlessly([&] { return begin_range(domain, text_of(domain, text)); });
}

template <class Text>
void mark_in(Domain domain, Text text) {
  harmlessly([&] { return mark(domain, text_of(domain, text)), 0; });
}

template <auto kFunction, class Text>
auto in_default_domain(Text text) {
  return kFunction(nullptr, text);
}

// Most registered strings never name a range, so one counts as a name only when it does.
template <class Text>
const char* register_string(Domain, Text text) {
  return harmlessly([&] { return intern(in_utf8(text)); });
}

// XLA takes a handle for its domain as a sign that Nsight is watching. It then sends its annotations here
// instead of to its own profiler, whose kernels lose their operations' names.
template <class Text>
Domain create_domain(Text text) {
  return harmlessly([&]() -> Domain {
    const auto name = in_utf8(text);
    const bool is_refused = name == "TSL" && settings::trimmed(environment("CLPROF_XLA_RANGES")) != "1";
    return is_refused ? nullptr : intern(name);
  });
}

template <class Text>
void name_thread(uint32_t thread, Text text) {
  harmlessly([&] { return label({.text = text_of(nullptr, text), .thread = thread}), 0; });
}

template <class Text>
void name_queue(const void* handle, Text text) {
  harmlessly([&] {
    return label({.text = text_of(nullptr, text), .handle = reinterpret_cast<uintptr_t>(handle)}), 0;
  });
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
  domains.fill(10, register_string<A>, register_string<W>, create_domain<A>, create_domain<W>);

  for (const auto& [module, id] : {std::pair(kCuda, 5), {kOpenCl, 5}, {kCudaRuntime, 3}}) {
    Table(callbacks, module).fill(id, name_queue<A>, name_queue<W>);
  }
}

// NCCL ends some of its ranges through this extension. Events with times of their own are not taken.
void install_payloads(const Extension::Segment& segment) {
  size_t id = 0;
  const auto fill = [&](auto*... functions) {
    ((id < segment.slot_count ? void(segment.slots[id++] = reinterpret_cast<Function>(functions)) : void()),
     ...);
  };
  fill(
      +[](Domain domain, const Schema* schema) {
        return harmlessly([&] { return schema ? register_schema(domain, *schema) : 0; });
      },
      +[](Domain domain, const Enumeration* values) {
        return harmlessly([&] { return values ? register_enumeration(domain, *values) : 0; });
      },
      +[](Domain domain, const Payload* first, size_t count) { mark_in(domain, payloads_at(first, count)); },
      +[](Domain domain, const Payload* first, size_t count) {
        return push_in(domain, payloads_at(first, count));
      },
      +[](Domain domain, const Payload*, size_t) { return pop_in(domain); },
      +[](Domain domain, const Payload* first, size_t count) {
        return start_in(domain, payloads_at(first, count));
      },
      +[](Domain, uint64_t id, const Payload*, size_t) { end(id); }, +[](Domain) -> uint8_t { return 1; });
}

// Each library chooses its tool at its first NVTX call, and Proton puts itself in the variable while it runs.
void notice_other_tool(void* handle, std::string_view name) {
  static constinit std::atomic<bool> has_said = false;
  if (name != "InitializeInjectionNvtx2" || !has_offered || handle == RTLD_NEXT || handle == RTLD_DEFAULT)
    return;
  const void* const tool = libc_dlsym()(handle, name.data());
  if (!tool || is_ours(tool) || has_said.exchange(true)) return;
  const std::string loss = "some NVTX ranges are not recorded: the program has set " +
                           std::string(kVariable) + " to " + std::string(environment(kVariable));
  Session::existing() ? Session::existing()->report_loss(loss) : say(LogLevel::warn, loss);
}

}  // namespace

constinit const Backend kBackend{.at_load = offer_injection,
                                 .in_forked_child = keep_schemas_after_fork,
                                 .before_entry_point = notice_other_tool,
                                 .when_recording = write_waiting};

void offer_injection() {
  if (environment(kVariable).empty()) set_environment(kVariable, own_path());
  has_offered = environment(kVariable) == own_path();
}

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

// The same, for each extension that a module uses.
extern "C" [[gnu::visibility("default")]] int InitializeInjectionNvtxExtension(const Extension* extension) {
  if (!extension || extension->id != kPayloadExtension || extension->segment_count == 0) return 0;
  ensure_loaded();
  install_payloads(extension->segments[0]);
  return 1;
}

}  // namespace clprof::shim::nvtx
