"""Traces from Ascend's, Intel's and AMD's devices."""

import json
import random
from collections import Counter

import pytest
from made_up_traces import Ascend, Kineto, ascend_training


def counted(rows, *columns):
    return Counter("|".join(row[each] for each in columns) for row in rows)


def calls(work, name):
    rows = work.json("summary", name, "--host", "--by", "call")["rows"]
    return {row["name"]: row["calls"] for row in rows}


@pytest.mark.parametrize("is_shuffled", [False, True])
def test_ascends_tasks_have_their_calls_operators_shapes_and_lines(work, is_shuffled):
    trace = ascend_training(device=3)
    if is_shuffled:
        random.Random(1).shuffle(trace.events)
    name = work.save("trace_view.json", trace.text())
    rows = work.rows(name)
    assert counted(rows, "kind", "name", "call", "operator", "range", "queue", "duration_ns") == {
        "copy_h2d|copy host to device|acl_memcpy_host_to_device|aten::copy_||2|30000": 3,
        "kernel|aclnnMm_MemSet|aclnnMm|aten::mm|forward|2|100000": 3,
        "kernel|aclnnMm_MatMulV2|aclnnMm|aten::mm|forward|2|300000": 3,
        "kernel|hcom_allReduce|HcclAllreduce|c10d::allreduce_||4|3470000": 3,
        "kernel|aclnnAdd_Add|aclnnAdd|||2|50000": 3,
    }
    assert set(counted(rows, "api", "device", "rank")) == {"ascendcl|Ascend NPU (3)|3"}
    products = [row for row in rows if row["call"] == "aclnnMm"]
    assert set(counted(products, "shapes", "source")) == {"[[8, 4], [4, 2]]|/app/train.py:12"}
    assert work.info(name)["complete"]


def test_an_operators_stack_gives_the_lines_and_the_traced_calls_give_the_modules(work):
    trace = Ascend()
    for name, start, length in [("train.py(3): main", 0, 900), ("nn.Module: Net_0", 10, 100)]:
        trace.add("X", name, trace.pid, trace.pid, start, dur=length, cat="python_function", args={})
    trace.operator("aten::mm", 20, 30, stack=["/app/train.py(12): main"])
    trace.events[-1]["args"]["Sequence number"] = 7
    trace.operator("autograd::engine::evaluate_function: MmBackward0", 200, 50)
    trace.operator("MmBackward0", 201, 40)
    trace.events[-1]["args"] |= {"Sequence number": 7, "Fwd thread id": 1}
    for called in (25, 210):
        trace.launch("aclnnMm", called)
        trace.task("MatMul", "AI_CORE", called + 20, 10, called)
    rows = work.rows(work.save("trace_view.json", trace.text()))
    assert counted(rows, "operator", "source", "module") == {
        "aten::mm|train.py:12|Net_0": 1,
        "MmBackward0|train.py:12|Net_0": 1,
    }


def test_the_hosts_waits_are_inferred_only_where_canns_calls_are_missing(work):
    trace = ascend_training()
    inferred = calls(work, work.save("level0.json", trace.text()))
    assert inferred["aclrtSynchronizeStream (inferred)"] == 3
    trace.cann("aclrtSynchronizeStreamWithTimeout", 310, 3750)
    stated = calls(work, work.save("level1.json", trace.text()))
    assert {name: count for name, count in stated.items() if "Sync" in name} == {
        "aclrtSynchronizeStreamWithTimeout": 1
    }


def test_a_task_of_an_unknown_type_is_a_kernel_only_if_it_was_launched(work):
    trace = ascend_training()
    trace.launch("aclnnNew", 4500)
    trace.task("launched", "NEW", 4600, 10, 4500)
    trace.connection += 1
    trace.task("bare", "NEW", 4700, 10)
    name = work.save("trace_view.json", trace.text())
    names = counted(work.rows(name), "name")
    assert (names["launched"], names["bare"]) == (1, 0)
    assert "1 task of an unknown type" in work.clprof("summary", name).stderr


def test_the_profilers_folder_gives_the_ranks_and_each_group_is_matched_by_itself(work):
    for rank in range(4):
        folder = work.folder / "result" / f"worker{rank}_ascend_pt"
        (folder / "ASCEND_PROFILER_OUTPUT").mkdir(parents=True)
        (folder / f"profiler_info_{rank + 8}.json").write_text("{}")
        trace = ascend_training(rank, late=[0, 1000, 500, 500][rank], group=[17, 17, 868, 868][rank])
        (folder / "ASCEND_PROFILER_OUTPUT" / "trace_view.json").write_text(trace.text())
    assert set(counted(work.rows("result"), "rank")) == {"8", "9", "10", "11"}
    found = work.json("explain", "result")
    assert sum(each["waiting_ns"] for each in found["collectives"]) == 3 * 1_000_000
    assert sum(each["bytes"] for each in found["collectives"]) == 4 * 3 * 2000


def test_a_devices_number_is_no_rank_if_two_traces_share_it(work):
    names = [work.save(f"{late}.json", ascend_training(late=late).text()) for late in (0, 1000)]
    assert "do not say which ranks they are" in work.clprof("summary", *names).stderr
    assert set(counted(work.rows(*names), "rank")) == {""}


def test_intels_calls_and_copies(work):
    trace = Kineto(deviceProperties=[{"id": 0, "name": "Intel(R) Data Center GPU Max 1550"}])
    commands = [
        ("urEnqueueUSMMemcpy", "gpu_memcpy", "Memcpy M2D (Host (User Allocated) -> Device)"),
        ("urEnqueueKernelLaunch", "kernel", "gemm_kernel"),
        ("urEnqueueUSMMemcpy", "gpu_memcpy", "Memcpy D2M (Device -> Host (User Allocated))"),
    ]
    for number, (call, category, name) in enumerate(commands, 1):
        trace.span("xpu_runtime", call, 100 * number, 5, args={"correlation": number})
        details = {"correlation": number, "device": 0, "context": "0x000055d08918fc78", "sycl queue": 64}
        trace.span(category, name, 100 * number + 20, 30, 0, 0, details)
    trace.span("xpu_runtime", "urEventWait", 310, 45, args={"correlation": 4})
    name = work.save("trace.json", trace.text())
    assert list(counted(work.rows(name), "api", "kind", "call")) == [
        "sycl|copy_h2d|urEnqueueUSMMemcpy",
        "sycl|kernel|urEnqueueKernelLaunch",
        "sycl|copy_d2h|urEnqueueUSMMemcpy",
    ]
    assert work.info(name)["complete"]


@pytest.mark.parametrize(
    ("category", "call", "graph"),
    [
        ("cuda_runtime", "hipLaunchKernel", "a HIP graph"),
        ("xpu_runtime", "urEnqueueKernelLaunch", "a SYCL graph"),
    ],
)
def test_advice_is_in_the_words_of_the_traces_api(work, category, call, graph):
    trace = Kineto()
    for launch in range(1, 3000):
        trace.span(category, call, 10 * launch, 8, args={"correlation": launch})
        trace.span("kernel", "tiny", 10 * launch + 8, 1, 7, 0, {"correlation": launch, "device": 0})
    said = json.dumps(work.json("explain", work.save("trace.json", trace.text())))
    assert graph in said and "cuda" not in said.lower()
