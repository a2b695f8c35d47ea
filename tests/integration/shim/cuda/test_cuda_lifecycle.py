"""Getting CUPTI's records out: while the program runs, at its end, and after a fault or a fork."""

import signal

import pytest
from cuda_scenarios import CUPTI, SCRIPT, WITH_CUPTI, needs_cuda, play
from harness import TIMEOUT
from outputs import complaints, counts, tally
from scenarios import wait_until

pytestmark = needs_cuda

KERNELS_PER_BUFFER = (16 << 10) // 216


@pytest.fixture
def run_until_timed(work, start):
    """Starts a program that waits for a line at its `wait` step."""

    def run(least, *steps):
        program = start(SCRIPT, *steps, env=WITH_CUPTI)
        assert program.stdout.readline() == "waiting\n"
        wait_until(lambda: work.info()["timed"] >= least)
        return program

    return run


def kill(program):
    program.kill()
    program.wait(TIMEOUT)


def test_a_buffer_that_never_fills_is_delivered_while_the_program_runs(work, run_until_timed):
    kill(run_until_timed(10, "init", "launch 10", "wait"))
    assert counts(work, "complete", "timed", "unfinished") == (False, 10, 0)


def test_a_hung_kernel_holds_back_only_its_own_buffer(work, run_until_timed):
    steps = ["init", "launch 1000", "hang", "launch 1 stuck", "wait"]
    kill(run_until_timed(1001 - KERNELS_PER_BUFFER, *steps))
    info = work.info()
    assert (info["complete"], info["launched"], info["timed"] + info["unfinished"]) == (False, 1001, 1001)
    assert tally(work, "name", "status")["stuck", "unfinished"] == 1


def test_no_flush_is_forced_while_the_gpu_is_busy(work):
    play(work, "init", "queue_up", "launch 1201", "sleep 450", "sync")
    assert tally(work, "status", "duration_ns") == {("ok", "1000"): 1201}


def test_exit_recovers_what_finished_before_a_kernel_that_hangs(work):
    play(work, "init", "launch 101", "hang", "launch 1 stuck")
    assert tally(work, "name", "status") == {("tick", "ok"): 101, ("stuck", "unfinished"): 1}
    assert [command["name"] for command in work.info()["in_flight"]] == ["stuck"]


@pytest.mark.parametrize("driver_leaves", [[], ["shut_down_at_exit"]], ids=["last", "first"])
def test_exit_waits_for_queued_work(work, driver_leaves):
    assert complaints(play(work, "init", "queue_up", "launch 100", *driver_leaves)) == []
    assert counts(work, "complete", "timed") == (True, 100)


@pytest.mark.parametrize("end", ["cuCtxDestroy", "cuDevicePrimaryCtxRelease", "cuDevicePrimaryCtxReset"])
def test_a_destroyed_context_keeps_its_records_and_is_left_alone(work, end):
    play(work, "init", "queue_up", "launch 20 old", end, "init", "launch 30 new", end)
    assert tally(work, "name", "status") == {("old", "ok"): 20, ("new", "ok"): 30}


@pytest.mark.parametrize("end", ["cuCtxDestroy", "cuDevicePrimaryCtxRelease", "cuDevicePrimaryCtxReset"])
def test_records_are_collected_before_a_context_ends(work, end):
    """A fault zeroes the times of all that CUPTI still holds."""
    play(work, "init", "launch 20", "sync", end, "fault")
    assert tally(work, "status") == {"ok": 20}


@pytest.mark.parametrize(
    ("release", "words"),
    [(13, "fatal error 8: the stand-in has no room for a device buffer"), (11, "when asked for its records")],
    ids=["with_notice", "without_notice"],
)
def test_a_fatal_error_of_cuptis_is_reported(work, release, words):
    steps = ["init", "launch 10", "sync", "fail_fatally", "launch 90", "sync"]
    (warning,) = complaints(play(work, *steps, env={"CLPROF_CUPTI": CUPTI[release]}))
    assert words in warning and words in " ".join(work.info()["problems"])
    assert counts(work, "complete", "timed") == (False, 10)


