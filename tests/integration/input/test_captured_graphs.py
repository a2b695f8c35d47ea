"""A graph's replays in a trace get the operators, lines and shapes of its capture."""

import pytest
from made_up_traces import Kineto

LAYER = [
    ("aten::mm", "sm90_xmma_gemm"),
    ("aten::native_layer_norm", "layer_norm_kernel"),
    ("aten::relu", "relu"),
]
NAMES = [name for _, name in LAYER]
BARE = [("", "", "serve.py:50")] * 3


def capture(api="hip", batch=8, began=1000, trace=None, layer=LAYER, has_branches=False):
    """It runs a kernel to warm up first."""
    trace = trace or Kineto()
    trace.kernel("warm_up", began, began + 5, 20, call=f"{api}LaunchKernel")
    trace.call(f"{api}StreamBeginCapture", began + 30)
    if has_branches:
        trace.call(f"{api}StreamWaitEvent", began + 35)
    for number, (operator, kernel) in enumerate(layer):
        start = began + 40 + 10 * number
        trace.span("python_function", f"model.py({10 + number}): part{number}", start, 9)
        trace.operator(operator, start + 1, 7, args={"Input Dims": [[batch, 4], [4, 2]]})
        trace.call(f"{api}LaunchKernel", start + 2)
        trace.events[-1]["args"] |= {"kernel": kernel} if api == "hip" else {}
    trace.call(f"{api}StreamEndCapture", began + 50 + 10 * len(layer))
    return trace


def replay(api="hip", names=NAMES, trace=None):
    """The file lists the kernels backwards."""
    trace = trace or Kineto()
    trace.span("python_function", "serve.py(50): step", 100_000, 20)
    launch = {"correlation": trace.call(f"{api}GraphLaunch", 100_005)}
    for number, name in reversed(list(enumerate(names))):
        trace.kernel(name, None, 100_010 + 10 * number, 10, args=launch)
    return trace


def saved(work, *traces):
    return [work.save(f"{number}.json", trace.text()) for number, trace in enumerate(traces)]


def described(work, *traces):
    rows = sorted(work.rows(*saved(work, *traces)), key=lambda row: int(row["start_ns"]))
    return [(row["operator"], row["shapes"], row["source"]) for row in rows]


def captured(shapes="[[8, 4], [4, 2]]"):
    return [(operator, shapes, f"model.py:{10 + number}") for number, (operator, _) in enumerate(LAYER)]


@pytest.mark.parametrize("api", ["hip", "cuda"])
def test_a_trace_of_the_capture_describes_the_replay_and_is_no_part_of_the_run(work, api):
    assert described(work, replay(api), capture(api)) == captured()
    both, alone = (work.json("explain", *names) for names in (["0.json", "1.json"], ["0.json"]))
    assert both["devices"][0]["wall_ns"] == alone["devices"][0]["wall_ns"]
    assert any("give a trace of the capture" in limit for limit in alone["limits"])
    assert "describe 3 of the 3 replayed commands" in work.clprof("summary", "0.json", "1.json").stderr


def test_a_capture_in_the_same_trace_describes_it_too(work):
    assert described(work, replay(trace=capture()))[1:] == captured()


@pytest.mark.parametrize(
    ("api", "names", "options"),
    [
        ("hip", ["sm90_xmma_gemm", "layer_norm_kernel", "gelu"], {}),
        ("hip", NAMES[::-1], {}),
        ("cuda", ["layer_norm_kernel", "sm90_xmma_gemm", "relu"], {}),
        ("cuda", ["a", "b", "c"], {}),
        ("cuda", NAMES, {"has_branches": True}),
        ("cuda", NAMES, {"layer": [*LAYER, LAYER[-1]]}),
    ],
    ids=["other_name", "other_order", "product_under_a_norm", "no_evidence", "branches", "other_count"],
)
def test_a_replay_that_may_be_of_another_graph_is_left_bare(work, api, names, options):
    assert described(work, capture(api, **options), replay(api, names)) == BARE
    assert "a capture that is sure to be that of 3 replayed" in work.clprof("info", "0.json", "1.json").stdout


def test_captures_for_several_batch_sizes_give_what_they_agree_on(work):
    assert described(work, capture(batch=8), capture(batch=16, began=2000), replay()) == captured("")
    assert "all of them agree on" in work.clprof("info", "0.json", "1.json", "2.json").stdout


def test_a_launch_that_made_no_node_costs_only_the_commands_that_it_might_be(work):
    layer = [(f"my::op{number}", f"kernel{min(number, 100)}") for number in range(102)]
    found = described(work, capture(layer=layer), replay(names=[name for _, name in layer[:-1]]))
    assert [operator for operator, _, _ in found] == [operator for operator, _ in layer[:100]] + [""]


def test_another_ranks_capture_is_not_used(work):
    traces = (
        capture(trace=Kineto(distributedInfo={"rank": 1})),
        replay(trace=Kineto(distributedInfo={"rank": 0})),
    )
    rows = work.rows(*saved(work, *traces))
    assert {row["operator"] for row in rows} == {""} and len(rows) == 4
