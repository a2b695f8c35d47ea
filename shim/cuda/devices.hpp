// CUDA's devices, contexts and streams, as the log knows them.
#pragma once

#include <vector>

#include "core/session.hpp"
#include "cuda/libraries.hpp"

namespace clprof::shim::cuda {

// Describes a device in the log. Coarse times come from events, and have a clock of their own.
enum class Timing : uint8_t { host_clock, own_clock, coarse };
uint32_t define_device(Session& session, uint32_t ordinal, Timing timing);

// The log's id for a device; and for that of a call's context, or zero if it has none.
uint32_t device_in_log(Session& session, uint32_t ordinal);
uint32_t device_of(Session& session, const Cupti& cupti, const CUpti_CallbackData& call);

// The log's id for a stream, by CUPTI's numbers. No lock is taken for one that this thread has used lately.
uint32_t queue_in_log(Session& session, uint32_t device, uint32_t context, uint32_t stream);
// The same, from a callback's arguments. Zero if CUPTI does not know the stream.
uint32_t queue_in_log(Session& session, const Cupti& cupti, const CUpti_CallbackData& call, CUstream stream,
                      bool per_thread);
// Handles are reused.
void forget_stream(CUstream stream);

void note_context(CUcontext context);
void forget_context(CUcontext context);
std::vector<CUcontext> live_contexts();

}  // namespace clprof::shim::cuda
