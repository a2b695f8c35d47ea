#include "core/linking/patching.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include "core/basics/per_process.hpp"
#include "core/linking/libraries.hpp"

namespace clprof::shim {
namespace {

// Another thread must not seal a page between our opening it and our store.
CLPROF_PER_PROCESS std::mutex overwriting;

// What the loader has left the page with.
int protection_of(const LoadedLibrary& library, uintptr_t page, uintptr_t mask) {
  int protection = -1;
  for (const Elf64_Phdr& segment : library.segments()) {
    const uintptr_t start = library.map().bias + segment.p_vaddr, end = start + segment.p_memsz;
    if (page < (start & mask) || page >= end) continue;
    if (segment.p_type == PT_GNU_RELRO && page < (end & mask)) return PROT_READ;
    if (segment.p_type == PT_LOAD)
      protection =
          PROT_READ | (segment.p_flags & PF_W ? PROT_WRITE : 0) | (segment.p_flags & PF_X ? PROT_EXEC : 0);
  }
  return protection;
}

}  // namespace

bool overwrite(const LoadedLibrary& library, uint64_t& word, uint64_t value) {
  const uintptr_t mask = -static_cast<uintptr_t>(getpagesize()),
                  page = reinterpret_cast<uintptr_t>(&word) & mask;
  const int protection = protection_of(library, page, mask);
  const auto protect = [&](int as) { return mprotect(reinterpret_cast<void*>(page), 1, as) == 0; };
  const std::lock_guard lock(overwriting);
  if (protection < 0 || !protect(protection | PROT_WRITE)) return false;
  std::atomic_ref(word).store(value);
  protect(protection);
  return true;
}

// The entry is an offset among the strings, so the name loses its first letter.
void hide_soname(void* handle) {
  const LibraryPointer library = library_at(static_cast<const link_map*>(handle)->l_ld);
  Elf64_Dyn* const soname = library ? library->dynamic_entry(DT_SONAME) : nullptr;
  if (soname && overwrite(*library, soname->d_un.d_val, soname->d_un.d_val + 1))
    read_libraries(library.get());
}

bool redirect_import(const LoadedLibrary& library, std::string_view start, void* replacement,
                     std::atomic<void*>& original) {
  bool is_done = false;
  library.each_import([&](std::string_view name, uint64_t& slot) {
    if (!name.starts_with(start)) return;
    void* const real =
        find_global(name.data()) ?: find_near(reinterpret_cast<void*>(library.map().dynamic), name.data());
    void* known = nullptr;
    if (real && (original.compare_exchange_strong(known, real) || known == real))
      is_done |= overwrite(library, slot, reinterpret_cast<uintptr_t>(replacement));
  });
  return is_done;
}

}  // namespace clprof::shim
