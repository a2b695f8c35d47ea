"""Traces of torch.profiler as inputs."""

import gzip
import random
from collections import Counter

import pytest
from harness import SCRIPTS
from made_up_traces import AUTOGRAD, Kineto, training
from pytorch_scenarios import each_pytorch, pytorch


def cells(rows, *columns):
    return ["|".join(row[each] for each in columns) for row in rows]


def saved(work, trace, name="trace.json"):
    return work.save(name, trace.text())


@each_pytorch
@pytest.mark.parametrize("model", ["convolutions", "transformer"])
def test_one_program_gives_the_same_counts_in_either_recording(work, release, model):
    script = SCRIPTS / "pytorch_traced.py"
    work.record(pytorch(release), script, model, env={"CLPROF_SHAPES": 1})
    work.run(pytorch(release), script, model, "trace.json")
    ours = [row for row in work.rows() if row["range"].startswith("training")]
    theirs = work.rows("trace.json")
    assert len(theirs) > 90 and work.info("trace.json")["complete"]

    def tally(rows, *columns):
        return Counter(cells(rows, *columns))

    # Kineto cannot demangle the longest names.
    assert sorted(tally(ours, "name").values()) == sorted(tally(theirs, "name").values())
    assert tally(ours, "kind", "operator", "range") == tally(theirs, "kind", "operator", "range")

    # A trace names a module by its class and a number, so the modules are paired by their order.
    def by_call(rows):
        return sorted(rows, key=lambda row: int(row["call_start_ns"]))

    pairs = {
        (one["module"], other["module"]) for one, other in zip(by_call(ours), by_call(theirs), strict=True)
    }
    assert len(pairs) == len(tally(ours, "module")) == len(tally(theirs, "module")) > 5

    def flops(*inputs):
        return {
            row["name"]: row["flops"]
            for row in work.json("summary", *inputs, "--by", "shapes")["rows"]
            if row["flops"]
        }

    assert flops(*work.logs()) == flops("trace.json") != {}
    if release != "2.11.0":
        assert tally(ours, "operator", "source") == Counter(
            f"{row['operator']}|{SCRIPTS / row['source']}" for row in theirs
        )


@pytest.mark.parametrize(("create_graph", "name"), [(False, "recomputation"), (True, "ReluBackward0")])
def test_an_operator_that_builds_a_graph_in_a_backward_pass_is_recomputed(work, create_graph, name):
    trace = Kineto()
    for began in (1000, 2000):
        trace.operator("aten::sum", began, 10, sequence=2)
        trace.node("SumBackward0", began + 100, 50, 2)
        trace.operator("aten::expand", began + 110, 10, AUTOGRAD, 0 if create_graph else None)
        trace.node("ReluBackward0", began + 200, 100, 1)
        for start, operator, sequence in [(210, "aten::addmm", 1), (250, "aten::threshold_backward", None)]:
            trace.operator(operator, began + start, 20, AUTOGRAD, sequence)
            trace.kernel("kernel", began + start + 5, began + start + 10, 5, AUTOGRAD)
    assert cells(work.rows(saved(work, trace)), "operator") == 2 * [
        f"{name} > aten::addmm",
        "ReluBackward0 > aten::threshold_backward",
    ]


def test_a_kernel_has_its_call_line_module_operator_and_range(work):
    rows = work.rows(saved(work, training(steps=1)))
    columns = (
        "name start_ns duration_ns call call_start_ns source module operator range shapes grid_y".split()
    )
    assert cells(rows, *columns) == [
        "forward|5040000|300000|cudaLaunchKernel|5030000|train.py:8|Linear_0|"
        "aten::linear > aten::mm||[[8, 4], [4, 2]]|2",
        "backward|5340000|600000|cudaLaunchKernel|5230000|train.py:8|Linear_0|MmBackward0 > aten::mm|back||",
    ]
    (row,) = work.json("summary", "trace.json", "--by", "module")["rows"]
    assert (row["class"], row["forward_ns"], row["backward_ns"]) == ("Linear", 300_000, 600_000)
    assert {row["flops"] for row in work.json("summary", "trace.json", "--by", "shapes")["rows"]} == {
        128,
        None,
    }


def test_the_order_of_events_does_not_matter(work):
    trace = training()
    expected = work.rows(saved(work, trace))
    random.Random(1).shuffle(trace.events)
    assert work.rows(saved(work, trace)) == expected


def test_a_checkpoints_sequence_numbers_are_not_the_main_threads(work):
    trace = Kineto()
    trace.span("python_function", "a.py(1): first", 10, 10)
    trace.operator("aten::sin", 11, 5, sequence=1)
    trace.operator("aten::cos", 17, 2, sequence=2)
    trace.node("CosBackward0", 30, 30, 2)
    trace.span("python_function", "a.py(9): again", 35, 10, AUTOGRAD)
    trace.operator("aten::exp", 36, 5, AUTOGRAD, sequence=1)
    trace.node("SinBackward0", 70, 10, 1)
    trace.kernel("k", 73, 80, 1, AUTOGRAD)
    assert cells(work.rows(saved(work, trace)), "source") == ["a.py:1"]


