"""What the library assumes of PyTorch's private layout, and what it does with an unknown release."""

import os
from pathlib import Path

import pytest
from harness import ROOT, SCRIPTS
from outputs import complaints
from pytorch_scenarios import RELEASES, each_pytorch, is_backward, pytorch

OTHER_RELEASE = """
#include <map>
#include <string>
namespace caffe2 { std::map<std::string, std::string>& GetBuildOptions(); }
extern "C" void pretend(const char* version) { caffe2::GetBuildOptions()["TORCH_VERSION"] = version; }
"""
TRAINING = """
import ctypes, sys
ctypes.CDLL("./other_release.so").pretend(sys.argv[1].encode())
import torch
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


@pytest.mark.parametrize("version", ["2.99.0", "3.0.0", "2.13.0a0+git1234"])
def test_an_unknown_release_gets_one_notice_and_still_has_operators(work, version):
    library = wheel(work, RELEASES[0]) / "lib" / "libtorch_cpu.so"
    compile_cpp(
        work,
        "-shared",
        "-fPIC",
        "-xc++",
        "-",
        "-xnone",
        library,
        f"-Wl,-rpath,{library.parent}",
        "-oother_release.so",
        input=OTHER_RELEASE,
    )
    script = work.save("train.py", TRAINING)
    result = work.clprof("run", "--shapes", pytorch(RELEASES[0]), script, version)
    (notice,) = complaints(result)
    assert "no modules" in notice and notice.endswith(version)
    rows = work.kernels()
    assert {(row["module"], row["shapes"]) for row in rows} == {("", "")}
    assert {"aten::tanh", "TanhBackward0 > aten::tanh_backward"} <= {row["operator"] for row in rows}
    assert all(row["source"].endswith("train.py:5") for row in rows if not is_backward(row))
