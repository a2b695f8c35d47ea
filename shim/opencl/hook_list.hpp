// The one list of hooked functions, each with its number of parameters. Types come from the OpenCL headers.
#pragma once

#include <tuple>

#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_0_APIS
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#define CL_USE_DEPRECATED_OPENCL_2_0_APIS
#define CL_USE_DEPRECATED_OPENCL_2_1_APIS
#define CL_USE_DEPRECATED_OPENCL_2_2_APIS
#pragma GCC visibility push(default)
#include <CL/cl_icd.h>
#pragma GCC visibility pop

// clang-format off
#define CLPROF_OPENCL_HOOKS(X) \
  X(clEnqueueNDRangeKernel, 9) \
  X(clEnqueueTask, 5) \
  X(clEnqueueNativeKernel, 10) \
  X(clEnqueueReadBuffer, 9) \
  X(clEnqueueWriteBuffer, 9) \
  X(clEnqueueCopyBuffer, 9) \
  X(clEnqueueReadBufferRect, 14) \
  X(clEnqueueWriteBufferRect, 14) \
  X(clEnqueueCopyBufferRect, 13) \
  X(clEnqueueReadImage, 11) \
  X(clEnqueueWriteImage, 11) \
  X(clEnqueueCopyImage, 9) \
  X(clEnqueueCopyImageToBuffer, 9) \
  X(clEnqueueCopyBufferToImage, 9) \
  X(clEnqueueFillBuffer, 9) \
  X(clEnqueueFillImage, 8) \
  X(clEnqueueMapBuffer, 10) \
  X(clEnqueueMapImage, 12) \
  X(clEnqueueUnmapMemObject, 6) \
  X(clEnqueueMigrateMemObjects, 7) \
  X(clEnqueueSVMFree, 8) \
  X(clEnqueueSVMMemcpy, 8) \
  X(clEnqueueSVMMemFill, 8) \
  X(clEnqueueSVMMap, 8) \
  X(clEnqueueSVMUnmap, 5) \
  X(clEnqueueSVMMigrateMem, 8) \
  X(clEnqueueMarker, 2) \
  X(clEnqueueBarrier, 1) \
  X(clEnqueueWaitForEvents, 3) \
  X(clEnqueueMarkerWithWaitList, 4) \
  X(clEnqueueBarrierWithWaitList, 4) \
  X(clEnqueueAcquireGLObjects, 6) \
  X(clEnqueueReleaseGLObjects, 6) \
  X(clEnqueueAcquireEGLObjectsKHR, 6) \
  X(clEnqueueReleaseEGLObjectsKHR, 6) \
  X(clFinish, 1) \
  X(clFlush, 1) \
  X(clWaitForEvents, 2) \
  X(clBuildProgram, 6) \
  X(clCompileProgram, 9) \
  X(clLinkProgram, 9) \
  X(clCreateBuffer, 5) \
  X(clCreateBufferWithProperties, 6) \
  X(clCreateSubBuffer, 5) \
  X(clCreateImage, 6) \
  X(clCreateImageWithProperties, 7) \
  X(clCreateImage2D, 8) \
  X(clCreateImage3D, 10) \
  X(clCreatePipe, 6) \
  X(clCreateContext, 6) \
  X(clCreateContextFromType, 5) \
  X(clSVMAlloc, 4) \
  X(clSVMFree, 2) \
  X(clCreateKernel, 3) \
  X(clCreateKernelsInProgram, 4) \
  X(clCloneKernel, 2) \
  X(clSetKernelArg, 4) \
  X(clSetKernelArgSVMPointer, 3) \
  X(clSetEventCallback, 4) \
  X(clCreateUserEvent, 2) \
  X(clSetUserEventStatus, 2) \
  X(clCreateCommandQueue, 4) \
  X(clCreateCommandQueueWithProperties, 4) \
  X(clSetCommandQueueProperty, 4) \
  X(clGetCommandQueueInfo, 5) \
  X(clReleaseCommandQueue, 1) \
  X(clGetEventInfo, 5) \
  X(clGetEventProfilingInfo, 5) \
  X(clGetExtensionFunctionAddress, 1) \
  X(clGetExtensionFunctionAddressForPlatform, 2)

// Called by us, but not hooked.
#define CLPROF_OPENCL_HELPERS(X) \
  X(clGetPlatformInfo, 5) \
  X(clGetDeviceIDs, 5) \
  X(clGetDeviceInfo, 5) \
  X(clGetContextInfo, 5) \
  X(clGetImageInfo, 5) \
  X(clGetMemObjectInfo, 5) \
  X(clGetProgramInfo, 5) \
  X(clGetKernelInfo, 5) \
  X(clGetKernelWorkGroupInfo, 6) \
  X(clSetMemObjectDestructorCallback, 3) \
  X(clRetainEvent, 1) \
  X(clReleaseEvent, 1)

#define CLPROF_REPEAT_1(M, f) M(f, 0)
#define CLPROF_REPEAT_2(M, f) CLPROF_REPEAT_1(M, f), M(f, 1)
#define CLPROF_REPEAT_3(M, f) CLPROF_REPEAT_2(M, f), M(f, 2)
#define CLPROF_REPEAT_4(M, f) CLPROF_REPEAT_3(M, f), M(f, 3)
#define CLPROF_REPEAT_5(M, f) CLPROF_REPEAT_4(M, f), M(f, 4)
#define CLPROF_REPEAT_6(M, f) CLPROF_REPEAT_5(M, f), M(f, 5)
#define CLPROF_REPEAT_7(M, f) CLPROF_REPEAT_6(M, f), M(f, 6)
#define CLPROF_REPEAT_8(M, f) CLPROF_REPEAT_7(M, f), M(f, 7)
#define CLPROF_REPEAT_9(M, f) CLPROF_REPEAT_8(M, f), M(f, 8)
#define CLPROF_REPEAT_10(M, f) CLPROF_REPEAT_9(M, f), M(f, 9)
#define CLPROF_REPEAT_11(M, f) CLPROF_REPEAT_10(M, f), M(f, 10)
#define CLPROF_REPEAT_12(M, f) CLPROF_REPEAT_11(M, f), M(f, 11)
#define CLPROF_REPEAT_13(M, f) CLPROF_REPEAT_12(M, f), M(f, 12)
#define CLPROF_REPEAT_14(M, f) CLPROF_REPEAT_13(M, f), M(f, 13)
// clang-format on

#define CLPROF_PARAM(function, i) clprof::shim::opencl::Param<decltype(::function), i> a##i
#define CLPROF_ARG(function, i) a##i
#define CLPROF_PARAMS(function, count) CLPROF_REPEAT_##count(CLPROF_PARAM, function)
#define CLPROF_ARGS(function, count) CLPROF_REPEAT_##count(CLPROF_ARG, function)
#define CLPROF_RESULT(function) clprof::shim::opencl::Signature<decltype(::function)>::Result

namespace clprof::shim::opencl {

template <class Function>
struct Signature;
template <class R, class... Args>
struct Signature<R(Args...)> {
  using Result = R;
  using Params = std::tuple<Args...>;
};
template <class Function, size_t kIndex>
using Param = std::tuple_element_t<kIndex, typename Signature<Function>::Params>;

}  // namespace clprof::shim::opencl
