#!/usr/bin/env python3
"""Measures the CPU time of a training step of the real PyTorch, on the stand-in for CUDA.

No GPU takes part, so this is the host's share of the cost only. It fails if the step was not recorded in
full, never on time.
"""

import argparse
import contextlib
import csv
import io
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from contenders import environment

STEP = Path(__file__).resolve().parents[1] / "gpu" / "scripts" / "training_step.py"
STEPS_IN_ROUND = 12
GOAL = 1.25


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


def one_round(process: subprocess.Popen[str]) -> float:
    assert process.stdin and process.stdout
    print(STEPS_IN_ROUND, file=process.stdin, flush=True)
    return float(process.stdout.readline())


def require_recorded(build: Path, log: Path) -> None:
    """A clprof that lost lines or modules would look cheap."""
    convert = [str(build / "tools/clprof/clprof"), "convert", str(log), "--to", "csv", "-o", "-"]
    rows = list(csv.DictReader(io.StringIO(subprocess.check_output(convert, text=True))))
    is_whole = all(row["status"] == "ok" and STEP.name in row["source"] for row in rows)
    if not is_whole or "layers.5.linear2" not in {row["module"] for row in rows}:
        sys.exit(f"{log.name} lacks times, lines or modules")


def measure(build: Path, python: Path, rounds: int) -> dict[str, list[float]]:
    """All stay running, and take turns in an order that rotates."""
    with tempfile.TemporaryDirectory() as folder:
        with contextlib.ExitStack() as running:
            processes = {
                name: running.enter_context(
                    subprocess.Popen(
                        [python, STEP, "--serve", "--torch-profiler", profiler],
                        env=environment(variables),
                        cwd=folder,
                        text=True,
                        stdin=subprocess.PIPE,
                        stdout=subprocess.PIPE,
                        stderr=subprocess.DEVNULL,
                    )
                )
                for name, (variables, profiler) in contenders(build).items()
            }
            names = list(processes)
            times: dict[str, list[float]] = {name: [] for name in names}
            for turn in range(rounds + 1):
                for name in names[turn % len(names) :] + names[: turn % len(names)]:
                    times[name].append(one_round(processes[name]))
            for process in processes.values():
                process.communicate()
        require_recorded(build, Path(folder) / "default.clprof")
    return {name: each[1:] for name, each in times.items()}  # some were still starting in the first round


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", nargs="?", type=Path, default=Path("build"), help="Meson's build folder")
    parser.add_argument("--full", action="store_true", help="40 rounds on each PyTorch, not 4 on one")
    options = parser.parse_args()
    build = options.build.resolve()
    # The forward and backward passes have different threads, and moving between cores makes their times vary.
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    pythons = sorted(build.glob("pytorch/*/python"))
    if not pythons:
        print("PyTorch is skipped: tools/dev test installs it.")
    for python in pythons if options.full else pythons[:1]:
        times = measure(build, python, 40 if options.full else 4)
        title = f"PyTorch {python.parent.name}, on a stand-in"
        print(f"{title:<32}{'CPU ms a step':>14}{'to alone':>10}{'quartiles':>16}")
        for name, each in times.items():
            low, ratio, high = statistics.quantiles(
                [a / b for a, b in zip(each, times["alone"], strict=True)]
            )
            figures = f"{statistics.median(each) / 1e6:14.2f}{ratio:9.2f}x{low:8.2f} to {high:.2f}"
            print(f"  {name:<30}{figures}" + (f"  goal {GOAL}x" if name == "clprof" else ""))


if __name__ == "__main__":
    main()
