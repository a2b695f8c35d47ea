// All in the shim that depends on the processor, but for the log's checksum, which the tool shares.
#pragma once

#include <elf.h>
#include <unwind.h>

#include <atomic>
#include <csignal>
#include <cstddef>
#include <cstdint>
#include <span>

namespace clprof::shim::processor {

#if defined(__x86_64__)
inline constexpr size_t kArgumentRegisters = 6;
inline constexpr uint32_t kJumpSlot = R_X86_64_JUMP_SLOT, kGlobalData = R_X86_64_GLOB_DAT;
inline constexpr const char* kOldestGlibc = "GLIBC_2.2.5";
[[gnu::always_inline]] inline void trap() { asm volatile("int3"); }
inline void order_loads() {}
inline void mend_return_addresses(std::span<void*>) {}
#elif defined(__aarch64__)
inline constexpr size_t kArgumentRegisters = 8;
inline constexpr uint32_t kJumpSlot = R_AARCH64_JUMP_SLOT, kGlobalData = R_AARCH64_GLOB_DAT;
inline constexpr const char* kOldestGlibc = "GLIBC_2.17";
// A debugger could not go on past a `brk`.
inline void trap() { raise(SIGTRAP); }
inline void order_loads() { asm volatile("dmb ishld" ::: "memory"); }
// Some releases of libunwind give the byte before each.
inline void mend_return_addresses(std::span<void*> addresses) {
  for (void*& each : addresses)
    each = reinterpret_cast<void*>((reinterpret_cast<uintptr_t>(each) + 3) & ~3UL);
}
#endif

// For a function of ours that the host reaches by a plain load from a table that we have patched. Without the
// fence, it could see the patch and not yet what was stored before it.
template <class T>
T load_after_patch(const std::atomic<T>& value) {
  order_loads();
  return value.load(std::memory_order_relaxed);
}

// The function that a call went to through the caller's PLT or GOT, or null. An entry point that ends in a
// jump has no frame of its own, so only this tells its name.
const void* called_before(const void* return_address);

[[gnu::no_sanitize("address", "thread")]] inline uintptr_t stack_word_at(uintptr_t address) {
  return *reinterpret_cast<const uintptr_t*>(address);
}

// Finds where each return address lies on the stack. It is shown every frame of one walk, innermost first.
class ReturnSlots {
 public:
  // Of the address at which this frame goes on. Zero if it is not on the stack.
  uintptr_t next(_Unwind_Context* frame);

 private:
  // Of the frame before, where the processor has no fixed place for the address.
  [[maybe_unused]] uintptr_t callees_bottom_ = 0, callees_record_ = 0;
};

extern "C" void clprof_call_on_stack(void* state, void (*work)(void*), void* top);

}  // namespace clprof::shim::processor
