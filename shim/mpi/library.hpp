// What differs between the ABIs of MPI: Open MPI's, MPICH's and the standard's. The build needs no headers.
#pragma once

#include <cstring>

#include "mpi/functions.hpp"

namespace clprof::shim::mpi {

using Handle = uintptr_t;

struct Library {
  Handle world = 0, no_communicator = 0, no_request = 0;
  size_t handle_size = 0;  // but a file's is a pointer in all
  int any_source = 0, any_tag = 0, no_rank = 0;
  Word no_status = 0;
  size_t status_ints = 0, source_in_status = 0;  // the tag follows the source

  int (*size_of)(Handle, int*) = nullptr;
  int (*rank_in)(Handle, int*) = nullptr;
  int (*is_between_groups)(Handle, int*) = nullptr;
  int (*group_of)(Handle, Handle*) = nullptr;
  int (*remote_group_of)(Handle, Handle*) = nullptr;
  int (*size_of_group)(Handle, int*) = nullptr;
  int (*translate)(Handle, int, const int*, Handle, int*) = nullptr;
  int (*free_group)(Handle*) = nullptr;

  Handle handle_at(Word address, size_t index = 0) const {
    Handle handle = 0;
    std::memcpy(&handle, reinterpret_cast<const char*>(address) + index * handle_size, handle_size);
    return handle;
  }
  // As the log has them.
  int32_t common_rank(int rank) const;
  int32_t common_tag(int tag) const;
};

// Call once MPI has started. `in_mpi` is any of its functions.
void learn_library(const void* in_mpi);
// Null if we did not see MPI start, or it has another ABI.
const Library* library();

}  // namespace clprof::shim::mpi
