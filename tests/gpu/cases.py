"""The cases. Each compares the log with what the program itself says that it did."""

import contextlib
import ctypes
import json
import re
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass

from bundle import (
    LIBRARIES,
    PRELOAD,
    Command,
    Output,
    Row,
    Skipped,
    Workspace,
    program,
    require,
    require_equal,
    script,
)

Check = Callable[[Workspace], None]


@dataclass(frozen=True)
class Case:
    check: Check
    part: str
    needs_hardware: bool  # for a computed result, or a library that the stand-in cannot serve


CASES: dict[str, Case] = {}

MEBIBYTE = 1 << 20
NVIDIA_OPENCL = "libnvidia-opencl.so.1"


def case(part: str, needs_hardware: bool = False) -> Callable[[Check], Check]:
    def add(check: Check) -> Check:
        CASES[check.__name__] = Case(check, part, needs_hardware)
        return check

    return add


def matching(rows: list[Row], what: str) -> list[Row]:
    return [row for row in rows if row["kind"] == what or (row["kind"] == "kernel" and what in row["name"])]


def require_counts(rows: list[Row], counts: dict[str, int]) -> None:
    require(any(counts.values()), "the program counted nothing")
    for what, number in counts.items():
        found = matching(rows, what)
        require_equal(f"rows of {what}", len(found), number)
        require_equal(f"timed rows of {what}", sum(row["status"] == "ok" for row in found), number)


def require_complete(work: Workspace) -> None:
    info = work.info()
    brief = {key: value for key, value in info.items() if key not in ("logs", "in_flight")}
    require(info["complete"], f"the log is incomplete: {brief}")
    require_equal("logs", len(work.logs()), 1)


def record_exactly(work: Workspace, command: Command, **variables: str) -> tuple[Output, list[Row]]:
    output = work.record(command, **variables)
    rows = work.rows()
    require_counts(rows, output.counts)
    require_complete(work)
    return output, rows


def require_known(work: Workspace, name: str) -> None:
    output, rows = record_exactly(work, program(name, "known"))
    own = {what: int(value) for what, value in output.figures.items()}
    require_equal("APIs", {row["api"] for row in rows}, {"cuda"})
    require_equal("rows with no call", sum(not row["call_start_ns"] for row in rows), 0)
    require_equal("bytes", {row["bytes"] for row in rows if row["kind"] != "kernel"}, {str(own["bytes"])})
    (shaped,) = matching(rows, "shaped")
    geometry = [int(shaped[f"{part}_{axis}"]) for part in ("grid", "block") for axis in "xyz"]
    require_equal("grid and block", geometry, [2, 3, 4, 8, 4, 2])
    require_equal("dynamic shared bytes", int(shaped["dynamic_shared_bytes"]), 512)
    require_equal("static shared bytes", int(shaped["static_shared_bytes"]), own["static_shared_bytes"])
    # CUPTI can round up to what the hardware allots.
    require(int(shaped["registers"]) >= own["registers"], f"too few registers: {shaped['registers']}")
    spin = statistics.median(int(row["duration_ns"]) for row in matching(rows, "spin"))
    require(abs(spin / own["spin_ns"] - 1) < 0.02, f"a kernel of {own['spin_ns']} ns reads {spin} ns")
    require("spin" in work.clprof("summary", *work.logs()), "the summary lacks the longest kernel")
    work.clprof("convert", *work.logs(), "-o", "run.nvvp")


@case("cuda")
def doctor(work: Workspace) -> None:
    report = work.doctor()
    require(report["cuda"], f"doctor says that CUDA cannot be recorded: {report['findings']}")


@case("cuda")
def known_program(work: Workspace) -> None:
    require_known(work, "runtime")


@case("cuda")
def per_thread_default_stream(work: Workspace) -> None:
    require_known(work, "runtime_per_thread")


@case("cuda")
def sixteen_threads(work: Workspace) -> None:
    _, rows = record_exactly(work, program("runtime", "threads"))
    require_equal("threads", len({row["thread"] for row in matching(rows, "tick")}), 16)


