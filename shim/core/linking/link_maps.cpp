#include "core/linking/link_maps.hpp"

#include <dlfcn.h>
#include <sched.h>
#include <sys/auxv.h>
#include <sys/prctl.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstring>
#include <optional>
#include <span>

#include "core/basics/clock.hpp"
#include "core/basics/per_process.hpp"
#include "core/basics/safe_memory.hpp"

namespace clprof::shim {
namespace {

constexpr size_t kMostLibraries = 1 << 16;

// An unload that takes longer is waiting for something, perhaps for the reader, and is not unmapping.
constexpr uint64_t kLongestUnload = 50 * kMillisecond;
CLPROF_PER_PROCESS std::atomic<int> readers = 0, unloaders = 0;
CLPROF_PER_PROCESS std::atomic<uint64_t> latest_unload = 0;

// Past the public part of glibc's link_map. These have stood together in every release, but not at one place.
struct PrivatePart {
  uintptr_t segments;
  uintptr_t entry_point;
  uint16_t segment_count;
  uint16_t dynamic_count;
  const link_map* const* scope;  // the library and all that it needs; for the program, the global scope
  unsigned scope_size;
};

struct LoaderFacts {
  const link_map* own = nullptr;
  const link_map* program = nullptr;
  size_t permanent = 1;  // so many from the start of the list
  bool is_preloaded = false;
  size_t private_part = 0;  // its offset; zero if it was not found
};

const PrivatePart& private_part_of(const void* map, size_t offset) {
  return *reinterpret_cast<const PrivatePart*>(static_cast<const char*>(map) + offset);
}

// The kernel has told us what the program's must hold.
size_t find_private_part(const link_map* program) {
  constexpr size_t kFarthest = 1024;
  for (size_t offset = sizeof(link_map); offset < kFarthest; offset += sizeof(uintptr_t)) {
    const PrivatePart& part = private_part_of(program, offset);
    if (part.segments == getauxval(AT_PHDR) && part.segment_count == getauxval(AT_PHNUM))
      return part.scope_size != 0 && part.scope && *part.scope == program ? offset : 0;
  }
  return 0;
}

// First called while we are being loaded, when no other thread can change the list. What came with the
// program is listed first, and the loader itself is one of those.
const LoaderFacts& loader_facts() {
  static const LoaderFacts kFacts = [] {
    Dl_info unused{};
    void* own = nullptr;
    dladdr1(&kMostLibraries, &unused, &own, RTLD_DL_LINKMAP);
    LoaderFacts facts{.own = static_cast<const link_map*>(own), .program = facts.own};
    size_t before_us = 0, count = 0;
    for (; facts.program->l_prev; ++before_us) facts.program = facts.program->l_prev;
    for (const link_map* map = facts.program; map; map = map->l_next) {
      ++count;
      if (map->l_addr == _r_debug.r_ldbase) facts.permanent = count;
    }
    facts.is_preloaded = before_us < facts.permanent;
    facts.private_part = find_private_part(facts.program);
    return facts;
  }();
  return kFacts;
}

[[gnu::constructor]] void learn_loader_facts() { loader_facts(); }

link_map public_part_of(const link_map* map, bool is_permanent) {
  return is_permanent ? *map : read_despite_unloads<link_map>(reinterpret_cast<uintptr_t>(map));
}

LinkMap describe_link_map(const link_map* address, const link_map& map, bool is_permanent) {
  LinkMap result{
      .address = address,
      .name = map.l_name,
      .path = is_permanent ? map.l_name : read_text_safely(reinterpret_cast<uintptr_t>(map.l_name)),
      .bias = map.l_addr,
      .dynamic = reinterpret_cast<uintptr_t>(map.l_ld),
      .is_permanent = is_permanent};
  if (const size_t offset = loader_facts().private_part) {
    const auto part = is_permanent
                          ? private_part_of(address, offset)
                          : read_despite_unloads<PrivatePart>(reinterpret_cast<uintptr_t>(address) + offset);
    result.segments = part.segments;
    result.segment_count = part.segment_count;
  } else if (map.l_addr != 0) {  // nearly every library begins with its header
    const auto header = read_despite_unloads<Elf64_Ehdr>(map.l_addr);
    result.segments = map.l_addr + header.e_phoff;
    result.segment_count = header.e_phnum;
  } else {
    result.segments = getauxval(AT_PHDR);
    result.segment_count = getauxval(AT_PHNUM);
  }
  return result;
}

// False if the list changed under our feet.
bool read_whole_list(std::vector<LinkMap>& maps) {
  const LoaderFacts& facts = loader_facts();
  for (const link_map* address = facts.program; address && maps.size() < kMostLibraries;) {
    const bool is_permanent = maps.size() < facts.permanent;
    const link_map map = public_part_of(address, is_permanent);
    if (!maps.empty() && map.l_prev != maps.back().address) return false;
    maps.push_back(describe_link_map(address, map, is_permanent));
    address = map.l_next;
  }
  return true;
}

bool has_file_name(const link_map* map, std::string_view start) {
  return file_name_in(map->l_name).starts_with(start);
}

}  // namespace

std::vector<LinkMap> read_link_maps() {
  constexpr int kAttempts = 16;
  std::vector<LinkMap> maps;
  for (int attempt = 1; !read_whole_list(maps) && attempt < kAttempts; ++attempt) maps.clear();
  return maps;
}

// Freed memory may look as it did, so the one before it is asked as well.
bool is_listed(const LinkMap& map) {
  if (map.is_permanent) return true;
  const link_map now = public_part_of(map.address, false);
  return public_part_of(now.l_prev, false).l_next == map.address &&
         describe_link_map(map.address, now, false) == map;
}

bool is_last(const LinkMap& map) {
  return !public_part_of(map.address, map.is_permanent).l_next && is_listed(map);
}

// The loader may move the array, and free the old one, as we copy it.
std::vector<const link_map*> global_scope() {
  const LoaderFacts& facts = loader_facts();
  std::vector<const link_map*> scope;
  if (facts.private_part == 0) return scope;
  const PrivatePart& part = private_part_of(facts.program, facts.private_part);
  for (const link_map* const* array = nullptr; array != __atomic_load_n(&part.scope, __ATOMIC_ACQUIRE);) {
    scope.resize(__atomic_load_n(&part.scope_size, __ATOMIC_ACQUIRE));
    array = __atomic_load_n(&part.scope, __ATOMIC_ACQUIRE);
    if (!copy_safely(scope.data(), reinterpret_cast<uintptr_t>(array), scope.size() * sizeof(void*)))
      scope.clear();
  }
  return scope;
}

const link_map& own_link_map() { return *loader_facts().own; }

bool is_preloaded() { return loader_facts().is_preloaded; }

bool has_library_at_load(std::string_view start_of_file_name) {
  const link_map* map = loader_facts().program;
  while (map && !has_file_name(map, start_of_file_name)) map = map->l_next;
  return map;
}

// The program's own scope is the only one that changes.
bool has_library_in(const void* handle, std::string_view start_of_file_name) {
  const LoaderFacts& facts = loader_facts();
  if (facts.private_part == 0 || handle == facts.program) return false;
  const PrivatePart& part = private_part_of(handle, facts.private_part);
  return std::ranges::any_of(std::span(part.scope, part.scope_size),
                             [&](const link_map* map) { return has_file_name(map, start_of_file_name); });
}

bool copy_despite_unloads(void* to, uintptr_t from, size_t size) {
  ++readers;
  if (unloaders > 0 && prctl(PR_GET_SECCOMP) != 0) {
    while (unloaders > 0 && now() < latest_unload + kLongestUnload) sched_yield();
  }
  const bool is_copied = copy_safely(to, from, size);
  --readers;
  return is_copied;
}

void begin_unloading() {
  for (const uint64_t deadline = now() + 4 * kLongestUnload;; sched_yield()) {
    if (readers > 0 && now() < deadline) continue;
    latest_unload = now();
    ++unloaders;
    if (readers == 0 || now() >= deadline) return;
    --unloaders;
  }
}

void end_unloading() { --unloaders; }

std::string read_text_safely(uintptr_t address) {
  constexpr size_t kPage = 4096;
  std::string text;
  for (std::array<char, 256> piece{}; text.size() < PATH_MAX;) {
    const size_t size = std::min(piece.size(), kPage - (address + text.size()) % kPage);
    const size_t length =
        copy_despite_unloads(piece.data(), address + text.size(), size) ? strnlen(piece.data(), size) : 0;
    text.append(piece.data(), length);
    if (length != size) break;
  }
  return text;
}

}  // namespace clprof::shim
