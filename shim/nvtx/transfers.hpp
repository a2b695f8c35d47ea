// NCCL announces each transfer in a range, and the thread's next kernel does the work.
#pragma once

#include <optional>

#include "log/records.hpp"

namespace clprof::shim::nvtx {

void note_transfer(const log::CollectiveRecord& record);

// For a kernel that is captured into a graph: the first of the transfers that this thread has announced since
// it last asked, with the bytes of all and the lowest of their numbers with a peer.
std::optional<log::CollectiveRecord> take_transfer();
// Those that any thread has announced so far were launched, not captured.
void forget_transfers();

}  // namespace clprof::shim::nvtx
