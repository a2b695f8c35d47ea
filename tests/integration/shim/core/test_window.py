"""CLPROF_START and CLPROF_DURATION."""

import sys
import time

import pytest
from cuda_scenarios import GUEST, NO_CUPTI, needs_cuda, play
from outputs import complaints, counts, shown, tally
from scenarios import LAUNCH, POCL, fake

EACH_API = pytest.mark.parametrize(
    ("start", "launch", "env"),
    [
        pytest.param("init", "launch {}; sync", {}, id="cupti"),
        pytest.param("init; route cuLaunchKernel", "launch {}; sync", NO_CUPTI, id="events"),
        pytest.param("sleep 0", "opencl {}", fake(), id="opencl"),
    ],
)


@pytest.mark.parametrize("env", [{"CLPROF_START": "now"}, {"CLPROF_DURATION": "1h"}], ids=str)
def test_an_open_window_keeps_everything(work, env):
    work.record(LAUNCH, "plain", 20, env=POCL | env)
    assert counts(work, "complete", "timed") == (True, 20)


@pytest.mark.parametrize("start", ["1h", "api"])
def test_a_window_that_never_opens_keeps_nothing(work, start):
    assert work.record(LAUNCH, "plain", 20, env=POCL | {"CLPROF_START": start}).stdout == "launched: 20\n"
    assert counts(work, "launched") == (0,)


@pytest.mark.parametrize("variable", ["CLPROF_START", "CLPROF_DURATION"])
def test_a_bad_value_is_named_and_everything_is_kept(work, variable):
    (warning,) = complaints(work.record(LAUNCH, "plain", 20, env=POCL | {variable: "soon"}))
    assert variable in warning and counts(work, "timed") == (20,)


@needs_cuda
def test_profiler_calls_are_ignored_by_default(work):
    play(work, "init", "launch 1", "profiler_start", "launch 2", "profiler_stop", "launch 4", "sync")
    assert counts(work, "complete", "timed") == (True, 7)


@needs_cuda
def test_every_round_between_start_and_stop_is_whole(work):
    each = "launch 9 outside; profiler_start; launch 50 round{}; profiler_stop; launch 9 outside; sleep 9"
    play(work, "init", *map(each.format, range(20)), "sync", env={"CLPROF_START": "api"})
    assert tally(work, "name", "status") == {(f"round{number}", "ok"): 50 for number in range(20)}
    assert counts(work, "complete") == (True,)


@needs_cuda
def test_a_round_is_whole_after_a_pause_in_which_cupti_was_turned_off(work):
    each = "launch 9 outside; profiler_start; launch 50 inside; profiler_stop; launch 9 outside"
    play(work, "init", each, "sleep 1300", each, env={"CLPROF_START": "api"})
    assert tally(work, "name", "call", "status") == {("inside", "cuLaunchKernel", "ok"): 100}


@needs_cuda
def test_work_belongs_to_the_window_in_which_it_was_launched(work):
    steps = ["queue_up", "launch 3 outside", "profiler_start", "launch 5 inside", "profiler_stop"]
    play(work, "init", *steps, "launch 3 outside", "sleep 150", "sync", env={"CLPROF_START": "api"})
    assert tally(work, "name", "status") == {("inside", "ok"): 5}


@needs_cuda
def test_a_graph_captured_outside_the_window_is_recorded_inside(work):
    graph = ["new_stream", "begin_capture", "launch 3", "end_capture", "cuGraphLaunch"]
    window = ["profiler_start", "cuGraphLaunch", "profiler_stop", "cuGraphLaunch"]
    play(work, "init", *graph, *window, "sync", env={"CLPROF_START": "api"})
    assert tally(work, "call", "status") == {("cuGraphLaunch", "ok"): 3}


@needs_cuda
@pytest.mark.parametrize("start", ["init; guest start", "guest start; init"])
def test_a_guest_and_the_window_do_not_see_each_other(work, start):
    steps = [start, "launch 1 outside", "profiler_start", "launch 2 inside", "profiler_stop"]
    steps += ["launch 4 outside", "sync", "guest stop"]
    result = play(work, f"load {GUEST}", *steps, env={"CLPROF_START": "api"})
    assert shown(result.stdout)["kernels"] == "7"
    assert tally(work, "name", "status") == {("inside", "ok"): 2}


@needs_cuda
def test_the_profiler_calls_also_govern_opencl(work):
    steps = ["opencl 1", "profiler_start", "opencl 2", "profiler_stop", "opencl 4"]
    play(work, "init", *steps, env=POCL | {"CLPROF_START": "api"})
    assert tally(work, "api", "status") == {("opencl", "ok"): 2}


def pause(milliseconds):
    """In pieces, so that after a stall the library's thread still gets its turn before the next launch."""
    return "; ".join(["sleep 100"] * (milliseconds // 100))


@needs_cuda
@EACH_API
def test_a_launch_after_the_delay_is_kept(work, start, launch, env):
    groups = [launch.format(1), pause(800), launch.format(2)]
    play(work, start, *groups, env=env | {"CLPROF_START": "300ms"})
    assert tally(work, "status") in ({"ok": 2}, {"ok": 3})  # a stall can put the first launch inside too


@needs_cuda
@EACH_API
def test_a_delay_and_a_duration_cut_both_ends(work, start, launch, env):
    """The window is from 1 s to 2.4 s, and the launches are due at 0, 1.5 s and 3 s."""
    groups = [launch.format(1), pause(1500), launch.format(2), pause(1500), launch.format(4)]
    began = time.monotonic()
    play(work, start, *groups, env=env | {"CLPROF_START": "1s", "CLPROF_DURATION": "1400ms"})
    lateness = time.monotonic() - began - 3
    launched, dropped = counts(work, "launched", "dropped")
    assert launched < 4 and dropped == 0
    # A longer stall can carry either of the first two groups over an edge.
    if lateness < 0.9:
        assert tally(work, "status") == {"ok": 2}


def test_a_call_under_way_when_the_window_opens_is_not_dropped(work):
    script = """
import threading, numpy, pyopencl as cl
context = cl.create_some_context(interactive=False)
queue, gate = cl.CommandQueue(context), cl.UserEvent(context)
threading.Timer(2, gate.set_status, [cl.command_execution_status.COMPLETE]).start()
cl.enqueue_copy(queue, numpy.empty(4), cl.Buffer(context, cl.mem_flags.READ_WRITE, 32), wait_for=[gate])
"""
    work.record(sys.executable, "-c", script, env=POCL | {"CLPROF_START": "1500ms"})
    assert counts(work, "complete", "dropped") == (True, 0)
