#pragma once

#include <span>

#include "sampler/python/python_codes.hpp"

namespace clprof::shim::sampler {

// Reads the stacks of threads that go on running meanwhile. It takes no lock, and only ever looks at copies.
class PythonThreads {
 public:
  struct Thread {
    uint32_t id = 0;  // the kernel's
    uintptr_t state = 0;
    uintptr_t mark = 0;  // tells its state from a later one at the same address
  };
  struct Gil {
    uintptr_t from = 0;
    uintptr_t until = 0;
  };

  PythonThreads(const Python& python, OwnMemory& memory);

  // Call before each look at the threads. True if they may not be those that `list` gave.
  bool refresh();
  // Those of the main interpreter, by id.
  std::vector<Thread> list();
  // Outermost first. Calls that begin or end during the reading are left out, so that their time is their
  // caller's. Empty if the thread runs no Python, or no reading passes the checks.
  const std::vector<Frame>& stack(const Thread& thread);
  // A thread that waits for the GIL sleeps on an address in here.
  Gil gil() const { return {gil_, gil_ + (gil_ != 0 ? kGilSize : 0)}; }
  // Call after `stack`.
  bool is_collecting_garbage(const Thread& thread) const;

 private:
  struct RawFrame {
    uintptr_t address = 0;
    uintptr_t code = 0;
    int offset = 0;
    bool is_generator = false;
    bool has_ended = false;

    bool operator==(const RawFrame&) const = default;
  };
  using Reading = std::vector<RawFrame>;  // outermost first
  struct GilState {
    uintptr_t holder;  // the last one, if it is not locked
    uint64_t switches;
    bool is_locked;
  };

  uintptr_t first_state() const;
  bool is_collectors_flag() const;
  GilState read_gil();
  bool try_to_read(const Thread& thread);
  uint32_t id_of(uintptr_t mark) const;
  bool read(const Thread& thread, Reading& frames);
  static void keep_common(Reading& frames, const Reading& other);
  bool has_returned(const RawFrame& frame) const;
  bool name(std::span<const RawFrame> frames);

  const Python::Interpreter& interpreter_;
  const PythonLayout& offsets_;
  const PythonThreadsLayout& layout_;
  OwnMemory& memory_;
  PythonCodes codes_;
  uintptr_t main_ = 0;
  uintptr_t gil_ = 0;
  std::optional<GilState> gil_state_;  // the latest, of this look
  uintptr_t listed_first_ = 0;
  bool is_list_whole_ = false;
  bool has_found_collector_ = false;
  bool is_bottomless_ = false;  // the reading ended before the stack did
  Reading agreed_, latest_;
  std::vector<Frame> stack_;
};

}  // namespace clprof::shim::sampler
