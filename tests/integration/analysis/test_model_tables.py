"""The tables of a model's work: families, layers, the parts of a step, and rates."""

import pytest
from harness import ROOT
from made_up_traces import A100, AUTOGRAD, Kineto, training
from pytorch_scenarios import each_pytorch, pytorch

US = 1000
ADD = "void at::native::vectorized_elementwise_kernel<4, at::native::CUDAFunctor_add<{}> >(int)"


def rows_by(work, key, trace):
    rows = work.json("summary", work.save("trace.json", trace.text()), "--by", key)["rows"]
    return {row["name"]: row for row in rows}


def launch(trace, at, kernel, length, *operators, sizes=None, **options):
    """The kernel starts 10 us after `at`. The operators come from the outermost in."""
    for depth, name in enumerate(operators):
        trace.operator(name, at + depth, 9 - 2 * depth, args=sizes and {"Input Dims": sizes})
    trace.kernel(kernel, at + 4, at + 10, length, **options)


def test_the_operator_decides_the_family_and_else_the_kernel(work):
    cases = [
        ("matmul", "volta_sgemm_64x64_nn"),
        ("convolution", "volta_sgemm_64x64_nn", "aten::conv2d", "aten::cudnn_convolution"),
        ("attention", "volta_sgemm_64x64_nn", "aten::scaled_dot_product_attention", "aten::bmm"),
        ("elementwise", ADD.format("float"), "aten::conv2d", "aten::add_"),
        ("matmul", "bmm_E4m3_t128x16x256_m128x16x32_swiGlu", "vllm::moe_forward"),
        ("normalization", "mine", "aten::native_layer_norm"),
        ("optimizer", "mine", "aten::_foreach_add_"),
        ("reduction", "mine", "aten::sum"),
        ("copy", "void fbgemm_gpu::permute_indices_kernel<int>(int)"),
        ("copy", "Memcpy DtoD (Device -> Device)", "aten::addmm"),
        ("other", "void mine(cudnn::reduced_divisor)"),
        ("reduction", "block_all_reduce_sum(float*)"),
        ("communication", "ncclDevKernel_AllGather_RING_LL(Args)", "aten::mm"),
        ("communication", "void vllm::cross_device_reduce_1stage<float, 8>(int)"),
        ("communication", "void deep_ep::intranode::dispatch<8, 768>(int)"),
    ]
    trace = Kineto()
    for number, (_, kernel, *operators) in enumerate(cases):
        launch(trace, 100_000 * (number + 1), kernel, 1 << number, *operators)
    totals = {name: row["total_ns"] // US for name, row in rows_by(work, "family", trace).items()}
    found = [name for number in range(len(cases)) for name, total in totals.items() if total >> number & 1]
    assert found == [case[0] for case in cases]


def test_a_family_says_how_much_is_on_tensor_cores_and_can_be_sped_up(work):
    trace = Kineto()
    launch(trace, 100, "nvjet_tst_64x64", 600, "aten::mm")
    trace.kernel("ampere_sgemm_32x32_nn", 120, 710, 300)
    trace.kernel("my_gemm", 130, 1010, 100)
    trace.kernel("attn_fwd", 140, 1110, 1000)
    trace.call("cudaDeviceSynchronize", 150, 1962)
    products = rows_by(work, "family", trace)["matmul"]
    assert (products["tensor_core_ns"], products["tensor_core_unknown_ns"]) == (600 * US, 100 * US)
    assert "60%, 10% unknown" in work.clprof("explain", "trace.json").stdout
    forecast = work.json("forecast", "trace.json", "--speed-up", "family:attention=2")["run"]
    assert forecast["recorded_ns"] - forecast["forecast_ns"] == pytest.approx(500 * US, rel=0.02)


def test_explain_has_no_families_for_a_programs_own_kernels(work):
    trace = Kineto()
    launch(trace, 100, "relax", 600)
    assert "family" not in work.clprof("explain", work.save("trace.json", trace.text())).stdout


def blocks(lengths):
    """Each block has two Linears, and the first takes the given time."""
    trace = Kineto()
    trace.span("python_function", "nn.Module: Net_0", 50, 2000 * len(lengths) + 100)
    for block, length in enumerate(lengths):
        trace.span("python_function", f"nn.Module: Block_{block}", 90 + 2000 * block, 1900)
        for place, time in enumerate([length, 40]):
            at = 100 + 2000 * block + 900 * place
            trace.span("python_function", f"nn.Module: Linear_{2 * block + place}", at - 1, 20)
            launch(trace, at, "product", time, "aten::mm")
    return trace


def test_a_traces_repeats_are_folded_and_the_slow_one_is_named(work):
    rows = rows_by(work, "layer", blocks([100] * 9 + [300, 100, 100]))
    assert {name: (row["repeats"], row["total_ns"], row["odd_repeat"]) for name, row in rows.items()} == {
        "Block_*.Linear#1": (12, 1400 * US, "Block_9.Linear_18"),
        "Block_*.Linear#2": (12, 480 * US, None),
    }
    assert "Block_9.Linear_18 takes 300 us" in work.clprof("summary", "trace.json", "--by", "layer").stdout
    assert rows_by(work, "layer", blocks([100, 120, 90, 130]))["Block_*.Linear#1"]["odd_repeat"] is None


@each_pytorch
def test_a_recorded_model_has_layers_and_parts(work, release):
    work.record(pytorch(release), ROOT / "examples" / "torch_train.py")
    layers = {row["name"]: row["repeats"] for row in work.json("summary", "--by", "layer")["rows"]}
    assert layers == {
        "layer1.*.conv1": 2,
        "layer1.*.conv2": 2,
        "layer1.*": 2,
        "stem": 1,
        "head": 1,
        "(no module)": None,
    }
    parts = work.json("summary", "--by", "step")["step_parts"]
    assert [row["part"] for row in parts if row["busy_ns"]] == ["data", "forward", "backward", "optimizer"]


def parts_of(work, trace):
    name = work.save("trace.json", trace.text())
    rows = work.json("summary", name, "--by", "step")["step_parts"]
    assert rows == work.json("explain", name)["step_parts"]
    times = ["busy_ns", "idle_ns", "not_overlapped_ns", "overlapped_ns"]
    return {row["part"]: [row[each] / US for each in times] for row in rows}


def test_a_step_is_split_and_communication_is_overlapped_or_not(work):
    trace = training()
    for ready in range(6000, 27000, 6500):
        trace.kernel("ncclDevKernel_AllReduce", ready + 260, ready + 840, 300, AUTOGRAD, stream=9)
        trace.span("user_annotation", "Optimizer.step#SGD.step", ready + 1100, 100)
        launch(trace, ready + 1150, ADD.format("float"), 70, "aten::add_")
    assert parts_of(work, trace) == {
        "data": [0, 5000, 0, 0],
        "forward": [300, 40, 0, 0],
        "backward": [600, 0, 200, 100],
        "optimizer": [70, 20, 0, 0],
        "other": [0, 270, 0, 0],
    }
    (device,) = work.json("summary", "trace.json")["devices"]
    times = [
        device[each] / US / 4 for each in ["computing_ns", "overlapped_communication_ns", "communication_ns"]
    ]
    assert times == [970, 100, 200]


def test_a_checkpoints_second_pass_is_a_part_of_its_own(work):
    trace = training()
    for step, ready in enumerate(range(6000, 27000, 6500)):
        trace.node("CheckpointFunctionBackward", ready + 1000, 100, step)
        trace.operator("aten::mm", ready + 1010, 30, AUTOGRAD)
        trace.kernel("again", ready + 1020, ready + 1030, 250, AUTOGRAD)
    trace.events = [event for event in trace.events if event["cat"] != "python_function"]
    busy = {part: times[0] for part, times in parts_of(work, trace).items() if times[0]}
    assert busy == {"forward": 300, "recomputation": 250, "backward": 600}


def test_a_forward_pass_in_an_optimizers_closure_is_not_the_optimizer(work):
    trace = Kineto()
    for step in range(3):
        at = 1000 * (step + 1)
        trace.span("user_annotation", f"ProfilerStep#{step}", at, 1000)
        trace.span("user_annotation", "Optimizer.step#LBFGS.step", at, 900)
        launch(trace, at + 10, "forward", 100, "aten::mm")
        trace.node("MmBackward0", at + 200, 100, step)
        trace.kernel("backward", at + 220, at + 230, 200, AUTOGRAD)
        launch(trace, at + 500, "update", 30, "aten::_foreach_add_")
    busy = {part: times[0] for part, times in parts_of(work, trace).items() if times[0]}
    assert busy == {"forward": 100, "backward": 200, "optimizer": 30}


@pytest.mark.parametrize(
    ("device", "has_peak"), [("A100-SXM4-40GB", True), ("A100-SXM4-40GB MIG 1g.5gb", False)]
)
def test_rates_are_set_against_the_best_and_the_peak(work, device, has_peak):
    trace = Kineto(deviceProperties=[A100 | {"name": device}])
    launch(trace, 100, "Memcpy DtoD (Device -> Device)", 1, "aten::mm", sizes=[[1000, 1000], [1000, 780]])
    trace.kernel("ampere_bf16_s16816gemm_bf16", 106, 111, 9)
    launch(trace, 200, "ampere_sgemm_64x64_nn", 100, "aten::mm", sizes=[[1000, 1000], [1000, 195]])
    launch(trace, 400, ADD.format("float"), 10, "aten::add", sizes=[[1000, 1000], [1000], [], [1000, 1000]])
    launch(trace, 500, ADD.format("c10::Half"), 10, "aten::add", sizes=[[500, 1], [500], []])
    launch(trace, 600, ADD.format("long"), 10, "aten::add", sizes=[[9], [9], []])
    rows = sorted(rows_by(work, "shapes", trace).items())
    fields = ["flops_per_second", "bytes_per_second", "percent_of_best", "percent_of_peak"]
    expected = [
        [None, 800.4e9, 100, 100 * 800.4 / 1555],
        [None, 50.2e9, 100 * 50.2 / 800.4, 100 * 50.2 / 1555],
        [None, None, None, None],
        [3.9e12, None, 2.5, 20],
        [156e12, None, 100, 50],
    ]
    for (name, row), values in zip(rows, expected, strict=True):
        assert [row[each] for each in fields] == pytest.approx(
            [*values[:3], values[3] if has_peak else None]
        ), name
