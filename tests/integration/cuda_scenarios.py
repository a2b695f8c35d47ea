"""Names the CUDA programs and stand-ins. tests/programs/cuda/script.cpp lists the steps."""

import pytest
from harness import FAKES, PROGRAMS, ROOT

SCRIPT = PROGRAMS / "cuda" / "script"
REPLAY = PROGRAMS / "cuda" / "replay"
GUEST = PROGRAMS / "cuda" / "libguest.so"
GUEST_WITH_DLOPEN = PROGRAMS / "cuda" / "libguest_with_dlopen.so"
OPENCL_DRIVER = PROGRAMS / "cuda" / "libnvidia-opencl.so"
CAPTURES = ROOT / "tests" / "data" / "cuda"
CUPTI = {
    11: FAKES / "cuda" / "libcupti-older11.so.11",
    12: FAKES / "cuda" / "libcupti-older12.so.12",
    13: FAKES / "cuda" / "libcupti.so.13",
}

WITH_CUPTI = {"CLPROF_CUPTI": CUPTI[13]}
NO_CUPTI = {"CLPROF_CUPTI": "none"}

HAS_CUDA = (PROGRAMS / "cuda").is_dir()
needs_cuda = pytest.mark.skipif(not HAS_CUDA, reason="this build records only OpenCL")


def play(work, *steps, env=None, **options):
    """Records a program made of these steps."""
    return work.record(SCRIPT, *steps, env=WITH_CUPTI | (env or {}), **options)
