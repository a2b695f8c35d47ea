// The driver's allocations.
#pragma once

#include "core/thread/thread_log.hpp"
#include "cuda/calls/call_table.hpp"
#include "cuda/libraries.hpp"

namespace clprof::shim::cuda {

// Before a call that allocates: says in its site whose memory that is.
void describe_allocation(const Cupti& cupti, const CallInfo& info, const CUpti_CallbackData& call,
                         const CallFacts& facts, Session& session, Site& site);
// Before any call that is about memory, and after it has succeeded. `site` is its id, if it allocates.
void before_memory_call(const CallInfo& info, const void* parameters);
void after_memory_call(const CallInfo& info, const void* parameters, ThreadLog& log, uint32_t site,
                       uint64_t time);
void end_memory_of(CUcontext context);

}  // namespace clprof::shim::cuda