@case("cuda")
def exit_with_work_queued(work: Workspace) -> None:
    record_exactly(work, program("runtime", "exit_with_work_queued"))


@case("cuda")
def reset_with_work_queued(work: Workspace) -> None:
    record_exactly(work, program("runtime", "reset_with_work_queued"))


@case("cuda")
def pageable_downloads(work: Workspace) -> None:
    _, rows = record_exactly(work, program("runtime", "pageable_downloads"))
    in_copies = sum(int(row["call_end_ns"]) - int(row["call_start_ns"]) for row in matching(rows, "copy_d2h"))
    host = json.loads(work.clprof("summary", *work.logs(), "--format", "json"))["host"]
    require_equal("time waiting", host["waiting_ns"], in_copies)


@case("cuda")
def driver_api_with_cupti(work: Workspace) -> None:
    record_exactly(work, program("driver", "direct"))
    require_equal("coarse times", work.info()["coarse"], 0)


@case("cuda")
def driver_api_without_cupti(work: Workspace) -> None:
    """This mode sees only direct launches, so its log is never complete."""
    output = work.record(program("driver", "direct"), CLPROF_CUPTI="none")
    require_counts(work.rows(), output.counts)
    info = work.info()
    require_equal(
        "coarse times, and complete", (info["coarse"], info["complete"]), (output.counts["tick"], False)
    )


@case("cuda")
def driver_api_by_proc_address(work: Workspace) -> None:
    record_exactly(work, program("driver", "proc_address"))


@case("cuda")
def graph_by_runtime(work: Workspace) -> None:
    _, rows = record_exactly(work, program("graphs", "replay"))
    require_equal("rows with no graph", sum(not row["graph"] for row in matching(rows, "kernel")), 0)


@case("cuda")
def graph_by_driver(work: Workspace) -> None:
    record_exactly(work, program("driver", "replay"))


@case("cuda", needs_hardware=True)
def graph_while_node(work: Workspace) -> None:
    """CUPTI may report each pass of the loop, or only one."""
    passes = work.record(program("graphs", "while_node")).counts["loop_body"]
    reported = len(matching(work.rows(), "loop_body"))
    require(passes == 10 and reported in (1, passes), f"{reported} rows for {passes} passes")
    require_complete(work)


@case("cuda")
def two_million_graph_kernels(work: Workspace) -> None:
    output = work.record(program("graphs", "long_replay"))
    info = work.info()
    dropped = sum(map(int, re.findall(r"CUPTI had no room for (\d+)", " ".join(info["problems"]))))
    require_equal("timed and dropped", info["timed"] + dropped, output.counts["node"])
    require(info["timed"] > 0, "none was timed")
    require_equal("complete", info["complete"], info["timed"] == output.counts["node"])
    for what in ("device_growth", "host_growth"):
        require(output.figures[what] < 64 * MEBIBYTE, f"{what} is {output.figures[what]:.0f} bytes")


@case("cuda")
def start_and_stop_rounds(work: Workspace) -> None:
    record_exactly(work, program("runtime", "rounds"), CLPROF_START="api")


@case("cuda")
def before_during_and_after(work: Workspace) -> None:
    """The benchmark judges the three rates."""
    record_exactly(work, program("runtime", "phases"), CLPROF_START="api")


@case("cuda")
def delayed_start(work: Workspace) -> None:
    output = work.record(program("runtime", "early_and_late"), CLPROF_START="5s")
    require_counts(work.rows(), output.counts | {"tick": 0})


@case("cuda")
def limited_duration(work: Workspace) -> None:
    output = work.record(program("runtime", "early_and_late"), CLPROF_DURATION="5s")
    require_counts(work.rows(), output.counts | {"other": 0})


