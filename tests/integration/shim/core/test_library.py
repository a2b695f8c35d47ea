"""What libclprof.so brings into a process, and that it is idle in one with no OpenCL."""

import re
import sys

import pytest
from cuda_scenarios import HAS_CUDA
from harness import SHIM
from scenarios import OPENER

ENQUEUES = """
    NDRangeKernel Task NativeKernel ReadBuffer WriteBuffer CopyBuffer ReadBufferRect WriteBufferRect
    CopyBufferRect ReadImage WriteImage CopyImage CopyImageToBuffer CopyBufferToImage FillBuffer FillImage
    MapBuffer MapImage UnmapMemObject MigrateMemObjects SVMFree SVMMemcpy SVMMemFill SVMMap SVMUnmap
    SVMMigrateMem Marker Barrier WaitForEvents MarkerWithWaitList BarrierWithWaitList AcquireGLObjects
    ReleaseGLObjects AcquireEGLObjectsKHR ReleaseEGLObjectsKHR
"""
OTHER_EXPORTS = """
    InitializeInjectionNvtx2 InitializeInjectionNvtxExtension clFinish clWaitForEvents clBuildProgram
    clCompileProgram clLinkProgram clCreateBuffer clCreateBufferWithProperties clCreateImage
    clCreateImageWithProperties clCreateImage2D clCreateImage3D clSVMAlloc clSVMFree clCreateKernel
    clCreateKernelsInProgram clCloneKernel clSetKernelArg clCreateCommandQueue
    clCreateCommandQueueWithProperties clSetCommandQueueProperty clGetCommandQueueInfo clReleaseCommandQueue
    clGetEventInfo clGetEventProfilingInfo clGetExtensionFunctionAddress
    clGetExtensionFunctionAddressForPlatform clGetLayerInfo clInitLayer clInitLayerWithProperties dlsym
    dlclose clSetKernelArgSVMPointer clSetEventCallback clCreateUserEvent clSetUserEventStatus clCreatePipe
    clCreateSubBuffer clCreateContext clCreateContextFromType pathconf clprof_begin_block clprof_end_block
    clprof_begin_range clprof_end_range clprof_has_opencl_started clFlush _exit _Exit quick_exit wait wait3
    wait4 waitid waitpid setns unshare
"""
CUDA_EXPORTS = """
    InitializeInjection cuLaunchKernel cuLaunchKernel_ptsz cuCtxDestroy_v2 cuDevicePrimaryCtxRelease_v2
    cuDevicePrimaryCtxReset_v2 cuptiSubscribe cuptiSubscribe_v2 cuptiUnsubscribe cuptiFinalize
    cuptiEnableCallback cuptiEnableDomain cuptiEnableAllDomains cuptiGetCallbackState cuptiGetTimestamp
    cuptiActivityRegisterCallbacks cuptiActivityRegisterTimestampCallback cuptiActivityEnable
    cuptiActivityDisable cuptiActivityFlushAll cuptiActivitySetAttribute cuptiActivityGetAttribute
    cuptiGetTimestamp_v2 cuptiGetEnabledCallbacks cuptiActivityGetEnabledKinds
    cuptiActivityRegisterCallbacks_v2 cuptiActivityEnable_v2 cuptiActivityEnableAndDump_v2
    cuptiActivityDisable_v2 cuptiActivityEnableDriverApi_v2 cuptiActivityEnableRuntimeApi_v2
    cuptiActivitySetAttribute_v2 cuptiActivityGetAttribute_v2 cuptiActivityGetNextRecord_v2
    cuptiActivityGetNumDroppedRecords_v2 cuptiActivityPushExternalCorrelationId_v2
    cuptiActivityPopExternalCorrelationId_v2
"""


def test_thread_storage_fits_the_spare_room_of_a_library_loaded_late(work):
    """glibc keeps about 1,600 bytes, for all such libraries together."""
    segments = [
        line.split() for line in work.run("readelf", "--segments", "--wide", SHIM).stdout.splitlines()
    ]
    (size,) = (int(words[5], 16) for words in segments if words[:1] == ["TLS"])
    assert size <= 256


def test_exports(work):
    listing = work.run("nm", "--dynamic", "--defined-only", SHIM).stdout
    exports = sorted(line.split()[-1] for line in listing.splitlines())
    expected = [f"clEnqueue{name}" for name in ENQUEUES.split()] + OTHER_EXPORTS.split()
    assert exports == sorted(expected + (CUDA_EXPORTS.split() if HAS_CUDA else []))


def test_needed_libraries(work):
    needed = set(re.findall(r"\(NEEDED\).*\[(.*)\]", work.run("readelf", "--dynamic", SHIM).stdout))
    assert "libc.so.6" in needed
    assert needed <= {"libc.so.6", "ld-linux-x86-64.so.2", "libgcc_s.so.1"}


@pytest.mark.parametrize(
    ("command", "output", "status"),
    [
        pytest.param(["sh", "-c", "echo a | cat; exit 3"], "a\n", 3, id="sh"),
        pytest.param(["bash", "-c", "echo $(echo a) | cat; exit 3"], "a\n", 3, id="bash"),
        pytest.param([sys.executable, "-c", "import ctypes, ssl; print('a')"], "a\n", 0, id="python"),
        pytest.param([OPENER, "count_threads"], "threads: 1\n", 0, id="threads"),
    ],
)
def test_process_without_opencl_gets_no_file_thread_or_message(work, command, output, status):
    settings = {"CLPROF_LOG_LEVEL": "debug", "CLPROF_MAX_SIZE": "plenty", "CLPROF_OUTPUT": "logs/"}
    result = work.record(*command, env=settings, status=status)
    assert (result.stdout, result.stderr) == (output, "")
    assert work.files() == []


def test_loader_without_drivers_gets_no_file_or_message(work):
    script = "import ctypes; print(ctypes.CDLL('libOpenCL.so.1').clGetPlatformIDs(0, None, b'1234'))"
    result = work.record(sys.executable, "-c", script, env={"OCL_ICD_VENDORS": work.folder})
    assert (result.stdout, result.stderr, work.logs()) == ("-1001\n", "", [])
