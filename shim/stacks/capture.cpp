#include "stacks/capture.hpp"

#include <algorithm>

#include "core/options.hpp"
#include "core/own_time.hpp"
#include "stacks/modules.hpp"
#include "stacks/python.hpp"
#include "stacks/stack_tree.hpp"
#include "stacks/torch_operators.hpp"
#include "stacks/unwinder.hpp"

namespace clprof::shim::stacks {
namespace {

using settings::Stacks;
using Addresses = std::span<void*>;

constexpr size_t kPythonFrames = 128, kPythonFramesInFull = 1024;
// Enough for a PyTorch operator, or for a library between the program and the driver.
constexpr size_t kNearFrames = 48;
constexpr size_t kAllFrames = 256;
constexpr size_t kMaxRemembered = 1 << 15;
// In place of an id: what was digested does not settle the stack.
constexpr uint32_t kLookFurther = UINT32_MAX;

struct Setup {
  Stacks mode;
  const Python* python;
  size_t python_frames;
};
constinit std::atomic<const Setup*> current_setup = nullptr;
constinit std::atomic<uint64_t> unloads_seen = 0;

const Setup& setup() {
  const Setup* known = current_setup.load(std::memory_order_acquire);
  if (known) return *known;
  const log::QuietScope quiet;
  const OwnTime own_time("clprof: looking for Python");
  const Stacks mode = options().stacks;
  unloads_seen = load_counts().unloads;
  auto fresh = std::make_unique<Setup>(Setup{mode, mode != Stacks::off ? Python::find() : nullptr,
                                             mode == Stacks::full ? kPythonFramesInFull : kPythonFrames});
  return current_setup.compare_exchange_strong(known, fresh.get()) ? *fresh.release() : *known;
}

uint64_t digest_of(Addresses addresses, uint64_t seed) {
  for (const void* address : addresses) seed = mix(seed, reinterpret_cast<uintptr_t>(address));
  return seed;
}

// False for a library, and for the C++ bindings when they are compiled into the program but not inlined.
bool is_programs_own_code(const void* caller) {
  const auto module = caller ? module_at(caller) : std::nullopt;
  if (!module || !module->is_program) return false;
  const std::string function = function_in_file(*module, call_before(caller));
  return std::ranges::none_of(std::array{"_ZN2cl", "_ZNK2cl", "_ZN5boost7compute", "_ZNK5boost7compute"},
                              [&](const char* prefix) { return function.starts_with(prefix); });
}

// The outermost and the innermost, in that order.
std::vector<Frame> operators_in(Addresses addresses) {
  std::vector<Frame> operators;
  for (const void* address : has_torch() ? addresses : Addresses()) {
    const char* const name = torch_operator_at(call_before(address));
    if (!name) continue;
    if (operators.size() == 2) operators.erase(operators.begin());
    if (operators.empty() || operators.back().function != name) {
      operators.insert(operators.begin(), {.kind = log::FrameKind::torch_operator, .function = name});
    }
  }
  return operators;
}

// Where there are Python frames, they stand between the interpreter and the native code that it called.
uint32_t define(Session& session, const Setup& setup, Addresses addresses) {
  std::vector<Frame> stack = setup.python ? setup.python->frames(setup.python_frames) : std::vector<Frame>();
  const bool keeps_native = setup.mode == Stacks::full || stack.empty();
  const std::vector<Frame> operators = operators_in(addresses);
  stack.insert(stack.begin(), operators.rbegin(), operators.rend());
  if (keeps_native) {
    const uint32_t interpreter = setup.python && stack.size() > operators.size()
                                     ? native_frame(session, setup.python->address()).module
                                     : 0;
    std::vector<Frame> native;
    for (const void* address : addresses) {
      if (!is_ours(address)) native.push_back(native_frame(session, call_before(address)));
    }
    const auto split =
        interpreter != 0 ? std::ranges::find(native, interpreter, &Frame::module) : native.begin();
    stack.insert(stack.begin(), native.begin(), split);
    stack.insert(stack.end(), split, native.end());
  }
  std::ranges::reverse(stack);
  return define_stack(session, stack);
}

void notice_unloads() {
  if (!current_setup) return;
  const uint64_t unloads = load_counts().unloads;
  if (unloads_seen != unloads && unloads_seen.exchange(unloads) != unloads) ++address_epoch;
}

// A library may be loaded where another was a moment ago, sooner than the next tick.
uint64_t with_fresh_epoch(uint64_t digest) {
  notice_unloads();
  return mix(digest, address_epoch.load(std::memory_order_relaxed));
}

// Each step digests more, and is taken only where the one before is known not to be enough.
uint32_t find_stack(ThreadLog& log, const void* caller) {
  const Setup& how = setup();
  const uint64_t epoch = address_epoch.load(std::memory_order_relaxed);
  if (how.mode == Stacks::off) return (last_direct_call = {caller, epoch, 0}).stack;
  const auto remembered = [&](uint64_t digest, auto&& work_out) {
    if (const auto known = log.stacks.find(digest); known != log.stacks.end()) return known->second;
    const log::QuietScope quiet;
    const OwnTime own_time("clprof: reading a new stack");
    const uint32_t stack = work_out();
    if (log.stacks.size() >= kMaxRemembered) log.stacks.clear();
    return log.stacks[digest] = stack;
  };
  const uint64_t seed = mix(epoch, 1);
  const uint64_t python = how.python ? how.python->digest(seed, how.python_frames) : seed;
  std::array<void*, kAllFrames> buffer;

  if (how.mode == Stacks::automatic) {
    const bool has_python = python != seed;
    uint32_t stack = remembered(has_python ? python : mix(seed, reinterpret_cast<uintptr_t>(caller)), [&] {
      if (has_torch() || (!has_python && !is_programs_own_code(caller))) return kLookFurther;
      buffer[0] = const_cast<void*>(caller);
      return define(log.session(), how, {buffer.data(), has_python ? 0U : 1U});
    });
    if (stack != kLookFurther && !how.python) last_direct_call = {caller, epoch, stack};
    if (stack != kLookFurther) return stack;

    const Addresses near = unwind({buffer.data(), kNearFrames});
    stack = remembered(digest_of(near, mix(has_python ? python : with_fresh_epoch(python), 2)), [&] {
      std::array<void*, kAllFrames> far;
      const Addresses all = has_torch() ? unwind(far) : Addresses();
      if (all.size() > kNearFrames && operators_in(all) != operators_in(near)) return kLookFurther;
      return define(log.session(), how, near);
    });
    if (stack != kLookFurther) return stack;
  }
  const Addresses all = unwind(buffer);
  return remembered(digest_of(all, mix(with_fresh_epoch(python), 3)),
                    [&] { return define(log.session(), how, all); });
}

void in_forked_child() {
  ++address_epoch;
  forget_tree_after_fork();
  forget_operators_after_fork();
}

}  // namespace

constinit const Backend kBackend{.tick = notice_unloads, .in_forked_child = in_forked_child};

uint32_t look_up(ThreadLog& log, const void* caller) {
  uint32_t stack = 0;
  guarded([&] { stack = find_stack(log, caller); });
  return stack;
}

std::vector<Frame> python_stack() {
  const Python* const python = setup().mode != Stacks::off ? setup().python : Python::find();
  return python ? python->frames(kPythonFramesInFull) : std::vector<Frame>();
}

}  // namespace clprof::shim::stacks
