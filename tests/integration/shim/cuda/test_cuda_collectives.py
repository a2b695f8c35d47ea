"""NCCL's transfers, where a kernel does not simply follow its range."""

import json

import pytest
from cuda_scenarios import SCRIPT, WITH_CUPTI, needs_cuda, play
from harness import PROGRAMS, TIMEOUT
from outputs import columns
from pytorch_scenarios import each_pytorch, pytorch

pytestmark = needs_cuda

REDUCE = "ncclDevKernel_AllReduce_Sum_f32_RING_LL"
SEND = "ncclDevKernel_SendRecv"


def record(work, *steps, **variables):
    if "the headers are too old" in play(work, *steps, env=variables).stdout:
        pytest.skip("NVTX's headers have no payloads")


def collectives(work):
    """Each one's device, number, replay and bytes, as the tool reads them."""
    lines = work.run(PROGRAMS / "cuda" / "dump_collectives", *work.logs()).stdout.splitlines()
    return sorted(tuple(json.loads(line)) for line in lines)


def reduction(size):
    return f"nccl {size}; launch 1 {REDUCE}"


def exchange(peers, name):
    """A send to each peer and a receive from it, in one of NCCL's groups."""
    return "".join(f"nccl_message {peer} 10; " * 2 for peer in peers) + f"launch_in_range {name} {SEND}"


ALL_TO_ALL = exchange(range(3), "nccl:all_to_all")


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
    assert waited_for["rank 0"] == 0 and waited_for["rank 1"] >= 500_000_000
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


@pytest.mark.parametrize("neighbours", [[0], [0, 2]])
def test_all_to_alls_are_numbered_whatever_other_messages_the_rank_has_sent(work, neighbours):
    halo = exchange(neighbours, "all_to_all")  # the program's own word for it is no evidence
    record(work, "init", "allocate", halo, ALL_TO_ALL, reduction(7), halo, halo, ALL_TO_ALL, "sync")
    messages = [(0, 0, 0, 20 * len(neighbours))] * 3
    assert collectives(work) == [*messages, (0, 1, 0, 7), (0, 1, 0, 60), (0, 2, 0, 60)]
    rows = work.json("explain", *work.logs())["collectives"]
    assert {row["operation"]: row["calls"] for row in rows if row["name"] == SEND} == {
        "all_to_all": 2,
        None: 3,
    }


def test_all_to_alls_from_before_recording_began_are_counted(work):
    record(
        work,
        "init",
        f"repeat 4 {ALL_TO_ALL}",
        "sync",
        "profiler_start",
        ALL_TO_ALL,
        "sync",
        CLPROF_START="api",
    )
    assert collectives(work) == [(0, 5, 0, 60)]


def test_messages_in_a_graph_have_their_bytes_but_no_number(work):
    record(work, "init", *graph(exchange([1], "halo")), "repeat 2 cuGraphLaunch", "sync")
    assert collectives(work) == [(0, 0, 1, 20), (0, 0, 2, 20)]


# Inside an autograd function, c10d's operator is neither the outermost nor the innermost.
FIVE_ALL_TO_ALLS = """
import torch
import torch.distributed as dist

class Exchange(torch.autograd.Function):
    @staticmethod
    def forward(_, given):
        taken = torch.empty_like(given)
        dist.all_to_all_single(taken, given.contiguous())
        return taken

    @staticmethod
    def backward(_, gradient):
        return Exchange.apply(gradient)

dist.init_process_group("nccl", store=dist.HashStore(), rank=0, world_size=1)
given, taken = torch.ones(8, device="cuda", requires_grad=True), torch.empty(8, device="cuda")
dist.all_to_all_single(taken, given.detach())
dist.all_to_all_single(taken, given.detach(), [8], [8])
dist.all_to_all([taken], [given.detach()])
Exchange.apply(given).sum().backward()
torch.cuda.synchronize()
"""


@each_pytorch
def test_pytorchs_all_to_alls_are_known_by_their_stacks(work, release):
    work.record(pytorch(release), work.save("exchanges.py", FIVE_ALL_TO_ALLS))
    rows = work.json("explain", *work.logs())["collectives"]
    assert {row["operation"] for row in rows} == {"all_to_all"}
    assert sum(row["calls"] for row in rows) == 5
