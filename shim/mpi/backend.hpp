// Times MPI's blocking calls. We export none of its names, which would make a program with no MPI find one.
// Instead, the libraries that import them are pointed at us.
#pragma once

#include "core/lifecycle/lifecycle.hpp"

namespace clprof::shim::mpi {

extern const Backend kBackend;

}  // namespace clprof::shim::mpi
