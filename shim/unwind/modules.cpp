#include "unwind/modules.hpp"

#include <cxxabi.h>
#include <link.h>

#include <climits>
#include <cstring>
#include <memory>
#include <span>

#include "core/linking/fork_gate.hpp"
#include "log/descriptor.hpp"
#include "log/write/file_thread.hpp"

namespace clprof::shim {
namespace {

std::span<const Elf64_Phdr> segments(const dl_phdr_info& info) { return {info.dlpi_phdr, info.dlpi_phnum}; }

void walk_modules(int (*visit)(dl_phdr_info*, size_t, void*), void* state) {
  const HoldOffForks hold;
  dl_iterate_phdr(visit, state);
}

std::string build_id_in(const char* notes, const Elf64_Phdr& segment) {
  const auto padded = [step = segment.p_align == 8 ? size_t{8} : 4](size_t size) {
    return (size + step - 1) / step * step;
  };
  for (size_t at = 0; at + sizeof(Elf64_Nhdr) <= segment.p_memsz;) {
    const auto& note = *reinterpret_cast<const Elf64_Nhdr*>(notes + at);
    const size_t value = padded(at + sizeof note + note.n_namesz);
    if (value + note.n_descsz > segment.p_memsz) break;
    if (note.n_type == NT_GNU_BUILD_ID &&
        std::string_view(notes + at + sizeof note, note.n_namesz).starts_with("GNU")) {
      return {notes + value, note.n_descsz};
    }
    at = padded(value + note.n_descsz);
  }
  return {};
}

Module describe(const dl_phdr_info& info) {
  Module module{.path = info.dlpi_name, .bias = info.dlpi_addr, .is_program = *info.dlpi_name == '\0'};
  char resolved[PATH_MAX];
  if (realpath(module.is_program ? "/proc/self/exe" : info.dlpi_name, resolved)) module.path = resolved;
  for (const Elf64_Phdr& segment : segments(info)) {
    const auto* const start = reinterpret_cast<const char*>(info.dlpi_addr + segment.p_vaddr);
    if (segment.p_type == PT_NOTE && module.build_id.empty()) module.build_id = build_id_in(start, segment);
    if (segment.p_type == PT_LOAD && !(segment.p_flags & PF_W) && (segment.p_flags & PF_R)) {
      // Old linkers put the constants beside the code, so that comes last.
      const auto place = segment.p_flags & PF_X ? module.constants.end() : module.constants.begin();
      module.constants.insert(place, {start, segment.p_memsz});
    }
  }
  return module;
}

template <class Match>
std::optional<dl_phdr_info> find_loaded(Match matches) {
  struct Search {
    Match& matches;
    std::optional<dl_phdr_info> found;
  } search{matches, {}};
  walk_modules(
      [](dl_phdr_info* info, size_t, void* opaque) {
        auto& state = *static_cast<Search*>(opaque);
        if (state.matches(*info)) state.found = *info;
        return static_cast<int>(state.found.has_value());
      },
      &search);
  return search.found;
}

std::optional<Module> described(const std::optional<dl_phdr_info>& info) {
  return info ? std::optional(describe(*info)) : std::nullopt;
}

std::optional<dl_phdr_info> loaded_at(const void* address) {
  return find_loaded([wanted = reinterpret_cast<uintptr_t>(address)](const dl_phdr_info& info) {
    for (const Elf64_Phdr& segment : segments(info)) {
      if (segment.p_type == PT_LOAD && wanted - info.dlpi_addr - segment.p_vaddr < segment.p_memsz)
        return true;
    }
    return false;
  });
}

std::string_view file_name(const dl_phdr_info& info) {
  const std::string_view path = info.dlpi_name;
  return path.substr(path.rfind('/') + 1);
}

// Read, not mapped: the file may shrink under us.
template <class T>
std::vector<T> read_items(log::Descriptor& file, uint64_t offset, size_t count) {
  std::vector<T> items(count);
  items.resize(file.read(items.data(), count * sizeof(T), offset) / sizeof(T));
  return items;
}

std::string read_function(const Module& module, const void* address) {
  constexpr size_t kBatch = 4096, kLongestName = 1024;
  log::Descriptor file;
  if (file.open_to_read(module.is_program ? "/proc/self/exe" : module.path) != 0) return {};
  const auto header = read_items<Elf64_Ehdr>(file, 0, 1);
  if (header.empty()) return {};
  const auto sections = read_items<Elf64_Shdr>(file, header[0].e_shoff, header[0].e_shnum);
  const uintptr_t wanted = reinterpret_cast<uintptr_t>(address) - module.bias;
  for (const Elf64_Shdr& section : sections) {
    if ((section.sh_type != SHT_SYMTAB && section.sh_type != SHT_DYNSYM) ||
        section.sh_link >= sections.size())
      continue;
    const size_t count = section.sh_size / sizeof(Elf64_Sym);
    for (size_t first = 0; first < count; first += kBatch) {
      const auto symbols = read_items<Elf64_Sym>(file, section.sh_offset + first * sizeof(Elf64_Sym),
                                                 std::min(kBatch, count - first));
      if (symbols.empty()) break;
      for (const Elf64_Sym& symbol : symbols) {
        if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC || wanted - symbol.st_value >= symbol.st_size) continue;
        const auto name =
            read_items<char>(file, sections[section.sh_link].sh_offset + symbol.st_name, kLongestName);
        return name.empty() ? "" : std::string(name.data(), strnlen(name.data(), name.size()));
      }
    }
  }
  return {};
}

}  // namespace

std::optional<Module> module_at(const void* address) { return described(loaded_at(address)); }

std::optional<Module> module_named(std::string_view start_of_file_name) {
  return described(
      find_loaded([&](const dl_phdr_info& info) { return file_name(info).starts_with(start_of_file_name); }));
}

std::string file_name_at(const void* address) {
  const auto info = loaded_at(address);
  return std::string(info ? file_name(*info) : "");
}

LoadCounts load_counts() {
  LoadCounts counts;
  walk_modules(
      [](dl_phdr_info* info, size_t, void* out) {
        *static_cast<LoadCounts*>(out) = {info->dlpi_adds, info->dlpi_subs};
        return 1;
      },
      &counts);
  return counts;
}

std::string function_in_file(const Module& module, const void* address) {
  return log::FileThread().run([&] { return read_function(module, address); });
}

std::string demangled(const std::string& symbol) {
  const std::unique_ptr<char, void (*)(void*)> name(
      symbol.starts_with("_Z") ? abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr) : nullptr,
      std::free);
  return name ? name.get() : symbol;
}

}  // namespace clprof::shim
