"""Samples of native code, in programs of its own and below Python."""

import sys
from collections import Counter

import pytest
from harness import SCRIPTS
from outputs import complaints, folded, functions
from scenarios import fake
from stack_scenarios import place

SOURCE = SCRIPTS / "native_work.c"
PERF_EVENT_OPEN = 298
NO_PERF = 77


@pytest.fixture
def perf(work):
    build(work, "-O0")
    if work.run("./work", "perf", status=None).returncode == NO_PERF:
        pytest.skip("perf_event_open is refused or filtered here")


def build(work, *flags, output="work"):
    work.run("gcc", "-g", *flags, SOURCE, "-o", output, "-lOpenCL", "-ldl")


def paths(work):
    """Sampled time by the functions of the program's own that were on the stack."""
    own = Counter()
    for stack, time in folded(work, "--host").items():
        own[tuple(functions(frame for frame in stack if str(SOURCE) in frame or ".py:" in frame))] += time
    return own


@pytest.mark.usefixtures("perf")
@pytest.mark.parametrize("flags", ["-O0", "-O2", "-O2 -fno-omit-frame-pointer"])
def test_running_code_has_its_callers_and_its_line(work, flags):
    build(work, *flags.split())
    assert complaints(work.record("./work", "compute", env=fake())) == []
    found = {path: time for path, time in paths(work).items() if "spin" in path}
    # The last has a frame that is larger than the kernel's copy, and one that is aligned at run time.
    whole = {("main", "compute", *middle, "spin") for middle in [(), ("roomy",), ("roomy", "aligned")]}
    assert whole <= found.keys()
    # Frames beyond the copy are lost if they return before they are read.
    assert all("roomy" in path for path in found.keys() - whole)
    assert any(place(SOURCE, "// spins") in stack[-1] for stack in folded(work, "--host"))


@pytest.mark.parametrize("flags", ["-O0", "-O2"])
def test_sleeping_code_has_its_callers_with_no_perf_event(work, flags):
    build(work, flags)
    work.run("gcc", SCRIPTS / "sandbox.c", "-o", "sandbox")
    result = work.record("./sandbox", "kill", PERF_EVENT_OPEN, "./work", "rest", env=fake())
    assert complaints(result) == []
    assert {path for path in paths(work) if "doze" in path} == {("main", "rest", "doze")}


def test_a_filter_is_named_once_in_the_log_and_not_on_stderr(work):
    build(work, "-O2")
    work.run("gcc", SCRIPTS / "sandbox.c", "-o", "sandbox")
    result = work.record("./sandbox", "kill", PERF_EVENT_OPEN, "./work", "compute", env=fake())
    assert complaints(result) == []
    assert work.logs()[0].read_bytes().count(b"seccomp=unconfined") == 1


@pytest.mark.usefixtures("perf")
def test_an_extension_has_its_frames_below_the_line_that_called_it(work):
    build(work, "-O2", "-shared", "-fPIC", output="work.so")
    program = """from bare_opencl import *
launch(*sized(1))
def in_c(): CDLL("./work.so").compute()
def in_python(): sum(n for n in range(3_000_000))
in_c(); in_python()
"""
    work.record(sys.executable, work.save("p.py", program), env=fake() | {"PYTHONPATH": SCRIPTS})
    assert ("<module>", "in_c", "compute", "spin") in paths(work)
    assert all(path[:3] == ("<module>", "in_c", "compute") for path in paths(work) if "spin" in path)
    assert "PyEval" not in str(folded(work, "--host"))


@pytest.mark.usefixtures("perf")
def test_libraries_that_come_and_go_neither_crash_the_sampler_nor_earn_a_notice(work):
    build(work, "-O2", "-shared", "-fPIC", output="work.so")
    result = work.record("./work", "reload", env=fake() | {"CLPROF_HOST_RATE": 2000})
    assert complaints(result) == [] and work.info()["complete"]
    assert all(
        path[:2] == ("main", "reload")
        for path in paths(work)
        if path[1:] and "spin" in path[1:] and "main" in path
    )
    (work.folder / "work.so").unlink()
    assert "work.so" not in work.clprof("summary", *work.logs()).stderr
