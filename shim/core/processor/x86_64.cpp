#if defined(__x86_64__)

#include <algorithm>
#include <array>
#include <cstring>

#include "core/basics/safe_memory.hpp"
#include "core/processor/processor.hpp"
#include "core/processor/registers.hpp"

namespace clprof::shim::processor {
namespace {

bool has_bytes(uintptr_t at, std::initializer_list<uint8_t> wanted) {
  std::array<uint8_t, 4> found{};
  return copy_safely(found.data(), at, wanted.size()) &&
         std::equal(wanted.begin(), wanted.end(), found.begin());
}

// The target of the instruction that ends at `end`.
uintptr_t relative_to(uintptr_t end) { return end + read_safely<int32_t>(end - sizeof(int32_t)); }

}  // namespace

const void* called_before(const void* return_address) {
  const auto end = reinterpret_cast<uintptr_t>(return_address);
  if (has_bytes(end - 6, {0xff, 0x15})) return read_safely<const void*>(relative_to(end));  // call *x(%rip)
  if (!has_bytes(end - 5, {0xe8})) return nullptr;                                          // call
  uintptr_t stub = relative_to(end);
  if (has_bytes(stub, {0xf3, 0x0f, 0x1e, 0xfa})) stub += 4;  // endbr64
  if (has_bytes(stub, {0xf2})) ++stub;                       // bnd
  return has_bytes(stub, {0xff, 0x25}) ? read_safely<const void*>(relative_to(stub + 6))
                                       : nullptr;  // jmp *x(%rip)
}

std::optional<uintptr_t> frame_size_by_prologue(const Prologue& code) {
  constexpr size_t kMostPushes = 5;
  size_t at = 0, pushes = 0;
  for (; pushes < kMostPushes; ++pushes) {
    const size_t length = code[at] == 0x53 ? 1 : code[at] == 0x41 && (code[at + 1] & 0xfc) == 0x54 ? 2 : 0;
    if (length == 0) break;  // no push of %rbx, or of %r12 to %r15
    at += length;
  }
  const uintptr_t pushed = pushes * sizeof(uintptr_t);
  const bool is_on_stack_pointer = code[at] == 0x48 && (code[at + 2] == 0xec || code[at + 2] == 0xc4);
  if (is_on_stack_pointer && code[at + 1] == 0x83) return pushed + code[at + 3];  // sub $n, or add $-128
  if (!is_on_stack_pointer || code[at + 1] != 0x81) return pushed;
  uint32_t size = 0;
  std::memcpy(&size, &code[at + 3], sizeof size);
  return pushed + size;
}

uintptr_t ReturnSlots::next(_Unwind_Context* frame) {
  const uintptr_t slot = _Unwind_GetCFA(frame) - sizeof slot;
  return stack_word_at(slot) == _Unwind_GetIP(frame) ? slot : 0;
}

}  // namespace clprof::shim::processor

// dlsym works out RTLD_NEXT and RTLD_DEFAULT from its return address, so it must be jumped to, not called.
asm(R"(
  .pushsection .text
  .globl dlsym
  .type dlsym, @function
dlsym:
  .cfi_startproc
  endbr64
  mov (%rsp), %rdx
  push %rdi
  .cfi_adjust_cfa_offset 8
  push %rsi
  .cfi_adjust_cfa_offset 8
  sub $8, %rsp
  .cfi_adjust_cfa_offset 8
  call clprof_choose_dlsym
  add $8, %rsp
  .cfi_adjust_cfa_offset -8
  pop %rsi
  .cfi_adjust_cfa_offset -8
  pop %rdi
  .cfi_adjust_cfa_offset -8
  jmp *%rax
  .cfi_endproc
  .size dlsym, . - dlsym
  .popsection
)");

asm(R"(
  .pushsection .text
  .globl clprof_call_on_stack
  .hidden clprof_call_on_stack
  .type clprof_call_on_stack, @function
clprof_call_on_stack:
  .cfi_startproc
  endbr64
  push %rbp
  .cfi_def_cfa_offset 16
  .cfi_offset %rbp, -16
  mov %rsp, %rbp
  .cfi_def_cfa_register %rbp
  mov %rdx, %rsp
  call *%rsi
  leave
  .cfi_def_cfa %rsp, 8
  ret
  .cfi_endproc
  .size clprof_call_on_stack, . - clprof_call_on_stack
  .popsection
)");

#endif
