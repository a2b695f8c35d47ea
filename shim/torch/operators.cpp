#include "torch/operators.hpp"

#include <algorithm>
#include <utility>

#include "core/basics/keep_errno.hpp"
#include "core/basics/per_thread.hpp"
#include "core/diagnostics.hpp"
#include "core/options.hpp"
#include "core/session.hpp"
#include "log/vocabulary/torch_operators.hpp"
#include "python/python.hpp"
#include "torch/backward.hpp"
#include "torch/interception.hpp"
#include "torch/module_names.hpp"
#include "torch/regions.hpp"
#include "torch/shapes.hpp"

namespace clprof::shim::torch {

// A call that is under way. Its name is copied, since PyTorch may destroy the call on another thread.
struct Level {
  const void* call = nullptr;
  std::string name;
  Shapes shapes;
  uint64_t flops = 0;        // until a command has taken them
  bool hides_inner = false;  // the operators that it calls have no levels

  // For the evaluation of a backward node, which also sums and hands on its gradients.
  bool is_node = false;
  uint64_t forward_thread = 0;
  uint32_t forward_stack = 0;
  const char* python_frame = nullptr;
};

namespace {

// Levels past `depth` are kept for their memory.
struct Levels {
  std::vector<Level> all;
  size_t depth = 0;

  Level& next() { return depth != all.size() ? all[depth] : all.emplace_back(); }