def test_steps_are_the_profilers_and_the_loader_is_the_first_finding(work):
    found = work.json("explain", saved(work, training()))
    assert (found["steps"]["count"], found["steps"]["median_ns"], found["steps"]["inferred"]) == (
        4,
        6_500_000,
        False,
    )
    advice = found["advice"][0]
    assert (advice["rule"], advice["saves_ns"], advice["source"]) == ("data_loader", 20_000_000, "train.py:3")
    assert "num_workers above 0" in advice["change"]
    rules = [each["rule"] for each in work.json("explain", saved(work, training(loading=10)))["advice"]]
    assert "data_loader" not in rules


def test_the_hosts_time_is_measured_and_not_an_estimate(work):
    name = saved(work, training())
    rows = {row["name"]: row for row in work.json("summary", name, "--host")["rows"]}
    assert (rows["main (train.py:3)"]["total_ns"], rows["main (train.py:3)"]["estimated"]) == (
        26_000_000,
        False,
    )
    assert "~" not in work.clprof("explain", name).stdout


@pytest.mark.parametrize(
    "written", ["1700000000000000.123", "1.700000000000000123e15", '"1700000000000000.123"']
)
def test_times_keep_their_nanoseconds(work, written):
    trace = Kineto()
    trace.kernel("k", 1700000000000000, "START", 0.007)
    name = work.save("trace.json", trace.text().replace('"START"', written))
    assert cells(work.rows(name), "start_ns", "duration_ns") == ["123|7"]


def test_the_names_of_2021(work):
    trace = Kineto()
    stack = "/env/site-packages/torch/nn/functional.py(5): relu;train.py(12): step;train.py(30): <module>"
    trace.span("Operator", "ProfilerStep#1", 1, 99, "10")
    trace.span("Operator", "my region", 5, 30, "10")
    trace.span("Operator", "aten::relu", 10, 9, "10", args={"Call stack": stack, "Sequence number": 4})
    trace.span("Operator", "ReluBackward1", 50, 9, "11", args={"Sequence number": 4, "Fwd thread id": 1})
    for correlation, (thread, start) in enumerate([("10", 12), ("11", 52)], 1):
        trace.span("Runtime", "cudaLaunchKernel", start, 2, thread, args={"correlation": correlation})
        trace.span("Kernel", "k", start + 8, 3, "stream 7", 0, {"correlation": correlation})
    trace.span("Memcpy", "Memcpy DtoH (Device -> Pageable)", 70, 3, "stream 7", 0, {"bytes": 8})
    trace.span("Memset", "Memset (Device)", 80, 3, "stream 7", 0)
    assert cells(work.rows(saved(work, trace)), "kind", "queue", "source", "operator", "range") == [
        "kernel|7|train.py:12|aten::relu|my region",
        "kernel|7|train.py:12|ReluBackward1|",
        "copy_d2h|7|||",
        "fill|7|||",
    ]


def test_rocm(work):
    trace = Kineto(deviceProperties=[{"id": 0, "name": "AMD Instinct", "numSms": 304, "computeMajor": 9}])
    product = "Cijk_Alik_Bljk_BBS_BH_MT256x64x64_MI16x16x1_SN"
    trace.kernel(product, 1, 5, 9, call="hipExtModuleLaunchKernel", args={"device": 2})
    name = saved(work, trace)
    assert cells(work.rows(name), "api", "device") == ["hip|AMD Instinct (2)"]
    assert work.json("explain", name)["tensor_cores"]["kernels"][0]["use"] == "yes"


@pytest.mark.parametrize(
    ("call", "grid", "threads", "blocks"),
    [
        ("hipExtModuleLaunchKernel", 256_000, 256_000, 1000),
        ("hipHccModuleLaunchKernel", 300, 300, 2),
        ("hipModuleLaunchKernel", 1000, 256_000, 1000),
    ],
)
def test_some_of_rocms_launches_give_their_grid_in_threads(work, call, grid, threads, blocks):
    trace = Kineto()
    trace.kernel("k", 1, 5, 9, call=call, args={"grid": [grid, 1, 1], "block": [256, 1, 1]})
    assert cells(work.rows(saved(work, trace)), "global_x", "grid_x", "grid_y") == [f"{threads}|{blocks}|1"]


def test_a_wait_between_streams_is_blamed_on_what_was_recorded(work):
    trace = Kineto()
    trace.kernel("awaited", 1, 10, 100)
    record = trace.call("cudaEventRecord", 3)
    trace.kernel("later", 5, 2000, 10)
    details = {"wait_on_stream": 7, "wait_on_cuda_event_record_corr_id": record, "stream": 9}
    trace.span(
        "cuda_sync",
        "Stream Wait Event",
        7,
        1,
        args={"correlation": trace.call("cudaStreamWaitEvent", 7), **details},
    )
    trace.kernel("waiting", 9, 150, 10, stream=9)
    (device,) = work.json("explain", saved(work, trace))["devices"]
    assert [(part["awaited"], part["ns"]) for part in device["parts"] if part["cause"] == "dependency"] == [
        ("awaited", 40_000)
    ]


