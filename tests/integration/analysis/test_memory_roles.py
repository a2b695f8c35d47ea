"""`memory --by role` on the real PyTorch, against what its own tensors add up to."""

import json
import signal

import pytest
from harness import ROOT, SCRIPTS, table
from outputs import shown
from pytorch_scenarios import each_pytorch, pytorch

SCRIPT = SCRIPTS / "pytorch_roles.py"
OTHER_SCRIPT = SCRIPTS / "pytorch_memory.py"
SCENARIOS = [
    "plain",
    "data_parallel",
    "fsdp",
    "fsdp2",
    "mixed_precision",
    "accumulation",
    "zeroed",
    "momentum",
    "checkpoints",
    "reentrant",
    "averaged",
    "frozen",
    "no_modules",
    "inference",
]
# The casts of the network's matrices. Those of its biases are not saved for the backward pass.
WEIGHTS_IN_BFLOAT16 = 2 * (6 * 256 * 1536 + 256 * 10)


def by_name(rows):
    return {row["name"]: row["bytes"] for row in rows}


def moments(work, result, *inputs):
    """For each that the script has marked: PyTorch's figures, and clprof's answer."""
    ranges = table(work.clprof("convert", *inputs, "--table", "ranges", "-o", "-").stdout)
    times = {row["name"]: row["start_ns"] for row in ranges}
    return {
        name: (json.loads(truth), work.json("memory", *inputs, "--by", "role", "--at", f"{times[name]}ns"))
        for name, truth in shown(result.stdout).items()
    }


def check(truth, found, casts=0):
    roles = by_name(found["rows"])
    expected = {role: truth[role] for role in ("parameters", "gradients", "optimizer")}
    expected["activations"] = truth["forward"] - casts
    assert roles == expected | {"other": truth["all"] - sum(expected.values())}
    assert sum(by_name(found["parts"]).values()) == truth["all"]
    assert by_name(found["parts"]).get("casts", 0) == casts


@each_pytorch
@pytest.mark.parametrize("scenario", SCENARIOS)
def test_the_roles_are_what_pytorchs_tensors_add_up_to(work, release, scenario):
    marked = moments(work, work.record(pytorch(release), SCRIPT, scenario))
    assert "after forward" in marked
    for name, (truth, found) in marked.items():
        check(truth, found, WEIGHTS_IN_BFLOAT16 * ((scenario, name) == ("mixed_precision", "after forward")))


@each_pytorch
def test_a_trace_of_torch_profiler_has_the_same_roles(work, release):
    marked = moments(work, work.run(pytorch(release), SCRIPT, "traced"), "trace.json")
    assert len(marked) == 3
    for truth, found in marked.values():
        check(truth, found)


@each_pytorch
def test_a_products_workspace_is_no_activation(work, release):
    work.record(pytorch(release), SCRIPT, "inference")
    changes = table(work.clprof("convert", "--table", "allocations", "-o", "-").stdout)
    # The first product's result comes first.
    made = [row for row in changes if (row["level"], row["module"]) == ("tensors", "blocks.0.up")][1]
    parts = by_name(work.json("memory", "--by", "role", "--at", f"{made['time_ns']}ns")["parts"])
    assert (parts["activations"], parts["workspaces"]) == (640 * (256 + 1536) * 4, int(made["bytes"]))


@each_pytorch
def test_one_step_is_enough(work, release):
    marked = moments(work, work.record(pytorch(release), SCRIPT, "one_step"))
    check(*marked["after backward"])
    check(*marked["after step"])


@each_pytorch
def test_it_says_what_grows_with_the_batch(work, release):
    truth, found = moments(work, work.record(pytorch(release), SCRIPT, "plain"))["after forward"]
    inputs = 640 * 256 * 4 + 640 * 8
    assert by_name(part for part in found["parts"] if part["grows_with_batch"]) == {
        "activations": truth["forward"],
        "inputs": inputs,
    }
    assert found["devices"][0]["grows_with_batch_bytes"] == truth["forward"] + inputs
    (at_end,) = work.json("memory", "--by", "role", "--at", "end")["devices"]
    assert at_end["activations_before_backward_bytes"] == truth["forward"]

    text = " ".join(work.clprof("memory", "--by", "role").stdout.split())
    assert "9.48 MB of parameters" in text and "the modules' buffers 7.68 kB 9 fixed" in text
    rows = work.csv("memory", "--by", "role")
    assert sum(int(row["bytes"]) for row in rows) == found["devices"][0]["peak_bytes"] and len(rows) == 5


@each_pytorch
def test_tensors_that_nothing_explains_are_other(work, release):
    own = shown(work.record(pytorch(release), OTHER_SCRIPT, "runs_out", status=-signal.SIGKILL).stdout)
    found = work.json("memory", "--by", "role")
    parts = by_name(found["parts"])
    assert parts["unknown"] == (74 << 30) + 2048 * 256 * 4 and sum(parts.values()) == int(own["now"])
    assert parts["parameters"] == parts["gradients"] == parts["optimizer"] / 2


@each_pytorch
def test_tensors_from_before_the_recording_are_other(work, release):
    work.record(pytorch(release), OTHER_SCRIPT, "windows", env={"CLPROF_START": "api"})
    found = work.json("memory", "--by", "role")
    parts = by_name(found["parts"])
    assert "parameters" not in parts and parts["unrecorded"] > 0
    assert found["devices"][0]["activations_before_backward_bytes"] == 2048 * (1024 + 8) * 4
    assert "before the recording have no role" in found["limits"][0]


@each_pytorch
def test_an_overwritten_peak_has_no_roles(work, release):
    env = {"CLPROF_KEEP": "1M", "CLPROF_HOST_RATE": 0, "TEST_LATER_TENSORS": 150_000}
    own = shown(work.record(pytorch(release), OTHER_SCRIPT, "grows", env=env).stdout)
    assert by_name(work.json("memory", "--by", "role")["parts"]) == {"overwritten": int(own["allocated"])}


def test_only_tensors_have_roles(work):
    log = ROOT / "tests" / "data" / "v1.4-opencl.clprof"
    found = work.json("memory", log, "--by", "role")
    assert by_name(found["parts"]) == {"not_tensors": found["devices"][0]["peak_bytes"]}
    assert (
        "only tensors have roles" in work.clprof("memory", log, "--by", "role", "--driver", status=2).stderr
    )
