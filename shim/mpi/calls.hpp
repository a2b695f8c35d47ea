// Our wrappers around MPI's functions.
#pragma once

#include "mpi/functions.hpp"

namespace clprof::shim::mpi {

// One caller at a time. The same function gets the same wrapper; null if they have run out.
void* wrap(void* original, const Function& function);
// Null if that address is no wrapped function's.
void* wrapper_of(const void* original);

// Every call of the program reaches a wrapper from now on, so counting them can begin at MPI_Init.
void note_all_followed();
bool is_all_followed();

}  // namespace clprof::shim::mpi
