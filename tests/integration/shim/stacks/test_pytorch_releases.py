"""What the library assumes of PyTorch's private layout, and what it does with an unknown release."""

import os
from pathlib import Path

import pytest
from harness import ROOT, SCRIPTS
from outputs import complaints
from pytorch_scenarios import RELEASES, each_pytorch, is_backward, pytorch

TRAINING = """
import sys, types
sys.modules["torch.version"] = version = types.ModuleType("torch.version")
exec(open(sys.argv[1]).read() + f"__version__ = {sys.argv[2]!r}", vars(version))
import torch
torch.version = version
torch.nn.Tanh()(torch.ones(8, device="cuda", requires_grad=True)).sum().backward()
torch.cuda.synchronize()
"""


def wheel(work, release):
    question = "import importlib.util; print(importlib.util.find_spec('torch').origin)"
    return Path(work.run(pytorch(release), "-c", question).stdout).parent


def compile_cpp(work, *arguments, **options):
    work.run(*os.environ.get("CXX", "c++").split(), "-std=c++20", *arguments, **options)


@each_pytorch
def test_the_layout_is_that_of_the_wheels_own_headers(work, release):
    flags = ["-fsyntax-only", "-fno-access-control", "-w", "-DNDEBUG", f"-I{ROOT / 'shim'}"]
    compile_cpp(work, *flags, f"-I{wheel(work, release) / 'include'}", "-xc++", SCRIPTS / "torch_layout.hpp")


def notice_as(work, version):
    script, real = work.save("train.py", TRAINING), wheel(work, RELEASES[0]) / "version.py"
    (notice,) = complaints(work.clprof("run", "--shapes", pytorch(RELEASES[0]), script, real, version))
    return notice


def test_a_preview_of_a_release_that_changes_the_layout_of_shapes_has_all_but_those(work):
    assert "no shapes" in notice_as(work, "2.9.0a0+145a3a7bda.nv25.10")
    assert {(row["module"], row["shapes"]) for row in work.kernels()} == {("", ""), ("Tanh", "")}


@pytest.mark.parametrize("version", ["2.99.0", "3.0.0", "2.7.0a0+git1234"])
def test_an_unknown_release_gets_one_notice_and_still_has_operators(work, version):
    notice = notice_as(work, version)
    assert "no modules" in notice and notice.endswith(version)
    rows = work.kernels()
    assert {(row["module"], row["shapes"]) for row in rows} == {("", "")}
    assert {"aten::tanh", "TanhBackward0 > aten::tanh_backward"} <= {row["operator"] for row in rows}
    assert all(row["source"].endswith("train.py:7") for row in rows if not is_backward(row))
