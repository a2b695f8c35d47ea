#pragma once

#include "core/linking/patching.hpp"

namespace clprof::shim::mpi {

// Our wrapper for an MPI function that we follow, under any of its names.
Redirection redirection_of(std::string_view name);

}  // namespace clprof::shim::mpi
