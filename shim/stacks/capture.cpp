#include "stacks/capture.hpp"

#include <algorithm>
#include <utility>

#include "core/basics/per_process.hpp"
#include "core/basics/per_thread.hpp"
#include "core/options.hpp"
#include "core/thread/own_time.hpp"
#include "python/python.hpp"
#include "sources/sources.hpp"
#include "stacks/call_order.hpp"
#include "stacks/stack_tree.hpp"
#include "torch/backward.hpp"
#include "torch/module_names.hpp"
#include "torch/operators.hpp"
#include "torch/regions.hpp"
#include "torch/shapes.hpp"
#include "torch/symbols.hpp"
#include "unwind/entry_points.hpp"
#include "unwind/unwinder.hpp"

namespace clprof::shim::stacks {
namespace {

using settings::Stacks;
using Addresses = std::span<void*>;

constexpr size_t kPythonFrames = 128, kPythonFramesInFull = 1024;
// Enough for a PyTorch operator, or for a library's entry point.
constexpr size_t kNearFrames = 48;
constexpr size_t kAllFrames = 256;
constexpr size_t kMaxRemembered = 1 << 15;
// Remembered in place of a stack's id: calls with this digest can have different stacks.
constexpr uint32_t kAmbiguous = UINT32_MAX;

struct Setup {
  Stacks mode;
  const Python* python;
  size_t python_frames;
};
constinit std::atomic<const Setup*> current_setup = nullptr;

const Setup& setup() {
  const Setup* known = current_setup.load(std::memory_order_acquire);
  if (known) return *known;
  const log::QuietScope quiet;
  const OwnTime own_time("clprof: looking for Python");
  const Stacks mode = options().stacks;
  auto fresh = std::make_unique<Setup>(Setup{mode, mode != Stacks::off ? Python::find() : nullptr,
                                             mode == Stacks::full ? kPythonFramesInFull : kPythonFrames});
  return current_setup.compare_exchange_strong(known, fresh.get()) ? *fresh.release() : *known;
}

// PyTorch's outermost and innermost, in that order. Failing those, a library's entry point.
std::vector<Frame> operators_in(Addresses addresses) {
  std::vector<Frame> operators;
  for (const void* address : torch::is_loaded() ? addresses : Addresses()) {
    const char* const name = torch::operator_at(call_before(address));
    if (!name) continue;
    if (operators.size() == 2) operators.erase(operators.begin());
    if (operators.empty() || operators.back().function != name)
      operators.insert(operators.begin(), {.kind = log::FrameKind::operation, .function = name});
  }
  if (const char* const entry_point = operators.empty() ? entry_point_in(addresses) : nullptr)
    operators.push_back({.kind = log::FrameKind::operation, .function = entry_point});
  return operators;
}

// Finds the id of the calling thread's stack. Reading a stack is slow, so each is remembered by a digest of
// what is quick to get. Unwinding takes the longest, and is left out where the rest settles the stack.
class Finder {
 public:
  Finder(ThreadLog& log, const Setup& how, const torch::Context& context)
      : log_(log), how_(how), context_(context), python_span_{how.python_frames, context.python_end()} {
    const uint64_t seed = context.digest(mix(epoch_, 1));
    digest_ = how.python ? python_digest(seed) : seed;
    has_python_ = digest_ != seed;
  }

  // Whether the user's line is known without unwinding: from Python's frames, or from the forward pass.
  bool has_line() const { return has_python_ || context_.base() != 0; }
  bool has_python() const { return has_python_; }
  uint32_t without_unwinding() {
    return remembered(mix(digest_, 2), [&] { return define({}, false); });
  }

  uint32_t by_caller(const void* caller, const char* name) {
    return remembered(mix(digest_, reinterpret_cast<uintptr_t>(caller ? caller : name)),
                      [&] { return define_if_caller_settles(caller); });
  }