@case("cuda")
def faulting_kernel(work: Workspace) -> None:
    output = work.record(program("runtime", "fault"))
    rows = work.rows()
    require_counts(rows, output.counts)
    statuses = [row["status"] for row in matching(rows, "faulty")]
    require(statuses in (["failed"], ["unfinished"], ["invalid"]), f"the faulting kernel is {statuses}")


@case("cuda")
def four_ranks_killed(work: Workspace) -> None:
    ranks = ["0", "1", "2", "3"]
    command = program("runtime", "wait_to_be_killed")
    with contextlib.ExitStack() as killed_at_end:
        processes = [
            killed_at_end.enter_context(work.started(command, rank, RANK=rank, **PRELOAD)) for rank in ranks
        ]
        for rank, process in zip(ranks, processes, strict=True):
            while "ready" not in work.output(rank).stdout:
                require(process.poll() is None, f"rank {rank} ended early: {work.output(rank).stderr}")
                time.sleep(min(0.05, work.seconds_left()))
    rows, info = work.rows(), work.info()
    for rank in ranks:
        require_counts([row for row in rows if row["rank"] == rank], work.output(rank).counts)
    require_equal("complete", info["complete"], False)
    require_equal("in flight", [each["name"] for each in info["in_flight"]], ["spin"] * len(ranks))


@case("others", needs_hardware=True)
def opencl_on_nvidia(work: Workspace) -> None:
    try:
        ctypes.CDLL(NVIDIA_OPENCL)
    except OSError as error:
        raise Skipped(str(error)) from None
    (work.folder / "nvidia.icd").write_text(NVIDIA_OPENCL + "\n")
    command = program("launch", "plain", "500")
    output = work.record(command, OCL_ICD_VENDORS=str(work.folder), CLPROF_LOG_LEVEL="warn", **LIBRARIES)
    require_counts(work.rows(), {"first": int(output.stdout.removeprefix("launched:"))})
    require_complete(work)
    require_equal("devices", [device["api"] for device in work.info()["logs"][0]["devices"]], ["opencl"])
    require("clprof" not in output.stderr, f"there is a warning: {output.stderr}")


def torch_case(name: str) -> Command:
    return script("torch", "torch_cases.py", name)


@case("pytorch")
def torch_with_workers(work: Workspace) -> None:
    output, _ = record_exactly(work, torch_case("workers"))
    require("Traceback" not in output.stderr, f"a worker failed: {output.stderr}")


@case("pytorch")
def torch_graph(work: Workspace) -> None:
    record_exactly(work, torch_case("graph"))


@case("pytorch")
def torch_beside_a_busy_thread(work: Workspace) -> None:
    record_exactly(work, torch_case("busy_thread"))


@case("pytorch")
def torch_profiler_after_ours(work: Workspace) -> None:
    output, _ = record_exactly(work, torch_case("profiler_later"))
    for period in ("first", "second"):
        require_equal(
            f"torch.profiler's {period} period", output.figures[period], output.figures["launched_in_period"]
        )


@case("pytorch")
def torch_profiler_before_ours(work: Workspace) -> None:
    """Here clprof may have to give way, and must then say so."""
    output = work.record(torch_case("profiler_first"))
    require_equal("torch.profiler's kernels", output.figures["first"], output.figures["launched_in_period"])
    info = work.info()
    if info["complete"] or not info["problems"]:
        require_counts(work.rows(), output.counts)


@case("pytorch")
def triton(work: Workspace) -> None:
    record_exactly(work, script("triton", "triton_add.py"))


@case("others", needs_hardware=True)
def cupy(work: Workspace) -> None:
    record_exactly(work, script("cupy", "cupy_add.py"))


@case("others", needs_hardware=True)
def jax(work: Workspace) -> None:
    # Tuning would launch kernels that the program cannot count.
    variables = {"XLA_FLAGS": "--xla_gpu_autotune_level=0", "XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
    record_exactly(work, script("jax", "jax_add.py"), **variables)


@case("pytorch")
def torch_compile(work: Workspace) -> None:
    record_exactly(work, torch_case("compiled"), TORCHINDUCTOR_COMPILE_THREADS="1")
