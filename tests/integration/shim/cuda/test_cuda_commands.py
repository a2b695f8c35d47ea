"""The rows that CUDA calls give, through CUPTI."""

from collections import Counter

import pytest
from cuda_scenarios import CUPTI, SCRIPT, WITH_CUPTI, needs_cuda, play
from nvprof import converted, query
from outputs import columns, complaints, counts, in_call_order, tally
from scenarios import POCL, unchanged_output

pytestmark = needs_cuda

LAUNCHES = [
    function + suffix
    for function in ("cuLaunchKernel", "cuLaunchKernelEx", "cuLaunchCooperativeKernel")
    for suffix in ("", "_ptsz")
]
GRAPH = ["new_stream", "begin_capture", "launch 1 first", "launch 1 second", "launch 1 third", "end_capture"]


@pytest.mark.parametrize("release", CUPTI)
def test_every_launch_function_gives_one_row(work, release):
    steps = [f"route {route}; launch 1 {route} 1234" for route in ["runtime", *LAUNCHES]]
    assert complaints(play(work, "init", *steps, "sync", env={"CLPROF_CUPTI": CUPTI[release]})) == []
    rows = work.rows()
    assert columns(rows, "name", "call") == [("runtime", "cuLaunchKernel")] + [
        (name, name.removesuffix("_ptsz")) for name in LAUNCHES
    ]
    shape = [f"{part}_{axis}" for part in ("grid", "block", "global") for axis in "xyz"]
    assert set(columns(rows, *shape)) == {("2", "3", "4", "5", "6", "7", "10", "18", "28")}
    facts = columns(rows, "duration_ns", "registers", "static_shared_bytes", "dynamic_shared_bytes")
    assert set(facts) == {("1234", "24", "128", "64")}
    legacy, per_thread = (queue for (queue,) in columns(rows, "queue")[1:3])
    assert legacy != per_thread and columns(rows, "queue")[1:] == [(legacy,), (per_thread,)] * 3
    assert counts(work, "complete", "coarse") == (True, 0)


@pytest.mark.parametrize("release", CUPTI)
def test_copies_and_memsets(work, release):
    play(work, "init", "transfer", "sync", env={"CLPROF_CUPTI": CUPTI[release]})
    assert columns(work.rows(), "kind", "bytes", "duration_ns") == [
        ("copy_h2d", "100", "1000"),
        ("copy_d2h", "200", "1000"),
        ("copy_d2d", "300", "1000"),
        ("copy_p2p", "400", "1000"),
        ("fill", "500", "1000"),
    ]


def test_a_copy_of_nothing_is_not_unfinished(work):
    play(work, "init", "copy_nothing", "launch 1", "sync")
    assert counts(work, "complete", "timed", "unfinished") == (True, 1, 0)


def test_waits_allocations_and_module_loads_are_logged_and_clprofs_own_are_not(work):
    play(work, "init", "allocate", "launch 2", "try_sync", "sync")
    found = query(converted(work, *work.logs()), "SELECT cbid FROM CUPTI_ACTIVITY_KIND_DRIVER ORDER BY start")
    allocate, load, launch, stream_wait, context_waits = 243, 19, 307, 126, (17, 800)
    *first, (last,) = found
    assert first == [(allocate,), (load,), (launch,), (launch,), (stream_wait,)] and last in context_waits


def test_devices_and_streams(work):
    second_stream = "new_stream; launch 1 b; sync; recycle_stream; launch 1 c"
    play(work, "init 1", "launch 1 a", second_stream, "sync", "init 0", "new_stream", "launch 1 d", "sync")
    rows = in_call_order(work.rows())
    assert ["Stand-in GPU B" in row["device"] for row in rows] == [True, True, True, False]
    assert len({(row["device"], row["queue"]) for row in rows}) == 4
    devices = work.info()["logs"][0]["devices"]
    assert [(d["api"], d["compute_units"], d["memory_bytes"]) for d in devices] == [
        ("cuda", 132, 80 << 30)
    ] * 2


@pytest.mark.parametrize(("slices", "devices"), [("11", 1), ("12", 2)])
def test_mig_slices_are_devices_of_their_own(work, slices, devices):
    for each in slices:
        play(work, "init", "launch 1", "sync", env={"FAKE_CUDA_MIG_SLICE": each})
    assert len(work.json("summary", *work.logs())["devices"]) == devices


def test_refused_launches_keep_their_codes_and_give_no_rows(work):
    output = unchanged_output(work, SCRIPT, "init", "launch_badly", "launch 1", "sync", env=WITH_CUPTI)
    assert output == "no function: 400\nempty grid: 1\nno configuration: 1\n"
    assert counts(work, "complete", "launched", "timed") == (True, 1, 1)


