#include "torch/regions.hpp"

#include "core/basics/keep_errno.hpp"
#include "core/process/process.hpp"
#include "core/session.hpp"
#include "nvtx/ranges.hpp"

namespace clprof::shim::torch {
namespace {

constexpr const char* kDomain = "PyTorch";

// PyTorch keeps this for us, since a region may end on another thread.
struct Region final : Note {
  uint64_t range = 0;
  pid_t process = own_process_id();  // a region that the child of a fork inherits is in its parent's log
};

// An asynchronous region, such as a collective's, does not enclose what its thread does next.
std::unique_ptr<Note> begin(const Call& call) {
  std::unique_ptr<Region> region;
  if (library().is_async(&call)) return region;
  const KeepErrno keep_errno;
  guarded([&] {
    region = std::make_unique<Region>();
    region->range = nvtx::begin_range(kDomain, nvtx::range_name(library().name_of(&call)));
  });
  return region;
}

void end(const Call&, Note* note) {
  const auto* const region = static_cast<const Region*>(note);
  const KeepErrno keep_errno;
  if (region && region->process == own_process_id()) guarded([&] { nvtx::end_unasked_range(region->range); });
}

}  // namespace

void follow_regions(const Library& torch) {
  static constinit std::atomic<bool> is_following = false;
  if (!is_following.exchange(true)) torch.add(kUserScope, {begin, end});
}

}  // namespace clprof::shim::torch
