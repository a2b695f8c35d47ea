// Follows MPI's calls. We export none of its names, which would make a program with no MPI find one. Instead,
// MPI's own table of symbols is pointed at us, so that the loader binds every later caller to our wrappers.
#pragma once

#include "core/lifecycle/lifecycle.hpp"

namespace clprof::shim::mpi {

extern const Backend kBackend;

}  // namespace clprof::shim::mpi
