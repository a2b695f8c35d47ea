"""Hosts and drivers that a careless profiler would break."""

import shutil
import sys

import pytest
from harness import PROGRAMS, SCRIPTS, SHIM, TOOL, table
from outputs import columns, complaints, counts, shown, tally
from scenarios import FRAGILE, LAUNCH, POCL, TRANSPARENCY, fake, tails, unchanged_output
from stack_scenarios import STACK_SOURCES, STACKS, SUPPORTED_PYTHONS, place, python

AFTER_PYTHON = {"LD_PRELOAD": f"{SHIM}:{PROGRAMS}/libafter_python.so"}


def test_the_programs_threads_never_ask_about_an_unfinished_event(work):
    seen = shown(work.record(FRAGILE, "never_finishing", env=fake(holds_back=1, counts_questions=1)).stdout)
    assert seen == {"questions about unfinished events from the program's threads": "0"}
    assert counts(work, "launched", "timed") == (5002, 1)


def test_a_callback_may_launch_and_release_its_queue(work, driver):
    work.record(FRAGILE, "busy_callback", env=driver)
    assert tally(work, "status") == {driver.status: 101}


@pytest.mark.parametrize("scenario", ["small_thread", "fiber"])
@pytest.mark.parametrize("stacks", ["auto", "full"])
def test_a_launch_on_a_small_stack_is_recorded_with_its_line(work, scenario, stacks):
    """The program's own lazy binding would need more than the fiber has."""
    env = fake() | {"CLPROF_STACKS": stacks} | ({"LD_BIND_NOW": 1} if scenario == "fiber" else {})
    unchanged_output(work, FRAGILE, scenario, env=env)
    assert counts(work, "timed", "complete") == (10_000, True)
    line = place(STACK_SOURCES.parent / "fragile.cpp", "// small")
    assert {row["source"] for row in work.rows()} == {line}


@pytest.mark.parametrize("how", ["write", "read", "buffer", "callback"])
def test_exit_does_not_wait_for_work_that_uses_the_programs_memory(work, how):
    work.record(FRAGILE, "freed_at_exit", how, env=POCL)
    assert columns(work.rows(), "name", "status")[:2] == [("spin", "ok"), ("spin", "unfinished")]


@pytest.mark.parametrize("version", ["this", "3.8", *SUPPORTED_PYTHONS])
def test_the_wait_at_exit_is_over_before_python_frees_its_interpreter(work, version):
    """Daemon threads that ran on after that could crash. Nothing else here looks for Python."""
    env = fake(holds_back=1) | AFTER_PYTHON | {"CLPROF_STACKS": "off", "CLPROF_HOST_RATE": 0}
    interpreter = sys.executable if version == "this" else python(version)
    assert work.run(interpreter, "-B", SCRIPTS / "queued_at_exit.py", env=env).stdout == ""
    calls = [row["call"] for row in table(work.clprof("convert", "--table", "calls", "-o", "-").stdout)]
    assert calls.count("clprof: waiting for the device") == 1
    assert counts(work, "launched", "timed") == (3, 1)


def test_work_that_python_leaves_queued_is_timed(work):
    script = "import bare_opencl as cl\nfor _ in range(100): cl.launch(*cl.sized(1 << 16))"
    work.record(sys.executable, "-B", "-c", script, env=POCL | {"PYTHONPATH": SCRIPTS})
    assert counts(work, "timed", "complete") == (100, True)


@pytest.mark.parametrize(
    ("command", "cause", "left"),
    [
        (": > run.clprof", "emptied or overwritten", b""),
        (
            "head -c 999999 /dev/zero | tr '\\0' x > other; cp other run.clprof",
            "emptied or overwritten",
            b"x" * 999_999,
        ),
        ("rm run.clprof", "deleted", None),
    ],
    ids=["emptied", "overwritten", "deleted"],
)
def test_a_log_that_is_lost_is_reported_and_its_successor_is_left_alone(work, command, cause, left):
    command = f"sleep 0.1; kill -STOP $PPID; {command}; kill -CONT $PPID"  # not in the midst of a write
    result = work.record(FRAGILE, "interrupted", command, env=fake() | {"CLPROF_OUTPUT": "run.clprof"})
    (warning,) = complaints(result)
    assert cause in warning
    assert [log.read_bytes() for log in work.logs()] == ([] if left is None else [left])


def test_a_log_that_is_moved_is_still_written(work):
    work.record(FRAGILE, "interrupted", "mv *.clprof moved.clprof", env=fake())
    assert counts(work, "timed", "complete") == (40_000, True)


def test_the_log_is_never_mapped(work):
    """A store to a mapping faults when a copy-on-write disk is full, or a disk fails."""
    result = work.record(FRAGILE, "interrupted", "cat /proc/$PPID/maps", env=fake())
    assert "/dev/shm/clprof-" in result.stdout and ".clprof" not in result.stdout


