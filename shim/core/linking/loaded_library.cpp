#include "core/linking/loaded_library.hpp"

#include <sys/auxv.h>

#include <algorithm>
#include <cstring>

#include "core/processor/processor.hpp"

namespace clprof::shim {
namespace {

// A file's first bytes hold its headers and its build id, which tell it from another at the same address.
constexpr size_t kHeadSize = 1024;
constexpr Elf64_Versym kNotTheDefault = 0x8000;

uint32_t gnu_hash_of(std::string_view name) {
  uint32_t hash = 5381;
  for (const unsigned char letter : name) hash = hash * 33 + letter;
  return hash;
}

uint32_t system_v_hash_of(std::string_view name) {
  uint32_t hash = 0;
  for (const unsigned char letter : name) {
    hash = (hash << 4) + letter;
    hash = (hash ^ (hash >> 24 & 0xf0)) & 0x0fffffff;
  }
  return hash;
}

}  // namespace

struct GnuHashHeader {
  uint32_t bucket_count, first_symbol, filter_words, filter_shift;

  uintptr_t buckets(uintptr_t table) const { return table + sizeof *this + filter_words * sizeof(uint64_t); }
  uintptr_t hashes(uintptr_t table) const { return buckets(table) + bucket_count * sizeof(uint32_t); }
};

struct LoadedLibrary::Tables {
  std::vector<Elf64_Phdr> segments;
  uintptr_t start = 0;
  std::vector<char> head;
  uintptr_t symbols = 0, names = 0, versions = 0, gnu_hash = 0, system_v_hash = 0;
  GnuHashHeader gnu{};
  std::string soname;
  std::vector<std::string> needed;
};

LoadedLibrary::LoadedLibrary(LinkMap map) : map_(std::move(map)) {}
LoadedLibrary::~LoadedLibrary() = default;

template <class T>
std::vector<T> LoadedLibrary::copy(uintptr_t address, size_t count) const {
  if (map_.is_permanent)
    return {reinterpret_cast<const T*>(address), reinterpret_cast<const T*>(address) + count};
  std::vector<T> items(count);
  if (!copy_despite_unloads(items.data(), address, count * sizeof(T))) items.clear();
  return items;
}

template <class T>
T LoadedLibrary::read(uintptr_t table, size_t index) const {
  return map_.is_permanent ? reinterpret_cast<const T*>(table)[index]
                           : read_despite_unloads<T>(table + index * sizeof(T));
}

void LoadedLibrary::read_tables(Tables& tables) const {
  tables.segments = copy<Elf64_Phdr>(map_.segments, map_.segment_count);
  const auto first = std::ranges::find(tables.segments, PT_LOAD, &Elf64_Phdr::p_type);
  const auto dynamic = std::ranges::find(tables.segments, PT_DYNAMIC, &Elf64_Phdr::p_type);
  if (first == tables.segments.end() || dynamic == tables.segments.end()) return;
  tables.start = map_.bias + first->p_vaddr;
  if (!map_.is_permanent) tables.head = copy<char>(tables.start, std::min(kHeadSize, first->p_memsz));

  const auto entries = copy<Elf64_Dyn>(map_.dynamic, dynamic->p_memsz / sizeof(Elf64_Dyn));
  const std::span used(entries.begin(), std::ranges::find(entries, DT_NULL, &Elf64_Dyn::d_tag));
  const auto table = [&](Elf64_Sxword tag) -> uintptr_t {
    const auto entry = std::ranges::find(used, tag, &Elf64_Dyn::d_tag);
    if (entry == used.end()) return 0;
    // The loader has relocated these, unless the section is read-only.
    return entry->d_un.d_ptr < map_.bias ? entry->d_un.d_ptr + map_.bias : entry->d_un.d_ptr;
  };
  tables.symbols = table(DT_SYMTAB);
  tables.names = table(DT_STRTAB);
  tables.versions = table(DT_VERSYM);
  tables.gnu_hash = table(DT_GNU_HASH);
  tables.system_v_hash = table(DT_HASH);
  if (tables.gnu_hash != 0) tables.gnu = read<GnuHashHeader>(tables.gnu_hash);
  for (const Elf64_Dyn& entry : used) {
    if (entry.d_tag != DT_SONAME && entry.d_tag != DT_NEEDED) continue;
    const uintptr_t name = tables.names + entry.d_un.d_val;
    (entry.d_tag == DT_SONAME ? tables.soname : tables.needed.emplace_back()) =
        map_.is_permanent ? reinterpret_cast<const char*>(name) : read_text_safely(name);
  }
}

const LoadedLibrary::Tables& LoadedLibrary::tables() const {
  const std::lock_guard lock(mutex_);
  if (!tables_) {
    auto fresh = std::make_unique<Tables>();
    read_tables(*fresh);
    if (!is_listed(map_)) *fresh = {};  // what was read may be another's
    tables_ = std::move(fresh);
  }
  return *tables_;
}

const std::string& LoadedLibrary::soname() const { return tables().soname; }
const std::vector<std::string>& LoadedLibrary::needed() const { return tables().needed; }
std::span<const Elf64_Phdr> LoadedLibrary::segments() const { return tables().segments; }

bool LoadedLibrary::contains(const void* address) const {
  return std::ranges::any_of(segments(), [&](const Elf64_Phdr& segment) {
    return segment.p_type == PT_LOAD &&
           reinterpret_cast<uintptr_t>(address) - map_.bias - segment.p_vaddr < segment.p_memsz;
  });
}

bool LoadedLibrary::is_mapped() const {
  if (map_.is_permanent) return true;
  const Tables& known = tables();
  return !known.head.empty() && copy<char>(known.start, known.head.size()) == known.head;
}

Elf64_Sym* LoadedLibrary::symbol(std::string_view name) const {
  const Tables& known = tables();
  const auto is_it = [&](uint32_t index) {
    const auto found = read<Elf64_Sym>(known.symbols, index);
    if (found.st_shndx == SHN_UNDEF || ELF64_ST_BIND(found.st_info) == STB_LOCAL) return false;
    if (known.versions != 0 && read<Elf64_Versym>(known.versions, index) & kNotTheDefault) return false;
    const uintptr_t text = known.names + found.st_name;
    return map_.is_permanent ? name == reinterpret_cast<const char*>(text) : name == read_text_safely(text);
  };
  auto* const symbols = reinterpret_cast<Elf64_Sym*>(known.symbols);
  if (const GnuHashHeader& header = known.gnu; header.bucket_count != 0) {
    const uint32_t wanted = gnu_hash_of(name);
    auto index = read<uint32_t>(header.buckets(known.gnu_hash), wanted % header.bucket_count);
    for (uint32_t hash = 0; index != 0 && (hash & 1) == 0; ++index) {
      hash = read<uint32_t>(header.hashes(known.gnu_hash), index - header.first_symbol);
      if ((hash | 1) == (wanted | 1) && is_it(index)) return symbols + index;
      if (hash == 0 && !is_mapped()) break;
    }
  } else if (const uint32_t buckets = known.system_v_hash != 0 ? read<uint32_t>(known.system_v_hash) : 0) {
    for (auto index = read<uint32_t>(known.system_v_hash, 2 + system_v_hash_of(name) % buckets); index != 0;
         index = read<uint32_t>(known.system_v_hash, 2 + buckets + index)) {
      if (is_it(index)) return symbols + index;
    }
  }
  return nullptr;
}

void* LoadedLibrary::find(std::string_view name) const {
  const Elf64_Sym* const entry = is_mapped() ? symbol(name) : nullptr;
  const auto found = entry ? read<Elf64_Sym>(reinterpret_cast<uintptr_t>(entry)) : Elf64_Sym();
  if (found.st_value == 0 || ELF64_ST_TYPE(found.st_info) == STT_TLS) return nullptr;
  void* const address = reinterpret_cast<void*>(map_.bias + found.st_value);
  if (ELF64_ST_TYPE(found.st_info) != STT_GNU_IFUNC) return address;
  return reinterpret_cast<void* (*)(unsigned long)>(address)(getauxval(AT_HWCAP));
}

Elf64_Dyn* LoadedLibrary::dynamic_entry(Elf64_Sxword tag) const {
  for (auto* entry = reinterpret_cast<Elf64_Dyn*>(map_.dynamic); entry && entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag == tag) return entry;
  }
  return nullptr;
}

