"""How a run ended is reported, and one that did only a part of its work is never a gain."""

import pytest
from harness import Workspace
from scenarios import POCL

PROGRAM = """#include <CL/cl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
int main(int count, char** words) {
  cl_platform_id platform; cl_device_id device; static char values[1 << 16];
  clGetPlatformIDs(1, &platform, 0); clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, 0);
  cl_context context = clCreateContext(0, 1, &device, 0, 0, 0);
  cl_command_queue queue = clCreateCommandQueue(context, device, 0, 0);
  cl_mem buffer = clCreateBuffer(context, 0, sizeof values, 0, 0);
  const char *how = words[1], *source = "kernel void broken() { undeclared = 1; }";
  for (int step = strcmp(how, "whole") ? 200 : 2000; step > 0; --step) {
    clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, sizeof values, values, 0, 0, 0);
    clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof values, values, 0, 0, 0);
  }
  if (*how == 'b') clBuildProgram(clCreateProgramWithSource(context, 1, &source, 0, 0), 0, 0, 0, 0, 0);
  if (!strcmp(how, "term")) raise(SIGTERM);
  if (!strcmp(how, "_exit")) _exit(4);
  if (!strcmp(how, "kill")) {
    cl_event never = clCreateUserEvent(context, 0);
    clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, 1, values, 1, &never, 0);
    raise(SIGKILL);
  }
  return strcmp(how, "exit") ? 0 : 3;
}
"""
COMMANDS = {
    "whole": ["./main", "whole"],
    "exit": ["./main", "exit"],
    "_exit": ["./main", "_exit"],
    "term": ["./main", "term"],
    "kill": ["./main", "kill"],
    "build": ["./main", "build"],
    "wrapper": ["sh", "-c", "./main short; exit 5"],
    "hidden": ["sh", "-c", "./main exit; true"],
}
CAUSES = {
    "exit": "the program exited with status 3",
    "_exit": "the program exited with status 4",
    "term": "the program was ended by SIGTERM",
    "kill": "the program was ended by SIGKILL",
    "build": "1 build failed",
    "wrapper": "the command that ran it exited with status 5",
    "hidden": "the program exited with status 3",
}


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    work = Workspace(tmp_path_factory.mktemp("runs"))
    work.run("gcc", "-g", "-w", work.save("main.c", PROGRAM), "-o", "main", "-l:libOpenCL.so.1")
    for name, command in COMMANDS.items():
        work.clprof("run", "-o", f"{name}/", "--", *command, env=POCL, status=None)
    return work


@pytest.mark.parametrize(
    ("run", "status", "number"),
    [("whole", 0, None), ("exit", 3, None), ("_exit", 4, None), ("term", None, 15), ("kill", None, 9)],
)
def test_the_log_says_how_its_process_ended(runs, run, status, number):
    info = runs.info(run)
    assert (info["logs"][0]["exit_status"], info["logs"][0]["signal"]) == (status, number)
    assert info["program_failure"] == CAUSES.get(run)


@pytest.mark.parametrize("run", CAUSES)
def test_every_view_names_the_failure(runs, run):
    for view in ("info", "summary", "report -o -"):
        assert CAUSES[run] in " ".join(runs.clprof(*view.split(), run).stdout.split())


@pytest.mark.parametrize("run", CAUSES)
def test_a_run_that_failed_is_no_gain(runs, run):
    assert f"{run}: {CAUSES[run]}" in runs.clprof("diff", "whole", run, "--fail-over", 5, status=1).stderr
    shown = " ".join(runs.clprof("diff", "whole", run).stdout.split())
    assert CAUSES[run] in shown and "faster" not in shown and "fell by" not in shown


def test_a_failure_after_the_span_that_is_compared_takes_nothing_from_it(runs):
    last = max(int(row["start_ns"]) for row in runs.rows("exit"))
    assert runs.json("diff", "exit", "exit", "--until", f"{last}ns", "--fail-over", 1000)["flaw"] is None


def test_a_build_that_fails_on_both_sides_is_the_programs_habit(runs):
    assert runs.json("diff", "build", "build", "--fail-over", 1000)["flaw"] is None


def test_compare_sees_a_failure_that_the_shell_hides(runs):
    commands = ["./main whole", "./main exit; true"]
    result = runs.clprof("compare", *commands, "--runs", 2, "--fail-over", 5, env=POCL, status=1)
    assert "exited with status 3, so --fail-over cannot judge it" in result.stderr


def test_a_failed_build_has_its_line_and_error(runs):
    (build,) = runs.info("build")["failed_builds"]
    assert (build["call"], build["error"]) == ("clBuildProgram", -11) and build["source"].endswith(
        "main.c:17"
    )
    for view in ("explain", "summary", "memory"):
        assert "main.c:17, with CL_BUILD_PROGRAM_FAILURE" in runs.clprof(view, "build").stderr


def test_only_what_no_blocking_call_has_passed_is_in_flight(runs):
    info = runs.info("kill")
    assert (info["launched"], info["timed"] + info["untimed"], info["unfinished"]) == (401, 400, 1)
    assert [each["source"].rpartition("/")[2] for each in info["in_flight"]] == ["main.c:22"]
