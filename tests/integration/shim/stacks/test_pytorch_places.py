"""Each kernel's line, module and ranges, on the real PyTorch. The stand-in's times are made up."""

import re
from collections import Counter

import pytest
from harness import ROOT
from nvprof import converted, query
from outputs import complaints, folded, functions
from pytorch_scenarios import Run, each_pytorch, is_backward, pytorch

pytestmark = each_pytorch


def record(work, release, scenario, **variables):
    return Run(work, release, "pytorch_places.py", scenario, **variables)


def passes(rows):
    """Forward and backward kernels, by module."""
    counts = Counter((row["module"], is_backward(row)) for row in rows)
    return {module: (counts[module, False], counts[module, True]) for module, _ in counts}


@pytest.mark.parametrize("settings", [{}, {"CLPROF_STACKS": "full"}, {"CLPROF_SHAPES": 1}], ids=str)
def test_planted_layers_have_their_lines_and_modules(work, release, settings):
    run = record(work, release, "planted", **settings)
    assert passes(run.at("first")) == {"first": (3, 6)}
    assert passes(run.at("sine")) == {"stages.0.wave": (6, 12), "stages.1.wave": (15, 30)}
    assert passes(run.at("squash")) == {"stages.0.squash": (3, 3), "stages.1.squash": (3, 3)}
    assert passes(run.at("the model's own")) == {"Planted": (3, 3)}
    assert passes(run.at("head")) == {"heads.größe": (3, 3)}
    # Adding to a gradient has no forward operator.
    assert run.tally("backward", "operator") == {"AccumulateGrad > aten::add_": 2}
    assert len(run.rows) == 96 + 2 + 2  # the last two fill the inputs

    table = {row["name"]: row for row in work.csv("summary", *work.logs(), "--by", "module")}
    wave = table["stages.1.wave"]
    assert (wave["class"], wave["forward_ns"], wave["backward_ns"]) == ("Sines", "15000", "30000")
    assert table["first"]["class"] == "Linear"
    by_line = {row["name"]: row for row in work.csv("summary", *work.logs(), "--by", "line")}
    assert (by_line[run.line("sine")]["forward_ns"], by_line[run.line("sine")]["backward_ns"]) == (
        "21000",
        "42000",
    )
    assert len(work.kernels(*work.logs(), "--module", "stages.1*")) == 51
    stacks = [functions(stack) for stack in folded(work)]
    assert any({"Planted", "stages.1", "stages.1.wave", "SinBackward0"} <= set(stack) for stack in stacks)


@pytest.mark.parametrize("model", ["transformer", "convolutions"])
def test_a_training_step_agrees_with_hooks_and_with_torch_profiler(work, release, model):
    run = record(work, release, model)
    rows = [row for row in run.rows if row["range"].startswith("training")]
    assert str(sorted(Counter(row["name"] for row in rows).values())) == run.own["kernels"]
    assert all(row["source"].startswith(f"{run.script}:") and row["operator"] for row in run.rows)

    witnessed = [row for row in rows if " > in " in row["range"]]
    assert [row["module"] for row in witnessed] == [row["range"].split(" > in ")[-1] for row in witnessed]
    assert min(Counter(map(is_backward, witnessed)).values()) > 10
    # Outside the hooks, autograd only sums the gradients that a node has made.
    others = [row for row in rows if row["module"] and row not in witnessed]
    assert all(is_backward(row) for row in others)
    assert run.tally("optimizer", "range").keys() == {"training > Optimizer.step#AdamW.step"}
    assert run.tally("optimizer", "module").keys() == {""}


def test_modules_are_told_apart_however_they_are_held(work, release):
    run = record(work, release, "several_models")
    assert run.tally("sine", "module") == {"Stage.wave": 1, "Stage#2.wave": 2}
    assert run.tally("a part by itself", "module") == {"1.1": 1}
    assert run.tally("grown", "module") == {"1.1": 1, "1.late": 1}
    assert run.tally("made for one call", "module") == {"left.(Softplus)": 1, "right.(Softplus)": 1}
    assert run.tally("held by no model", "module") == {"left.(Sequential).0": 1, "right.(Sequential).0": 1}
    assert int(run.own["addresses"]) < 20, "the test needs addresses to be reused"
    assert [row["module"] for row in run.at("short-lived")] == ["GELU", "Mish"] * 20


def test_a_model_that_another_thread_changes_keeps_its_names(work, release):
    assert record(work, release, "changing_model").tally("sine", "module") == {"wave": 200}


def test_a_module_that_is_compiled_in_place_is_named(work, release):
    rows = record(work, release, "compiled_in_place").rows
    assert [row["module"] for row in rows if re.search("sin|tanh", row["operator"])] == ["Stage"] * 6


