// The CUDA driver functions that are recorded, with CUPTI's callback ids. The ids are the same in every
// release, and are spelled out so that a build against old headers still knows the new functions.
#pragma once

// X(function, id, id of its per-thread-stream form or 0, description)
// Only the shim expands the description, whose functions are in shim/cuda/call_table.*.
// clang-format off
#define CLPROF_CUDA_CALLS(X) \
  X(cuLaunchKernel, 307, 442, launch<cuLaunchKernel_params>()) \
  X(cuLaunchKernelEx, 652, 653, launch_ex()) \
  X(cuLaunchCooperativeKernel, 477, 478, launch<cuLaunchCooperativeKernel_params>()) \
  X(cuLaunchCooperativeKernelMultiDevice, 480, 0, opaque(Kind::kernel)) \
  X(cuLaunch, 115, 0, opaque(Kind::kernel)) \
  X(cuLaunchGrid, 116, 0, opaque(Kind::kernel)) \
  X(cuLaunchGridAsync, 117, 0, opaque(Kind::kernel)) \
  X(cuGraphLaunch, 514, 515, graph_launch()) \
  X(cuMemcpyHtoD_v2, 276, 397, memory<cuMemcpyHtoD_v2_params>(Kind::copy_h2d)) \
  X(cuMemcpyDtoH_v2, 278, 398, memory<cuMemcpyDtoH_v2_params>(Kind::copy_d2h)) \
  X(cuMemcpyDtoD_v2, 280, 399, memory<cuMemcpyDtoD_v2_params>(Kind::copy_d2d)) \
  X(cuMemcpyDtoA_v2, 285, 400, memory<cuMemcpyDtoA_v2_params>(Kind::copy_d2d)) \
  X(cuMemcpyAtoD_v2, 284, 401, memory<cuMemcpyAtoD_v2_params>(Kind::copy_d2d)) \
  X(cuMemcpyHtoA_v2, 292, 402, memory<cuMemcpyHtoA_v2_params>(Kind::copy_h2d)) \
  X(cuMemcpyAtoH_v2, 282, 403, memory<cuMemcpyAtoH_v2_params>(Kind::copy_d2h)) \
  X(cuMemcpyAtoA_v2, 286, 404, memory<cuMemcpyAtoA_v2_params>(Kind::copy_d2d)) \
  X(cuMemcpy2D_v2, 287, 405, memory<cuMemcpy2D_v2_params>(Kind::other)) \
  X(cuMemcpy2DUnaligned_v2, 288, 406, memory<cuMemcpy2DUnaligned_v2_params>(Kind::other)) \
  X(cuMemcpy3D_v2, 290, 407, memory<cuMemcpy3D_v2_params>(Kind::other)) \
  X(cuMemcpy, 305, 408, memory<cuMemcpy_params>(Kind::other)) \
  X(cuMemcpyPeer, 318, 409, memory<cuMemcpyPeer_params>(Kind::copy_p2p)) \
  X(cuMemcpy3DPeer, 320, 410, memory<cuMemcpy3DPeer_params>(Kind::copy_p2p)) \
  X(cuMemcpyAsync, 306, 418, memory<cuMemcpyAsync_params>(Kind::other)) \
  X(cuMemcpyHtoAAsync_v2, 293, 419, memory<cuMemcpyHtoAAsync_v2_params>(Kind::copy_h2d)) \
  X(cuMemcpyAtoHAsync_v2, 283, 420, memory<cuMemcpyAtoHAsync_v2_params>(Kind::copy_d2h)) \
  X(cuMemcpyHtoDAsync_v2, 277, 421, memory<cuMemcpyHtoDAsync_v2_params>(Kind::copy_h2d)) \
  X(cuMemcpyDtoHAsync_v2, 279, 422, memory<cuMemcpyDtoHAsync_v2_params>(Kind::copy_d2h)) \
  X(cuMemcpyDtoDAsync_v2, 281, 423, memory<cuMemcpyDtoDAsync_v2_params>(Kind::copy_d2d)) \
  X(cuMemcpy2DAsync_v2, 289, 424, memory<cuMemcpy2DAsync_v2_params>(Kind::other)) \
  X(cuMemcpy3DAsync_v2, 291, 425, memory<cuMemcpy3DAsync_v2_params>(Kind::other)) \
  X(cuMemcpyPeerAsync, 319, 426, memory<cuMemcpyPeerAsync_params>(Kind::copy_p2p)) \
  X(cuMemcpy3DPeerAsync, 321, 427, memory<cuMemcpy3DPeerAsync_params>(Kind::copy_p2p)) \
  X(cuMemcpyBatchAsync, 776, 777, opaque(Kind::other)) \
  X(cuMemcpy3DBatchAsync, 778, 779, opaque(Kind::other)) \
  X(cuMemcpyBatchAsync_v2, 796, 797, opaque(Kind::other)) \
  X(cuMemcpy3DBatchAsync_v2, 798, 799, opaque(Kind::other)) \
  X(cuMemcpyWithAttributesAsync, 837, 838, memory<CopyWithAttributes>(Kind::other)) \
  X(cuMemcpy3DWithAttributesAsync, 839, 840, opaque(Kind::other)) \
  X(cuMemsetD8_v2, 249, 411, memory<cuMemsetD8_v2_params>(Kind::fill)) \
  X(cuMemsetD16_v2, 250, 412, memory<cuMemsetD16_v2_params>(Kind::fill)) \
  X(cuMemsetD32_v2, 251, 413, memory<cuMemsetD32_v2_params>(Kind::fill)) \
  X(cuMemsetD2D8_v2, 252, 414, memory<cuMemsetD2D8_v2_params>(Kind::fill)) \
  X(cuMemsetD2D16_v2, 253, 415, memory<cuMemsetD2D16_v2_params>(Kind::fill)) \
  X(cuMemsetD2D32_v2, 254, 416, memory<cuMemsetD2D32_v2_params>(Kind::fill)) \
  X(cuMemsetD8Async, 216, 428, memory<cuMemsetD8Async_params>(Kind::fill)) \
  X(cuMemsetD16Async, 218, 429, memory<cuMemsetD16Async_params>(Kind::fill)) \
  X(cuMemsetD32Async, 220, 430, memory<cuMemsetD32Async_params>(Kind::fill)) \
  X(cuMemsetD2D8Async, 222, 431, memory<cuMemsetD2D8Async_params>(Kind::fill)) \
  X(cuMemsetD2D16Async, 224, 432, memory<cuMemsetD2D16Async_params>(Kind::fill)) \
  X(cuMemsetD2D32Async, 226, 433, memory<cuMemsetD2D32Async_params>(Kind::fill)) \
  X(cuCtxSynchronize, 17, 0, opaque(Kind::sync)) \
  X(cuCtxSynchronize_v2, 800, 0, opaque(Kind::sync)) \
  X(cuStreamSynchronize, 126, 440, stream_wait()) \
  X(cuEventSynchronize, 121, 0, opaque(Kind::sync)) \
  X(cuMemAlloc_v2, 243, 0, allocates<cuMemAlloc_v2_params>(Memory::device)) \
  X(cuMemAllocPitch_v2, 244, 0, allocates<cuMemAllocPitch_v2_params>(Memory::device)) \
  X(cuMemAllocHost_v2, 294, 0, allocates<cuMemAllocHost_v2_params>(Memory::pinned)) \
  X(cuMemHostAlloc, 39, 0, allocates<cuMemHostAlloc_params>(Memory::pinned)) \
  X(cuMemHostRegister_v2, 379, 0, allocates<cuMemHostRegister_v2_params>(Memory::pinned)) \
  X(cuMemAllocManaged, 371, 0, allocates<cuMemAllocManaged_params>(Memory::managed)) \
  X(cuMemAllocAsync, 598, 599, allocates<cuMemAllocAsync_params>(Memory::device)) \
  X(cuMemAllocFromPoolAsync, 611, 612, allocates<cuMemAllocFromPoolAsync_params>(Memory::device)) \
  X(cuMemCreate, 549, 0, creates_physical()) \
  X(cuMemRelease, 550, 0, of_physical<cuMemRelease_params>(MemoryUse::release_physical)) \
  X(cuMemRetainAllocationHandle, 565, 0, of_physical<cuMemRetainAllocationHandle_params>(MemoryUse::retain_physical)) \
  X(cuMemMap, 551, 0, of_physical<cuMemMap_params>(MemoryUse::map)) \
  X(cuMemUnmap, 552, 0, of_physical<cuMemUnmap_params>(MemoryUse::unmap)) \
  X(cuArrayCreate_v2, 272, 0, allocates<cuArrayCreate_v2_params>(Memory::array)) \
  X(cuArray3DCreate_v2, 274, 0, allocates<cuArray3DCreate_v2_params>(Memory::array)) \
  X(cuMipmappedArrayCreate, 347, 0, allocates<cuMipmappedArrayCreate_params>(Memory::array)) \
  X(cuArrayDestroy, 89, 0, frees<cuArrayDestroy_params>()) \
  X(cuMipmappedArrayDestroy, 349, 0, frees<cuMipmappedArrayDestroy_params>()) \
  X(cuMemHostUnregister, 302, 0, frees<cuMemHostUnregister_params>()) \
  X(cuMemFree_v2, 245, 0, frees<cuMemFree_v2_params>()) \
  X(cuMemFreeHost, 38, 0, frees<cuMemFreeHost_params>()) \
  X(cuMemFreeAsync, 600, 601, frees<cuMemFreeAsync_params>()) \
  X(cuModuleLoad, 18, 0, opaque(Kind::build)) \
  X(cuModuleLoadData, 19, 0, opaque(Kind::build)) \
  X(cuModuleLoadDataEx, 20, 0, opaque(Kind::build)) \
  X(cuModuleLoadFatBinary, 21, 0, opaque(Kind::build)) \
  X(cuLibraryLoadData, 678, 0, opaque(Kind::build)) \
  X(cuLibraryLoadFromFile, 679, 0, opaque(Kind::build)) \
  X(cuLinkComplete, 365, 0, opaque(Kind::build)) \
  X(cuGraphInstantiate_v2, 578, 0, opaque(Kind::build)) \
  X(cuGraphInstantiateWithFlags, 643, 0, opaque(Kind::build)) \
  X(cuGraphInstantiateWithParams, 656, 657, opaque(Kind::build)) \
  X(cuStreamBeginCapture, 495, 496, control(Role::begin_capture)) \
  X(cuStreamBeginCapture_v2, 539, 540, control(Role::begin_capture)) \
  X(cuStreamBeginCaptureToGraph, 720, 721, control(Role::begin_capture)) \
  X(cuStreamBeginCaptureToCig, 783, 814, control(Role::begin_capture)) \
  X(cuStreamBeginRecaptureToGraph, 846, 847, control(Role::begin_capture)) \
  X(cuStreamEndCaptureToCig, 815, 816, control(Role::end_capture)) \
  X(cuStreamEndCapture, 497, 498, control(Role::end_capture)) \
  X(cuEventRecord, 119, 441, with_event<cuEventRecord_params>(Role::record_event)) \
  X(cuEventRecordWithFlags, 587, 588, with_event<cuEventRecordWithFlags_params>(Role::record_event)) \
  X(cuStreamWaitEvent, 295, 436, with_event<cuStreamWaitEvent_params>(Role::wait_for_event)) \
  X(cuProfilerStart, 308, 0, control(Role::start_profiler)) \
  X(cuProfilerStop, 309, 0, control(Role::stop_profiler))
// clang-format on
