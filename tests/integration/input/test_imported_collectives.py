"""How NCCL's kernels in torch.profiler's traces are matched across the ranks."""

import pytest
from made_up_traces import Kineto

SEND = "ncclKernel_SendRecv_RING_SIMPLE_Sum_int8_t(ncclDevComm*, unsigned long, ncclWork*)"
REDUCE = "ncclDevKernel_AllReduce_Sum_f32_RING_LL(Args)"
STEPS, LATE = 3, 4000
UNMATCHED = "cannot tell who was waited for"


def job(work, step_of, ranks=4, first_step=lambda rank: 0, clock=lambda rank: 0, **about):
    """Explains a job in which `step_of(trace, rank, began)` adds each step, of 10 ms."""
    for rank in range(ranks):
        info = {"rank": rank, "world_size": ranks} | about
        trace = Kineto(distributedInfo=info, baseTimeNanoseconds=17 * 10**17 + clock(rank))
        for step in range(first_step(rank), STEPS):
            began = 1000 + step * 10_000
            trace.span("user_annotation", f"ProfilerStep#{step}", began, 10_000)
            trace.kernel("work", began + 1, began + 10, 100)
            step_of(trace, rank, began)
        work.save(f"rank{rank}.json", trace.text())
    return work.json("explain", ".")


