#!/usr/bin/env python3
"""Measures how much longer published OpenCL programs take under clprof, and under the Intercept Layer.

It fails if a run was not recorded in full, never on time.
"""

import argparse
import json
import os
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from contenders import POCL, Contender, Driver, add_peer_option, environment, intercept_layer


def programs(applications: str | None) -> dict[str, list[str]]:
    found = {}
    if shutil.which("clpeak"):
        found["clpeak, 20,000 empty kernels"] = ["clpeak", "--kernel-latency"]
    if applications:
        llg3d = [f"{applications}/bin/llg3d", "--solver", "opencl", "--n_mean", "1"]
        found["llg3d, 16 x 4 x 4 cells"] = llg3d + "--N 5000 --Jx 16 --Jy 4 --Jz 4".split()
        found["llg3d, its default grid"] = llg3d + "--N 200".split()
    return found


def seconds(driver: Driver, who: Contender, command: list[str]) -> float:
    with tempfile.TemporaryDirectory() as folder:
        began = time.perf_counter()
        result = subprocess.run(
            command, env=environment(POCL | who.variables), cwd=folder, capture_output=True, text=True
        )
        elapsed = time.perf_counter() - began
        if result.returncode != 0:
            sys.exit(f"{command[0]} failed under {who.name}:\n{result.stderr}")
        if who.is_peer:
            if not any(
                "Device Performance Timing" in each.read_text() or each.stat().st_size > 100_000
                for each in Path(folder).rglob("clintercept_*")
            ):
                sys.exit(f"{who.name} recorded nothing of {command[0]}")
        elif who.variables:
            driver.verify(folder, "timed", 1000)
    return elapsed


def compared(driver: Driver, command: list[str], runs: int) -> str:
    """What `clprof compare` makes of it. That reads logs, so each side has a recorded parent."""
    alone = ["env", "-u", "LD_PRELOAD", "-u", "OPENCL_LAYERS", *command]
    sides = [shlex.join([driver.program, "parent", shlex.join(each)]) for each in (alone, ["env", *command])]
    compare = [str(driver.build / "tools/clprof/clprof"), "compare", *sides, "--runs", str(runs)]
    with tempfile.TemporaryDirectory() as folder:
        output = subprocess.check_output(
            [*compare, "--format", "json"], env=environment(POCL), cwd=folder, stderr=subprocess.DEVNULL
        )
    wall = json.loads(output)["wall"]
    middle, low, high = (1 + wall[f"{each}_percent"] / 100 for each in ("change", "low", "high"))
    return f"{middle:.3f}x ({low:.3f} to {high:.3f}), {wall['verdict']}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", nargs="?", type=Path, default=Path("build"), help="Meson's build folder")
    parser.add_argument("--full", action="store_true", help="all programs, for 11 rounds")
    add_peer_option(parser)
    parser.add_argument(
        "--applications", default=os.environ.get("TEST_APPLICATIONS"), help="a virtual environment with llg3d"
    )
    parser.add_argument(
        "--compare", type=int, metavar="RUNS", help="ask clprof compare instead, with so many runs"
    )
    options = parser.parse_args()
    driver = Driver(options.build.resolve(), POCL)
    contenders = [
        Contender("alone"),
        Contender("clprof", {"LD_PRELOAD": str(driver.build / "shim/libclprof.so")}),
    ]
    if options.peer:
        contenders += intercept_layer(options.peer, driver.loader())

    rounds = 11 if options.full else 2
    method = "means and 95% ranges" if options.compare else f"medians and quartiles of {rounds} rounds"
    print(f"Wall time on PoCL, over that of the program alone: {method}")
    for name, command in programs(options.applications if options.full else None).items():
        seconds(driver, contenders[0], command)  # fills the driver's cache of kernels
        if options.compare:
            print(f"{name}: {compared(driver, command, options.compare)}", flush=True)
            continue
        times: dict[Contender, list[float]] = {who: [] for who in contenders}
        for turn in range(rounds):
            first = turn % len(contenders)
            for who in contenders[first:] + contenders[:first]:
                times[who].append(seconds(driver, who, command))
        alone = times.pop(contenders[0])
        print(f"{name}: {statistics.median(alone):.2f} s alone")
        for who, each in times.items():
            low, middle, high = statistics.quantiles(
                (a / b for a, b in zip(each, alone, strict=True)), method="inclusive"
            )
            print(f"  {who.name:<14}{middle:.2f}x ({low:.2f} to {high:.2f})", flush=True)


if __name__ == "__main__":
    main()
