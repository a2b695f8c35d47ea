"""Breakpoints with and without gdb, and CLPROF_SYNC, on PoCL."""

import re
import signal
import sys

import pytest
from harness import SCRIPTS, TOOL
from outputs import complaints, counts, in_call_order
from scenarios import LAUNCH, POCL, fake
from stack_scenarios import CALL_SITES, GDB, needs_gdb, place

DEBUGGED = SCRIPTS / "debugged.py"
FIVE_ROUNDS = (sys.executable, DEBUGGED, "five_rounds")


def debug(work, breakpoint, *commands, program=FIVE_ROUNDS):
    """The debugger's and the program's output together."""
    flags = [word for command in commands for word in ("--ex", command)]
    result = work.clprof(
        "debug", "--break", breakpoint, "--debugger", GDB, "--batch", *flags, "--", *program, env=POCL
    )
    return result.stdout + result.stderr


def rounds(output):
    return [int(number) for number in re.findall(r"^round (\d)", output, re.MULTILINE)]


def assert_describes_third_launch(output):
    assert output.count("launch 3 of add*: add_one, global 6 x 1 x 1, group 2 x 1 x 1") == 1
    python_stack, native_stack = output.split("Python stack")[1].split("Native stack")
    assert python_stack.splitlines()[1].strip() == f"five_rounds ({place(DEBUGGED, '# the launch')})"
    assert "ffi_call" in native_stack


@pytest.mark.parametrize("stacks", ["auto", "off"])
def test_with_no_debugger_the_launch_is_described_and_the_program_goes_on(work, stacks):
    result = work.record(*FIVE_ROUNDS, env=POCL | {"CLPROF_BREAK": "add*:3", "CLPROF_STACKS": stacks})
    assert_describes_third_launch(result.stderr)
    assert rounds(result.stdout) == [1, 2, 3, 4, 5] and "result: 41" in result.stdout
    assert counts(work, "timed", "complete") == (11, True)


def test_the_default_is_the_first_launch(work):
    errors = work.record(CALL_SITES, "functions", env=fake() | {"CLPROF_BREAK": "f?rst"}).stderr
    assert errors.count("launch 1 of f?rst: first") == 1
    assert "functions()" in errors and "separate_step" not in errors and "Python stack" not in errors


@pytest.mark.parametrize("breakpoint", ["add*:6", "add", "nothing*"])
def test_a_breakpoint_that_is_not_reached_describes_nothing(work, breakpoint):
    assert "Native stack" not in work.record(*FIVE_ROUNDS, env=fake() | {"CLPROF_BREAK": breakpoint}).stderr
    assert counts(work, "timed") == (11,)


@pytest.mark.parametrize(("variable", "value"), [("CLPROF_BREAK", "add*:0"), ("CLPROF_SYNC", "maybe")])
def test_a_bad_value_gives_one_warning(work, variable, value):
    result = work.record(*FIVE_ROUNDS, env=fake() | {variable: value})
    (warning,) = complaints(result)
    assert variable in warning and "Native stack" not in result.stderr


@needs_gdb
def test_gdb_stops_at_the_nth_launch(work):
    output = debug(work, "add*:3", "backtrace", "kill")
    assert_describes_third_launch(output)
    assert rounds(output) == [1, 2, 3]
    assert re.search(r"^#\d+ .*ffi_call", output, re.MULTILINE)


@needs_gdb
def test_the_program_can_go_on_to_its_end(work):
    (work.folder / "env").write_text("A file of this name must not be taken for the program.")
    output = debug(work, "add*:3", "continue")
    assert rounds(output) == [1, 2, 3, 4, 5] and "result: 41" in output and "exited normally" in output


@needs_gdb
def test_gdb_goes_on_to_a_line_of_the_kernel_and_prints_its_variables(work):
    """PoCL makes each variable an array over the group's work-items, indexed [z][y][x]."""
    steps = (
        "break add_one",
        "continue",
        "delete",
        "break 5 if position[0][0][1] == 5",
        "continue",
        "print doubled",
    )
    output = debug(work, "add*:3", *steps, "kill")
    assert rounds(output) == [1, 2, 3]
    assert "out[position] = doubled + 1;" in output
    assert "$1 = {{{48, 50}}}" in output


@pytest.mark.parametrize(
    ("arguments", "lack"),
    [
        ("-- true", "needs --break"),
        ("--break add*", "needs a program"),
        ("--break add*:0 -- true", "N from 1"),
    ],
)
def test_bad_usage_of_debug(work, arguments, lack):
    (line,) = work.clprof("debug", *arguments.split(), status=2).stderr.splitlines()
    assert lack in line


def test_a_missing_debugger_is_named(work):
    result = work.clprof("debug", "--break", "x", "--debugger", "./no-gdb", "--", "true", status=127)
    assert "no-gdb" in result.stderr


def test_sync_names_the_kernel_that_faulted_and_its_line(work):
    work.record(sys.executable, DEBUGGED, "fault", env=POCL | {"CLPROF_SYNC": 1}, status=-signal.SIGSEGV)
    info = work.info()
    in_flight = [(each["name"], each["source"]) for each in info["in_flight"]]
    assert in_flight == [("wild", place(DEBUGGED, "# the fault"))]
    assert (info["launched"], info["timed"]) == (2, 1)
    assert place(DEBUGGED, "# the fault").split("/")[-1] in work.clprof("info", *work.logs()).stdout


def test_sync_leaves_no_command_waiting_at_the_next_launch(work):
    work.run(TOOL, "run", "--sync", "--", sys.executable, SCRIPTS / "call_paths.py", env=POCL)
    rows = in_call_order(work.rows())
    assert len(rows) == 11
    # Both times are the driver's own.
    assert all(int(one["end_ns"]) <= int(two["queued_ns"]) for one, two in zip(rows, rows[1:], strict=False))


def test_sync_gives_up_on_a_command_behind_a_user_event(work):
    work.record(sys.executable, DEBUGGED, "gated", env=POCL | {"CLPROF_SYNC": 1})
    assert counts(work, "timed", "complete") == (2, True)


def test_sync_gives_up_on_a_command_that_stays_submitted_behind_an_event(work):
    work.record(LAUNCH, "chained", 3, env=fake(holds_back=1) | {"CLPROF_SYNC": 1}, timeout=30)
    assert counts(work, "timed", "unfinished") == (1, 2)
