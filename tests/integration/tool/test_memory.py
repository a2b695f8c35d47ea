"""The tool's memory follows the number of different things in a log."""

import resource
import sys

import pytest
from browser import made_up
from harness import BUILD, SCRIPTS, TOOL
from scenarios import fake
from stack_scenarios import LAUNCHER

PEAK = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss >> 10)"
)


def peak_mebibytes(work, *arguments):
    return int(work.run(sys.executable, "-c", PEAK, TOOL, *arguments).stdout)


def recursion(work, rounds):
    log = f"{rounds}.clprof"
    # Naming a sample's native frames takes memory too, and whether there are any is a matter of timing.
    env = fake() | {"CLPROF_OUTPUT": log, "CLPROF_HOST_RATE": 0}
    work.record(sys.executable, SCRIPTS / "recursion.py", LAUNCHER, rounds, env=env)
    return log


def test_stacks_that_come_again_take_no_more(work):
    once, six_times = (peak_mebibytes(work, "info", recursion(work, rounds)) for rounds in (1, 6))
    assert six_times < once + 20


def test_allocations_that_are_freed_take_none(work):
    def peak(count):
        log = f"{count}.clprof"
        loop = BUILD / "tests" / "bench" / "enqueue_loop"
        # Naming a stack's frames takes memory too, and how deep the first stacks go is a matter of timing.
        work.record(
            loop, "allocations", count, env=fake(zero_cost=1) | {"CLPROF_OUTPUT": log, "CLPROF_STACKS": "off"}
        )
        return peak_mebibytes(work, "memory", log)

    assert peak(10_000_000) < peak(100_000) + 10
    assert work.json("memory", "100000.clprof")["devices"][0]["peak_bytes"] == 100 * 4096


def test_running_out_is_said_plainly(work):
    def limit():
        resource.setrlimit(resource.RLIMIT_DATA, (20 << 20, 20 << 20))

    result = work.clprof("convert", recursion(work, 1), "-o", "run.csv", preexec_fn=limit, status=1)
    assert result.stderr.startswith("clprof: out of memory.") and result.stderr.count("\n") == 1
    assert work.files() == ["1.clprof"]


@pytest.mark.parametrize("command", ["explain", "summary", "memory", "report -o run.html"])
def test_each_rank_takes_no_more_in_a_larger_job(work, command):
    def peak(ranks):
        made_up(work, ranks=ranks, steps=8, kernels=30)
        mebibytes = peak_mebibytes(work, *command.split(), ".")
        for log in work.logs():
            log.unlink()
        return mebibytes

    assert peak(512) < 4 * peak(128)
