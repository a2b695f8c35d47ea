#!/usr/bin/env python3
"""Holds each rule of `explain` to its word: following it should gain between half of its claim and all of it.

It fails if clprof does, never on time. The rules that only a GPU can check are in tests/gpu.
"""

import os
import shlex
import shutil
import statistics
import tempfile
from pathlib import Path

from tool import Tool, parser_for

FAULTS = Path(__file__).resolve().parent / "hosts/advice_faults.py"
ALONE = (
    "hot_kernel host_work slow_start build_in_loop allocation_in_loop small_copies sync_in_loop launch_bound"
    " small_work_groups"
).split()
IN_RANKS = ["slowest_rank", "unbalanced_rank", "communication"]
MPIRUN = (
    "env HWLOC_COMPONENTS=-gl,-opencl mpirun.openmpi --allow-run-as-root --host localhost:2 --bind-to none"
    " --mca oob_tcp_if_include lo --mca pml ob1 --mca btl self,vader -n 2"
).split()


def check(tool: Tool, rule: str, python: str, runs: int) -> str:
    program = [*(MPIRUN if rule in IN_RANKS else []), python, str(FAULTS), rule]
    commands = [shlex.join([*program, state]) for state in ("faulty", "mended")]
    wall = tool.json("compare", *commands, "--runs", str(runs), "--logs", "logs")["wall"]
    logs = sorted(map(str, Path(tool.folder, "logs/old").iterdir()), key=os.path.getmtime)
    ranks = len(logs) // runs
    explained = (tool.json("explain", *logs[at : at + ranks]) for at in range(0, len(logs), ranks))
    claims = [sum(each["saves_ns"] for each in run["advice"] if each["rule"] == rule) for run in explained]
    claim, gain, noise = statistics.mean(claims), -wall["change_ns"], wall["noise_ns"]
    if claim == 0:
        return "the rule did not speak"
    holds = gain + noise >= claim / 2 and gain - noise <= claim
    figures = f"{claim / 1e6:6.0f} ms {gain / 1e6:6.0f} +- {noise / 1e6:3.0f} ms {gain / claim:6.0%}"
    return f"{figures}  {'holds' if holds else 'MISSES'}"


def main() -> None:
    parser = parser_for(__doc__, "all rules, with 10 runs a side")
    parser.add_argument("--rule", action="append", choices=ALONE + IN_RANKS, help="only this one")
    parser.add_argument("--python", default="/usr/bin/python3", help="one with PyOpenCL and mpi4py")
    options = parser.parse_args()
    every = ALONE + (IN_RANKS if shutil.which("mpirun.openmpi") else [])
    print(f"{'Rule':<20}{'Claim':>9}{'Gain':>17}{'Share':>7}")
    for rule in options.rule or (every if options.full else ALONE[:2]):
        with tempfile.TemporaryDirectory() as folder:
            result = check(Tool(options.build, folder), rule, options.python, 10 if options.full else 3)
        print(f"{rule:<20}{result}", flush=True)


if __name__ == "__main__":
    main()
