"""Usage: cuda_lines.py LIBCUDA SCENARIO. Each grid, and each copy's size, is the number of its line."""

import sys
from ctypes import CDLL, byref, c_size_t, c_uint64, c_void_p

cuda = CDLL(sys.argv[1])
context, stream = c_void_p(), c_void_p()
assert cuda.cuInit(0) == 0
assert cuda.cuDevicePrimaryCtxRetain(byref(context), 0) == 0
assert cuda.cuCtxSetCurrent(context) == 0
assert cuda.cuStreamCreate(byref(stream), 0) == 0
launch, copy = cuda.cuLaunchKernel, cuda.cuMemcpyHtoDAsync_v2


def kernel_here(name="tick"):
    function = c_void_p()
    cuda.cuModuleGetFunction(byref(function), None, name.encode())
    return function, sys._getframe(1).f_lineno, 1, 1, 1, 1, 1, 0, stream, None, None


def bytes_here():
    return c_uint64(0), None, c_size_t(sys._getframe(1).f_lineno), stream


def commands():
    launch(*kernel_here())
    copy(*bytes_here())
    launch(*kernel_here())


def other_commands():
    launch(*kernel_here("other"))


def captured(work):
    graph, executable = c_void_p(), c_void_p()
    assert cuda.cuStreamBeginCapture_v2(stream, 0) == 0
    work()
    assert cuda.cuStreamEndCapture(stream, byref(graph)) == 0
    assert cuda.cuGraphInstantiateWithFlags(byref(executable), graph, c_uint64(0)) == 0
    return executable


def graphs():
    for graph in [captured(commands), captured(other_commands)] * 3:
        assert cuda.cuGraphLaunch(graph, stream) == 0


def fault():
    launch(*kernel_here())
    print("fault:", launch(*kernel_here("wild")))  # the fault
    launch(*kernel_here("later"))


globals()[sys.argv[2]]()
cuda.cuStreamSynchronize(stream)
