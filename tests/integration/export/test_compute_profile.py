"""The old COMPUTE_PROFILE variables, and the logs that they leave."""

import re
import signal
import sys

import pytest
from cuda_scenarios import CAPTURES, REPLAY, WITH_CUPTI, needs_cuda, play
from harness import SCRIPTS, SHIM, table
from scenarios import LIFECYCLE, fake

CONFIG = """profilelogformat CSV
streamid
gpustarttimestamp
gpuendtimestamp
gridsize
threadblocksize
dynsmemperblock
stasmemperblock
regperthread
memtransfersize
"""
ASKED = {"CL_PROFILE": 1, "COMPUTE_PROFILE": 1, "COMPUTE_PROFILE_CONFIG": "nvvp.cfg"}
CUDA_COLUMNS = (
    "gpustarttimestamp,gpuendtimestamp,method,gputime,cputime,gridsizeX,gridsizeY,threadblocksizeX,"
    "threadblocksizeY,threadblocksizeZ,dynsmemperblock,stasmemperblock,regperthread,occupancy,streamid,"
    "memtransfersize"
)
OPENCL_COLUMNS = (
    "gpustarttimestamp,gpuendtimestamp,method,gputime,cputime,ndrangesizeX,ndrangesizeY,workgroupsizeX,"
    "workgroupsizeY,workgroupsizeZ,dynsmemperblock,stapmemperworkgroup,regperworkitem,occupancy,streamid,"
    "memtransfersize"
)
PROGRAM = """
import os, sys, numpy, pyopencl as cl
for index in range(int(sys.argv[1])):
    context = cl.create_some_context(interactive=False)
    queue = cl.CommandQueue(context)
    globals()[f"kept{index}"] = queue
    source = f"kernel void step{index}(global float *a) {{ a[get_global_id(0)] = 1; }}"
    buffer = cl.Buffer(context, cl.mem_flags.READ_WRITE, 256)
    cl.enqueue_copy(queue, buffer, numpy.zeros(64, "f"))
    cl.Program(context, source).build().all_kernels()[0](queue, (64, 2), (16, 1), buffer)
    queue.finish()
if sys.argv[2:]:
    os.abort()
"""


def record(work, env, *, contexts=1, config=CONFIG, crash=False):
    (work.folder / "nvvp.cfg").write_bytes(config if isinstance(config, bytes) else config.encode())
    arguments, status = (["crash"], -signal.SIGABRT) if crash else ([], 0)
    return work.record(sys.executable, "-c", PROGRAM, contexts, *arguments, env=env, status=status)


def parts(path):
    lines = path.read_text().splitlines()
    body = [line for line in lines if not line.startswith(("#", "NV_Warning"))]
    return [line for line in lines if line.startswith("#")], body[0], body[1:]


def old_logs(work):
    return sorted(path.name for path in work.folder.glob("*.log"))


def test_the_old_script_leaves_the_old_log(work):
    record(work, ASKED)
    assert old_logs(work) == ["opencl_profile_0.log"]
    header, columns, lines = parts(work.folder / "opencl_profile_0.log")
    keys = [line.split()[1] for line in header]
    assert keys[:4] == ["OPENCL_PROFILE_LOG_VERSION", "OPENCL_DEVICE", "OPENCL_CONTEXT", "OPENCL_PROFILE_CSV"]
    assert columns == OPENCL_COLUMNS
    copy, kernel = table("\n".join([columns, *lines]))
    for old, ours in zip((copy, kernel), work.rows(), strict=True):
        start, end = int(old["gpustarttimestamp"], 16), int(old["gpuendtimestamp"], 16)
        assert end - start == int(ours["duration_ns"]) == int(old["gputime"].replace(".", ""))
        assert abs(start / 1e9 - work.logs()[0].stat().st_mtime) < 600
    assert (copy["method"], copy["memtransfersize"], copy["streamid"]) == ("memcpyHtoDasync", "256", "1")
    # What does not apply is empty in the middle, and left off at the end.
    assert lines[1].split(",")[5:] == ["4", "2", "16", "1", "1", "0", "0", "", "", "1"]


def test_key_value_form_is_the_default(work):
    record(work, {"COMPUTE_PROFILE": 1, "OPENCL_PROFILE_CONFIG": "nvvp.cfg"}, config="gridsize3d")
    header, columns, (copy, kernel) = parts(work.folder / "opencl_profile_0.log")
    assert not any("CSV" in line for line in header)
    assert columns == "method,gputime,cputime,ndrangesizeX,ndrangesizeY,ndrangesizeZ,occupancy"
    times = r"gputime=\[ \d+\.\d{3} \] cputime=\[ \d+\.\d{3} \] "
    assert re.fullmatch(rf"method=\[ memcpyHtoDasync \] {times}", copy)
    assert re.fullmatch(rf"method=\[ step0 \] {times}ndrangesize=\[ 4, 2, 1 \] ", kernel)


def test_each_context_gets_a_file_named_by_the_pattern(work):
    record(
        work, {"OPENCL_PROFILE": 1, "COMPUTE_PROFILE_CSV": 1, "COMPUTE_PROFILE_LOG": "p%p_%d.log"}, contexts=2
    )
    pid = work.rows()[0]["pid"]
    assert old_logs(work) == [f"p{pid}_0.log", f"p{pid}_1.log"]
    for index, name in enumerate(old_logs(work)):
        header, _, lines = parts(work.folder / name)
        assert f"# OPENCL_CONTEXT {index + 1}" in header
        assert [line.split(",")[0] for line in lines] == ["memcpyHtoDasync", f"step{index}"]


