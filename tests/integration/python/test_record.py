"""`clprof.record` and `clprof.range`, on PoCL and on PyTorch, and the header for C and Fortran."""

import json
import sys
from collections import Counter

import pytest
from harness import ROOT, SCRIPTS, SYSTEM_PYTHON, WITH_PACKAGE
from pytorch_scenarios import RELEASES, pytorch
from stack_scenarios import place

SCRIPT = SCRIPTS / "package_scenarios.py"
HEADERS = ROOT / "shim" / "api"


@pytest.fixture(params=["wheel of PyOpenCL", "Debian's PyOpenCL", *RELEASES])
def host(request):
    if request.param in RELEASES:
        return pytorch(request.param), "Torch"
    return SYSTEM_PYTHON if "Debian" in request.param else sys.executable, "OpenCL"


def seen(work, scenario, host=(sys.executable, "OpenCL"), env=None, **options):
    result = work.run(host[0], SCRIPT, scenario, host[1], env=WITH_PACKAGE | (env or {}), **options)
    assert "clprof: warning" not in result.stderr
    return json.loads(result.stdout)


def rows_of(work, run):
    flags = run["flags"]
    assert flags["launched"]
    return work.rows(*work.logs(), "--from", flags["from_"], "--until", flags["until"], "--launched")


@pytest.mark.parametrize("start", [None, "now", "api"], ids=["import", "preload", "preload-waiting"])
def test_a_run_has_its_blocks_commands_and_no_others(work, host, start):
    runs = seen(work, "blocks", host, preload=bool(start), env={"CLPROF_START": start or ""})
    assert {name: run["info"]["timed"] for name, run in runs.items()} == {
        "first": 7,
        "inner": 2,
        "second": 11,
    }
    assert all(run["info"]["complete"] and "The device was busy" in run["text"] for run in runs.values())
    rows = rows_of(work, runs["first"])
    assert Counter(row["range"] for row in rows) == {"around": 5, "around > decorated": 2}
    assert {row["source"].rpartition(":")[0] for row in rows} == {str(SCRIPT)}
    assert {row["operator"] for row in rows} == {"aten::add_" if host[1] == "Torch" else ""}
    assert 1 << 20 in [row["bytes"] for row in runs["first"]["memory"]["rows"]]
    assert len(work.kernels()) == (31 + (host[1] == "Torch") if start == "now" else 18)


def test_the_import_alone_leaves_no_log_and_no_thread_here_or_in_a_child(work, host):
    threads = seen(work, "asleep", host, env={"CLPROF_OUTPUT": work.folder})["threads"]
    assert threads and not any("clprof" in name for name in threads)
    assert work.files() == []


def test_an_import_that_is_too_late_says_what_to_do(work, host):
    result = seen(work, "late", host)
    if host[1] == "Torch":
        assert result == {"launched": 5}  # CUPTI can begin at any time
    else:
        assert "Put `import clprof`" in result["error"] and work.files() == []


def test_the_import_may_follow_that_of_the_framework(work, host):
    rows = rows_of(work, seen(work, "between_imports", host))
    assert sum(row["source"] == place(SCRIPT, f"# {host[1].lower()} launch") for row in rows) == 5


def test_an_empty_block_warns_at_its_line(work, host):
    ((category, text, file),) = seen(work, "empty", host)["warnings"]
    assert (category, file) == ("EmptyRunWarning", str(SCRIPT)) and "no work" in text


def test_a_block_that_raises_still_has_its_run(work):
    assert seen(work, "failing") == {"launched": 5}


def test_a_thread_that_never_rests_does_not_hold_up_the_block(work):
    rows = rows_of(work, seen(work, "busy_neighbour"))
    assert [row["kind"] for row in rows if row["range"] == "mine"] == ["marker"]


@pytest.mark.parametrize(
    ("variables", "cause"),
    [({"CLPROF_START": "1h"}, "CLPROF_START"), ({"CLPROF_OUTPUT": "/proc/none/x"}, "CLPROF_OUTPUT")],
)
def test_a_block_that_cannot_be_recorded_raises(work, variables, cause):
    result = work.record(sys.executable, SCRIPT, "failing", "OpenCL", env=WITH_PACKAGE | variables, status=1)
    assert cause in result.stderr.partition("Error: cannot record")[2].splitlines()[0]


def test_a_decorated_range_lasts_as_long_as_the_work(work):
    seen(work, "range_forms", preload=True)
    names = ["generator", "generator", "task", "again > again", "'=<b>\\0\\udc80", ""]
    assert [row["range"] for row in work.kernels()] == names


C_PROGRAM = """
#include <clprof.h>
#include <stdio.h>
void work(void);
int main(void) {
  work();
  clprof_start();
  clprof_range_push("outer"); clprof_range_push("inner");
  work();
  clprof_range_pop(); work(); clprof_range_pop();
  errno = 0;
  clprof_range_pop();
  clprof_stop();
  printf("%d %ld\\n", errno, pathconf("/", _PC_PIPE_BUF));
  work();
  return 0;
}
"""
FORTRAN_PROGRAM = """
include "clprof.f90"
program main
  use clprof
  interface
    subroutine work() bind(c)
    end subroutine
  end interface
  call work()
  call clprof_start()
  call clprof_range_push("outer  ")
  call clprof_range_push("inner")
  call work()
  call clprof_range_pop()
  call work()
  call clprof_range_pop()
  call clprof_stop()
  print "(a)", "0 4096"
  call work()
end program
"""
WORK = """
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#ifdef __cplusplus
extern "C"
#endif
void work(void) {
  cl_platform_id platform; cl_device_id device;
  clGetPlatformIDs(1, &platform, 0);
  clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, 0);
  cl_command_queue queue = clCreateCommandQueue(clCreateContext(0, 1, &device, 0, 0, 0), device, 0, 0);
  clEnqueueMarkerWithWaitList(queue, 0, 0, 0);
  clFinish(queue);
}
"""


@pytest.mark.parametrize(
    ("compiler", "name", "source"),
    [
        (["gcc", "-std=c99", "-pedantic", "-no-pie", "-fno-pie"], "main.c", C_PROGRAM),
        (["g++"], "main.cpp", C_PROGRAM.replace("void work", 'extern "C" void work')),
        (["gfortran"], "main.f90", FORTRAN_PROGRAM),
    ],
    ids=["C", "C++", "Fortran"],
)
def test_the_header_needs_no_linking(work, compiler, name, source):
    sources = work.save(name, source), work.save("work.c", WORK)
    work.run(*compiler, "-O2", "-Wall", "-Werror", f"-I{HEADERS}", *sources, "-lOpenCL", "-o", "main")
    assert work.run("./main").stdout == "0 4096\n" and work.logs() == []
    assert work.record("./main", env={"CLPROF_START": "api"}).stdout == "0 4096\n"
    assert [row["range"] for row in work.rows()] == ["outer > inner", "outer"]
