#include "torch/backward.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <list>

#include "core/basics/keep_errno.hpp"
#include "core/basics/per_process.hpp"
#include "core/basics/per_thread.hpp"
#include "core/basics/thread_id.hpp"
#include "core/session.hpp"
#include "core/thread/frame.hpp"
#include "torch/interception.hpp"

namespace clprof::shim::torch {
namespace {

constinit std::atomic<CaptureStack> capture_for_backward = nullptr;

// The stacks of the latest nodes, of all threads. A word has a node's check in its high half, and its stack.
class ForwardStacks {
 public:
  static constexpr uint64_t kNodes = 1 << 19;

  // Zero is no stack.
  uint32_t find(uint64_t thread, uint64_t node) const {
    const uint64_t word = words_ ? slot(thread, node).load(std::memory_order_relaxed) : 0;
    return word >> 32 == check(thread, node) ? static_cast<uint32_t>(word) : 0;
  }
  void keep(uint64_t thread, uint64_t node, uint32_t stack) {
    if (words_) slot(thread, node).store(check(thread, node) << 32 | stack, std::memory_order_relaxed);
  }

 private:
  static uint64_t check(uint64_t thread, uint64_t node) { return mix(mix(0, thread), node) >> 32; }
  // Each thread starts at a place of its own.
  std::atomic_ref<uint64_t> slot(uint64_t thread, uint64_t node) const {
    return std::atomic_ref(words_.get()[(node + (thread * kHashMultiplier >> 45)) % kNodes]);
  }

  // Its pages are not touched until they are used.
  std::unique_ptr<uint64_t, void (*)(void*)> words_{
      static_cast<uint64_t*>(std::calloc(kNodes, sizeof(uint64_t))), std::free};
};
CLPROF_PER_PROCESS Lazy<ForwardStacks> forward_stacks;

struct OpenCall {
  BackwardCall call;
  uint64_t thread_number;
};
using OpenCalls = Guarded<std::list<OpenCall>>;
CLPROF_PER_PROCESS Lazy<OpenCalls> open_calls;

struct LastPass {
  int number = -1;
  BackwardCall call;
};

// A call from inside a backward pass, as checkpointing makes, lies in the ranges of the outer one.
class CallScope {
 public:
  CallScope() {
    const KeepErrno keep_errno;
    guarded([this] {
      const uint32_t outer = library().backward_pass_number() >= 0 ? backward_call(0).thread : 0;
      const OpenCall open{{processor::load_after_patch(capture_for_backward)(),
                           outer != 0 ? outer : static_cast<uint32_t>(thread_id())},
                          library().thread_number()};
      OpenCalls& all = open_calls.get();
      const std::lock_guard lock(all.mutex);
      entry_ = all.value.insert(all.value.begin(), open);
      list_ = &all;
    });
  }
  ~CallScope() {
    if (!list_ || list_ != open_calls.existing()) return;
    const std::lock_guard lock(list_->mutex);
    list_->value.erase(entry_);
  }
  CallScope(const CallScope&) = delete;
  CallScope& operator=(const CallScope&) = delete;

 private:
  OpenCalls* list_ = nullptr;
  std::list<OpenCall>::iterator entry_;
};

using BackwardCalls = Interception<[](auto&& execute) {
  const CallScope scope;
  return execute();
},
                                   ResultInMemory>;

constinit std::atomic<bool> sees_new_nodes = false;
// As this thread last saw it, or zero.
constinit thread_local uint64_t next_node_plus_one = 0;

void note_nodes(uint64_t first, uint64_t end) {
  next_node_plus_one = end + 1;
  const uint32_t stack = processor::load_after_patch(capture_for_backward)();
  for (uint64_t node = end - std::min(end - first, ForwardStacks::kNodes); stack != 0 && node < end; ++node)
    forward_stacks.get().keep(library().thread_number(), node, stack);
}

using NewNodes = Interception<[](auto&& take_number) {
  const uint64_t number = take_number();
  const KeepErrno keep_errno;
  guarded([&] { note_nodes(number, number + 1); });
  return number;
}>;

}  // namespace

bool follow_backward(CaptureStack capture) {
  capture_for_backward = capture;
  constexpr std::string_view kTakeNumber = "_ZN2at15sequence_number17get_and_incrementEv";
  BackwardCalls::begin("libtorch_python", "_ZN5torch8autograd6Engine7executeE");
  NewNodes::begin("libtorch_python", kTakeNumber);
  return sees_new_nodes = NewNodes::begin("libtorch_cpu", kTakeNumber);
}

void note_unseen_nodes() {
  if (!sees_new_nodes.load(std::memory_order_acquire)) return;
  const uint64_t next = library().next_node_number();
  if (next_node_plus_one != 0 && next_node_plus_one <= next) note_nodes(next_node_plus_one - 1, next);
  next_node_plus_one = next + 1;
}

uint32_t forward_stack(uint64_t thread_number, uint64_t node_number) {
  return forward_stacks.get().find(thread_number, node_number);
}

// PyTorch does not say who asked for a pass. When several threads have, it is the one that ran the forward.
BackwardCall backward_call(uint64_t forward_thread) {
  LastPass& last = PerThread<LastPass>::get();
  const int number = library().backward_pass_number();
  if (number == last.number) return last.call;
  auto& [mutex, calls] = open_calls.get();
  const std::lock_guard lock(mutex);
  if (calls.empty()) return {};
  const uint64_t self = library().thread_number();
  auto found = std::ranges::find(calls, forward_thread, &OpenCall::thread_number);
  const bool is_certain = found != calls.end() || calls.size() == 1;
  if (found == calls.end()) found = std::ranges::find(calls, self, &OpenCall::thread_number);
  if (found == calls.end()) found = calls.begin();
  BackwardCall call = found->call;
  call.is_this_threads = found->thread_number == self;
  if (is_certain) last = {number, call};
  return call;
}

}  // namespace clprof::shim::torch
