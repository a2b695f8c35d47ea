#include "unwind/modules.hpp"

#include <cxxabi.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstring>
#include <memory>

#include "core/linking/libraries.hpp"
#include "core/thread/own_threads.hpp"
#include "log/descriptor.hpp"

namespace clprof::shim {
namespace {

constexpr const char* kProgramFile = "/proc/self/exe";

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

std::string absolute_path_of(std::string_view path) {
  std::string text(PATH_MAX, '\0');
  if (path.empty()) {
    text.resize(std::max<ssize_t>(readlink(kProgramFile, text.data(), text.size()), 0));
    return text;
  }
  // The kernel's own library has a bare name, and no file.
  if (path.starts_with('/') || path.starts_with("linux-vdso") || !getcwd(text.data(), text.size()))
    return std::string(path);
  text.resize(text.find('\0'));
  return text.append("/").append(path.substr(path.starts_with("./") ? 2 : 0));
}

// Read, not mapped: the file may shrink under us.
class SymbolFile {
 public:
  explicit SymbolFile(const std::string& path) {
    const auto header = file_.open_to_read(path) == 0 ? read<Elf64_Ehdr>(0, 1) : std::vector<Elf64_Ehdr>();
    if (header.empty()) return;
    const auto sections = read<Elf64_Shdr>(header[0].e_shoff, header[0].e_shnum);
    auto table = std::ranges::find(sections, SHT_SYMTAB, &Elf64_Shdr::sh_type);
    if (table == sections.end()) table = std::ranges::find(sections, SHT_DYNSYM, &Elf64_Shdr::sh_type);
    if (table == sections.end() || table->sh_link >= sections.size()) return;
    symbols_ = *table;
    names_ = sections[table->sh_link];
  }

  void each_function(auto&& visit) {
    constexpr size_t kBatch = 2048;
    const size_t count = symbols_.sh_size / sizeof(Elf64_Sym);
    for (size_t first = 0; first < count; first += kBatch) {
      const auto batch =
          read<Elf64_Sym>(symbols_.sh_offset + first * sizeof(Elf64_Sym), std::min(kBatch, count - first));
      if (batch.empty()) break;
      for (const Elf64_Sym& symbol : batch) {
        if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC) visit(symbol);
      }
    }
  }

  // A piece of the table of names. Empty past its end.
  std::string names_from(size_t offset, size_t size) {
    if (offset >= names_.sh_size) return {};
    const auto letters = read<char>(names_.sh_offset + offset, std::min(size, names_.sh_size - offset));
    return {letters.begin(), letters.end()};
  }

 private:
  template <class T>
  std::vector<T> read(uint64_t offset, size_t count) {
    std::vector<T> items(count);
    items.resize(file_.read(items.data(), count * sizeof(T), offset) / sizeof(T));
    return items;
  }

  log::Descriptor file_;
  Elf64_Shdr symbols_{}, names_{};
};

}  // namespace

std::optional<Module> module_at(const void* address) {
  const LibraryPointer library = library_at(address);
  if (!library) return std::nullopt;
  const LinkMap& map = library->map();
  Module module{.path = absolute_path_of(map.path), .bias = map.bias, .is_program = map.path.empty()};
  for (const Elf64_Phdr& segment : library->segments()) {
    if (segment.p_type != PT_NOTE || !module.build_id.empty()) continue;
    // A copy, since a sampled thread may be unloading the library.
    std::vector<char> notes(segment.p_memsz);
    const uintptr_t start = map.bias + segment.p_vaddr;
    if (map.is_permanent || copy_despite_unloads(notes.data(), start, notes.size()))
      module.build_id =
          build_id_in(map.is_permanent ? reinterpret_cast<const char*>(start) : notes.data(), segment);
  }
  return module;
}

std::string function_in_file(const Module& module, const void* address) {
  constexpr size_t kLongestName = 1024;
  const uintptr_t wanted = reinterpret_cast<uintptr_t>(address) - module.bias;
  return on_file_thread([&] {
    SymbolFile file(module.is_program ? kProgramFile : module.path);
    std::string name;
    file.each_function([&](const Elf64_Sym& symbol) {
      if (name.empty() && wanted - symbol.st_value < symbol.st_size)
        name = file.names_from(symbol.st_name, kLongestName);
    });
    return name.substr(0, name.find('\0'));
  });
}

std::string demangled(const std::string& symbol) {
  const std::unique_ptr<char, void (*)(void*)> name(
      symbol.starts_with("_Z") ? abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr) : nullptr,
      std::free);
  return name ? name.get() : symbol;
}

}  // namespace clprof::shim
