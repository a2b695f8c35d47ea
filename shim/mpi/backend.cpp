#include "mpi/backend.hpp"

#include <dlfcn.h>

#include "core/basics/per_process.hpp"
#include "core/linking/fork_gate.hpp"
#include "core/linking/patching.hpp"
#include "core/session.hpp"
#include "core/thread/own_threads.hpp"
#include "mpi/calls.hpp"
#include "mpi/early_calls.hpp"

namespace clprof::shim::mpi {
namespace {

constexpr const char* kFileName = "libmpi";

CLPROF_PER_PROCESS std::mutex patching;
constinit std::atomic<bool> has_patched_symbols = false;
constinit std::atomic<bool> was_refused = false;

bool is_mpi_name(std::string_view name) { return name.starts_with("MPI_") || name.starts_with("PMPI_"); }

void patch_symbols(const LoadedLibrary& mpi) {
  const std::lock_guard lock(patching);
  if (has_patched_symbols || !mpi.symbol("PMPI_Init")) return;
  pin_library(reinterpret_cast<const void*>(mpi.map().dynamic));
  each_function([&](const std::string& name, const Function& function) {
    Elf64_Sym* const symbol = mpi.symbol(name);
    if (!symbol) return;
    const void* const wrapper = wrap(mpi.find(name), function);
    if (!wrapper || ELF64_ST_TYPE(symbol->st_info) != STT_FUNC ||
        !overwrite(mpi, symbol->st_value, reinterpret_cast<uintptr_t>(wrapper) - mpi.map().bias))
      was_refused = true;
  });
  has_patched_symbols = true;
}

// For the calls that the loader has bound already.
void patch_imports(const LoadedLibrary& library) {
  library.each_import([&](std::string_view name, uint64_t& slot) {
    const void* const wrapper =
        is_mpi_name(name) && slot != 0 ? wrapper_of(reinterpret_cast<void*>(slot)) : nullptr;
    if (wrapper && !overwrite(library, slot, reinterpret_cast<uintptr_t>(wrapper))) was_refused = true;
  });
}

// Opening a library waits for a load of it that is still under way, and keeps it there. At our own load no
// other is under way, and opening one would run its constructors out of turn.
void with_each_library(bool is_at_load, std::string_view start_of_file_name,
                       void (*work)(const LoadedLibrary&)) {
  const Libraries all = read_libraries();
  for (const LibraryPointer& each : *all) {
    if (!each->file_name().starts_with(start_of_file_name)) continue;
    if (is_at_load || each->map().is_permanent) {
      work(*each);
    } else if (void* const handle = dlopen(each->map().path.c_str(), RTLD_LAZY | RTLD_NOLOAD)) {
      if (is_listed(each->map())) work(*each);
      libc_dlclose(handle);
    }
  }
  if (!is_at_load) dlerror();
}

// Two threads may both do this, since neither can wait for the other: one may hold the loader's lock.
void follow(bool is_at_load) {
  with_each_library(is_at_load, kFileName, patch_symbols);
  if (!has_patched_symbols) return;
  with_each_library(is_at_load, "", patch_imports);
  if (!was_refused) note_all_followed();
}

bool is_settled() { return is_all_followed() || was_refused; }

void at_load() {
  if (has_library_at_load(kFileName)) follow(true);
}

// A library that has brought MPI with it may call it as soon as one of its functions has been found.
void before_entry_point(void* handle, std::string_view name) {
  if (is_settled()) return;
  if (is_mpi_name(name) ||
      (handle != RTLD_DEFAULT && handle != RTLD_NEXT && has_library_in(handle, kFileName)))
    follow(false);
}

// For one that is reached in any other way. By now it may have started MPI, and then nothing is numbered.
void tick() {
  CLPROF_PER_PROCESS static std::atomic<bool> has_tried = false, has_reported = false;
  if (Session* const session = Session::existing(); session && was_refused && !has_reported.exchange(true))
    session->report_loss("some of MPI's calls are not recorded: its library could not be patched");
  if (is_settled() || has_tried || !has_library({kFileName})) return;
  has_tried = true;
  const auto work = [] {
    const HoldOffForks hold;
    guarded([] { follow(false); });
  };
  run_side_job(work, 0);
}

}  // namespace

constinit const Backend kBackend{.at_load = at_load,
                                 .tick = tick,
                                 .before_entry_point = before_entry_point,
                                 .when_recording = write_early_calls};

}  // namespace clprof::shim::mpi
