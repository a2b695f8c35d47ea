"""clprof doctor, with PoCL, the real CUPTI libraries, and drivers that misbehave."""

import os
import shutil
import sys

import pytest
from cuda_scenarios import real_cupti
from harness import SHIM, TOOL

CUDA_DRIVER = r"""
int cuDriverGetVersion(int* version) { *version = 12080; return 0; }
int cuInit(unsigned) { return INIT; }
int cuGetErrorName(int, const char** name) { *name = "CUDA_ERROR_NO_DEVICE"; return 0; }
int cuDeviceGetCount(int* count) { *count = 2; return 0; }
int cuDeviceGet(int* device, int ordinal) { *device = ordinal; return 0; }
int cuDeviceGetName(char* name, int size, int n) { snprintf(name, size, "GPU\033[2J%d", n); return 0; }
"""


def library(work, name, source):
    source = f'#include <cstdio>\n#include <cstdlib>\n#include <unistd.h>\nextern "C" {{{source}}}'
    work.run("g++", "-shared", "-fPIC", "-xc++", "-", "-o", name, input=source)
    return work.folder / name


def doctor(work, *flags, status=0, **env):
    return work.json("doctor", *flags, env=env, status=status)


def about(report, topic, state):
    found = [each for each in report["findings"] if (each["topic"], each["state"]) == (topic, state)]
    assert all(bool(each["mend"]) == (state != "ok") for each in found)
    return "\n".join(each["text"] for each in found)


@pytest.fixture
def no_gpu(work):
    """Hides any real GPU, and every OpenCL driver but those that a test adds to its folder."""
    return {"OCL_ICD_VENDORS": work.folder, "CUDA_VISIBLE_DEVICES": ""}


def test_pocl_can_be_recorded(work):
    report = doctor(work)
    assert report["opencl"]
    assert about(report, "Library", "ok") == str(SHIM)
    assert "libpocl" in about(report, "OpenCL driver", "ok")
    assert "Portable Computing Language" in about(report, "OpenCL device", "ok")
    assert "can be recorded here" in work.clprof("doctor").stdout
    assert work.logs() == []


def test_empty_vendor_folder(work, no_gpu):
    report = doctor(work, status=1, **no_gpu)
    assert (report["opencl"], report["cuda"]) == (False, False)
    assert f"no vendor file in {work.folder}" in about(report, "OpenCL driver", "problem")
    assert work.clprof("doctor", env=no_gpu, status=1).stdout.endswith("Nothing can be recorded here.\n")


@pytest.mark.parametrize(
    "content, said", [("libgone.so\n", "libgone.so"), ("", "names no driver"), ("libm.so.6", "it has no cl")]
)
def test_broken_vendor_file_beside_a_good_one(work, no_gpu, content, said):
    shutil.copy("/etc/OpenCL/vendors/pocl.icd", work.folder)
    (work.folder / "broken.icd").write_text(content)
    problems = about(doctor(work, **no_gpu), "OpenCL driver", "problem")
    assert "broken.icd" in problems and said in problems and "pocl" not in problems


@pytest.mark.parametrize(
    "deed, said", [("abort()", "crashed"), ("pause()", "no answer"), ('puts("noise"); exit(3)', "status 3")]
)
def test_driver_that_misbehaves(work, no_gpu, deed, said):
    driver = library(work, "bad.so", f"__attribute__((constructor)) void start() {{ {deed}; }}")
    (work.folder / "bad.icd").write_text(str(driver))
    report = doctor(work, "--timeout", "2s" if said == "no answer" else "60s", status=1, **no_gpu)
    assert said in about(report, "OpenCL driver", "problem")
    assert said in about(report, "OpenCL device", "problem")


def test_loader_with_and_without_layers(work):
    assert "with layers" in about(doctor(work), "OpenCL loader", "ok")
    loader = library(work, "libOpenCL.so.1", "")
    report = doctor(work, status=None, LD_LIBRARY_PATH=work.folder)
    assert f"{loader}, without layers" in about(report, "OpenCL loader", "note")


def test_nvidia_driver_with_no_vendor_file(work, no_gpu):
    library(work, "libnvidia-opencl.so.1", "void* clGetExtensionFunctionAddress(const char*) { return 0; }")
    env = no_gpu | {"LD_LIBRARY_PATH": work.folder}
    assert "no vendor file names it" in about(doctor(work, status=1, **env), "OpenCL driver", "problem")
    (work.folder / "nvidia.icd").write_text("libnvidia-opencl.so.1\n")
    assert about(doctor(work, status=1, **env), "OpenCL driver", "problem") == ""


def test_cuda_devices_and_a_foreign_injection(work, no_gpu):
    library(work, "libcuda.so.1", CUDA_DRIVER.replace("INIT", "0"))
    env = no_gpu | {"LD_LIBRARY_PATH": work.folder}
    report = doctor(work, status=None, **env)
    assert report["cuda"] == bool(about(report, "Build", "ok"))
    assert "for CUDA 12.8" in about(report, "CUDA driver", "ok")
    assert about(report, "CUDA device", "ok") == "0: GPU\033[2J0\n1: GPU\033[2J1"
    text = work.clprof("doctor", env=env, status=0 if report["cuda"] else 1).stdout
    assert "[2J1" in text and "\033" not in text

    report = doctor(work, status=1, CUDA_INJECTION64_PATH="/opt/other.so", **env)
    assert "/opt/other.so" in about(report, "CUDA hook", "problem")


def test_cuda_driver_with_no_device(work, no_gpu):
    library(work, "libcuda.so.1", CUDA_DRIVER.replace("INIT", "100"))
    report = doctor(work, status=1, LD_LIBRARY_PATH=work.folder, **no_gpu)
    assert "CUDA_ERROR_NO_DEVICE" in about(report, "CUDA device", "problem")


@pytest.mark.parametrize("major, release", [(11, "11.8"), (12, "12"), (13, "13.0")])
def test_real_cupti(work, major, release):
    cupti = real_cupti(major)
    assert about(doctor(work, CLPROF_CUPTI=cupti), "CUPTI", "ok").startswith(f"{cupti}, of CUDA {release} (")


def test_bad_setting_gives_way_to_the_python_environment(work):
    work.run(sys.executable, "-m", "venv", "--without-pip", "env")
    (packages,) = work.folder.glob("env/lib/python3*/site-packages")
    cupti = packages / "nvidia" / "cuda_cupti" / "lib" / "libcupti.so.12"
    cupti.parent.mkdir(parents=True)
    cupti.symlink_to(real_cupti(12))
    report = doctor(work, PATH=f"{work.folder}/env/bin:{os.environ['PATH']}", CLPROF_CUPTI="/gone.so")
    assert "passed over /gone.so" in about(report, "CUPTI", "problem")
    used = about(report, "CUPTI", "ok")
    assert used.startswith(str(cupti)) and used.endswith("from the Python environment")


def test_cupti_turned_off(work):
    report = doctor(work, CLPROF_CUPTI="none")
    assert "coarse" in about(report, "CUPTI", "note") and about(report, "CUPTI", "ok") == ""


def test_missing_library(work):
    alone = shutil.copy(TOOL, work.folder)
    assert "libclprof.so: not found" in work.run(alone, "doctor", status=1).stdout


def test_bad_timeout(work):
    assert "--timeout" in work.clprof("doctor", "--timeout", "soon", status=2).stderr
