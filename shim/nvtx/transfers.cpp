#include "nvtx/transfers.hpp"

#include <algorithm>
#include <utility>

#include "core/basics/per_thread.hpp"
#include "core/thread/thread_log.hpp"

namespace clprof::shim::nvtx {
namespace {

struct Announced {
  std::optional<log::CollectiveRecord> transfer;
  uint64_t round = 0;
};
// Raising it makes every thread forget.
constinit std::atomic<uint64_t> current_round = 0;

std::optional<log::CollectiveRecord>& announced() {
  Announced& mine = PerThread<Announced>::get();
  if (const uint64_t round = current_round; mine.round != round) mine = {.round = round};
  return mine.transfer;
}

}  // namespace

void note_transfer(const log::CollectiveRecord& record) {
  std::optional<log::CollectiveRecord>& first = announced();
  if (first) {
    first->bytes += record.bytes;
    first->with_peer = std::min(first->with_peer, record.with_peer);
  } else {
    first = record;
  }
  if (ThreadLog* const log = Session::existing() ? ThreadLog::recording() : nullptr) log->write(record);
}

std::optional<log::CollectiveRecord> take_transfer() { return std::exchange(announced(), std::nullopt); }

void forget_transfers() { ++current_round; }

}  // namespace clprof::shim::nvtx
