"""Usage: ctypes_launch.py LOADER. Adds 1 nine times through dlopen and dlsym, and prints the sum."""

import sys
from ctypes import CDLL, byref, c_char_p, c_int, c_size_t, c_uint64, c_void_p

cl = CDLL(sys.argv[1])
ALL_DEVICES, READ_WRITE = c_uint64(0xFFFFFFFF), c_uint64(1)
SOURCE = c_char_p(b"kernel void increment(global int *x) { ++*x; }")


def call(name, *arguments):
    assert getattr(cl, name)(*arguments) == 0, name


def create(name, *arguments):
    function, error = getattr(cl, name), c_int(-1)
    function.restype = c_void_p
    handle = c_void_p(function(*arguments, byref(error)))
    assert error.value == 0, name
    return handle


platform, device, value = c_void_p(), c_void_p(), c_int(0)
call("clGetPlatformIDs", 1, byref(platform), None)
call("clGetDeviceIDs", platform, ALL_DEVICES, 1, byref(device), None)
context = create("clCreateContext", None, 1, byref(device), None, None)
queue = create("clCreateCommandQueue", context, device, c_uint64(0))
program = create("clCreateProgramWithSource", context, 1, byref(SOURCE), None)
call("clBuildProgram", program, 0, None, None, None, None)
kernel = create("clCreateKernel", program, b"increment")
buffer = create("clCreateBuffer", context, READ_WRITE, c_size_t(4), None)
call("clSetKernelArg", kernel, 0, c_size_t(8), byref(buffer))
transfer = (queue, buffer, 1, c_size_t(0), c_size_t(4), byref(value), 0, None, None)

call("clEnqueueWriteBuffer", *transfer)
for _ in range(9):
    call("clEnqueueNDRangeKernel", queue, kernel, 1, None, byref(c_size_t(1)), None, 0, None, None)
call("clEnqueueReadBuffer", *transfer)
print(value.value)
