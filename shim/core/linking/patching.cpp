#include "core/linking/patching.hpp"

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <mutex>
#include <span>

#include "core/linking/fork_gate.hpp"
#include "core/linking/libraries.hpp"
#include "core/processor/processor.hpp"

namespace clprof::shim {
namespace {

// What the loader has left the page with.
int protection_of(uintptr_t page) {
  struct Search {
    uintptr_t page;
    int protection = -1;
  } search{page};
  const HoldOffForks hold;
  dl_iterate_phdr(
      [](dl_phdr_info* info, size_t, void* state) {
        auto& [wanted, protection] = *static_cast<Search*>(state);
        const uintptr_t mask = -static_cast<uintptr_t>(getpagesize());
        bool is_sealed = false;
        for (const Elf64_Phdr& segment : std::span(info->dlpi_phdr, info->dlpi_phnum)) {
          const uintptr_t start = info->dlpi_addr + segment.p_vaddr, end = start + segment.p_memsz;
          if (wanted < (start & mask) || wanted >= end) continue;
          is_sealed |= segment.p_type == PT_GNU_RELRO && wanted < (end & mask);
          if (segment.p_type == PT_LOAD)
            protection = PROT_READ | (segment.p_flags & PF_W ? PROT_WRITE : 0) |
                         (segment.p_flags & PF_X ? PROT_EXEC : 0);
        }
        if (is_sealed) protection = PROT_READ;
        return static_cast<int>(protection >= 0);
      },
      &search);
  return search.protection;
}

bool overwrite(uint64_t& word, uint64_t value) {
  const uintptr_t page = reinterpret_cast<uintptr_t>(&word) & -static_cast<uintptr_t>(getpagesize());
  const int protection = protection_of(page);
  const auto protect = [&](int as) { return mprotect(reinterpret_cast<void*>(page), 1, as) == 0; };
  // Another thread must not seal the page between our opening it and our store.
  static constinit std::mutex one_at_a_time;
  const HoldOffForks hold;
  const std::lock_guard lock(one_at_a_time);
  if (protection < 0 || !protect(protection | PROT_WRITE)) return false;
  std::atomic_ref(word).store(value);
  protect(protection);
  return true;
}

// A program that is not position-independent, and takes a function's address, gives everyone that of its own
// stub. The stub jumps through the very slot that we replace.
void* global_definition(const char* name) {
  void* const found = libc_dlsym()(RTLD_DEFAULT, name);
  Dl_info info{};
  void* symbol = nullptr;
  const bool is_stub = found && dladdr1(found, &info, &symbol, RTLD_DL_SYMENT) != 0 && symbol &&
                       static_cast<const Elf64_Sym*>(symbol)->st_shndx == SHN_UNDEF;
  return is_stub ? find_next(name) : found;
}

class DynamicSection {
 public:
  explicit DynamicSection(void* handle) { dlinfo(handle, RTLD_DI_LINKMAP, &map_); }

  Elf64_Dyn* entry(Elf64_Sxword tag) const {
    for (Elf64_Dyn* each = map_ ? map_->l_ld : nullptr; each && each->d_tag != DT_NULL; ++each) {
      if (each->d_tag == tag) return each;
    }
    return nullptr;
  }

  // Calls `visit(name, slot)` for each function that is called through the PLT, or with -fno-plt the GOT.
  void each_import(auto&& visit) const {
    for (const auto& [start, size] : {std::pair{DT_JMPREL, DT_PLTRELSZ}, {DT_RELA, DT_RELASZ}}) {
      if (!entry(start) || !entry(size)) continue;
      const std::span relocations(table<Elf64_Rela>(start), entry(size)->d_un.d_val / sizeof(Elf64_Rela));
      const auto* const symbols = table<Elf64_Sym>(DT_SYMTAB);
      const auto* const names = table<char>(DT_STRTAB);
      const size_t relative = start == DT_RELA && entry(DT_RELACOUNT) ? entry(DT_RELACOUNT)->d_un.d_val : 0;
      for (const Elf64_Rela& each : relocations.subspan(relative)) {
        if (const auto type = ELF64_R_TYPE(each.r_info);
            type == processor::kJumpSlot || type == processor::kGlobalData)
          visit(std::string_view(names + symbols[ELF64_R_SYM(each.r_info)].st_name),
                *reinterpret_cast<uint64_t*>(map_->l_addr + each.r_offset));
      }
    }
  }

 private:
  // The loader has relocated these, unless the section is read-only.
  template <class Item>
  const Item* table(Elf64_Sxword tag) const {
    const uintptr_t address = entry(tag)->d_un.d_ptr;
    return reinterpret_cast<const Item*>(address < map_->l_addr ? address + map_->l_addr : address);
  }

  link_map* map_ = nullptr;
};

}  // namespace

// The entry is an offset among the strings, so the name loses its first letter.
void hide_soname(void* handle) {
  if (Elf64_Dyn* const soname = DynamicSection(handle).entry(DT_SONAME))
    overwrite(soname->d_un.d_val, soname->d_un.d_val + 1);
}

bool redirect_import(void* handle, std::string_view start, void* replacement, std::atomic<void*>& original) {
  return redirect_imports(handle, Scope::also_its_own, [&](std::string_view name) {
    return Redirection{name.starts_with(start) ? replacement : nullptr, &original};
  });
}

bool redirect_imports(void* handle, Scope scope, const std::function<Redirection(std::string_view)>& choose) {
  bool is_done = false;
  DynamicSection(handle).each_import([&](std::string_view name, uint64_t& slot) {
    const auto [replacement, original] = choose(name);
    if (!replacement) return;
    void* real = global_definition(name.data());
    if (!real && scope == Scope::also_its_own) real = libc_dlsym()(handle, name.data());
    void* known = nullptr;
    if (real && (original->compare_exchange_strong(known, real) || known == real))
      is_done |= overwrite(slot, reinterpret_cast<uintptr_t>(replacement));
  });
  dlerror();
  return is_done;
}

}  // namespace clprof::shim
