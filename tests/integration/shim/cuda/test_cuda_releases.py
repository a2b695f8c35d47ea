"""One binary serves CUPTI 11.8 to 13, so what it assumes is checked against each real release."""

import os
import re
import sys

import pytest
from cuda_scenarios import cuda_release, needs_cuda, play, real_cupti
from harness import BUILD, ROOT
from outputs import complaints, counts

pytestmark = needs_cuda

CALLS = re.findall(
    r"X\((cu\w+), (\d+), (\d+),", (ROOT / "src" / "log" / "vocabulary" / "cuda_calls.hpp").read_text()
)
PRINT_NAMES = """
import ctypes, sys
cupti, name = ctypes.CDLL(sys.argv[1]), ctypes.c_char_p()
for number in range(1, 1024):
    if cupti.cuptiGetCallbackName(1, number, ctypes.byref(name)) == 0 and name.value:
        print(number, name.value.decode())
"""

each_release = pytest.mark.parametrize("major", [11, 12, 13])


def assert_table_agrees(names):
    """An id past a release's last one belongs to a function that it does not have."""
    checked = 0
    if names.get(783) == "cuStreamCreateForCaptureToCig":  # the library tells it from its successor by name
        names[783] = "cuStreamBeginCaptureToCig"
    for function, number, per_thread in CALLS:
        forms = {int(number): [function], int(per_thread): [function + "_ptsz", function + "_ptds"]}
        for known in forms.keys() & range(1, max(names) + 1):
            assert names.get(known) in forms[known], (function, known)
            checked += 1
        assert {n for n, name in names.items() if name in sum(forms.values(), [])} <= forms.keys(), function
    assert checked > 100


@each_release
def test_the_layouts_and_the_call_table_compile(work, major):
    """The table's source includes the layout's assertions."""
    folders = [f"-I{ROOT / 'shim'}", f"-I{ROOT / 'src'}", f"-isystem{cuda_release(major) / 'include'}"]
    sources = ["-include", "cuda/record_layout.hpp", ROOT / "shim" / "cuda" / "calls" / "call_table.cpp"]
    work.run(*os.environ.get("CXX", "c++").split(), "-std=c++20", "-fsyntax-only", *folders, *sources)


@each_release
def test_callback_ids_match_the_header(major):
    header = (cuda_release(major) / "include" / "cupti_driver_cbid.h").read_text()
    found = re.findall(r"CUPTI_DRIVER_TRACE_CBID_(cu\w+)\s*=\s*(\d+)", header)
    assert_table_agrees({int(number): name for name, number in found})


@each_release
def test_callback_ids_match_the_library(work, major):
    library = real_cupti(major)
    lines = work.run(sys.executable, "-c", PRINT_NAMES, library).stdout.splitlines()
    found = (line.split(" ", 1) for line in lines)
    assert_table_agrees({int(number): name for number, name in found if name.startswith("cu")})


@each_release
def test_a_library_that_refuses_the_driver_leaves_timing_to_events(work, major):
    """The real CUPTI loads, and cannot work with the stand-in driver."""
    env = {"CLPROF_CUPTI": real_cupti(major)}
    (warning,) = complaints(play(work, "init", "route cuLaunchKernel", "launch 3", "sync", env=env))
    assert "gave error" in warning and counts(work, "timed", "coarse") == (3, 3)


@each_release
def test_the_library_never_calls_its_own_functions_through_the_shim(work, major):
    """Otherwise the shim's exports would take CUPTI itself for a guest."""
    relocations = work.run("readelf", "--relocs", "--wide", real_cupti(major)).stdout
    exports = work.run("nm", "--dynamic", "--defined-only", BUILD / "shim" / "libclprof.so").stdout.split()
    imported = set(re.findall(r"\s([a-zA-Z]\w+)(?:@\S+)? \+ 0$", relocations, re.MULTILINE))
    assert "malloc" in imported
    assert not {name for name in exports if name.startswith("cu")} & imported