def test_contexts_share_a_file_whose_name_has_no_number(work):
    record(work, {"COMPUTE_PROFILE": 1, "COMPUTE_PROFILE_LOG": "one.log"}, contexts=2)
    assert [row["name"] for row in work.kernels("one.log")] == ["step0", "step1"]


@pytest.mark.parametrize(
    "env",
    [{}, {"COMPUTE_PROFILE": 0}, {"CUDA_PROFILE": 1}, {"COMPUTE_PROFILE": 1, "OPENCL_PROFILE": 0}],
    ids=str,
)
def test_no_old_log_unless_asked_for_this_api(work, env):
    work.record(sys.executable, SCRIPTS / "launch.py", 1, env=env)
    assert (old_logs(work), len(work.rows())) == ([], 1)


def test_a_config_as_people_save_it(work):
    messy = "\ufeff# ours\r\n\r\n" + "".join(f"  {line.upper()}\t,,\r\n" for line in CONFIG.splitlines())
    record(work, ASKED, config=messy + "gld_incoherent\r\nconckerneltrace")
    path = work.folder / "opencl_profile_0.log"
    assert parts(path)[1] == OPENCL_COLUMNS
    warnings = [line for line in path.read_text().splitlines() if "Warning" in line]
    assert warnings == ["NV_Warning: Ignoring the invalid profiler config option: gld_incoherent"]


@pytest.mark.parametrize(
    ("config", "cause"),
    [(CONFIG.encode("utf-16"), "UTF-16"), (b"#" * 9000, "8 KiB")],
    ids=["utf-16", "large"],
)
def test_an_unusable_config_gets_one_warning(work, config, cause):
    (warning,) = [
        line for line in record(work, ASKED, config=config).stderr.splitlines() if "nvvp.cfg" in line
    ]
    assert cause in warning
    assert parts(work.folder / "opencl_profile_0.log")[1] == "method,gputime,cputime,occupancy"


def test_the_tool_writes_the_same_file_from_the_log(work):
    record(work, ASKED)
    path = work.folder / "opencl_profile_0.log"
    at_exit = path.read_text()
    path.unlink()
    work.clprof("convert", "--to", "compute-profile", "--as-driver")
    assert path.read_text() == at_exit


def test_a_relative_preload_finds_the_tool_after_a_change_of_folder(work):
    (work.folder / "near").symlink_to(SHIM.parent)
    env = fake() | {"LD_PRELOAD": "near/libclprof.so", "COMPUTE_PROFILE": 1}
    work.run(LIFECYCLE, "close_descriptors_and_move", env=env)
    assert len(parts(work.folder / "opencl_profile_0.log")[2]) == 20_010


def test_after_a_crash(work):
    record(work, ASKED, crash=True)
    assert old_logs(work) == []
    work.clprof("convert", "--to", "compute-profile", "--as-driver")
    assert [line.split(",")[2] for line in parts(work.folder / "opencl_profile_0.log")[2]] == [
        "memcpyHtoDasync",
        "step0",
    ]


def test_the_default_form_is_the_one_that_nvvp_takes(work):
    record(work, ASKED, config="memtransfersize\nactive_warps")
    work.clprof("convert", "-o", "run.log")
    header, columns, lines = parts(work.folder / "run.log")
    assert "OPENCL" not in (work.folder / "run.log").read_text() and "# CUDA_PROFILE_CSV 1" in header
    assert (columns, len(lines)) == (
        "gpustarttimestamp,method,gputime,cputime,occupancy,streamid,memtransfersize",
        2,
    )


def test_a_log_is_not_overwritten(work):
    result = record(
        work, {"COMPUTE_PROFILE": 1, "COMPUTE_PROFILE_LOG": "a.clprof", "CLPROF_OUTPUT": "a.clprof"}
    )
    assert "not overwritten" in result.stderr
    assert len(work.rows()) == 2


@needs_cuda
def test_cuda_by_replay(work):
    (work.folder / "nvvp.cfg").write_text(CONFIG + "memtransferdir\nmemtransferhostmemtype")
    work.record(REPLAY, CAPTURES / "known.tsv", env=WITH_CUPTI | ASKED)
    assert old_logs(work) == ["cuda_profile_0.log"]
    _, columns, lines = parts(work.folder / "cuda_profile_0.log")
    assert columns == CUDA_COLUMNS + ",memtransferdir,memtransferhostmemtype"
    rows = table("\n".join([columns, *lines]))
    copies = [
        (row["method"], row["memtransfersize"], row["memtransferdir"], row["memtransferhostmemtype"])
        for row in rows
        if row["method"].startswith("mem")
    ]
    assert copies == [
        ("memcpyHtoD", "1048576", "1", "0"),
        ("memcpyDtoDasync", "524288", None, None),
        ("memset", "4096", None, None),
        ("memcpyDtoHasync", "1048576", "2", "1"),
    ]
    scale = [row for row in rows if row["method"] == "_Z5scaleIfLi256EEvPT_S0_"]
    shapes = {
        (row["gridsizeX"], row["stasmemperblock"], row["dynsmemperblock"], row["regperthread"])
        for row in scale
    }
    assert (len(rows), len(scale), shapes) == (22, 10, {("1024", "1024", "512", "16")})


@needs_cuda
def test_enableonstart_0_waits_for_the_program(work):
    (work.folder / "nvvp.cfg").write_text("enableonstart 0")
    play(
        work,
        "init",
        "launch 1 before",
        "profiler_start",
        "launch 1 during",
        "profiler_stop",
        "launch 1 after",
        "sync",
        env=ASKED,
    )
    assert [row["name"] for row in work.rows("cuda_profile_0.log")] == ["during"]
