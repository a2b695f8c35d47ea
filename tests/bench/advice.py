#!/usr/bin/env python3
"""Holds forecasts to their word: within 5% of the gain that `compare` measures, allowing for its range.

It fails if clprof does, never on time. The rules that only a GPU can check are in tests/gpu.
"""

import os
import shlex
import shutil
import statistics
import tempfile
from dataclasses import dataclass
from pathlib import Path

from tool import Tool, parser_for

FAULTS = Path(__file__).resolve().parent / "hosts/advice_faults.py"
MPIRUN = (
    "env HWLOC_COMPONENTS=-gl,-opencl mpirun.openmpi --allow-run-as-root --host localhost:3 --bind-to none"
    " --mca oob_tcp_if_include lo --mca pml ob1 --mca btl self,vader --mca mpi_yield_when_idle 1 -n"
).split()


@dataclass(frozen=True)
class Case:
    ranks: int = 0
    speed_up: str = ""  # for `forecast`; with none, the case's name is a rule of `explain`


RULES = (
    "hot_kernel host_work slow_start build_in_loop allocation_in_loop small_copies sync_in_loop launch_bound"
    " small_work_groups"
)
CASES = {
    **{rule: Case() for rule in RULES.split()},
    **{
        rule: Case(ranks=2)
        for rule in ("slowest_rank", "unbalanced_rank", "communication", "small_all_reduces")
    },
    # In these, what is taken out of the program is far more than what it gains.
    "beside_the_host": Case(speed_up="name:relax=4"),
    "two_queues": Case(speed_up="name:relax=4"),
    "hidden_kernel": Case(speed_up="name:relax=4"),
    "behind_a_producer": Case(speed_up="name:relax=4"),
    "behind_a_pool": Case(speed_up="name:relax=4"),
    "three_ranks": Case(ranks=3, speed_up="function:prepare=inf"),
}


def forecast_gain(tool: Tool, name: str, logs: list[str]) -> tuple[int, int]:
    """With what subtraction would say, if the case is one for `forecast`."""
    if not CASES[name].speed_up:
        advice = tool.json("explain", *logs)["advice"]
        return max((each["saves_ns"] for each in advice if each["rule"] == name), default=0), 0
    answer = tool.json("forecast", *logs, "--speed-up", CASES[name].speed_up)
    (change,), factor = answer["changes"], float(CASES[name].speed_up.rpartition("=")[2])
    removed = (change["device_ns"] + change["host_ns"]) * (1 - 1 / factor)
    return answer["run"]["replayed_ns"] - answer["run"]["forecast_ns"], int(removed)


def check(tool: Tool, name: str, python: str, runs: int) -> str:
    ranks = CASES[name].ranks
    program = [*([*MPIRUN, str(ranks)] if ranks else []), python, str(FAULTS), name]
    commands = [shlex.join([*program, state]) for state in ("faulty", "mended")]
    wall = tool.json("compare", *commands, "--runs", str(runs), "--logs", "logs")["wall"]
    logs = sorted(map(str, Path(tool.folder, "logs/old").rglob("*.clprof")), key=os.path.getmtime)
    each = len(logs) // runs
    gains = [forecast_gain(tool, name, logs[at : at + each]) for at in range(0, len(logs), each)]
    forecast, subtracted = (statistics.mean(column) for column in zip(*gains, strict=True))
    gain, noise = -wall["change_ns"], wall["noise_ns"]
    holds = abs(forecast - gain) <= 0.05 * abs(gain) + noise
    figures = f"{forecast / 1e6:7.0f} ms {gain / 1e6:6.0f} +- {noise / 1e6:3.0f} ms"
    subtraction = f"{subtracted / 1e6:10.0f} ms" if subtracted else ""
    return f"{figures}{subtraction:>13}  {'holds' if holds else 'MISSES'}"


def main() -> None:
    parser = parser_for(__doc__, "all cases, with 10 runs a side")
    parser.add_argument("--case", action="append", choices=CASES, help="only this one")
    parser.add_argument("--python", default="/usr/bin/python3", help="one with PyOpenCL and mpi4py")
    options = parser.parse_args()
    every = [name for name, case in CASES.items() if not case.ranks or shutil.which("mpirun.openmpi")]
    print(f"{'Case':<20}{'Forecast':>10}{'Gain':>17}{'Subtraction':>13}")
    for name in options.case or (every if options.full else ["hot_kernel", "beside_the_host"]):
        with tempfile.TemporaryDirectory() as folder:
            result = check(Tool(options.build, folder), name, options.python, 10 if options.full else 3)
        print(f"{name:<20}{result}", flush=True)


if __name__ == "__main__":
    main()
