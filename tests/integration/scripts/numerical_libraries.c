// Calls the real CLBlast and clFFT, on whichever OpenCL device comes first.
#define CL_TARGET_OPENCL_VERSION 120
#include <clFFT.h>
#include <clblast_c.h>

int main(void) {
  cl_platform_id platform;
  cl_device_id device;
  clGetPlatformIDs(1, &platform, NULL);
  clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
  cl_mem x = clCreateBuffer(context, 0, 1024, NULL, NULL), y = clCreateBuffer(context, 0, 1024, NULL, NULL);
  const size_t length = 16;
  clfftPlanHandle plan;
  clfftSetup(NULL);
  clfftCreateDefaultPlan(&plan, context, CLFFT_1D, &length);

  int failed = CLBlastSaxpy(length, 2, x, 0, 1, y, 0, 1, &queue, NULL);                // axpy
  failed |= CLBlastSscal(length, 2, x, 0, 1, &queue, NULL);                            // scal
  failed |= clfftEnqueueTransform(plan, CLFFT_FORWARD, 1, &queue, 0, 0, 0, &x, 0, 0);  // fft
  return failed | clFinish(queue);
}
