// Numbers the collectives of each set of ranks. All of those ranks make them in one order, so a number means
// the same collective in each log, and no message need be sent to agree on it.
#pragma once

#include "log/records.hpp"

namespace clprof::shim::mpi {

// Call once MPI has started. `in_mpi` is any of its functions.
void begin_numbering(const void* in_mpi);
// It has no number if we did not see MPI start, or do not know this MPI's handles.
log::CollectiveRecord next_collective(uintptr_t communicator);
// Its handle may be reused. This takes the handle's address, as MPI_Comm_free does.
void forget_communicator(const void* handle);

}  // namespace clprof::shim::mpi
