"""Lines, breakpoints and CLPROF_SYNC on the stand-in CUDA driver."""

import sys
from collections import Counter

import pytest
from cuda_scenarios import NO_CUPTI, WITH_CUPTI, needs_cuda, play
from harness import FAKES, SCRIPTS
from stack_scenarios import GDB, needs_gdb, place, tag

pytestmark = needs_cuda

LINES = SCRIPTS / "cuda_lines.py"
ILLEGAL_ADDRESS = 700


def record(work, scenario, **variables):
    return work.record(
        sys.executable, LINES, FAKES / "cuda" / "libcuda.so.1", scenario, env=WITH_CUPTI | variables
    )


@pytest.mark.parametrize("stacks", ["auto", "full"])
def test_kernels_and_copies_have_their_python_lines(work, stacks):
    record(work, "commands", CLPROF_STACKS=stacks)
    rows = work.rows()
    assert [row["kind"] for row in rows] == ["kernel", "copy_h2d", "kernel"]
    assert [row["source"] for row in rows] == [f"{LINES}:{tag(row)}" for row in rows]


@pytest.mark.parametrize("cupti", [WITH_CUPTI, NO_CUPTI], ids=["cupti", "events"])
def test_a_native_launch_has_the_programs_line(work, cupti):
    play(work, "init", "route cuLaunchKernel", "launch 2", "sync", env=cupti)
    rows = work.rows()
    assert len(rows) == 2
    for row in rows:
        file, line = row["source"].rsplit(":", 1)
        with open(file) as source:
            assert "return entry(function, " in source.readlines()[int(line) - 1]


def test_a_replay_has_the_lines_of_its_capture(work):
    record(work, "graphs")
    rows = work.rows()
    assert [row["source"] for row in rows] == [f"{LINES}:{tag(row)}" for row in rows]
    assert list(Counter(row["source"] for row in rows).values()) == [3, 3, 3, 3]


def test_sync_names_the_kernel_that_faulted_and_its_line(work):
    assert record(work, "fault", CLPROF_SYNC=1).stdout == f"fault: {ILLEGAL_ADDRESS}\n"
    failures = [(each["name"], each["source"]) for each in work.info()["failures"]]
    assert failures == [("wild", place(LINES, "# the fault"))]
    assert [row["name"] for row in work.rows()].count("wild") == 1
    assert place(LINES, "# the fault").split("/")[-1] in work.clprof("info", *work.logs()).stdout


def test_without_sync_no_later_launch_is_blamed(work):
    assert record(work, "fault").stdout == "fault: 0\n"
    assert "wild" in [row["name"] for row in work.rows()]
    assert "later" not in [each["name"] for each in work.info()["failures"]]


@pytest.mark.parametrize("cupti", [WITH_CUPTI, NO_CUPTI], ids=["cupti", "events"])
def test_a_breakpoint_matches_a_demangled_name(work, cupti):
    steps = ("init", "route cuLaunchKernel", "launch 2", "launch 5 _Z3addIfEvPT_", "sync")
    errors = play(work, *steps, env=cupti | {"CLPROF_BREAK": "add:3"}).stderr
    assert errors.count("launch 3 of add: void add<float>(float*), global 10 x 18 x 28, group 5 x 6 x 7") == 1
    assert work.info()["timed"] == 7


@needs_gdb
@pytest.mark.parametrize(("breakpoint", "turn"), [("add_kernel", 1), ("add*:3", 3)])
def test_cuda_gdb_is_led_to_the_nth_matching_kernel_with_cupti_off(work, breakpoint, turn):
    (work.folder / "kernels.c").write_text(
        "#include <stdlib.h>\n"
        "const char* cupti;\n"
        "void add_kernel(int turn) {}\n"
        "void other_kernel(int turn) {}\n"
        "int main(void) {\n"
        '  cupti = getenv("CLPROF_CUPTI");\n'
        "  for (int turn = 1; turn < 6; ++turn) other_kernel(turn), add_kernel(turn);\n"
        "}\n"
    )
    work.run("gcc", "-g", "kernels.c", "-o", "kernels")
    debugger = work.folder / "cuda-gdb"
    debugger.write_text(f'#!/bin/sh\nexec {GDB} -ix {SCRIPTS / "stand_in_cuda_gdb.py"} "$@"\n')
    debugger.chmod(0o755)
    # The program asks for the variable, since gdb 13 cannot call a function on a processor with AMX.
    steps = ("--ex", "frame", "--ex", "print cupti")
    flags = ("--break", breakpoint, "--debugger", debugger, "--batch", *steps)
    output = work.clprof("debug", *flags, "--", "./kernels").stdout
    assert f"#0  add_kernel (turn={turn})" in output and '"none"' in output
