#pragma once

namespace clprof::shim {

// For a process that ends well with no GPU call. True if it is a rank of a job whose other ranks seem to use
// GPUs: with no log, it would be taken for a rank that was lost.
bool is_idle_rank();

}  // namespace clprof::shim