  // Checks the return addresses where they lay the last time, and unwinds only if they differ. With the line
  // known, the native frames only name the operator, so the near ones usually do.
  [[gnu::noinline]] uint32_t by_trail(Trailhead head) {
    Trails& trails = PerThread<Trails>::get();
    const uint64_t digest = how_.python || torch::is_followed() ? digest_ : Trails::kPlain;
    if (const uint32_t stack = trails.find(digest, head)) return stack;
    Trails::Unwound unwound{kAmbiguous};
    if (has_line()) unwound = by_near_frames();
    if (unwound.stack == kAmbiguous) unwound = by_all_frames();
    trails.keep(digest, head, unwound);
    return unwound.stack;
  }

  [[gnu::noinline]] Trails::Unwound by_all_frames() {
    std::array<void*, kAllFrames> buffer;
    const Addresses all = unwind(buffer);
    const uint64_t digest = with_addresses(all, 4);
    return {remembered(digest, [&] { return define(all, how_.mode == Stacks::full); }), digest, kAllFrames};
  }

 private:
  [[gnu::noinline]] Trails::Unwound by_near_frames() {
    std::array<void*, kNearFrames> buffer;
    const Addresses near = unwind(buffer);
    const uint64_t digest = with_addresses(near, 3);
    const uint32_t stack = remembered(digest, [&] {
      std::vector<void*> far(kAllFrames);
      const bool is_cut = near.size() == kNearFrames && !context_.has_operators();
      return is_cut && operators_in(unwind(far)) != operators_in(near) ? kAmbiguous : define(near, false);
    });
    return {stack, digest, kNearFrames};
  }

  uint64_t python_digest(uint64_t seed) const {
    uint64_t modules = 0;
    const uint64_t frames = how_.python->digest(seed, python_span_, torch::AddToDigest{modules});
    return modules != 0 ? mix(frames, torch::digest_of_names(*how_.python, python_span_, modules)) : frames;
  }

  uint64_t with_addresses(Addresses addresses, uint64_t salt) const {
    uint64_t digest = mix(mix(digest_, salt), address_epoch.load(std::memory_order_relaxed));
    for (const void* address : addresses) digest = mix(digest, reinterpret_cast<uintptr_t>(address));
    return digest;
  }

  uint32_t remembered(uint64_t digest, auto&& read_stack) {
    if (const uint32_t* const known = log_.stacks.find_in_loop(digest)) return *known;
    const log::QuietScope quiet;
    const OwnTime own_time("clprof: reading a new stack");
    torch::follow_operators(capture_for_backward);
    const uint32_t stack = read_stack();
    if (log_.stacks.size() >= kMaxRemembered) log_.stacks = {};
    return log_.stacks.set(digest, stack);
  }

  uint32_t define_if_caller_settles(const void* caller) {
    if (torch::is_loaded()) return kAmbiguous;
    std::vector<void*> buffer(kAllFrames);
    const bool has_operator =
        caller ? is_in_numerical_library(caller) : !operators_in(unwind(buffer)).empty();
    return has_operator ? kAmbiguous : define({}, false);
  }

  // A backward pass hangs below its forward operator, so what led to the interpreter is left out.
  std::vector<const void*> native_part(Addresses addresses) const {
    const bool is_cut = context_.base() != 0 && how_.python;
    const uint32_t interpreter = is_cut ? native_frame(log_.session(), how_.python->address()).module : 0;
    std::vector<const void*> native;
    for (const void* address : addresses) {
      if (is_ours(address)) continue;
      if (is_cut && native_frame(log_.session(), call_before(address)).module == interpreter) break;
      native.push_back(address);
    }
    return native;
  }

