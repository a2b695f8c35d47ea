#if defined(__aarch64__)

#include <utility>

#include "core/basics/safe_memory.hpp"
#include "core/processor/processor.hpp"
#include "core/processor/registers.hpp"

namespace clprof::shim::processor {
namespace {

int64_t signed_bits(uint64_t value, unsigned bits) {
  return static_cast<int64_t>(value << (64 - bits)) >> (64 - bits);
}

// Pointer authentication signs a return address in its upper bits.
bool holds(uintptr_t slot, uintptr_t address) { return (stack_word_at(slot) ^ address) << 16 == 0; }

}  // namespace

const void* called_before(const void* return_address) {
  const uintptr_t call = reinterpret_cast<uintptr_t>(return_address) - 4;
  const auto branch = read_safely<uint32_t>(call);
  if (branch >> 26 != 0x25) return nullptr;  // bl
  uintptr_t stub = call + signed_bits(branch, 26) * 4;
  if (read_safely<uint32_t>(stub) == 0xd503245f) stub += 4;  // bti c
  const auto page = read_safely<uint32_t>(stub), load = read_safely<uint32_t>(stub + 4);
  if ((page & 0x9f00001f) != 0x90000010 || (load & 0xffc003ff) != 0xf9400211)
    return nullptr;  // adrp x16; ldr x17, [x16]
  const int64_t pages = signed_bits((page >> 5 & 0x7ffff) << 2 | (page >> 29 & 3), 21);
  return read_safely<const void*>((stub & ~uintptr_t{0xfff}) + pages * 0x1000 + (load >> 10 & 0xfff) * 8);
}

// Compilers keep the frame pointer in the records of all callees here, so it is seldom unknown.
std::optional<uintptr_t> frame_size_by_prologue(const Prologue&) { return std::nullopt; }

// The callee saved it somewhere in its own frame: beside the frame pointer, if it keeps one.
uintptr_t ReturnSlots::next(_Unwind_Context* frame) {
  constexpr int kFramePointer = 29;
  constexpr uintptr_t kLargestFrame = 1 << 19;
  const uintptr_t address = _Unwind_GetIP(frame), top = _Unwind_GetCFA(frame);
  const uintptr_t bottom = std::exchange(callees_bottom_, top);
  const uintptr_t usual = std::exchange(callees_record_, _Unwind_GetGR(frame, kFramePointer)) + sizeof usual;
  if (top - bottom > kLargestFrame) return 0;
  if (usual >= bottom && usual < top && holds(usual, address)) return usual;
  for (uintptr_t slot = bottom; slot < top; slot += sizeof slot) {
    if (holds(slot, address)) return slot;
  }
  return 0;
}

}  // namespace clprof::shim::processor

// dlsym works out RTLD_NEXT and RTLD_DEFAULT from its return address, so it must be jumped to, not called.
// `hint 34` is `bti c`, for assemblers that lack the name.
asm(R"(
  .pushsection .text
  .balign 4
  .globl dlsym
  .type dlsym, %function
dlsym:
  .cfi_startproc
  hint 34
  stp x29, x30, [sp, -32]!
  .cfi_def_cfa_offset 32
  .cfi_offset 29, -32
  .cfi_offset 30, -24
  mov x29, sp
  stp x0, x1, [sp, 16]
  mov x2, x30
  bl clprof_choose_dlsym
  mov x16, x0
  ldp x0, x1, [sp, 16]
  ldp x29, x30, [sp], 32
  .cfi_restore 29
  .cfi_restore 30
  .cfi_def_cfa_offset 0
  br x16
  .cfi_endproc
  .size dlsym, . - dlsym

  .globl clprof_call_on_stack
  .hidden clprof_call_on_stack
  .type clprof_call_on_stack, %function
clprof_call_on_stack:
  .cfi_startproc
  hint 34
  stp x29, x30, [sp, -16]!
  .cfi_def_cfa_offset 16
  .cfi_offset 29, -16
  .cfi_offset 30, -8
  mov x29, sp
  .cfi_def_cfa_register 29
  mov sp, x2
  blr x1
  mov sp, x29
  .cfi_def_cfa_register sp
  ldp x29, x30, [sp], 16
  .cfi_restore 29
  .cfi_restore 30
  .cfi_def_cfa_offset 0
  ret
  .cfi_endproc
  .size clprof_call_on_stack, . - clprof_call_on_stack
  .popsection
)");

#endif
