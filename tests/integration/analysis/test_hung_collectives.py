"""Where `info` says that an NCCL job hangs."""

import pytest
from cuda_scenarios import needs_cuda, play

pytestmark = needs_cuda

REDUCE, SEND = "ncclDevKernel_AllReduce_Sum_f32_RING_LL", "ncclDevKernel_SendRecv"


def reductions(count, communicator=0):
    return f"repeat {count} nccl 100 {communicator}; launch 1 {REDUCE}"


def run_ranks(work, *ranks, end="raise 9", **variables):
    for rank, steps in enumerate(ranks):
        env = {"RANK": rank, "WORLD_SIZE": len(ranks)} | variables
        if (
            "the headers are too old"
            in play(work, "init; launch 1 first", *steps, end, env=env, status=None).stdout
        ):
            pytest.skip("NVTX's headers have no payloads")


def stuck(work):
    """Each one's first and last possible number, the ranks inside it, and the absent ones."""
    return [
        (each["number"], each["last_number"], each["inside"], [late["rank"] for late in each["absent"]])
        for each in work.info(".")["stuck_collectives"]
    ]


def test_it_hangs_in_the_first_collective_that_a_rank_never_launched(work):
    run_ranks(work, *(["hang", reductions(count)] for count in (23, 20, 21)))
    assert stuck(work) == [(21, 21, [0, 2], [1])]
    text = work.clprof("info", ".").stdout
    assert "collective 21 of its communicator\n" in text and "rank 1 never came" in text


def test_a_rank_came_to_the_collectives_whose_times_it_lost(work):
    run_ranks(work, ["hang", reductions(6)], ["drop 5", reductions(5), "sync"])
    assert stuck(work) == [(6, 6, [0], [1])]


def test_a_missing_rank_accounts_for_the_kernels_of_other_communicators(work):
    both = ["hang", reductions(3, communicator=1), reductions(5), reductions(2, communicator=1)]
    run_ranks(work, both, both, ["hang", reductions(4)])
    assert stuck(work) == [(5, 5, [0, 1], [2])]


def test_if_all_came_it_may_be_any_that_none_has_left(work):
    run_ranks(work, *[[reductions(2), "sync", "hang", reductions(3)]] * 2)
    assert stuck(work) == [(3, 5, [0, 1], [])]
    assert "collective 3 of its communicator, or a later one up to 5" in work.clprof("info", ".").stdout


@pytest.mark.parametrize(("ranks", "absent"), [(2, [1]), (3, [])])
def test_a_rank_that_never_used_the_communicator_is_named_only_if_no_other_can_be_meant(work, ranks, absent):
    run_ranks(work, ["hang", reductions(1)], *[["sync"]] * (ranks - 1))
    assert stuck(work) == [(1, 1, [0], absent)]


def test_a_rank_that_had_stopped_recording_is_not_called_absent(work):
    stopped = ["profiler_start", reductions(1), "sync", "profiler_stop", reductions(1)]
    run_ranks(work, ["profiler_start", "hang", reductions(2)], stopped, CLPROF_START="api")
    assert [(inside, absent) for _, _, inside, absent in stuck(work)] == [([0], [])]


def test_an_all_to_all_is_named_as_one(work):
    messages = "".join(f"nccl_message {peer} 10; " for peer in (0, 0, 1, 1))
    exchange = f"{messages}launch_in_range nccl:all_to_all {SEND}"
    run_ranks(work, *(["hang", reductions(9), f"repeat {count} {exchange}"] for count in (3, 2)))
    assert stuck(work) == [(3, 3, [0], [1])]
    assert "all-to-all 3 of its communicator" in work.clprof("info", ".").stdout


@pytest.mark.parametrize(("last_of_rank_1", "absent"), [("sync", [1]), ("hang; cuGraphLaunch; raise 9", [])])
def test_a_graph_hangs_in_the_replay_that_a_rank_never_launched(work, last_of_rank_1, absent):
    """Rank 0 exits, and so gets the records of its unfinished kernels. A rank that is killed does not."""
    replays = ["new_stream; begin_capture", reductions(2), "end_capture", "repeat 3 cuGraphLaunch", "sync"]
    run_ranks(work, [*replays, "hang; cuGraphLaunch"], [*replays, last_of_rank_1], end="sleep 0")
    assert stuck(work) == [(1, 1, [0], absent)]
    assert "collective 1 of its communicator, in replay 4 of its graph" in work.clprof("info", ".").stdout
