// Names communicators, files and windows alike in all of their ranks, and numbers what is done on each. The
// ranks must make those calls in one order, so no message need be sent to agree on a name or a number.
#pragma once

#include "log/mpi_records.hpp"
#include "mpi/library.hpp"

namespace clprof::shim::mpi {

// For a blocking collective. Its number is zero if it cannot be matched.
log::CollectiveRecord next_collective(const Library& mpi, const Call& call);
// Fills in the communicator, the own rank and the number.
void number_message(const Library& mpi, const Call& call, log::MessageRecord& message);

// After a call that has made one, and before a call that frees one.
void name_new_object(const Library& mpi, const Call& call);
void forget_object(const Library& mpi, const Call& call);

}  // namespace clprof::shim::mpi
