// Logs driver calls from CUPTI's callbacks.
#pragma once

#include <cupti.h>

#include "cuda/libraries.hpp"

namespace clprof::shim::cuda {

// A poll that is beginning, or has found its work unfinished. Programs spin on these.
inline bool is_idle_poll(CUpti_CallbackId id, const CUpti_CallbackData& call) {
  const bool is_poll = id == CUPTI_DRIVER_TRACE_CBID_cuEventQuery ||
                       id == CUPTI_DRIVER_TRACE_CBID_cuStreamQuery ||
                       id == CUPTI_DRIVER_TRACE_CBID_cuStreamQuery_ptsz;
  const auto* const result = static_cast<const CUresult*>(call.functionReturnValue);
  return is_poll && (call.callbackSite == CUPTI_API_ENTER || (result && *result != CUDA_SUCCESS));
}

void on_driver_call(const Cupti& cupti, CUpti_CallbackId id, const CUpti_CallbackData& call);
void on_resource(const Cupti& cupti, CUpti_CallbackId id, const CUpti_ResourceData& resource);

inline constexpr std::array<CUpti_CallbackId, 5> kResourceCallbacks{
    CUPTI_CBID_RESOURCE_CONTEXT_CREATED, CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING,
    CUPTI_CBID_RESOURCE_STREAM_DESTROY_STARTING, CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED,
    CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED};

// The id of the latest call that made a command, or zero.
uint64_t latest_launch();
// An old CUPTI under a newer program gives records, but no callbacks.
inline bool has_seen_launches() { return latest_launch() != 0; }
bool is_capturing();

}  // namespace clprof::shim::cuda