def test_checkpoints_functions_and_second_derivatives(work, release):
    run = record(work, release, "unusual_backward")
    # Each sine runs twice, but for the last that a checkpoint has no need to repeat.
    assert run.tally("sine", "module") == {"old": 4, "new": 7}
    assert [(row["module"], row["operator"]) for row in run.at("own backward")] == [
        ("Unusual", "DoublingBackward > aten::mul")
    ]
    nodes = {row["operator"].split(" > ")[0] for row in run.at("twice")}
    assert nodes == {"aten::tanh", "TanhBackward0", "TanhBackwardBackward0"}


def test_a_checkpoints_second_pass_is_not_its_nodes(work, release):
    run = record(work, release, "checkpoints")
    assert Counter((row["module"], row["operator"]) for row in run.at("recomputed")) == {
        ("Checkpointed", "aten::tanh"): 2,
        ("Checkpointed", "recomputation > aten::tanh"): 2,
        ("Checkpointed", "TanhBackward0 > aten::tanh_backward"): 2,
    }
    # The newer checkpoint stops once it has the sine's input.
    again = [row for row in run.at("sine") if row["operator"].endswith("aten::sin")]
    assert [row["operator"] for row in again] == ["aten::sin", "recomputation > aten::sin", "aten::sin"]


@pytest.mark.parametrize("shapes", [0, 1], ids=["from the stack", "from PyTorch"])
def test_custom_operators_have_their_names(work, release, shapes):
    run = record(work, release, "custom_operators", CLPROF_SHAPES=shapes)
    names = [row["operator"] for row in run.rows]
    assert [name for name in names if "aten::tanh" in name] == ["mine::squash > aten::tanh"] * 2
    (backward,) = (name for name in names if "aten::cos" in name)
    assert re.fullmatch(r"\w+mine_squash\w+ > mine::slope > aten::cos", backward)
    assert {"inductor::_mm_plus_mm > aten::mm", "inductor::_mm_plus_mm > aten::addmm_"} <= set(
        run.tally("TORCH_LIBRARY", "operator")
    )
    assert run.tally("by name", "operator") == {"aten::sin": 1}


@pytest.mark.parametrize("shapes", [0, 1], ids=["from the stack", "from PyTorch"])
def test_operators_of_one_line_are_told_apart(work, release, shapes):
    rows = record(work, release, "alike", CLPROF_SHAPES=shapes).at("alike")
    names = ["add", "sub", "maximum", "minimum", "mul", "multiply > aten::mul"]
    assert [row["operator"] for row in rows] == [f"aten::{name}" for name in names] * 3


def test_backward_kernels_lie_in_the_ranges_around_their_own_call(work, release):
    run = record(work, release, "ranges")
    assert [row["range"] for row in run.at("in ranges")] == ["step > forward", "step > backward"]
    assert Counter(row["range"] for row in run.at("on a thread") if is_backward(row)) == {
        "left": 20,
        "right": 20,
    }


def test_compiled_kernels_name_their_region(work, release):
    run = record(work, release, "compiled", TORCHINDUCTOR_COMPILE_THREADS=1)
    rows = [row for row in run.rows if row["name"].startswith("triton_")]
    assert passes(rows) == {"Stage": (3, 3)}
    assert all(row["operator"].startswith("Torch-Compiled Region: 0/0") for row in rows)
    assert all(row["source"].startswith(f"{run.script}:") for row in rows)


def test_a_graph_captured_before_the_profiler_starts_has_its_places(work, release):
    run = record(work, release, "graph_before_the_start", CLPROF_START="api")
    assert Counter((row["source"], row["module"], row["operator"]) for row in run.rows) == {
        (run.line("sine"), "wave", "aten::sin"): 6,
        (run.line("squash"), "squash", "aten::tanh"): 3,
    }


def test_torch_profiler_sees_all_of_each_short_period(work, release):
    run = record(work, release, "short_periods")
    assert run.own["seen"] == str([10] * 20)
    assert len(run.at("profiled")) == 200 and work.info()["complete"]


def test_the_example_leads_to_its_slow_layer(work, release):
    slow = {"FAKE_CUDA_KERNELS": "cublasLtMatmul=900000"}
    result = work.record(pytorch(release), ROOT / "examples" / "torch_train.py", env=slow)
    assert "epoch 3 on cuda" in result.stdout and complaints(result) == []
    rows = work.rows()
    assert all("torch_train.py:" in row["source"] and row["status"] == "ok" for row in rows)
    assert "layer1.0.conv1" in {row["module"] for row in rows}
    slowest = work.clprof("summary", "--by", "module").stdout.split("Class")[1].splitlines()[1]
    assert "head" in slowest and "Linear" in slowest
    count = query(converted(work, *work.logs()), "SELECT count(*) FROM CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL")
    assert count == [(sum(row["kind"] == "kernel" for row in rows),)]