  // Regions that Python code opens need not end in order.
  void end(const void* call) {
    size_t at = depth;
    while (at != 0 && all[at - 1].call != call) --at;
    if (at == 0) return;
    std::rotate(all.begin() + at - 1, all.begin() + at, all.begin() + depth--);
  }
};

constinit bool wants_shapes = false;
constinit std::atomic<bool> has_asked_for_operators = false;

std::unique_ptr<Note> begin_operator(const Call& call) {
  guarded([&] {
    const std::string_view name = library().name_of(&call);
    if (name.starts_with(log::kNodePrefix)) return;
    Levels& levels = PerThread<Levels>::get();
    Level& level = levels.next();
    level.call = &call;
    level.is_node = level.hides_inner = false;
    level.name = name;
    if (wants_shapes) {
      level.shapes.read(call);
      level.flops = flops_of(call, name);
    }
    ++levels.depth;
  });
  return nullptr;
}

void end_level(const void* call) {
  if (Levels* const levels = PerThread<Levels>::existing()) levels->end(call);
}

// With any callback for its operators, PyTorch's own work on a launch-bound step grows by a sixth. So they
// are asked for only where the native stack cannot tell: for shapes, and for compiled regions.
void ask_for_operators() {
  if (has_asked_for_operators.exchange(true)) return;
  const auto end = [](const Call& call, Note*) { end_level(&call); };
  library().add(kOperatorScope, {.begin = begin_operator, .end = end, .needs_inputs = wants_shapes});
}

// torch.compile replaces Python's way of running a frame.
using Compiling = Interception<[](auto&& replace) {
  guarded(ask_for_operators);
  return replace();
}>;

// Which node it is for comes later, in `begin_node`.
struct NodeScope {
  NodeScope() {
    guarded([this] {
      Levels& levels = PerThread<Levels>::get();
      Level& level = levels.next();
      level.call = this;
      level.is_node = true;
      level.hides_inner = false;
      level.name.clear();
      level.flops = level.forward_thread = level.forward_stack = 0;
      const Python* const python = Python::find();
      level.python_frame = python ? python->innermost() : nullptr;
      ++levels.depth;
    });
  }
  ~NodeScope() { end_level(this); }
  NodeScope(const NodeScope&) = delete;
  NodeScope& operator=(const NodeScope&) = delete;
};

using Evaluations = Interception<[](auto&& evaluate) {
  const NodeScope scope;
  return evaluate();
}>;

// Empty unless Python is calling an operator of torch.ops.
std::string operator_that_python_calls() {
  const Python* const python = Python::existing();
  const Object self = python && python->holds_gil() ? python->self_in("__call__") : 0;
  const std::string_view type = self != 0 ? PythonObjects::name_of_type(PythonObjects::type_of(self)) : "";
  if (type.find("OpOverload") == std::string_view::npos) return {};
  const PythonObjects objects;
  std::string name =
      objects.text(objects.attribute(self, type.ends_with("Packet") ? "_qualified_op_name" : "_name"));
  return name.erase(std::min(name.find('.'), name.size()));
}

// A custom operator has no symbol to find on the native stack. Python calls it through torch.ops, and what is
// intercepted here lasts as long as such a call. PyTorch's own functions and modules do not come this way.
void begin_custom_operator(const void* call) {
  const KeepErrno keep_errno;
  guarded([&] {
    const std::string name = operator_that_python_calls();
    if (!log::is_custom_operator(name)) return;
    Levels& levels = PerThread<Levels>::get();
    Level& level = levels.next();
    level.call = call;
    level.is_node = false;
    level.hides_inner = true;
    level.flops = 0;
    level.name = name;
    ++levels.depth;
  });
}

using GuardBegins = Interception<[](auto&& construct, uintptr_t guard) {
  if (!has_asked_for_operators.load(std::memory_order_relaxed))
    begin_custom_operator(reinterpret_cast<const void*>(guard));
  return construct();
}>;

using GuardEnds = Interception<[](auto&& destroy, uintptr_t guard) {
  end_level(reinterpret_cast<const void*>(guard));
  return destroy();
}>;

// Newer releases call a custom_op's Python code past the dispatcher, and so past its callbacks too.
using DirectCalls = Interception<[](auto&& call) {
  const std::unique_ptr<const void, decltype(&end_level)> level(&call, end_level);
  begin_custom_operator(level.get());
  return call();
}>;

std::unique_ptr<Note> begin_node(const Call& call) {
  Levels* const levels = PerThread<Levels>::existing();
  Level* const level = levels && levels->depth != 0 ? &levels->all[levels->depth - 1] : nullptr;
  if (!level || !level->is_node || level->forward_thread != 0) return nullptr;
  level->forward_thread = field_of<uint64_t>(&call, kCallForwardThread);
  guarded([&] {
    level->name = library().name_of(&call);
    level->forward_stack = forward_stack(level->forward_thread, field_of<uint64_t>(&call, kCallNodeNumber));
  });
  return nullptr;
}

uint64_t take_flops(std::span<Level> levels) {
  const bool is_convolution = log::may_have_outer_flops(levels.back().name);
  for (size_t at = levels.size(); at-- > (is_convolution ? 0 : levels.size() - 1);) {
    if (levels[at].flops != 0) return std::exchange(levels[at].flops, 0);
  }
  return 0;
}

}  // namespace

void follow_operators(CaptureStack capture) {
  if (is_followed()) return;
  const Library* const torch = find_library(true);
  if (!torch || is_following.exchange(true)) return;
  wants_shapes = options().shapes && torch->has_shapes;
  if (options().shapes && !wants_shapes)
    say(LogLevel::warn,
        "no shapes are recorded: this PyTorch is a preview of a release that changes their layout");
  if (const Python* const python = Python::find()) follow_modules(*python);
  follow_regions(*torch);
  if (!follow_backward(capture) ||
      !Evaluations::begin("libtorch_cpu", "_ZN5torch8autograd6Engine17evaluate_functionE"))
    say(LogLevel::warn,
        "backward kernels are not tied to their forward lines: this build of PyTorch hides that");
  if (wants_shapes) ask_for_operators();
  if (GuardEnds::begin("libtorch_python", "_ZN5torch3jit29ToIValueAllowNumbersAsTensorsD"))
    GuardBegins::begin("libtorch_python", "_ZN5torch3jit29ToIValueAllowNumbersAsTensorsC");
  DirectCalls::begin("libtorch_python", "PyObject_Vectorcall");
  Compiling::begin("libtorch_python", "_PyInterpreterState_SetEvalFrameFunc");
  torch->add(kBackwardScope, {.begin = begin_node});
  ++address_epoch;
}

Context Context::of_call(bool is_command) {
  Context context;
  Levels* const levels = PerThread<Levels>::existing();
  if (!levels) return context;
  auto& [node, region, outermost, innermost] = context.operators_;
  const std::span open(levels->all.data(), levels->depth);
  for (size_t at = open.size(); at-- > 0;) {
    const Level& level = open[at];
    if (level.is_node) {
      node = &level;
      break;
    }
    if (!innermost) innermost = &level;
    if (!region) (level.name.starts_with(log::kRegionPrefix) ? region : outermost) = &level;
  }
  if (node && outermost && !log::is_custom_operator(outermost->name)) outermost = nullptr;
  context.has_operators_ = innermost && !innermost->hides_inner;
  if (wants_shapes && is_command && innermost) context.flops_ = take_flops(open);

  // With no node, this is what runs when the pass is over, such as the end of DistributedDataParallel's work.
  if (!node && library().backward_pass_number() < 0) return context;
  const BackwardCall call = backward_call(node ? node->forward_thread : 0);
  context.is_backward_ = node || !call.is_this_threads;
  if (!context.is_backward_) return context;
  context.base_ = node && node->forward_stack != 0 ? node->forward_stack : call.stack;
  context.calling_thread_ = call.thread;
  context.python_end_ = node && context.base_ != 0 ? node->python_frame : nullptr;
  return context;
}

Context Context::of_forward() {
  Context context = of_call(false);
  context.operators_ = {nullptr, context.operators_[kRegion]};
  context.has_operators_ = true;
  return context;
}

bool Context::has_shapes() const { return wants_shapes && has_operators_ && operators_[kInnermost]; }

uint64_t Context::digest(uint64_t seed) const {
  for (const Level* level : operators_) {
    if (level) seed = mix(seed, std::hash<std::string>()(level->name));
  }
  if (has_shapes()) seed = mix(operators_[kInnermost]->shapes.digest(seed), flops_);
  return is_backward_ ? mix(mix(seed, 1), uint64_t{base_} << 32 | calling_thread_) : seed;
}

std::vector<Frame> Context::before_python() const {
  if (!is_backward_) return {};
  return {{.kind = log::FrameKind::backward, .function = "backward", .thread = calling_thread_}};
}

std::vector<Frame> Context::after_python(std::span<const Frame> unwound) const {
  std::vector<Frame> frames;
  const auto add = [&](const char* name) {
    if (frames.empty() || frames.back().function != name)
      frames.push_back({.kind = log::FrameKind::operation, .function = name});
  };
  for (const Level* level : operators_) {
    if (level && !level->name.empty())
      add(intern(level->is_node ? log::short_node_name(level->name) : level->name));
  }
  // Under a custom operator, the nearest symbol may be that of the node around it.
  for (const Frame& frame : frames.empty() || unwound.empty() ? unwound : unwound.last(1)) {
    if (std::ranges::count(frames, frame.function, &Frame::function) == 0) frames.push_back(frame);
  }
  if (has_shapes()) {
    frames.back().shapes = operators_[kInnermost]->shapes.text();
    frames.back().flops = flops_;
  }
  return frames;
}

}  // namespace clprof::shim::torch
