#!/usr/bin/env python3
"""Measures what recording adds to each OpenCL command. Exits 1 if that is over a limit."""

import argparse
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

MAX_INSTRUCTIONS = 1200
MAX_BYTES = 20
BATCH = 100


@dataclass(frozen=True)
class Case:
    scenario: str
    recorded: bool


NATIVE = Case("plain", recorded=False)
FLOOR = Case("timing_floor", recorded=False)
RECORDED = Case("plain", recorded=True)


@dataclass(frozen=True)
class Run:
    output: str
    log_bytes: int

    def number_after(self, label: str) -> int:
        found = re.search(rf"{label}\s*: (\d+)", self.output)
        if not found:
            sys.exit(f"no '{label}' in:\n{self.output}")
        return int(found[1])


@dataclass(frozen=True)
class Driver:
    build: Path
    variables: dict[str, str]

    def run(self, case: Case, commands: int, under: Sequence[str] = ()) -> Run:
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("CLPROF_")}
        preload = {"LD_PRELOAD": str(self.build / "shim/libclprof.so")} if case.recorded else {}
        with tempfile.TemporaryDirectory() as folder:
            result = subprocess.run(
                [*under, str(self.build / "tests/bench/enqueue_loop"), case.scenario, str(commands)],
                env=inherited | self.variables | preload,
                cwd=folder,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
            )
            log_bytes = sum(log.stat().st_size for log in Path(folder).glob("*.clprof"))
        # A shim that has stopped recording would look cheap.
        if result.returncode != 0 or "clprof: warning" in result.stdout or case.recorded != (log_bytes > 0):
            sys.exit(f"the benchmark's program did not run as it should:\n{result.stdout}")
        return Run(result.stdout, log_bytes)

    def instructions(self, case: Case) -> float:
        """Per command, in all threads. Two lengths of run, so that start-up cancels."""
        short, long = 10_000, 60_000
        callgrind = ["valgrind", "--tool=callgrind"]
        few, many = (self.run(case, count, callgrind).number_after("Collected") for count in (short, long))
        return (many - few) / (long - short)

    def wall_and_bytes(self, commands: int, repeats: int) -> tuple[dict[Case, float], float]:
        """Median nanoseconds per command of interleaved runs, and the whole log's size per command."""
        runs: dict[Case, list[Run]] = {NATIVE: [], FLOOR: [], RECORDED: []}
        for _ in range(repeats):
            for case, results in runs.items():
                results.append(self.run(case, commands))
        wall = {
            case: statistics.median(run.number_after("nanoseconds") for run in results) / (commands - BATCH)
            for case, results in runs.items()
        }
        return wall, statistics.median(run.log_bytes for run in runs[RECORDED]) / commands


def print_costs(title: str, costs: dict[Case, float]) -> None:
    native = costs[NATIVE]
    print(f"{title:<34}{native:>8.0f}{costs[FLOOR] - native:>+8.0f}{costs[RECORDED] - native:>+8.0f}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", nargs="?", type=Path, default=Path("build"), help="Meson's build folder")
    parser.add_argument("--repeats", type=int, default=5, help="runs behind each wall time")
    options = parser.parse_args()
    if not shutil.which("valgrind"):
        sys.exit("valgrind is needed to count instructions")
    build = options.build.resolve()
    fake = {"OCL_ICD_VENDORS": str(build / "tests/fakes/libfake_driver.so"), "FAKE_CL_ZERO_COST": "1"}
    nothing = Driver(build, fake)
    pocl = Driver(build, {"OCL_ICD_VENDORS": "pocl.icd", "POCL_CACHE_DIR": str(build / "pocl-cache")})

    instructions = {case: nothing.instructions(case) for case in (NATIVE, FLOOR, RECORDED)}
    nothing_wall, nothing_bytes = nothing.wall_and_bytes(1_000_000, options.repeats)
    pocl_wall, pocl_bytes = pocl.wall_and_bytes(200_000, options.repeats)

    print(f"{'Per command':<34}{'native':>8}{'floor':>8}{'clprof':>8}")
    print_costs("instructions, do-nothing driver", instructions)
    print_costs("wall ns, do-nothing driver", nothing_wall)
    print_costs("wall ns, PoCL", pocl_wall)
    print(f"{'log bytes, do-nothing driver':<50}{nothing_bytes:>8.1f}")
    print(f"{'log bytes, PoCL':<50}{pocl_bytes:>8.1f}")
    print("The floor is a profiling queue, an event and four queries, with nothing stored.")

    limits = [
        ("instructions", instructions[RECORDED] - instructions[NATIVE], MAX_INSTRUCTIONS),
        ("bytes", max(nothing_bytes, pocl_bytes), MAX_BYTES),
    ]
    over = [
        f"{value:.1f} {unit} is over the limit of {limit}" for unit, value, limit in limits if value > limit
    ]
    print("\n".join(over) or f"Within the limits of {MAX_INSTRUCTIONS} instructions and {MAX_BYTES} bytes.")
    return 1 if over else 0


if __name__ == "__main__":
    sys.exit(main())
