"""With no CUPTI, the exported cuLaunchKernel times a driver-API program by events."""

import pytest
from cuda_scenarios import NO_CUPTI, SCRIPT, needs_cuda, play
from outputs import columns, complaints, counts, tally
from scenarios import unchanged_output, wait_until

pytestmark = needs_cuda

START = ["init", "route cuLaunchKernel"]


@pytest.mark.parametrize("route", ["cuLaunchKernel", "cuLaunchKernel_ptsz"])
def test_launches_are_recorded_as_coarse(work, route):
    play(work, "init", f"route {route}", "launch 200 _Z4spinl 20000", "sync", env=NO_CUPTI)
    rows = work.rows()
    facts = ["name", "call", "status", "grid_z", "block_x", "registers", "static_shared_bytes"]
    assert columns(rows, *facts) == [("spin(long)", "cuLaunchKernel", "ok", "4", "5", "24", "128")] * 200
    # The events lie outside the kernel, and their difference is a float.
    assert all(int(row["duration_ns"]) >= 19_999 for row in rows)
    assert all(int(row["start_ns"]) >= int(row["call_start_ns"]) for row in rows)
    assert counts(work, "timed", "coarse") == (200, 200)
    summary = work.clprof("summary")
    assert "coarse" in summary.stdout + summary.stderr


def test_queued_work_is_waited_for_at_exit(work):
    play(work, *START, "launch 1 first", "launch 100 queued 1000000", env=NO_CUPTI)
    assert tally(work, "name", "status") == {("first", "ok"): 1, ("queued", "ok"): 100}


@pytest.mark.parametrize("end", ["cuCtxDestroy", "cuDevicePrimaryCtxRelease", "cuDevicePrimaryCtxReset"])
def test_events_are_read_before_their_context_goes(work, end):
    play(work, *START, "launch 20 old 100000", end, "sleep 120", "init", "launch 30 new", end, env=NO_CUPTI)
    assert tally(work, "name", "status") == {("old", "ok"): 20, ("new", "ok"): 30}


def test_a_context_that_is_released_but_lives_on(work):
    play(work, *START, "init", "launch 5", "cuDevicePrimaryCtxRelease", "launch 5", "sync", env=NO_CUPTI)
    assert tally(work, "status") == {"ok": 10} and len(tally(work, "queue")) == 1


def test_a_capture_is_not_disturbed(work):
    capture = ["new_stream", "begin_capture", "launch 3 captured", "sleep 150", "end_capture"]
    play(work, *START, "launch 5 before 30000000", *capture, "sync", env=NO_CUPTI)
    assert tally(work, "name", "status") == {("before", "ok"): 5}


def test_refused_launches_keep_their_codes(work):
    steps = ["route cuLaunchKernel", "try_launch", "init_driver", "try_launch", "init", "launch_badly"]
    output = unchanged_output(work, SCRIPT, *steps, "launch 1", "sync", env=NO_CUPTI)
    assert output == "launch: 3\nlaunch: 201\nno function: 400\nempty grid: 1\nno configuration: 1\n"
    assert counts(work, "timed", "unfinished") == (1, 0)


def test_a_fault_ends_the_wait(work):
    result = play(work, *START, "launch 1", "queue_up", "launch 5 lost", "fault", "try_sync", env=NO_CUPTI)
    assert result.stdout == "sync: 700\n"
    assert tally(work, "name", "duration_ns")["lost", ""] == 5


def test_under_sync_a_kernel_that_hangs_is_named(work, start):
    ten_minutes = 600 * 10**9
    process = start(SCRIPT, *START, f"launch 1 endless {ten_minutes}", env=NO_CUPTI | {"CLPROF_SYNC": 1})
    wait_until(lambda: work.logs() and counts(work, "launched") == (1,))
    assert process.poll() is None
    process.kill()
    process.wait()
    assert [command["name"] for command in work.info()["in_flight"]] == ["endless"]


def test_threads_devices_and_forks(work):
    steps = ["threads 4 repeat 5 launch 50; fork try_launch", "init 1", "new_stream", "launch 10"]
    play(work, *START, *steps, env=NO_CUPTI)
    assert sorted(tally(work, "device", "status").values()) == [10, 1000]
    assert len(work.logs()) == 1 and counts(work, "timed") == (1010,)


def test_a_runtime_program_is_told_that_it_needs_cupti(work):
    (warning,) = complaints(play(work, "init", "launch 3", "sync", env=NO_CUPTI))
    assert "CUPTI" in warning
