"""Programs that others wrote, as Debian ships them."""

import shutil
from collections import Counter
from xml.etree import ElementTree

import pytest
from harness import BUILD, SCRIPTS, SYSTEM_PYTHON

PYOPENCL_TESTS = BUILD / "pyopencl-tests"


@pytest.mark.skipif(not shutil.which("clpeak"), reason="clpeak is not installed")
def test_clpeak_gives_all_its_kernels(work):
    work.record("clpeak", "--platform", 0, "--device", 0, "--kernel-latency")
    assert Counter(row["status"] for row in work.kernels()) == {"ok": 20_002}


def test_opencv_umat_is_seen(work):
    env = {"OPENCV_OPENCL_DEVICE": ":CPU:", "OPENCV_OPENCL_CACHE_ENABLE": 0}
    result = work.record(SYSTEM_PYTHON, SCRIPTS / "opencv_umat.py", env=env)
    assert result.stdout.split() == [str(256 * columns) for columns in (192, 128, 64)]
    assert [(row["name"], row["status"]) for row in work.kernels()] == [("threshold", "ok")] * 3


@pytest.mark.skipif(not PYOPENCL_TESTS.is_dir(), reason="tools/dev test unpacks PyOpenCL's own tests")
def test_pyopencls_own_tests_give_the_same_results(work):
    # A copy, so that this project's pytest settings do not reach it.
    shutil.copytree(PYOPENCL_TESTS, work.folder, dirs_exist_ok=True)

    def outcomes(preload):
        report = work.folder / f"preload-{preload}.xml"
        command = (SYSTEM_PYTHON, "-m", "pytest", "test_wrapper.py", f"--junitxml={report}")
        status = work.run(*command, preload=preload, status=None).returncode
        return status, {
            case.get("name"): [(part.tag, part.get("type")) for part in case]
            for case in ElementTree.parse(report).iter("testcase")
        }

    alone = outcomes(preload=False)
    assert list(alone[1].values()).count([]) >= 30, "too few pass for the comparison to mean anything"
    assert outcomes(preload=True) == alone
    assert {"kernel", "copy_h2d", "copy_d2h", "fill", "map"} <= {row["kind"] for row in work.rows()}
