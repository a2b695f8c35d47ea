"""The advice on neural networks, on traces whose times are written down and on real PyTorch."""

import pytest
from harness import SCRIPTS
from made_up_traces import Kineto
from pytorch_scenarios import RELEASES, pytorch
from stack_scenarios import place

US = 1000
STEPS = 10
SCRIPT = SCRIPTS / "pytorch_faults.py"
PRODUCT = ("aten::bmm", "gemm", 1000)
SOFTMAX = ("aten::_softmax", "cunn_SoftMaxForward", 2000)
SCALE = ("aten::mul", "vectorized_elementwise_kernel", 500)
LINEAR = ("aten::addmm", "sgemm", 1000)
ALL_REDUCE = ("c10d::allreduce_", "ncclDevKernel_AllReduce_Sum_f32_RING_LL", 50)


def advice_on(work, step, rule):
    """Each step runs these operators, whose kernels follow each other at once."""
    trace, now = Kineto(), 1000
    for number in range(STEPS):
        began, free = now, now + 10
        for operator, kernel, length, *shapes in step:
            trace.operator(operator, now, 4, args={"Input Dims": shapes} if shapes else {})
            trace.kernel(kernel, now + 1, free, length)
            now, free = now + 5, free + length
        trace.call("cudaDeviceSynchronize", now, free + 1 - now)
        now = free + 2
        trace.span("user_annotation", f"ProfilerStep#{number}", began, now - began)
    work.save("trace.json", trace.text())
    return [each for each in work.json("explain", "trace.json")["advice"] if each["rule"] == rule]


def test_fusing_attention_saves_the_passes_between_its_products(work):
    (found,) = advice_on(
        work, [LINEAR, PRODUCT, SCALE, SOFTMAX, ("aten::bmm", "gemm2", 1000)], "unfused_attention"
    )
    assert found["saves_ns"] == pytest.approx(STEPS * 2500 * US, rel=0.02)


@pytest.mark.parametrize(
    "step", [[LINEAR, SOFTMAX, SCALE], [PRODUCT, SOFTMAX, LINEAR], [PRODUCT, LINEAR, SOFTMAX]]
)
def test_another_softmax_is_not_attention(work, step):
    assert advice_on(work, step, "unfused_attention") == []


def product_in(kernel):
    return [("aten::bmm", f"Kernel2<cutlass_{kernel}>", 1000, [97, 3137, 64], [97, 64, 3137]), SCALE]


def test_the_size_that_breaks_alignment_is_named(work):
    (found,) = advice_on(
        work, product_in("75_tensorop_bf16_s1688gemm_bf16_128x128_nn_align1"), "unaligned_product"
    )
    assert found["change"] == "Pad 3137 to a multiple of 8."
    assert found["saves_ns"] == pytest.approx(STEPS * 500 * US, rel=0.02)


@pytest.mark.parametrize(
    "kernel",
    [
        "80_tensorop_bf16_s16816gemm_bf16_128x128_32x4_nn_align8",
        "80_tensorop_i16832gemm_s8_128x64_128x3_tn_align16",
        "80_tensorop_d884gemm_64x32_16x4_nn_align1",
        "80_simt_sgemm_128x64_8x5_nn_align1",
    ],
)
def test_an_odd_size_that_costs_nothing_is_left_alone(work, kernel):
    assert advice_on(work, product_in(kernel), "unaligned_product") == []


def test_all_reduces_in_a_row_are_forecast_as_one(work):
    (found,) = advice_on(work, [LINEAR, *[ALL_REDUCE] * 20], "small_all_reduces")
    assert found["saves_ns"] == pytest.approx(STEPS * 19 * 50 * US, rel=0.03)


def test_all_reduces_between_layers_are_needed(work):
    assert advice_on(work, [("aten::mm", "gemm", 50), ALL_REDUCE] * 20, "small_all_reduces") == []


def test_item_is_named_though_host_code_follows_it(work):
    trace = Kineto()
    for step in range(STEPS):
        began = 1000 + step * 2000
        trace.span("user_annotation", f"ProfilerStep#{step}", began, 2000)
        trace.kernel("gemm", began + 980, began + 990, 1000)
        trace.operator("aten::item", began + 985, 1014)
        trace.kernel(
            "Memcpy DtoH (Device -> Pinned)",
            began + 986,
            began + 1991,
            2,
            call="cudaMemcpyAsync",
            args={"bytes": 4},
        )
        trace.call("cudaStreamSynchronize", began + 988, 1010)
    work.save("trace.json", trace.text())
    (found,) = (
        each for each in work.json("explain", "trace.json")["advice"] if each["rule"] == "sync_in_loop"
    )
    assert found["title"].startswith(".item() in a loop")
    assert found["saves_ns"] == pytest.approx((STEPS - 1) * 1000 * US, rel=0.05)


def advice_on_program(work, scenario, **variables):
    work.record(pytorch(RELEASES[0]), SCRIPT, scenario, env=variables)
    return work.json("explain", *work.logs())["advice"]


def test_attention_that_pytorch_runs_in_pieces_is_named_at_its_softmax(work):
    advice = advice_on_program(work, "attention", FAKE_CUDA_KERNELS="softmax=20000000")
    (found,) = (each for each in advice if each["rule"] == "unfused_attention")
    assert found["source"] == place(SCRIPT, "# the scores")


def test_a_model_that_is_compiled_for_each_size_is_named_at_its_call(work):
    (found,) = (each for each in advice_on_program(work, "recompile") if each["rule"] == "compile_in_loop")
    assert found["source"] == place(SCRIPT, "# the compiled model")