@pytest.mark.parametrize("launch", ["cuGraphLaunch", "cuGraphLaunch_ptsz"])
def test_a_graph_gives_one_row_per_node_and_replay(work, launch):
    play(work, "init", *GRAPH, f"repeat 100 {launch}", "sync")
    assert tally(work, "name", "call", "status") == {
        (name, "cuGraphLaunch", "ok"): 100 for name in ("first", "second", "third")
    }
    assert Counter(tally(work, "call_start_ns").values()) == {3: 100}
    assert counts(work, "complete", "launched") == (True, 300)


def test_captured_work_that_is_never_launched_gives_no_rows(work):
    capture = ["new_stream", "begin_capture", "launch 3 never", "transfer", "sleep 250", "end_capture"]
    play(work, "init", *capture, "launch 1", "sync")
    assert tally(work, "name", "status") == {("tick", "ok"): 1}


@pytest.mark.parametrize("nodes", [[], ["host_function"]], ids=["empty", "only_on_the_host"])
def test_a_graph_with_no_commands_is_not_unfinished(work, nodes):
    capture = ["new_stream", "begin_capture", *nodes, "end_capture"]
    play(work, "init", *capture, "cuGraphLaunch", *GRAPH, "cuGraphLaunch", "sync")
    assert counts(work, "complete", "timed", "unfinished") == (True, 3, 0)


def test_a_graph_whose_records_span_many_buffers_keeps_its_call(work):
    capture = ["new_stream", "begin_capture", "launch 500", "end_capture"]
    play(work, "init", *capture, "cuGraphLaunch", "launch 1 after", "cuGraphLaunch", "sync")
    assert tally(work, "name", "call") == {("tick", "cuGraphLaunch"): 1000, ("after", "cuLaunchKernel"): 1}


def test_records_with_no_launch_among_the_others(work):
    play(
        work, "init", "launch 2 seen", "hide_calls 1; launch 3 unseen; hide_calls 0", "launch 2 seen", "sync"
    )
    assert tally(work, "name", "call", "status") == {
        ("seen", "cuLaunchKernel", "ok"): 4,
        ("unseen", "", "ok"): 3,
    }


def test_correlation_ids_that_wrap(work):
    launches = [f"launch 1 k{number} {1000 + number}" for number in range(20)]
    play(work, "init", f"correlation {2**32 - 10}", *launches, "sync")
    assert columns(work.rows(), "name", "duration_ns") == [(f"k{n}", str(1000 + n)) for n in range(20)]
    assert len(tally(work, "id")) == 20


def test_correlation_ids_that_come_round_again(work):
    lap = [f"correlation {2**30 * quarter + 5}; launch 1 k{quarter} {quarter + 1}000" for quarter in range(4)]
    deliver = "; cuDevicePrimaryCtxReset; init"
    play(work, "init", *[step + deliver for step in lap] * 3)
    rows = in_call_order(work.rows())
    assert columns(rows, "name", "duration_ns") == [(f"k{n}", f"{n + 1}000") for n in range(4)] * 3
    assert rows == work.rows()


def test_two_calls_that_share_a_correlation_id(work):
    """The driver calls that one runtime call makes do so while a guest follows the runtime."""
    play(work, "init", "correlation 5; launch 1 first 1000", "correlation 5; launch 1 second 2000", "sync")
    assert tally(work, "name", "duration_ns") == {("first", "1000"): 1, ("second", "2000"): 1}


def test_threads_on_shared_and_own_streams(work):
    play(work, "init", "threads 8 launch 500", "route cuLaunchKernel_ptsz", "threads 8 launch 500", "sync")
    assert Counter(tally(work, "thread", "call", "status").values()) == {500: 16}
    assert sorted(tally(work, "queue").values()) == [500] * 8 + [4000]
    assert counts(work, "complete", "timed") == (True, 8000)


@pytest.mark.parametrize("opencl_first", [True, False])
def test_opencl_and_cuda_share_a_log_and_a_time_axis(work, opencl_first):
    start = ["opencl 0", "init"] if opencl_first else ["init"]
    play(work, *start, "repeat 3 launch 1; sync; sleep 5; opencl 1; sleep 5", env=POCL)
    assert len(work.logs()) == 1
    assert [(row["api"], row["status"]) for row in work.rows()] == [("cuda", "ok"), ("opencl", "ok")] * 3
    assert len(tally(work, "id")) == len(tally(work, "queue", "device")) * 3 == 6
