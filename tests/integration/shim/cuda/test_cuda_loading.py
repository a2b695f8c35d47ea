"""How the shim gets into a CUDA program, and which libcupti it loads."""

import shutil
import sys

import pytest
from cuda_scenarios import CUPTI, GUEST, OPENCL_DRIVER, SCRIPT, WITH_CUPTI, needs_cuda, play
from harness import SHIM
from outputs import complaints, counts, tally
from scenarios import POCL

pytestmark = needs_cuda

# In the order of preference: a variable, and where libcupti lies below the folder that it names.
PLACES = [
    ("CLPROF_CUPTI", "libcupti.so.12"),
    ("VIRTUAL_ENV", "lib/python3.12/site-packages/nvidia/cu13/lib/libcupti.so.13"),
    ("CONDA_PREFIX", "lib/python3.11/site-packages/nvidia/cuda_cupti/lib/libcupti.so.12"),
    ("CUDA_HOME", "extras/CUPTI/lib64/libcupti.so.13"),
    ("CUDA_PATH", "lib64/libcupti.so.13"),
]


def install_copies(work, places):
    """Returns the environment, and each copy's path."""
    env, copies = {variable: "" for variable, _ in PLACES}, []
    for variable, below in places:
        env[variable] = work.folder / variable
        copies.append(env[variable] / below)
        copies[-1].parent.mkdir(parents=True, exist_ok=True)
        if variable == "CLPROF_CUPTI":
            env[variable] = copies[-1]
        shutil.copy(CUPTI[12], copies[-1])
    return env, copies


@pytest.mark.parametrize("first", range(len(PLACES)), ids=[variable for variable, _ in PLACES])
def test_search_order(work, first):
    env, copies = install_copies(work, PLACES[first:])
    result = play(work, "init", "launch 3", "show_cupti", env=env)
    assert (result.stdout, complaints(result)) == (f"cupti: {copies[0]}\n", [])
    assert counts(work, "timed") == (3,)


def test_the_copy_already_loaded_comes_first(work):
    env, _ = install_copies(work, PLACES)
    result = play(work, f"load {GUEST}", "init", "launch 3", "show_cupti", env=env)
    assert result.stdout == f"cupti: {CUPTI[13]}\n"
    assert counts(work, "timed") == (3,)


@pytest.mark.parametrize("wrong", ["/missing/libcupti.so.13", "libm.so.6"])
def test_a_wrong_setting_is_named_and_the_search_goes_on(work, wrong):
    env, copies = install_copies(work, PLACES[1:])
    result = play(work, "init", "launch 3", "show_cupti", env=env | {"CLPROF_CUPTI": wrong})
    (warning,) = complaints(result)
    assert "CLPROF_CUPTI" in warning and result.stdout == f"cupti: {copies[0]}\n"
    assert counts(work, "timed") == (3,)


def test_our_copy_is_never_bound_to_a_later_import(work):
    """The framework needs a function that only its own copy has. Both copies have one soname."""
    (work.folder / "own").mkdir()
    shared = ("gcc", "-shared", "-fPIC", "-x", "c", "-", "-x", "none", "-o")
    work.run(*shared, "own/libcupti.so.13", "-Wl,-soname,libcupti.so.13", input="void cuptiNovelty() {}")
    source = "void cuptiNovelty(); void* wanted = cuptiNovelty;"
    work.run(*shared, "framework.so", "own/libcupti.so.13", "-Wl,-rpath,$ORIGIN/own", input=source)
    result = play(work, "init", "launch 3", f"load {work.folder}/framework.so", "launch 3", "sync")
    assert complaints(result) == [] and counts(work, "timed") == (6,)


def test_cupti_is_not_loaded_before_cuda_starts(work):
    result = play(work, "show_cupti")
    assert (result.stdout, result.stderr, work.logs()) == ("", "", [])


def test_another_tools_injection_is_left_in_place(work):
    env = {"CUDA_INJECTION64_PATH": "/another/tool.so"}
    assert work.record("printenv", "CUDA_INJECTION64_PATH", env=env).stdout == "/another/tool.so\n"
    result = play(work, "init", "launch 3", "sync", "show_cupti", env=env)
    (warning,) = complaints(result)
    assert "CUDA_INJECTION64_PATH" in warning and result.stdout == ""


def test_a_child_process_is_recorded_through_the_inherited_injection(work):
    result = work.record("sh", "-c", '"$0" init "launch 3"; true', SCRIPT, env=WITH_CUPTI)
    assert complaints(result) == [] and counts(work, "timed") == (3,)


def test_the_injection_survives_a_relative_preload_and_a_change_of_folder(work):
    (work.folder / "lib").mkdir()
    (work.folder / "lib" / SHIM.name).symlink_to(SHIM)
    script = "import ctypes, os; os.chdir('/'); getenv = ctypes.CDLL(None).getenv;"
    script += "getenv.restype = ctypes.c_char_p; print(os.path.isfile(getenv(b'CUDA_INJECTION64_PATH')))"
    assert work.run(sys.executable, "-c", script, env={"LD_PRELOAD": f"lib/{SHIM.name}"}).stdout == "True\n"


@pytest.mark.parametrize("cupti", [CUPTI[13], "none"], ids=["cupti", "none"])
@pytest.mark.parametrize("way", ["inject", "start_libcuda"])
def test_an_opencl_driver_that_starts_the_injection_gives_no_cuda_device(work, cupti, way):
    result = play(
        work, f"load {OPENCL_DRIVER}", f"guest {way}", "opencl 3", env=POCL | {"CLPROF_CUPTI": cupti}
    )
    assert complaints(result) == []
    assert [device["api"] for device in work.info()["logs"][0]["devices"]] == ["opencl"]
    assert tally(work, "api", "status") == {("opencl", "ok"): 3} and counts(work, "complete") == (True,)


@pytest.mark.parametrize("way", ["inject", "start_libcuda"])
@pytest.mark.parametrize("start", ["now", "api"])
def test_cuda_is_recorded_after_an_opencl_driver_started_the_injection(work, way, start):
    steps = [f"load {OPENCL_DRIVER}", f"guest {way}", "init", "profiler_start", "launch 3"]
    play(work, *steps, env={"CLPROF_START": start})
    assert tally(work, "api", "status") == {("cuda", "ok"): 3}


def test_a_program_that_only_starts_the_driver_gets_no_log(work):
    assert (play(work, "init_driver").stderr, work.logs()) == ("", [])


@pytest.mark.parametrize("name", ["cuLaunchKernel", "cuCtxDestroy_v2", "cuptiSubscribe", "cuptiFinalize"])
def test_exports_are_hidden_from_dlsym_where_there_is_no_such_library(work, name):
    script = f"import ctypes; print(hasattr(ctypes.CDLL(None), '{name}'))"
    assert work.record(sys.executable, "-c", script).stdout == "False\n"


def test_no_callback_waits_for_the_dynamic_loader(work):
    """The loader's lock is held throughout, by a thread that waits for CUDA's."""
    graph = "new_stream; begin_capture; launch 1; end_capture; cuGraphLaunch"
    steps = f"launch 2; transfer; allocate; record_event; poll_event; {graph}; sync; cuCtxDestroy"
    library = SCRIPT.with_name("libwith_kernels.so")
    play(work, "init", "route cuLaunchKernel", f"while_loading {library} {steps}")
    assert counts(work, "complete", "timed") == (True, 8)
