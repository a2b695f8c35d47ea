#pragma once

#include <unordered_map>
#include <vector>

#include "sampler/native/frame_rules.hpp"
#include "sampler/native/snapshot.hpp"

namespace clprof::shim::sampler {

// Unwinds another thread's stack from a snapshot. What lies beyond the copy is read from the stack itself.
class NativeUnwinder {
 public:
  enum class Owner : uint8_t { none, us, runtime, interpreter, gpu_library, other };
  struct Step {
    uintptr_t address;  // of the instruction, or in the call
    Owner owner;
  };

  explicit NativeUnwinder(OwnMemory& memory);

  bool is_in_python_program() const { return interpreter_ != nullptr; }
  // Innermost first. It ends at the first frame of Python's interpreter, or where the tables lead no further.
  const std::vector<Step>& unwind(const Snapshot& snapshot);

 private:
  struct Place {
    Owner owner = Owner::none;
    std::optional<FrameRule> rule;
  };
  const Place& place_at(uintptr_t address);
  Owner owner_of(const LoadedLibrary& library) const;
  uintptr_t word_at(uintptr_t address, const Snapshot& snapshot);
  bool leave_frame(const FrameRule& rule, processor::Registers& registers, const Snapshot& snapshot);

  OwnMemory& memory_;
  const void* interpreter_;  // an address in it
  std::unordered_map<uintptr_t, Place> places_;
  uint64_t unloads_ = 0;
  std::vector<Step> steps_;
};

}  // namespace clprof::shim::sampler
