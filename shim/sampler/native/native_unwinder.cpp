#include "sampler/native/native_unwinder.hpp"

#include <utility>

#include "core/linking/libraries.hpp"

namespace clprof::shim::sampler {
namespace {

using Base = FrameRule::Base;
using Where = FrameRule::Saved::Where;

constexpr size_t kMostFrames = 256, kMostPlaces = 1 << 14;

}  // namespace

NativeUnwinder::NativeUnwinder(OwnMemory& memory)
    : memory_(memory), interpreter_(find_in_python("Py_IsInitialized")) {}

NativeUnwinder::Owner NativeUnwinder::owner_of(const LoadedLibrary& library) const {
  const std::string& path = library.map().path;
  if (interpreter_ && library.contains(interpreter_)) return Owner::interpreter;
  if (name_starts_with(path, {"libc.so", "libm.so", "libpthread", "libdl", "librt", "ld-", "linux-vdso",
                              "libgcc_s", "libstdc++", "libffi", "_ctypes.", "_cffi_backend."}))
    return Owner::runtime;
  const bool is_of_gpu =
      name_starts_with(path, {"libtorch", "libc10", "libcuda", "libcupti", "libcublas", "libcudnn", "libnccl",
                              "libnv", "libtriton", "libtensorflow", "_pywrap_tensorflow", "libjax", "xla_",
                              "libOpenCL", "libpocl", "libLLVM", "libclang"}) ||
      path.find("/pyopencl") != std::string::npos;
  return is_of_gpu ? Owner::gpu_library : Owner::other;
}

const NativeUnwinder::Place& NativeUnwinder::place_at(uintptr_t address) {
  if (const auto known = places_.find(address); known != places_.end()) return known->second;
  const auto* const pointer = reinterpret_cast<const void*>(address);
  const LibraryPointer library = library_at(pointer);
  static constexpr Place kNowhere;
  if (!library) return kNowhere;  // a library may yet be loaded there
  return places_[address] = {is_ours(pointer) ? Owner::us : owner_of(*library),
                             frame_rule_at(address, *library, memory_)};
}

uintptr_t NativeUnwinder::word_at(uintptr_t address, const Snapshot& snapshot) {
  const size_t index = (address - snapshot.registers.stack_pointer) / sizeof address;
  return index < snapshot.words ? snapshot.stack[index] : memory_.get(address);
}

bool NativeUnwinder::leave_frame(const FrameRule& rule, processor::Registers& registers,
                                 const Snapshot& snapshot) {
  auto& [instruction, stack_pointer, frame_pointer, link] = registers;
  if (rule.base == Base::unknown) return false;
  // The kernel does not tell the frame pointer of a thread that sleeps.
  if (rule.base == Base::frame_pointer && frame_pointer == 0) {
    const auto size =
        processor::frame_size_by_prologue(memory_.copy<processor::Prologue>(rule.frame_pointer_set_at));
    if (!size) return false;
    frame_pointer = stack_pointer + *size;
  }
  uintptr_t base = (rule.base == Base::stack_pointer ? stack_pointer : frame_pointer) + rule.offset;
  if (rule.base == Base::saved_at_frame_pointer) base = word_at(base, snapshot);
  const auto restored = [&, own = frame_pointer, bottom = stack_pointer](FrameRule::Saved saved,
                                                                         uintptr_t in_register) -> uintptr_t {
    if (saved.where == Where::nowhere) return 0;
    const uintptr_t slot = (saved.where == Where::at_base ? base : own) + saved.offset;
    // The tables of an epilogue may still name the slot of a register that has been popped.
    return saved.where == Where::in_register || slot < bottom ? in_register : word_at(slot, snapshot);
  };
  if (base < stack_pointer) return false;
  registers = {.instruction = processor::without_signature(restored(rule.return_address, link)),
               .stack_pointer = base,
               .frame_pointer = restored(rule.frame_pointer, frame_pointer)};
  return instruction != 0;
}

const std::vector<NativeUnwinder::Step>& NativeUnwinder::unwind(const Snapshot& snapshot) {
  if (std::exchange(unloads_, unload_count()) != unload_count() || places_.size() > kMostPlaces)
    places_.clear();
  steps_.clear();
  memory_.forget_pages();
  for (processor::Registers registers = snapshot.registers; steps_.size() < kMostFrames;) {
    const uintptr_t address = registers.instruction - (steps_.empty() ? 0 : 1);
    const Place& place = place_at(address);
    // Only the innermost is sure to be code.
    if (place.owner == Owner::none || (!place.rule && !steps_.empty())) break;
    steps_.push_back({address, place.owner});
    if (place.owner == Owner::interpreter || !place.rule || !leave_frame(*place.rule, registers, snapshot))
      break;
  }
  return steps_;
}

}  // namespace clprof::shim::sampler