def test_a_fault_costs_only_the_records_not_yet_delivered(work, run_until_timed):
    after = ["queue_up", "launch 5 lost", "fault", "try_sync"]
    program = run_until_timed(100, "init", "launch 100", "wait", *after)
    assert (program.communicate("\n", timeout=TIMEOUT)[0], program.returncode) == ("sync: 700\n", 0)
    rows = tally(work, "name", "duration_ns")
    assert rows == {("tick", "1000"): 100, ("lost", ""): 5}
    assert counts(work, "complete", "launched", "timed", "invalid") == (False, 105, 100, 5)


def test_dropped_records_are_counted_once(work):
    play(work, "init", "launch 10", "drop 7", "launch 20", "sync")
    assert counts(work, "complete", "launched", "timed", "untimed", "dropped") == (False, 30, 23, 7, 0)
    assert "CUPTI had no room for 7 records" in " ".join(work.info()["problems"])


@pytest.mark.parametrize("fatal", [signal.SIGABRT, signal.SIGKILL])
def test_a_crash_keeps_every_launch(work, fatal):
    play(work, "init", "launch 1000", f"raise {fatal.value}", status=-fatal)
    info = work.info()
    assert (info["complete"], info["launched"], info["timed"] + info["unfinished"]) == (False, 1000, 1000)


def test_an_exit_with_no_handlers_keeps_the_times_of_finished_work(work):
    play(work, "init", "launch 10", "sync", "_exit")
    assert counts(work, "complete", "timed") == (True, 10)


def test_memory_stays_flat_over_many_graph_kernels(work, run_until_timed):
    capture = ["new_stream", "begin_capture", "launch 100", "end_capture"]
    replays = "repeat 1000 cuGraphLaunch; sync"
    program = run_until_timed(100_000, "init", *capture, replays, "wait", replays, replays, "wait")

    def private_kilobytes():
        with open(f"/proc/{program.pid}/status") as status:
            return next(int(line.split()[1]) for line in status if line.startswith("RssAnon"))

    before = private_kilobytes()
    print(file=program.stdin, flush=True)
    assert program.stdout.readline() == "waiting\n"
    wait_until(lambda: work.info()["timed"] == 300_000)
    growth = private_kilobytes() - before
    assert growth * 1024 < 200_000 * 216 / 4


def test_cupti_is_given_buffers_even_when_the_log_is_full(work):
    env = {"CLPROF_CUPTI": CUPTI[11], "CLPROF_MAX_SIZE": "100K"}
    play(work, "init", "launch 20000", "sleep 150", "launch 1000", "sync", env=env)
    complete, launched, dropped = counts(work, "complete", "launched", "dropped")
    assert not complete and 0 < launched < 21000 <= launched + dropped


def test_a_buffer_that_cupti_keeps_is_never_freed(work):
    program = SCRIPT.with_name("script_asan")
    if not program.exists():
        pytest.skip("this build has no AddressSanitizer program")
    env = {"FAKE_CUPTI_KEEP_BUFFER": 1, "ASAN_OPTIONS": "verify_asan_link_order=0:detect_leaks=0"}
    work.record(program, "init", "launch 200", "sync", env=WITH_CUPTI | env)
    assert counts(work, "complete", "timed") == (True, 200)


def test_forked_workers_leave_cupti_and_the_parents_log_alone(work):
    workers = ["repeat 20 launch 10; fork try_launch", f"fork raise {signal.SIGTERM.value}"]
    result = play(work, "init", *workers, "launch 10", "sync")
    assert (result.stdout, complaints(result), len(work.logs())) == ("launch: 3\n" * 20, [], 1)
    assert counts(work, "complete", "launched", "timed") == (True, 210, 210)


def test_forks_while_threads_launch(work):
    play(work, "init", "threads 4 repeat 25 launch 40; fork raise 15", "sync")
    assert counts(work, "complete", "launched", "timed") == (True, 4000, 4000)


def test_a_child_forked_before_cuda_starts_has_its_own_log(work):
    play(work, "fork init; launch 3 child", "init", "launch 4 parent")
    assert len(work.logs()) == len(tally(work, "pid")) == 2
    assert tally(work, "name", "status") == {("child", "ok"): 3, ("parent", "ok"): 4}
