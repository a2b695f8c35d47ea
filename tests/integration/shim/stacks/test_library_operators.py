"""With no PyTorch operator, a command's operator is the library function that the program called."""

import pytest
from harness import HOST_CC, SCRIPTS
from outputs import columns
from pytorch_scenarios import RELEASES, pytorch
from scenarios import POCL
from stack_scenarios import place

CALLS = """
import ctypes
blas, nccl, handle = ctypes.CDLL("libcublas.so.13"), ctypes.CDLL("libnccl.so.2"), ctypes.c_void_p()
blas.cublasCreate_v2(ctypes.byref(handle))
for function in (blas.cublasSgemm_v2, blas.cublasDgemm_v2, blas.cublasSgemm_v2): function(handle)
nccl.ncclAllReduce(*[None] * 7)
"""


@pytest.mark.parametrize("optimization", [["-O0"], ["-O2", "-fno-plt"]], ids=" ".join)
def test_opencls_blas_and_fft(work, optimization):
    source = SCRIPTS / "numerical_libraries.c"
    work.run(*HOST_CC, "-g", *optimization, source, "-lclblast", "-lclFFT", "-lOpenCL", "-o", "program")
    work.record("./program", env=POCL)
    assert columns(work.kernels(), "operator", "source") == [
        ("CLBlastSaxpy", place(source, "// axpy")),
        ("CLBlastSscal", place(source, "// scal")),
        ("clfftEnqueueTransform", place(source, "// fft")),
    ]


def test_cudas_libraries_called_from_one_python_line(work):
    """These libraries are the stand-ins."""
    work.record(pytorch(RELEASES[0]), "-c", CALLS)
    assert columns(work.kernels(), "operator") == [
        ("cublasSgemm",),
        ("cublasDgemm",),
        ("cublasSgemm",),
        ("ncclAllReduce",),
    ]
