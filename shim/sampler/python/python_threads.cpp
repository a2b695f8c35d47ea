#include "sampler/python/python_threads.hpp"

#include <pthread.h>
#include <algorithm>
#include <map>

#include "python/names.hpp"

namespace clprof::shim::sampler {
namespace {

constexpr size_t kMostThreads = 1 << 14, kInnerFrames = 1024;
// Reading a stack takes time in line with its depth, so past this the outer frames are given up.
constexpr size_t kDeepest = 1 << 14;
constexpr int kTries = 6, kReadingsOfMoving = 4;

}  // namespace

PythonThreads::PythonThreads(const Python& python, OwnMemory& memory)
    : interpreter_(python.interpreter()),
      offsets_(python.layout()),
      layout_(*std::ranges::find(kPythonThreadsLayouts, offsets_.minor, &PythonThreadsLayout::minor)),
      memory_(memory),
      codes_(python, layout_, memory) {}

// A new thread goes to the front of the list.
bool PythonThreads::refresh() {
  main_ =
      interpreter_.main && interpreter_.first_thread && interpreter_.is_running() ? interpreter_.main() : 0;
  gil_state_.reset();
  if (main_ != 0 && !has_found_collector_) has_found_collector_ = is_collectors_flag();
  return !is_list_whole_ || first_state() != listed_first_;
}

// Before 3.11, the interpreter's state is on the heap, and may be freed.
uintptr_t PythonThreads::first_state() const {
  if (main_ == 0) return 0;
  return layout_.minor < 11 ? memory_.copy(main_ + kFirstThread) : interpreter_.first_thread(main_);
}

// The thread may have ended, so libc is given a copy of its descriptor. A clock's number holds the id.
uint32_t PythonThreads::id_of(uintptr_t mark) const {
  if (layout_.minor >= 11) return static_cast<uint32_t>(mark);
  alignas(64) const auto descriptor = memory_.copy<std::array<uintptr_t, 128>>(mark);
  clockid_t clock = 0;
  const bool is_known = pthread_getcpuclockid(reinterpret_cast<pthread_t>(descriptor.data()), &clock) == 0;
  return is_known ? static_cast<uint32_t>(~(clock >> 3)) : 0;
}

std::vector<PythonThreads::Thread> PythonThreads::list() {
  listed_first_ = first_state();
  is_list_whole_ = true;
  gil_ = main_ == 0           ? 0
         : layout_.minor < 12 ? interpreter_.runtime + layout_.gil
                              : memory_.copy(main_ + layout_.gil);
  std::map<uint32_t, Thread> by_id;
  memory_.forget_pages();
  uintptr_t state = listed_first_;
  for (size_t seen = 0; state != 0 && seen < kMostThreads; ++seen, state = memory_.get(state + kNextThread)) {
    const uintptr_t mark = memory_.get(state + layout_.thread_id);
    const uint32_t id = id_of(mark);
    // Until a thread has started, its state has no id, or that of the older thread which made it.
    if (id == 0 || !by_id.insert_or_assign(id, Thread{id, state, mark}).second) is_list_whole_ = false;
  }
  std::vector<Thread> threads;
  threads.reserve(by_id.size());
  for (const auto& [id, thread] : by_id) threads.push_back(thread);
  return threads;
}

// False if what it found cannot be a stack.
bool PythonThreads::read(const Thread& thread, Reading& frames) {
  frames.clear();
  memory_.forget_pages();
  if (main_ == 0 || memory_.get(thread.state + layout_.thread_id) != thread.mark) return true;
  uintptr_t at = memory_.get(thread.state + offsets_.thread_frame);
  if (at != 0 && offsets_.cframe_frame >= 0) at = memory_.copy(at + offsets_.cframe_frame);
  for (size_t seen = 0; at != 0 && frames.size() < kDeepest; at = memory_.get(at + offsets_.frame_previous)) {
    if (++seen > 4 * kDeepest) return false;
    const char owner = offsets_.frame_owner != 0 ? memory_.get<char>(at + offsets_.frame_owner) : char{};
    if (owner >= kFirstInternalOwner) continue;
    RawFrame frame{at, memory_.get(at + offsets_.frame_code) & ~kPointerFlags};
    if (frame.code == 0) return false;
    if (layout_.minor < 11) {
      const int64_t index = memory_.get<int>(at + offsets_.frame_position);
      frame.offset = static_cast<int>(index * (layout_.minor == 9 ? 1 : kInstructionSize));
      frame.has_ended = memory_.get<char>(at + layout_.frame_state) != layout_.state_executing;
    } else {
      frame.offset = static_cast<int>(memory_.get(at + offsets_.frame_position) - frame.code -
                                      offsets_.code_instructions);
      frame.is_generator = owner == kOwnedByGenerator;
    }
    frames.push_back(frame);
  }
  std::ranges::reverse(frames);
  // A generator that has just yielded has lost its caller.
  return frames.empty() || frames.size() == kDeepest || !(frames[0].is_generator || frames[0].has_ended);
}

// The memory of a frame that has returned stays as it was, so it can be taken for a live one.
bool PythonThreads::has_returned(const RawFrame& frame) const {
  if (layout_.minor < 11) return frame.has_ended;
  const auto opcode = memory_.copy<uint8_t>(frame.code + offsets_.code_instructions + frame.offset);
  return frame.offset >= 0 && std::ranges::count(layout_.returns, opcode) != 0;
}

// False if it had to stop early, at code that is not known yet.
bool PythonThreads::name(std::span<const RawFrame> frames) {
  stack_.clear();
  bool are_all_known = true;
  const DeepStack deep(frames.size(), kInnerFrames);
  if (is_bottomless_) stack_.push_back(DeepStack::kLeftOut);
  for (size_t index = frames.size(); const RawFrame& frame : frames) {
    if (frame.has_ended) break;
    if (deep.is_first_left_out(--index) && are_all_known) stack_.push_back(DeepStack::kLeftOut);
    if (deep.leaves_out(index)) continue;
    const PythonCodes::Known* const known = codes_.find(frame.code);
    are_all_known &= known != nullptr;
    if (!are_all_known) continue;
    const Code& code = known->code;
    if (layout_.minor >= 11) {
      if (frame.offset < -kInstructionSize || frame.offset >= code.size) return false;
      if (frame.offset < code.first_traceable && !frame.is_generator) continue;
    }
    const int line = code.lines.line_at(frame.offset);
    stack_.push_back({.kind = log::FrameKind::python,
                      .function = known->function,
                      .file = known->file,
                      .line = static_cast<uint32_t>(line > 0 ? line : code.first_line),
                      .first_line = static_cast<uint32_t>(code.first_line)});
  }
  return are_all_known;
}

// Cuts `frames` to what `other` agrees with. The innermost that is left may have moved on between the two.
void PythonThreads::keep_common(Reading& frames, const Reading& other) {
  auto [ours, theirs] = std::ranges::mismatch(frames, other);
  if (ours != frames.end() && theirs != other.end() && ours->address == theirs->address &&
      ours->code == theirs->code)
    ++ours;
  frames.erase(ours, frames.end());
}

PythonThreads::GilState PythonThreads::read_gil() {
  const auto words = memory_.copy<std::array<uintptr_t, 4>>(gil_);
  return *(gil_state_ = GilState{words[kGilHolder / 8], words[kGilSwitches / 8],
                                 static_cast<int>(words[kGilLocked / 8]) == 1});
}

// Only the thread that holds the GIL changes its frames. A reading of that one can join frames of different
// instants, but hardly the same ones time after time.
bool PythonThreads::try_to_read(const Thread& thread) {
  const GilState before = gil_state_ ? *gil_state_ : read_gil();
  if (!read(thread, agreed_)) return false;
  if (agreed_.empty()) return true;
  is_bottomless_ = agreed_.size() == kDeepest;
  const bool was_still = before.holder != thread.state && read_gil().switches == before.switches;
  for (int readings = 1; !was_still && readings < kReadingsOfMoving; ++readings) {
    if (!read(thread, latest_)) return false;
    keep_common(agreed_, latest_);
  }
  while (!was_still && !agreed_.empty() && has_returned(agreed_.back())) agreed_.pop_back();
  return name(agreed_) && !stack_.empty();
}

const std::vector<Frame>& PythonThreads::stack(const Thread& thread) {
  stack_.clear();
  for (int tries = 0; tries < kTries; ++tries) {
    codes_.begin_round();
    if (try_to_read(thread)) break;
  }
  return stack_;
}

// The flag's place is not the same in every build. The true one is soon followed by the lists gc.garbage and
// gc.callbacks.
bool PythonThreads::is_collectors_flag() const {
  const auto is_list = [&](uintptr_t object) {
    const uintptr_t name = memory_.copy(memory_.copy(object + kObjectType) + kTypeName);
    return memory_.copy<std::array<char, 5>>(name) == std::to_array("list");
  };
  const auto next = memory_.copy<std::array<uintptr_t, 3>>(main_ + layout_.is_collecting + sizeof(uintptr_t));
  return is_list(next[1]) && (is_list(next[0]) || is_list(next[2]));
}

bool PythonThreads::is_collecting_garbage(const Thread& thread) const {
  return has_found_collector_ && gil_state_ && gil_state_->holder == thread.state && gil_state_->is_locked &&
         memory_.copy<int>(main_ + layout_.is_collecting) == 1;
}

}  // namespace clprof::shim::sampler
