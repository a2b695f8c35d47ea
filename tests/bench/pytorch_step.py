#!/usr/bin/env python3
"""Measures the CPU time of a training step of the real PyTorch, on the stand-in for CUDA.

No GPU takes part, so this is the host's share of the cost only. It fails if the step was not recorded in
full, never on time.
"""

import argparse
import csv
import io
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from turns import ratio_text, take_turns

STEP = Path(__file__).resolve().parents[1] / "gpu" / "scripts" / "training_step.py"
STEPS_IN_ROUND = 12
GOAL = 1.08


def contenders(build: Path) -> dict[str, tuple[dict[str, str], str]]:
    """Each one's variables, and what torch.profiler records."""
    clprof = {"LD_PRELOAD": str(build / "shim/libclprof.so"), "CLPROF_OUTPUT": "default.clprof"}
    bare = {
        "CUDA_INJECTION64_PATH": str(build / "tests/gpu/libbare_cupti.so"),
        "BARE_CUPTI": "libcupti.so.13",
    }
    return {
        "alone": ({}, "none"),
        "bare CUPTI": (bare, "none"),
        "clprof": (clprof, "none"),
        "clprof --no-memory": (clprof | {"CLPROF_MEMORY": "0", "CLPROF_OUTPUT": "plain.clprof"}, "none"),
        "clprof --shapes": (clprof | {"CLPROF_SHAPES": "1", "CLPROF_OUTPUT": "shapes.clprof"}, "none"),
        "torch.profiler": ({}, "all"),
        "torch.profiler, with stacks": ({}, "stacks"),
    }


def require_recorded(build: Path, log: Path) -> None:
    """A clprof that lost lines or modules would look cheap."""
    convert = [str(build / "tools/clprof/clprof"), "convert", str(log), "--to", "csv", "-o", "-"]
    rows = list(csv.DictReader(io.StringIO(subprocess.check_output(convert, text=True))))
    is_whole = all(row["status"] == "ok" and STEP.name in row["source"] for row in rows)
    if not is_whole or "layers.5.linear2" not in {row["module"] for row in rows}:
        sys.exit(f"{log.name} lacks times, lines or modules")


def measure(build: Path, python: Path, starts: int, rounds: int) -> dict[str, list[float]]:
    hosts = {
        name: ([str(python), str(STEP), "--serve", "--torch-profiler", profiler], variables)
        for name, (variables, profiler) in contenders(build).items()
    }
    times: dict[str, list[float]] = {name: [] for name in hosts}
    # Each process keeps a pace of its own, so one start would not do.
    for _ in range(starts):
        with tempfile.TemporaryDirectory() as folder:
            for name, each in take_turns(hosts, folder, rounds, STEPS_IN_ROUND).items():
                times[name] += each
            require_recorded(build, Path(folder) / "default.clprof")
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", nargs="?", type=Path, default=Path("build"), help="Meson's build folder")
    parser.add_argument("--full", action="store_true", help="100 rounds on each PyTorch, not 4 on one")
    options = parser.parse_args()
    build = options.build.resolve()
    # The forward and backward passes have different threads, and moving between cores makes their times vary.
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    pythons = sorted(build.glob("pytorch/*/python"))
    if not pythons:
        print("PyTorch is skipped: tools/dev test installs it.")
    for python in pythons if options.full else pythons[:1]:
        times = measure(build, python, *((4, 25) if options.full else (1, 4)))
        title = f"PyTorch {python.parent.name}, on a stand-in"
        print(f"{title:<32}{'CPU ms a step':>14}{'to alone':>24}{'to bare CUPTI':>24}")
        for name, each in times.items():
            ratios = "".join(f"{ratio_text(each, times[base]):>24}" for base in ("alone", "bare CUPTI"))
            print(f"  {name:<30}{statistics.median(each) / 1e6:14.2f}{ratios}")
    print(f"The goal is {GOAL}x to bare CUPTI.")


if __name__ == "__main__":
    main()