def test_an_error_that_a_file_server_reports_at_close_is_passed_on(work):
    source = """
        #define _GNU_SOURCE
        #include <dlfcn.h>
        #include <errno.h>
        #include <string.h>
        #include <sys/syscall.h>
        long pread(int, void*, unsigned long, long);
        static long (*next)(long, ...);
        long syscall(long call, long a, long b, long c, long d, long e, long f) {
          if (!next) next = dlsym(RTLD_NEXT, "syscall");
          char start[7] = {0};
          int is_log = call == SYS_close && pread(a, start, 7, 0) == 7 && !memcmp(start + 1, "CLPROF", 6);
          const long result = next(call, a, b, c, d, e, f);
          return is_log ? (errno = EDQUOT, -1) : result;
        }"""
    work.run("gcc", "-shared", "-fPIC", "-xc", "-", "-o", "server.so", input=source)
    result = work.run(LAUNCH, "plain", 3, env=fake() | {"LD_PRELOAD": f"{SHIM}:./server.so"})
    (warning,) = complaints(result)
    assert "quota" in warning
    assert not work.info()["complete"]


def test_no_descriptor_of_the_program_is_ever_taken_or_touched(work):
    unchanged_output(work, FRAGILE, "tidying_descriptors", STACKS / "libstep.so", env=fake())
    assert counts(work, "timed", "complete") == (50_000, True)


def test_a_replays_time_spans_its_work(work, driver):
    driver.skip_on("rusticl", "it has no command buffers")
    between = int(shown(work.record(FRAGILE, "replayed", env=driver).stdout)["between"])
    (row,) = (row for row in work.rows() if row["name"] == "command buffer: spin")
    assert 0.9 * between <= int(row["duration_ns"]) <= between


def test_placeholder_times_are_invalid_and_name_the_driver(work, driver):
    work.record(LAUNCH, "plain", 1, env=driver)
    assert tally(work, "status") == {driver.status: 1}
    named = [driver.name in problem and "placeholders" in problem for problem in work.info()["problems"]]
    assert named == ([] if driver.has_clock else [True])


def test_a_clock_that_never_moves_gives_no_times(work):
    work.record(LAUNCH, "plain", 3, env=fake(frozen=1))
    assert tally(work, "status") == {"invalid": 3}


@pytest.mark.skipif(not shutil.which("oclgrind"), reason="oclgrind is not on the PATH")
def test_a_driver_that_is_itself_a_preload(work):
    alone = work.run("oclgrind", TRANSPARENCY, "queues").stdout
    assert work.run("oclgrind", TOOL, "run", TRANSPARENCY, "queues").stdout == alone
    assert counts(work, "launched") == (7,)
    (warning,) = complaints(work.record("oclgrind", LAUNCH, "plain", 1))
    assert "liboclgrind" in warning and "before it" in warning


@pytest.mark.parametrize(
    ("how", "wait", "signal"),
    [
        ("_exit", "wait", None),
        ("quick_exit", "wait", None),
        ("exec", "wait", None),
        ("SIGTERM", "wait", None),
        ("SIGTERM", "wait3", None),
        ("SIGTERM", "waitid", None),
        ("SIGKILL", "waitid", "SIGKILL"),
        ("vfork", "wait", "SIGKILL"),
        ("handled crash", "wait3", "SIGSEGV"),
    ],
)
def test_a_childs_ending_is_told_from_a_crash(work, how, wait, signal):
    env = fake() | {"COMPUTE_PROFILE": 1, "COMPUTE_PROFILE_LOG": "old.log"}
    unchanged_output(work, FRAGILE, "child_ends", how, wait, env=env)
    assert tails(work) == []
    info = work.info()
    assert (info["timed"], info["complete"]) == (10, signal is None)
    assert [problem.split(", by ")[1] for problem in info["problems"]] == ([signal] if signal else [])
    assert (work.folder / "old.log").read_text().count("method=[ first ]") == 10


def test_a_killed_log_is_made_whole_when_it_is_read_even_as_a_copy(work):
    work.record(FRAGILE, "interrupted", "kill -9 $PPID", env=fake(), status=-9)
    (log,) = work.logs()
    shutil.copy(log, work.folder / "copy")
    for each in ("copy", log):
        info = work.info(each)
        assert info["timed"] == 20_000 and info["problems"][0].endswith("ended abruptly")
    assert tails(work) == []


def test_a_killed_log_whose_tail_has_gone_says_so(work):
    work.record(FRAGILE, "interrupted", "kill -9 $PPID", env=fake(), status=-9)
    (tail,) = tails(work)
    tail.unlink()
    assert work.info()["problems"][0].endswith("its last 50 ms may be missing")


def test_a_program_that_empties_its_environment_is_still_summed(work):
    result = work.clprof("run", "-o", "logs/", FRAGILE, "emptied_environment", env=fake())
    assert "first" in result.stderr and work.info("logs")["launched"] == 3


@pytest.mark.parametrize(("breakpoint", "words"), [("frist", "no kernel"), ("first:4", "only 3 of the 4")])
def test_a_breakpoint_that_is_never_reached_is_reported(work, breakpoint, words):
    (warning,) = complaints(work.record(LAUNCH, "plain", 3, env=fake() | {"CLPROF_BREAK": breakpoint}))
    assert words in warning
