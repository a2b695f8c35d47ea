// One copy to a buffer, waited for: enough OpenCL for a program that is about something else.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdlib.h>

void use_device(void) {
  static cl_command_queue queue;
  static cl_mem buffer;
  if (!queue) {
    cl_platform_id platform;
    cl_device_id device;
    if (clGetPlatformIDs(1, &platform, NULL) ||
        clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL))
      abort();
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    queue = clCreateCommandQueue(context, device, 0, NULL);
    buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, 4, NULL, NULL);
  }
  if (clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, 4, "abc", 0, NULL, NULL) || clFinish(queue)) abort();
}
