// Events: points in a stream's time, for the host or another stream to wait for.
#include "driver.hpp"

using namespace fake_cuda;

struct CUevent_st {
  CUcontext context;
  std::shared_ptr<Span> span;
  CUgraph capture = nullptr;  // which a stream joins by waiting for the event
};

namespace {

CUresult status_of(CUevent event) {
  if (const CUresult status = usable()) return status;
  alive(event->context);
  if (const CUresult status = refuse_during_capture()) return status;
  if (driver().faulted) return CUDA_ERROR_ILLEGAL_ADDRESS;
  return !event->span || event->span->finished() ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

}  // namespace

extern "C" {

CUresult cuEventCreate(CUevent* event, unsigned) {
  return current_context() ? answer(event, new CUevent_st{current_context()}) : CUDA_ERROR_INVALID_CONTEXT;
}

CUresult cuEventDestroy_v2(CUevent event) {
  delete event;
  return CUDA_SUCCESS;
}

static CUresult record(CUevent event, CUstream stream) {
  if (const CUresult status = usable()) return status;
  if (alive(event->context) != current_context()) return CUDA_ERROR_INVALID_HANDLE;
  event->capture = capture_on(stream);
  event->span = event->capture ? nullptr : schedule(resolve(stream), 0);
  return CUDA_SUCCESS;
}

CUresult cuEventRecordWithFlags(CUevent event, CUstream stream, unsigned flags) {
  const cuEventRecordWithFlags_params parameters{event, stream, flags};
  return traced(CALL(cuEventRecordWithFlags, &parameters), [&] { return record(event, stream); });
}

// Programs here use this form only outside a capture, so inside one the caller is clprof.
CUresult cuEventRecord(CUevent event, CUstream stream) {
  if (capture_on(stream)) misuse("an event was recorded into the program's graph");
  const cuEventRecord_params parameters{event, stream};
  return traced(CALL(cuEventRecord, &parameters), [&] { return record(event, stream); });
}

CUresult cuEventQuery(CUevent event) {
  const cuEventQuery_params parameters{event};
  return traced(CALL(cuEventQuery, &parameters, nullptr, false), [&] { return status_of(event); });
}

CUresult cuEventSynchronize(CUevent event) {
  const cuEventSynchronize_params parameters{event};
  return traced(CALL(cuEventSynchronize, &parameters),
                [&] { return event->span ? wait_for(*event->span) : CUDA_SUCCESS; });
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) {
  const cuStreamWaitEvent_params parameters{stream, event, flags};
  return traced(CALL(cuStreamWaitEvent, &parameters), [&] {
    if (event->capture) resolve(stream)->capture = event->capture;
    if (event->span && !capture_on(stream)) schedule(resolve(stream), 0, event->span);
    return CUDA_SUCCESS;
  });
}

CUresult cuEventElapsedTime(float* milliseconds, CUevent first, CUevent last) {
  if (!first->span || !last->span) return CUDA_ERROR_INVALID_HANDLE;
  for (CUevent event : {first, last}) {
    if (const CUresult status = status_of(event)) return status;
  }
  return answer(milliseconds, static_cast<int64_t>(last->span->end - first->span->end) / 1e6);
}

// The header renames it, and the real library has both names.
#ifdef cuEventElapsedTime
CUresult first_cuEventElapsedTime(float*, CUevent, CUevent) asm("cuEventElapsedTime");
CUresult first_cuEventElapsedTime(float* milliseconds, CUevent first, CUevent last) {
  return cuEventElapsedTime(milliseconds, first, last);
}
#endif

}  // extern "C"
