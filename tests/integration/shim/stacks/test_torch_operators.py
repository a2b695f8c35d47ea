"""Operators of the real PyTorch on the processor, where the backward pass has no thread of its own."""

from collections import defaultdict

import pytest
from harness import SCRIPTS, SHIM, Workspace
from outputs import in_call_order, summary
from pytorch_scenarios import RELEASES, pytorch
from scenarios import fake
from stack_scenarios import LAUNCHER, place

SCRIPT = SCRIPTS / "torch_operators.py"


@pytest.fixture(scope="module", params=["auto", "full"])
def run(request, tmp_path_factory):
    work = Workspace(tmp_path_factory.mktemp("torch"))
    variables = fake() | {"LD_PRELOAD": f"{SHIM}:{LAUNCHER}", "CLPROF_STACKS": request.param}
    work.run(pytorch(RELEASES[0]), SCRIPT, LAUNCHER, env=variables)
    by_line = defaultdict(list)
    for row in in_call_order(work.rows()):
        by_line[row["source"]].append(row["operator"])
    work.operators = lambda comment: by_line[place(SCRIPT, f"# {comment}")]
    return work


def test_forward_operators_keep_the_outermost_and_the_innermost(run):
    assert run.operators("linear")[0] == "aten::linear > aten::addmm"
    assert run.operators("relu") == ["aten::relu > aten::clamp_min"]


def test_an_overload_is_dropped_and_an_underscore_is_not(run):
    assert run.operators("add") == ["aten::add"]
    assert run.operators("clamp_min") == ["aten::clamp_min"]


def test_one_line_can_have_several_operators(run):
    assert run.operators("one line") == ["aten::sin", "aten::cos", "aten::sin"]


def test_backward_operators_are_named_by_their_node_and_have_the_forward_line(run):
    assert run.operators("linear").count("AddmmBackward0 > aten::mm") == 2


def test_an_operator_written_in_python_is_named_forward_and_backward(run):
    assert run.operators("own kernel") == ["aten::matmul > aten::mm", "MmBackward0 > aten::mm"]


def test_all_of_a_convolutional_network_has_an_operator(run):
    outermost = {operator.split(" > ")[0] for operator in run.operators("network")}
    assert {"aten::conv2d", "aten::batch_norm", "aten::max_pool2d", "ConvolutionBackward0"} <= outermost
    assert "" not in outermost


def test_a_launch_outside_any_operator_has_its_own_row(run):
    assert run.operators("no operator") == [""]
    table = summary(run, "operator")
    assert (table["(no operator)"], table["aten::sin"]) == (1, 2)


def test_operator_names_are_in_the_log_itself(run):
    """So they survive a move to a machine with no PyTorch."""
    log = run.logs()[0].read_bytes()
    assert b"aten::linear" in log and b"AddmmBackward0" in log
