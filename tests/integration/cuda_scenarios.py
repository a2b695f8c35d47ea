"""Names the CUDA programs and stand-ins. tests/programs/cuda/script.cpp lists the steps."""

import lzma
from types import SimpleNamespace

import pytest
from harness import BUILD, DATA, FAKES, PROGRAMS, Workspace
from outputs import complaints

SCRIPT = PROGRAMS / "cuda" / "script"
REPLAY = PROGRAMS / "cuda" / "replay"
GUEST = PROGRAMS / "cuda" / "libguest.so"
GUEST_WITH_DLOPEN = PROGRAMS / "cuda" / "libguest_with_dlopen.so"
GUEST_OF_NEWER = PROGRAMS / "cuda" / "libguest_of_newer.so"
OPENCL_DRIVER = PROGRAMS / "cuda" / "libnvidia-opencl.so"
CAPTURES = DATA / "cuda"
CUPTI = {
    11: FAKES / "cuda" / "libcupti-older11.so.11",
    12: FAKES / "cuda" / "libcupti-older12.so.12",
    13: FAKES / "cuda" / "libcupti.so.13",
    13.5: FAKES / "cuda" / "libcupti-newer.so.13",
}

WITH_CUPTI = {"CLPROF_CUPTI": CUPTI[13]}
NO_CUPTI = {"CLPROF_CUPTI": "none"}

HAS_CUDA = (PROGRAMS / "cuda").is_dir()
needs_cuda = pytest.mark.skipif(not HAS_CUDA, reason="this build records only OpenCL")


def cuda_release(major):
    """The folder of a real release's headers and CUPTI."""
    folder = BUILD / f"cuda-{major}"
    if not folder.is_dir():
        pytest.skip(f"{folder} is missing; tools/dev test unpacks it")
    return folder


def real_cupti(major):
    return next((cuda_release(major) / "lib").glob("libcupti.so.*"))


def play(work, *steps, env=None, **options):
    """Records a program made of these steps."""
    return work.record(SCRIPT, *steps, env=WITH_CUPTI | (env or {}), **options)


def replayed(factory, name):
    work = Workspace(factory.mktemp("replay"))
    content = (CAPTURES / name).read_bytes()
    text = (lzma.decompress(content) if name.endswith(".xz") else content).decode()
    (work.folder / "capture.tsv").write_text(text)
    result = work.record(REPLAY, "capture.tsv", env=WITH_CUPTI)
    assert not complaints(result), result.stderr
    lines = [line.split("\t") for line in text.splitlines()]
    return SimpleNamespace(work=work, rows=work.rows(), lines=lines)