  uint32_t define(Addresses addresses, bool keeps_native) const {
    const bool is_mixed = keeps_native && context_.base() == 0;
    std::vector<Frame> python =
        how_.python ? how_.python->frames(python_span_, is_mixed) : std::vector<Frame>();
    if (!python.empty()) torch::name_modules(*how_.python, python);
    const bool is_all_native = python.empty() && context_.base() == 0;
    const std::vector<const void*> native =
        native_part(keeps_native || is_all_native ? addresses : Addresses());
    const std::vector<size_t> inside = is_mixed && !python.empty()
                                           ? native_frames_inside(*how_.python, python, native)
                                           : std::vector(python.size(), native.size());

    std::vector<Frame> stack;
    size_t left = native.size();
    const auto add_native_until = [&](size_t count) {
      for (; left > count; --left)
        stack.push_back(native_frame(log_.session(), call_before(native[left - 1])));
    };
    const auto add = [&](const std::vector<Frame>& frames) {
      stack.insert(stack.end(), frames.begin(), frames.end());
    };
    if (is_all_native) add_native_until(0);
    add(context_.before_python());
    for (size_t i = python.size(); i-- != 0;) {
      add_native_until(inside[i]);
      stack.emplace_back(python[i]).entry = 0;
    }
    add(context_.after_python(context_.has_operators() ? std::vector<Frame>() : operators_in(addresses)));
    add_native_until(0);
    return define_stack(log_.session(), context_.base(), stack);
  }

  ThreadLog& log_;
  const Setup& how_;
  const torch::Context& context_;
  const Python::Span python_span_;
  const uint64_t epoch_ = address_epoch.load(std::memory_order_relaxed);
  uint64_t digest_ = 0;
  bool has_python_ = false;
};

// Tries the ways to tell a stack from the cheapest on. Each gives kAmbiguous where calls that look the same
// to it have been seen to have different stacks.
uint32_t find_stack(ThreadLog& log, Trailhead head, Call call) {
  const Setup& how = setup();
  if (how.mode == Stacks::off) return 0;
  if (torch::is_followed()) torch::note_unseen_nodes();
  const torch::Context context = torch::Context::of_call(call.is_command);
  Finder finder(log, how, context);
  if (how.mode == Stacks::full && finder.has_line()) return finder.by_all_frames().stack;

  // PyTorch has named the operator and Python the line, so the native frames have nothing to add.
  if (context.has_operators() && finder.has_line()) return finder.without_unwinding();
  // Outside PyTorch, Python's frames and the address of the call are usually enough.
  if (finder.has_python() && !torch::is_followed()) {
    if (const uint32_t stack = finder.by_caller(head.caller, call.name); stack != kAmbiguous) return stack;
  }
  return finder.by_trail(head);
}

// Regions are followed from the import on, since one may be open before the first GPU call.
void before_entry_point(void*, std::string_view name) {
  if (name != "PyInit__C") return;
  torch::note_import();
  if (const torch::Library* const library = torch::find_library(false)) torch::follow_regions(*library);
}

void in_forked_child() {
  Trails::forget_expected();
  check_libunwind_after_fork();
}

// A library that binds to libc before us has a dlclose of its own, and so has libc.
void tick_stacks() {
  static constinit uint64_t last_reading = 0;
  if (current_setup && now() - last_reading >= kSecond) last_reading = now(), read_libraries();
  if (current_setup && !is_preloaded()) libraries();  // no dlclose reaches us then
  log_sources();
}

}  // namespace

constinit const Backend kBackend{.at_load = torch::note_if_loaded,
                                 .tick = tick_stacks,
                                 .at_exit = [](uint64_t) { log_last_sources(); },
                                 .catch_up =
                                     [](uint64_t) {
                                       log_last_sources();
                                       return uint64_t{0};
                                     },
                                 .in_forked_child = in_forked_child,
                                 .before_entry_point = before_entry_point};

uint32_t look_up(ThreadLog& log, Trailhead head, Call call) {
  uint32_t stack = 0;
  guarded([&] { stack = find_stack(log, head, call); });
  return stack;
}

uint32_t capture_for_backward() {
  ThreadLog* const log = Session::existing() ? ThreadLog::current() : nullptr;
  if (!log) return 0;
  const torch::Context context = torch::Context::of_forward();
  Finder finder(*log, setup(), context);
  return finder.has_line() ? finder.without_unwinding() : finder.by_trail({__builtin_frame_address(0)});
}

void before_first_launch() {
  if (torch::is_ready() && setup().mode != Stacks::off) torch::follow_operators(capture_for_backward);
}

std::vector<Frame> python_stack() {
  const Python* const python = Python::find();
  return python ? python->frames({kPythonFramesInFull}) : std::vector<Frame>();
}

}  // namespace clprof::shim::stacks