// Only the hash tables tell. GNU's ends with the chain of its last bucket.
size_t LoadedLibrary::symbol_count(const Tables& known) const {
  const GnuHashHeader& header = known.gnu;
  if (header.bucket_count == 0) return known.system_v_hash != 0 ? read<uint32_t>(known.system_v_hash, 1) : 0;
  const auto* const buckets = reinterpret_cast<const uint32_t*>(header.buckets(known.gnu_hash));
  const auto* const hashes = reinterpret_cast<const uint32_t*>(header.hashes(known.gnu_hash));
  size_t last = *std::max_element(buckets, buckets + header.bucket_count);
  while (last != 0 && (hashes[last - header.first_symbol] & 1) == 0) ++last;
  return last + 1;
}

// Of several names for one function, the first in the table.
std::string_view LoadedLibrary::function_at(const void* address) const {
  const Tables& known = tables();
  const auto* const symbols = reinterpret_cast<const Elf64_Sym*>(known.symbols);
  const std::lock_guard lock(mutex_);
  if (functions_.empty()) {
    const size_t count = symbol_count(known);
    functions_.reserve(count);
    for (uint32_t index = 0; index < count; ++index) {
      const Elf64_Sym& each = symbols[index];
      if (ELF64_ST_TYPE(each.st_info) == STT_FUNC && each.st_shndx != SHN_UNDEF && each.st_value < UINT32_MAX)
        functions_.emplace_back(each.st_value, index);
    }
    std::ranges::stable_sort(functions_, {}, &std::pair<uint32_t, uint32_t>::first);
  }
  const uintptr_t wanted = reinterpret_cast<uintptr_t>(address) - map_.bias;
  const auto start_of = [](const auto& function) { return uintptr_t{function.first}; };
  const auto after = std::ranges::upper_bound(functions_, wanted, {}, start_of);
  if (after == functions_.begin()) return {};
  const Elf64_Sym& found =
      symbols[std::ranges::lower_bound(functions_, start_of(after[-1]), {}, start_of)->second];
  if (wanted - found.st_value >= std::max<size_t>(found.st_size, 1)) return {};
  return reinterpret_cast<const char*>(known.names + found.st_name);
}

