#include "mpi/library.hpp"

#include <algorithm>

#include "core/basics/per_process.hpp"
#include "core/linking/libraries.hpp"
#include "log/mpi_records.hpp"

namespace clprof::shim::mpi {
namespace {

CLPROF_PER_PROCESS std::atomic<const Library*> known_library = nullptr;

constexpr Library kOpenMpi{.handle_size = sizeof(void*),
                           .any_source = -1,
                           .any_tag = -1,
                           .no_rank = -2,
                           .no_status = 0,
                           .status_ints = 6,
                           .source_in_status = 0};
constexpr Library kMpich{.world = 0x44000000,
                         .no_communicator = 0x04000000,
                         .no_request = 0x2c000000,
                         .handle_size = sizeof(int),
                         .any_source = -2,
                         .any_tag = -1,
                         .no_rank = -1,
                         .no_status = 1,
                         .status_ints = 5,
                         .source_in_status = 2};
constexpr Library kStandard{.world = 0x101,
                            .no_communicator = 0x100,
                            .no_request = 0x180,
                            .handle_size = sizeof(void*),
                            .any_source = -1,
                            .any_tag = -2,
                            .no_rank = -3,
                            .no_status = 0,
                            .status_ints = 8,
                            .source_in_status = 0};

// Intel's, Cray's and MVAPICH keep MPICH's handles.
bool has_handles_of_mpich(auto&& symbol) {
  const auto version_of = reinterpret_cast<int (*)(char*, int*)>(symbol("PMPI_Get_library_version"));
  std::string version(1 << 14, '\0');
  int length = 0;
  if (!version_of || version_of(version.data(), &length) != 0) return false;
  return std::ranges::any_of(std::array{"MPICH", "MVAPICH", "Intel(R) MPI"},
                             [&](const char* name) { return version.find(name) != std::string::npos; });
}

}  // namespace

int32_t Library::common_rank(int rank) const {
  return rank == any_source ? log::kAnyOrUnknown : rank == no_rank ? log::kNoRank : rank;
}

int32_t Library::common_tag(int tag) const { return tag == any_tag ? log::kAnyOrUnknown : tag; }

void learn_library(const void* in_mpi) {
  if (known_library) return;
  // The program may have its own copy of a variable, so the global scope comes first.
  const auto symbol = [&](const char* name) { return find_global(name) ?: find_near(in_mpi, name); };
  Library mpi = kOpenMpi;
  mpi.world = reinterpret_cast<Handle>(symbol("ompi_mpi_comm_world"));
  mpi.no_communicator = reinterpret_cast<Handle>(symbol("ompi_mpi_comm_null"));
  mpi.no_request = reinterpret_cast<Handle>(symbol("ompi_request_null"));
  if (name_starts_with(library_of(in_mpi), {"libmpi_abi"})) {
    mpi = kStandard;
  } else if (mpi.world == 0 && has_handles_of_mpich(symbol)) {
    mpi = kMpich;
  }
  const auto load = [&]<class Type>(Type*& function, const char* name) {
    return (function = reinterpret_cast<Type*>(find_near(in_mpi, name))) != nullptr;
  };
  if (mpi.world != 0 && load(mpi.size_of, "PMPI_Comm_size") && load(mpi.rank_in, "PMPI_Comm_rank") &&
      load(mpi.is_between_groups, "PMPI_Comm_test_inter") && load(mpi.group_of, "PMPI_Comm_group") &&
      load(mpi.remote_group_of, "PMPI_Comm_remote_group") && load(mpi.size_of_group, "PMPI_Group_size") &&
      load(mpi.translate, "PMPI_Group_translate_ranks") && load(mpi.free_group, "PMPI_Group_free"))
    known_library = new Library(mpi);
}

const Library* library() { return known_library.load(std::memory_order_acquire); }

}  // namespace clprof::shim::mpi
