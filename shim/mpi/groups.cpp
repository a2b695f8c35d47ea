#include "mpi/groups.hpp"

#include <dlfcn.h>
#include <algorithm>
#include <cstring>
#include <map>
#include <numeric>

#include "core/basics/per_process.hpp"
#include "core/linking/libraries.hpp"
#include "core/thread/frame.hpp"

namespace clprof::shim::mpi {
namespace {

// Open MPI's handles are pointers, and MPICH's are ints.
using Handle = uintptr_t;

struct Library {
  Handle world = 0;
  Handle null = 0;
  size_t handle_size = sizeof(Handle);
  int (*size_of)(Handle, int*) = nullptr;
  int (*is_between_groups)(Handle, int*) = nullptr;
  int (*group_of)(Handle, Handle*) = nullptr;
  int (*translate)(Handle, int, const int*, Handle, int*) = nullptr;
  int (*free_group)(Handle*) = nullptr;
  int world_size = 0;

  Handle handle_at(const void* address) const {
    Handle handle = 0;
    std::memcpy(&handle, address, handle_size);
    return handle;
  }
};
CLPROF_PER_PROCESS std::atomic<const Library*> library = nullptr;

struct Group {
  uint64_t key = 0;
  uint32_t ranks = 0;  // zero if its collectives are not numbered
};
struct Numbering {
  std::map<Handle, Group> groups;
  std::map<uint64_t, uint64_t> counts;  // by key
};
CLPROF_PER_PROCESS Lazy<Guarded<Numbering>> numbering;

// Intel's, Cray's and MVAPICH keep MPICH's handles. The standard ABI has others, and a function of its own.
bool has_handles_of_mpich(auto&& symbol) {
  const auto version_of = reinterpret_cast<int (*)(char*, int*)>(symbol("PMPI_Get_library_version"));
  std::string version(1 << 14, '\0');
  int length = 0;
  if (!version_of || version_of(version.data(), &length) != 0 || has_library({"libmpi_abi"})) return false;
  return std::ranges::any_of(std::array{"MPICH", "MVAPICH", "Intel(R) MPI"},
                             [&](const char* name) { return version.find(name) != std::string::npos; });
}

// The key is a digest of the members' ranks in the job, in any order.
Group describe(const Library& mpi, Handle communicator) {
  int is_between_groups = 0, size = 0;
  if (communicator == mpi.null || mpi.is_between_groups(communicator, &is_between_groups) != 0 ||
      is_between_groups != 0 || mpi.size_of(communicator, &size) != 0 || size < 2)
    return {};
  if (size == mpi.world_size) return {0, static_cast<uint32_t>(size)};
  std::vector<int> own(size), in_world(size);
  std::iota(own.begin(), own.end(), 0);
  Handle members = 0, world = 0;
  if (mpi.group_of(communicator, &members) != 0 || mpi.group_of(mpi.world, &world) != 0) return {};
  mpi.translate(members, size, own.data(), world, in_world.data());
  mpi.free_group(&members);
  mpi.free_group(&world);
  uint64_t key = 0;
  for (const int rank : in_world) key += mix(mix(kHashMultiplier, rank), 1);
  return {key >> 32 | 1, static_cast<uint32_t>(size)};
}

}  // namespace

void begin_numbering(const void* in_mpi) {
  if (library) return;
  // The program may have its own copy of a variable, so the global scope comes first.
  const auto symbol = [&](const char* name) {
    return libc_dlsym()(RTLD_DEFAULT, name) ?: find_near(in_mpi, name);
  };
  Library mpi{.world = reinterpret_cast<Handle>(symbol("ompi_mpi_comm_world")),
              .null = reinterpret_cast<Handle>(symbol("ompi_mpi_comm_null"))};
  if (mpi.world == 0 && has_handles_of_mpich(symbol))
    mpi = {.world = 0x44000000, .null = 0x04000000, .handle_size = sizeof(int)};
  const auto load = [&](auto& function, const char* name) {
    return (function = reinterpret_cast<std::remove_reference_t<decltype(function)>>(symbol(name))) !=
           nullptr;
  };
  if (mpi.world != 0 && load(mpi.size_of, "PMPI_Comm_size") &&
      load(mpi.is_between_groups, "PMPI_Comm_test_inter") && load(mpi.group_of, "PMPI_Comm_group") &&
      load(mpi.translate, "PMPI_Group_translate_ranks") && load(mpi.free_group, "PMPI_Group_free") &&
      mpi.size_of(mpi.world, &mpi.world_size) == 0)
    library = new Library(mpi);
  dlerror();
}

log::CollectiveRecord next_collective(uintptr_t communicator) {
  const Library* const mpi = library;
  if (!mpi) return {};
  const Handle handle = mpi->handle_at(&communicator);
  auto& [mutex, all] = numbering.get();
  std::unique_lock lock(mutex);
  auto known = all.groups.find(handle);
  if (known == all.groups.end()) {
    lock.unlock();
    const Group group = describe(*mpi, handle);
    lock.lock();
    known = all.groups.insert_or_assign(handle, group).first;
  }
  const auto [key, ranks] = known->second;
  return {.group = key, .number = ranks != 0 ? ++all.counts[key] : 0, .ranks = ranks};
}

void forget_communicator(const void* handle) {
  const Library* const mpi = library;
  auto* const existing = numbering.existing();
  if (!mpi || !existing || !handle) return;
  const std::lock_guard lock(existing->mutex);
  existing->value.groups.erase(mpi->handle_at(handle));
}

}  // namespace clprof::shim::mpi
