"""NCCL's transfers, where a kernel does not simply follow its range."""

import json

import pytest
from cuda_scenarios import SCRIPT, WITH_CUPTI, needs_cuda, play
from harness import PROGRAMS, TIMEOUT
from outputs import columns

pytestmark = needs_cuda

REDUCE = "ncclDevKernel_AllReduce_Sum_f32_RING_LL"


def record(work, *steps, **variables):
    if "the headers are too old" in play(work, *steps, env=variables).stdout:
        pytest.skip("NVTX's headers have no payloads")


def collectives(work):
    """Each one's device, number, replay and bytes, as the tool reads them."""
    lines = work.run(PROGRAMS / "cuda" / "dump_collectives", *work.logs()).stdout.splitlines()
    return sorted(tuple(json.loads(line)) for line in lines)


def reduction(size):
    return f"nccl {size}; launch 1 {REDUCE}"


def graph(*steps):
    return ["new_stream", "begin_capture", *steps, "end_capture"]


def test_each_replay_has_the_bytes_and_number_of_its_capture(work):
    captured = graph(
        "launch 1 compute", "nccl 100; host_function; launch 1 " + REDUCE, "nccl 5", reduction(200)
    )
    record(work, "init", "allocate", reduction(7), *captured, "repeat 2 cuGraphLaunch", reduction(9), "sync")
    replay = [("compute", ""), (REDUCE, "100"), (REDUCE, "205")]
    assert columns(work.rows(), "name", "bytes") == [(REDUCE, "7"), *replay, *replay, (REDUCE, "9")]
    replays = [(0, 2, 1, 100), (0, 2, 2, 100), (0, 3, 1, 205), (0, 3, 2, 205)]
    assert collectives(work) == [(0, 1, 0, 7), *replays, (0, 5, 0, 9)]


def test_a_graph_that_was_captured_before_recording_began(work):
    steps = [
        *graph(reduction(100)),
        "cuGraphLaunch",
        "sync",
        "profiler_start",
        "repeat 2 cuGraphLaunch",
        "sync",
    ]
    record(work, "init", *steps, CLPROF_START="api")
    assert collectives(work) == [(0, 1, 1, 100), (0, 1, 2, 100)]


def test_with_one_rank_no_kernel_of_a_graph_gets_the_bytes(work):
    record(
        work, "init", *graph("nccl 100", "launch 1 compute", f"launch 1 {REDUCE}"), "cuGraphLaunch", "sync"
    )
    assert columns(work.rows(), "bytes") == [("",), ("",)]


def test_the_rank_that_is_late_for_its_replays_is_named(work, start):
    """Rank 0 is inside both replays, on a stream each, when rank 1 comes."""

    def rank(number, duration, *steps):
        env = WITH_CUPTI | {"RANK": number, "WORLD_SIZE": 2}
        process = start(SCRIPT, "init", *graph(f"{reduction(100)} {duration}"), *steps, "sync", env=env)
        if process.stdout.readline() != "waiting\n":
            pytest.skip("NVTX's headers have no payloads")
        return process

    replays = "repeat 2 new_stream; cuGraphLaunch"
    ranks = [rank(1, 1000, "wait", "sleep 500", replays), rank(0, 4 * 10**9, replays, "wait")]
    for process in ranks:
        print(file=process.stdin, flush=True)
    assert [process.wait(TIMEOUT) for process in ranks] == [0, 0]
    rows = work.json("summary", "--by", "rank", *work.logs())["rows"]
    waited_for = {row["name"]: row["waited_for_ns"] for row in rows}
    assert waited_for["rank 0"] == 0 and waited_for["rank 1"] >= 2 * 500_000_000
    assert work.json("explain", *work.logs())["slowest_rank"] == 1


@pytest.mark.parametrize(
    "steps",
    [
        f"init 0; {reduction(100)}; init 1; {reduction(100)}",
        f"nccl 100; nccl 100; init 0; launch 1 {REDUCE}; init 1; launch 1 {REDUCE}",
    ],
    ids=["in_turn", "in_a_group"],
)
def test_a_process_with_two_devices_counts_for_each(work, steps):
    record(work, "init", "launch 1 first", f"repeat 3 {steps}", "sync")
    assert collectives(work) == [(device, number, 0, 100) for device in (0, 1) for number in (1, 2, 3)]