def rank_of_two(rank, first_step):
    """Rank 1 comes 4 ms late to each sum."""
    trace = Kineto(distributedInfo={"rank": rank, "world_size": 2}, baseTimeNanoseconds=17 * 10**17)
    sums = {
        "Collective name": "allreduce",
        "In msg nelems": 100,
        "dtype": "Half",
        "Group size": 2,
        "Process Group Ranks": "[0, 1]",
    }
    for step in range(first_step, 6):
        began = step * 10_000
        trace.span("user_annotation", f"ProfilerStep#{step}", began, 10_000)
        trace.kernel("work", began + 1, began + 10, 1000)
        came = began + 2000 + 4000 * rank
        trace.kernel("ncclDevKernel_Generic(Args)", came - 5, came, began + 6500 - came, stream=20, args=sums)
    return trace.text()


def test_a_folder_of_ranks_is_one_run(work):
    work.save("a.json", rank_of_two(0, 1))
    work.save("b.json.gz", gzip.compress(rank_of_two(1, 2).encode()))
    work.save("config.json", '{"layers": 3}')
    found = work.json("explain", ".")
    assert [each["name"] for each in found["devices"]] == ["rank 0: A100 (0)", "rank 1: A100 (0)"]
    (row,) = found["collectives"]
    assert (row["operation"], row["communicator"], row["bytes"], row["waiting_ns"]) == (
        "allreduce",
        "ranks 0, 1",
        1800,
        16_000_000,
    )
    assert found["slowest_rank"] == 1 and found["complete"]
    assert any("one rank of 2" in limit for limit in work.json("explain", "a.json")["limits"])


@pytest.mark.parametrize(
    ("operation", "given", "taken"),
    [
        ("allreduce", 100, 100),
        ("_allgather_base", 100, 400),
        ("reduce_scatter", 400, 100),
        ("all_to_allv", 400, 400),
    ],
)
def test_a_collective_has_the_size_that_nccl_gives_it(work, operation, given, taken):
    trace = Kineto()
    sizes = {"In msg nelems": given, "Out msg nelems": taken, "dtype": "Half", "Group size": 4}
    trace.kernel("ncclDevKernel_Generic(Args)", 1, 10, 5, args={"Collective name": operation} | sizes)
    assert [row["bytes"] for row in work.rows(saved(work, trace))] == ["200"]


@pytest.mark.parametrize(("kind", "size"), [("Float8_e4m3fn", 1), ("Float4_e2m1fn_x2", 1), ("UInt32", 4)])
def test_a_collectives_size_follows_its_type(work, kind, size):
    trace = Kineto()
    sizes = {"Collective name": "allreduce", "In msg nelems": 100, "dtype": kind, "Group size": 4}
    trace.kernel("ncclDevKernel_Generic(Args)", 1, 10, 5, args=sizes)
    assert [int(row["bytes"]) for row in work.rows(saved(work, trace))] == [100 * size]


def test_a_file_says_what_it_lacks(work):
    trace = Kineto()
    trace.kernel("before the window", None, 1, 5)
    trace.kernel("k", 2, 10, 5)
    name = saved(work, trace)
    assert len(work.rows(name)) == 2
    limits = " ".join(work.json("explain", name)["limits"])
    assert "with_stack=True" in limits and "the calls that launched 1 command" in limits
    assert work.clprof("info", name).stdout.count("Lacks") == 3


def test_events_that_are_not_understood_make_it_incomplete(work):
    trace = training()
    trace.span("other_chip", "work", 5, 5)
    result = work.clprof("summary", saved(work, trace))
    assert "1 event of the category 'other_chip'" in result.stderr and "Incomplete" in result.stdout


@pytest.mark.parametrize("to", ["csv", "perfetto", "chrome", "nvvp", "folded", "pstats", "compute-profile"])
def test_every_export_has_the_kernels(work, to):
    work.clprof("convert", saved(work, training()), "--to", to, "-o", "out")
    assert b"forward" in (work.folder / "out").read_bytes()


def test_a_long_module_path_keeps_its_end(work):
    trace = Kineto()
    names = ["Model", *(f"AVeryLongNameOfALayer{level}" for level in range(6)), "Projection"]
    for depth, name in enumerate(names):
        trace.span("python_function", f"nn.Module: {name}_0", 1000 + depth, 100 - 2 * depth)
    trace.kernel("product", 1020, 1030, 10)
    table = work.clprof("summary", saved(work, trace), "--by", "module", env={"COLUMNS": 80}).stdout
    assert "5_0.Projection_0 " in table
