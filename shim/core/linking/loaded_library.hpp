// One loaded ELF file, the program or a library, as its mapped tables describe it.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <span>

#include "core/linking/link_maps.hpp"

namespace clprof::shim {

// It may have been unloaded. Then it has no symbols, unless a method says that it must still be there.
class LoadedLibrary {
 public:
  explicit LoadedLibrary(LinkMap map);
  ~LoadedLibrary();

  const LinkMap& map() const { return map_; }
  std::string_view file_name() const { return file_name_in(map_.path); }
  const std::string& soname() const;
  const std::vector<std::string>& needed() const;
  std::span<const Elf64_Phdr> segments() const;
  bool contains(const void* address) const;
  // False if something else, or nothing, is mapped where it was.
  bool is_mapped() const;

  // Its own definition, as dlsym would give it; or null.
  void* find(std::string_view name) const;

  // For the rest, it must still be there.
  Elf64_Sym* symbol(std::string_view name) const;
  Elf64_Dyn* dynamic_entry(Elf64_Sxword tag) const;
  // The mangled name of the exported function that holds the address; empty if there is none.
  std::string_view function_at(const void* address) const;
  // Visits each word that the loader sets to the address of a symbol.
  void each_import(const std::function<void(std::string_view name, uint64_t& slot)>& visit) const;

  // Set if it was listed before we last went through the loader's lock, which a load holds to its end.
  mutable std::atomic<bool> is_known_to_be_ready = false;

 private:
  struct Tables;
  const Tables& tables() const;
  void read_tables(Tables& tables) const;
  size_t symbol_count(const Tables& known) const;
  template <class T>
  std::vector<T> copy(uintptr_t address, size_t count) const;
  template <class T>
  T read(uintptr_t table, size_t index = 0) const;

  const LinkMap map_;
  // These are read at first use, so that we touch only the libraries that matter.
  mutable std::mutex mutex_;
  mutable std::unique_ptr<Tables> tables_;
  mutable std::vector<std::pair<uint32_t, uint32_t>> functions_;  // each one's address and index, in order
};

using LibraryPointer = std::shared_ptr<const LoadedLibrary>;

}  // namespace clprof::shim
