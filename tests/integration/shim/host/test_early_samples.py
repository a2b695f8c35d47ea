"""Samples from before the first GPU call, and the harm that their thread must not do."""

import sys

import pytest
from harness import SCRIPTS
from outputs import folded, functions
from scenarios import fake
from stack_scenarios import SUPPORTED_PYTHONS, python

PREPARES = """import time
def prepare(): time.sleep(1)
prepare()
from bare_opencl import *
launch(*sized(1))
"""
COUNTS_THREADS = "import os\ndef threads(): return len(os.listdir('/proc/self/task'))\n"


def run(work, *command, env=None):
    return work.clprof(
        "run", "-o", "run.clprof", "--", *command, env=fake() | {"PYTHONPATH": SCRIPTS} | (env or {})
    )


def stacks_with(work, function):
    return {stack: time for stack, time in folded(work, "--host").items() if function in functions(stack)}


@pytest.fixture
def native(work):
    work.run("gcc", "-g", "-O2", SCRIPTS / "native_work.c", "-o", "work", "-lOpenCL", "-ldl")
    return "./work"


@pytest.mark.parametrize("version", SUPPORTED_PYTHONS)
def test_python_is_sampled_before_its_first_call_with_one_frame_for_an_import(work, version):
    work.save("slow.py", PREPARES)
    run(work, python(version), work.save("p.py", "import slow\n"))
    stacks = stacks_with(work, "prepare")
    assert functions(max(stacks, key=stacks.get)) == ["<module>", "_find_and_load", "<module>", "prepare"]
    assert sum(stacks.values()) > 5e8 and work.info()["complete"]


def test_a_native_program_is_sampled_before_its_first_call(work, native):
    run(work, native, "first", "rest", "device")
    assert sum(stacks_with(work, "doze").values()) > 5e8


@pytest.mark.parametrize(
    "setting", [{"CLPROF_HOST_RATE": 0}, {"CLPROF_START": "api"}, {"CLPROF_START": "5s"}]
)
def test_there_is_no_thread_if_nothing_is_to_be_sampled_yet(work, setting):
    assert run(work, sys.executable, "-c", COUNTS_THREADS + "print(threads())", env=setting).stdout == "1\n"


def test_a_bare_preload_starts_no_thread(work):
    assert work.record(sys.executable, "-c", COUNTS_THREADS + "print(threads())").stdout == "1\n"


def test_a_process_that_uses_no_gpu_leaves_no_log_and_forks_with_one_thread(work):
    program = COUNTS_THREADS + "before = threads()\nif os.fork() == 0: os._exit(0)\nprint(before, threads())"
    result = run(work, python("3.13"), "-W", "error", "-c", program)
    assert result.stdout == "2 1\n" and "Warning" not in result.stderr
    assert work.logs() == []


def test_a_python_that_cannot_be_read_gets_no_notice_until_it_records(work):
    assert "Python lines" not in run(work, python("3.8"), "-c", "pass").stderr


def test_unshare_finds_one_thread_and_the_samples_so_far_are_kept(work, native):
    alone = work.run(native, "first", "unshare").stdout
    assert run(work, native, "first", "rest", "unshare", "device").stdout == alone
    assert stacks_with(work, "doze")


def test_a_main_thread_that_leaves_ends_the_process_with_its_output(work, native):
    assert run(work, native, "first", "leave").stdout == "left\n"