void LoadedLibrary::each_import(const std::function<void(std::string_view, uint64_t&)>& visit) const {
  const Tables& known = tables();
  for (const auto& [start_tag, size_tag] : {std::pair{DT_JMPREL, DT_PLTRELSZ}, {DT_RELA, DT_RELASZ}}) {
    const Elf64_Dyn *const start = dynamic_entry(start_tag), *const size = dynamic_entry(size_tag);
    if (!start || !size || known.symbols == 0) continue;
    const uintptr_t address = start->d_un.d_ptr + (start->d_un.d_ptr < map_.bias ? map_.bias : 0);
    const std::span relocations(reinterpret_cast<const Elf64_Rela*>(address),
                                size->d_un.d_val / sizeof(Elf64_Rela));
    const Elf64_Dyn* const relative = start_tag == DT_RELA ? dynamic_entry(DT_RELACOUNT) : nullptr;
    for (const Elf64_Rela& each : relocations.subspan(relative ? relative->d_un.d_val : 0)) {
      const auto type = ELF64_R_TYPE(each.r_info);
      if (type != processor::kJumpSlot && type != processor::kGlobalData) continue;
      const Elf64_Sym& import = reinterpret_cast<const Elf64_Sym*>(known.symbols)[ELF64_R_SYM(each.r_info)];
      visit(reinterpret_cast<const char*>(known.names + import.st_name),
            *reinterpret_cast<uint64_t*>(map_.bias + each.r_offset));
    }
  }
}

}  // namespace clprof::shim
