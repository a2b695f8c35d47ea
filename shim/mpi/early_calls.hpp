// A rank opens its log at its first GPU call. Its waits in MPI before that must not count as its own work.
#pragma once

#include "core/thread/site.hpp"

namespace clprof::shim::mpi {

inline Site site_of(const char* call, uint32_t stack = 0) {
  return {.call = call, .name = call, .kind = Kind::communication, .stack = stack};
}

// For a call that began when there was no log, and has just returned.
void keep_early_call(const char* name, uint64_t start);
void write_early_calls();

}  // namespace clprof::shim::mpi
