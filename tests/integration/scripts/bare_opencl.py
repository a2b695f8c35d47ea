"""OpenCL through ctypes, for interpreters with no packages. No call here adds a Python frame of its own."""

import sys
from ctypes import CDLL, PyDLL, byref, c_char_p, c_int, c_size_t, c_uint64, c_void_p, create_string_buffer
from functools import partial

cl, cl_with_gil = CDLL("libOpenCL.so.1"), PyDLL("libOpenCL.so.1")
MOST_BYTES = 1 << 16
SOURCE = b"""kernel void tick(global int *out) {}
kernel void add_one(global int *out) {
  int position = get_global_id(0);
  int doubled = 2 * position + 40;
  out[position] = doubled + 1;
}
kernel void wild(global int *out) { *(global volatile int *)(size_t)(8 + get_global_id(0)) = 1; }
"""


def create(name, *arguments):
    function, error = getattr(cl, name), c_int(-1)
    function.restype = c_void_p
    handle = c_void_p(function(*arguments, byref(error)))
    assert error.value == 0, name
    return handle


platform, device = c_void_p(), c_void_p()
assert cl.clGetPlatformIDs(1, byref(platform), None) == 0
assert cl.clGetDeviceIDs(platform, c_uint64(0xFFFFFFFF), 1, byref(device), None) == 0
context = create("clCreateContext", None, 1, byref(device), None, None)
queue = create("clCreateCommandQueue", context, device, c_uint64(0))
program = create("clCreateProgramWithSource", context, 1, byref(c_char_p(SOURCE)), None)
assert cl.clBuildProgram(program, 0, None, None, None, None) == 0
buffer = create("clCreateBuffer", context, c_uint64(1), c_size_t(MOST_BYTES), None)
host = create_string_buffer(MOST_BYTES)


def launcher(name, library=cl):
    kernel = create("clCreateKernel", program, name.encode())
    assert cl.clSetKernelArg(kernel, 0, c_size_t(8), byref(buffer)) == 0
    return partial(library.clEnqueueNDRangeKernel, queue, kernel, 1, None)


launch, launch_with_gil = launcher("tick"), launcher("tick", cl_with_gil)
read = partial(cl.clEnqueueReadBuffer, queue, buffer, 1, c_size_t(0))
finish = partial(cl.clFinish, queue)


def sized(size, group=1, after=None):
    """The remaining arguments of a launch."""
    waits = (1, byref(after)) if after else (0, None)
    return (byref(c_size_t(size)), byref(c_size_t(group)), *waits, None)


def items_here():
    """As many work-items as the caller's line number, so that the row says what its source must be."""
    return sized(sys._getframe(1).f_lineno)


def bytes_here():
    return c_size_t(sys._getframe(1).f_lineno), host, 0, None, None