def waits(explanation):
    """In microseconds, added over the ranks."""
    return {row["operation"]: row["waiting_ns"] // 1000 for row in explanation["collectives"]}


def has_limit(explanation, words):
    return any(words in limit for limit in explanation["limits"])


def last_is_late(name, category="user_annotation", kernel=SEND, ranks=4, of_span=None, of_kernel=None):
    def step_of(trace, rank, began):
        came = began + 1000 + LATE * (rank == ranks - 1)
        trace.span(category, name, came - 20, 15, args=of_span)
        trace.kernel(kernel, came - 10, came, began + 5100 - came, stream=20 + rank, args=of_kernel)

    return step_of


@pytest.mark.parametrize(
    ("name", "category"), [("nccl:all_to_all", "user_annotation"), ("c10d::alltoall_base_", "cpu_op")]
)
def test_an_all_to_all_with_no_group_is_matched(work, name, category):
    found = job(work, last_is_late(name, category))
    assert waits(found) == {"all_to_all": 3 * STEPS * LATE}
    assert found["slowest_rank"] == 3 and found["collectives"][0]["communicator"] == "ranks 0, 1, 2, 3"
    assert has_limit(found, "by their order and their times") and not has_limit(found, UNMATCHED)


@pytest.mark.parametrize(
    ("name", "kernel", "size"),
    [
        ("all_to_all", SEND, 600),
        ("all_reduce", REDUCE, 2400),
        ("_all_gather_base", "ncclKernel_AllGather", 2400),
    ],
)
def test_an_old_trace_has_the_bytes_in_its_shapes(work, name, kernel, size):
    shapes = {"Input Dims": [[3, 100]], "Input type": ["long int"]}
    (row,) = job(work, last_is_late(f"nccl:{name}", kernel=kernel, of_span=shapes))["collectives"]
    assert row["bytes"] == 4 * STEPS * size
    assert {each["bytes"] for each in work.rows(".") if each["name"] != "work"} == {str(size)}


def test_traces_may_begin_at_different_steps(work):
    found = job(work, last_is_late("nccl:all_to_all"), first_step=lambda rank: int(rank == 3))
    assert waits(found) == {"all_to_all": 3 * (STEPS - 1) * LATE}


@pytest.mark.parametrize("name", ["nccl:send 0->1", "nccl:recv 1<-0", "nccl:coalesced", "all_to_all"])
def test_sends_and_receives_are_not_matched(work, name):
    assert list(waits(job(work, last_is_late(name))).values()) == [0]


@pytest.mark.parametrize(
    ("operation", "is_matched"), [("all_to_allv", True), ("send", False), ("coalesced", False)]
)
@pytest.mark.parametrize("on", ["of_span", "of_kernel"])
def test_a_stated_group_does_not_make_a_message_a_collective(work, operation, is_matched, on):
    stated = {"Collective name": operation, "Group size": 4, "Process Group Ranks": "[0, 1, 2, 3]"}
    found = job(work, last_is_late("record_param_comms", "cpu_op", **{on: stated}))
    assert waits(found) == {operation: 3 * STEPS * LATE * is_matched}


def test_messages_between_the_collectives_of_a_stream_do_not_shift_them(work):
    def step_of(trace, rank, began):
        for turn in range(rank):
            trace.kernel(SEND, began + 200 + 20 * turn, began + 210 + 20 * turn, 5, stream=20 + rank)
        last_is_late("nccl:all_to_all")(trace, rank, began)

    assert waits(job(work, step_of)) == {"all_to_all": 3 * STEPS * LATE, None: 0}


def test_two_groups_that_make_the_same_collectives_are_not_taken_for_one(work):
    def step_of(trace, rank, began):
        """Ranks 0 and 1 are done before 2 and 3 meet. Then all four meet on another stream."""
        came, ended = began + [1000, 1100, 3000, 3500][rank], began + [1200, 3600][rank // 2]
        trace.span("user_annotation", "nccl:all_to_all", came - 20, 15)
        trace.kernel(SEND, came - 10, came, ended - came, stream=20)
        came = ended + 100
        trace.span("user_annotation", "nccl:all_reduce", came - 20, 15)
        trace.kernel(REDUCE, came - 10, came, began + 4000 - came, stream=24)

    found = job(work, step_of)
    assert waits(found) == {"all_to_all": 0, "all_reduce": 2 * STEPS * 2400}
    assert has_limit(found, UNMATCHED)


@pytest.mark.parametrize(
    ("ranks", "about", "is_matched"), [(4, {}, False), (4, {"pg_count": 1}, True), (2, {}, True)]
)
def test_with_clocks_that_disagree_only_a_certain_group_is_matched(work, ranks, about, is_matched):
    step_of = last_is_late("nccl:all_to_all", ranks=ranks)
    found = job(work, step_of, ranks, clock=lambda rank: rank * 7_000_000, **about)
    assert waits(found) == {"all_to_all": (ranks - 1) * STEPS * LATE * is_matched}
    assert has_limit(found, UNMATCHED) != is_matched


def replay(trace, rank, began, kernel=REDUCE):
    """Rank 3 is late for the first of two collectives. The file lists them in another order in each rank."""
    late = LATE * (rank == 3)
    launch = trace.call("cudaGraphLaunch", began + 500 + late)
    nodes = [("gemm", 600 + late, 400), (kernel, 1000 + late, 4100 - late), (kernel, 6000, 100)]
    for name, start, length in nodes[:: 1 if rank % 2 else -1]:
        details = {"device": 0, "context": 1, "stream": 30 + start % 7, "correlation": launch}
        trace.span("kernel", name, began + start, length, details["stream"], 0, details)


def capture(trace, began, operation, elements):
    trace.call("cudaStreamBeginCapture", began)
    trace.call("cudaLaunchKernel", began + 2)
    for at in (began + 10, began + 20):
        group = {"Group size": 4, "Process Group Ranks": "[0, 1, 2, 3]"}
        stated = {"Collective name": operation, "In msg nelems": elements, "dtype": "Float"} | group
        trace.operator("record_param_comms", at, 8, args=stated)
        trace.span("user_annotation", f"nccl:{operation}", at + 1, 6)
        trace.call("cuLaunchKernelEx", at + 2)
    trace.call("cudaStreamEndCapture", began + 30)


def test_replays_are_matched_without_their_capture(work):
    found = job(work, replay)
    assert waits(found) == {None: 3 * STEPS * LATE}
    assert found["slowest_rank"] == 3 and found["collectives"][0]["bytes"] is None


def test_a_replayed_send_and_receive_may_be_a_message(work):
    assert waits(job(work, lambda *where: replay(*where, SEND))) == {None: 0}


@pytest.mark.parametrize(
    ("captures", "kernel", "operation", "size"),
    [
        ([("allreduce", 100)], REDUCE, "allreduce", 400),
        ([("all_to_all", 100)], SEND, "all_to_all", 100),
        ([("allreduce", 100), ("allreduce", 200)], REDUCE, None, None),
        ([("broadcast", 100)], REDUCE, None, None),
    ],
    ids=["all_reduce", "all_to_all", "two_that_fit", "none_that_fits"],
)
def test_a_replay_has_the_facts_of_the_one_capture_that_fits(work, captures, kernel, operation, size):
    def step_of(trace, rank, began):
        for turn, each in enumerate(captures if began == 1000 else []):
            capture(trace, began + 200 + 50 * turn, *each)
        replay(trace, rank, began, kernel)

    found = job(work, step_of)
    assert waits(found) == {operation: 3 * STEPS * LATE}
    assert found["collectives"][0]["bytes"] == (size and 4 * 2 * STEPS * size)
