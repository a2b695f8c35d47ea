#!/usr/bin/env python3
"""Records long runs into a log that keeps the latest. It fails on size, memory or totals, never on time."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from contenders import Run, Variables, environment

MAX_GROWTH_MIB = 1
# Of each command, on the driver that does nothing.
DEVICE_NS = 2000
THREADS = 8


class Benchmark:
    def __init__(self, build: Path) -> None:
        self.build = build
        self.driver = {
            "OCL_ICD_VENDORS": str(build / "tests/fakes/libfake_driver.so"),
            "FAKE_CL_ZERO_COST": "1",
        }
        self.recorded = self.driver | {
            "LD_PRELOAD": str(build / "shim/libclprof.so"),
            "CLPROF_LOG_LEVEL": "warn",
        }

    def run(self, folder: str, variables: Variables, program: str, *arguments: object) -> Run:
        """`log_bytes` is the largest that the log was seen to be."""
        command = [str(self.build / "tests" / program), *map(str, arguments)]
        largest = 0
        with subprocess.Popen(
            command, env=environment(variables), cwd=folder, stdout=subprocess.PIPE, text=True
        ) as process:
            while process.returncode is None:
                time.sleep(0.02)
                process.poll()
                largest = max([largest, *(log.stat().st_size for log in Path(folder).glob("*.clprof"))])
            output = process.communicate()[0]
        if process.returncode != 0:
            sys.exit(f"{program} failed")
        return Run(output, largest)

    def soak(self, title: str, mebibytes: int, counts: list[int], program: str, *arguments: object) -> Run:
        with tempfile.TemporaryDirectory() as folder:
            began = time.perf_counter()
            run = self.run(folder, self.recorded | {"CLPROF_KEEP": f"{mebibytes}M"}, program, *arguments)
            seconds = time.perf_counter() - began
            ask = [str(self.build / "tools/clprof/clprof"), "summary", folder, "--format", "json"]
            summary = json.loads(subprocess.check_output(ask, stderr=subprocess.DEVNULL))
        totals = [(row["calls"], row["total_ns"]) for row in summary["rows"]]
        if not summary["complete"] or totals != [(count, count * DEVICE_NS) for count in counts]:
            sys.exit(f"{title}: the totals are not the program's: {totals}")
        if run.log_bytes > mebibytes << 20:
            sys.exit(f"{title}: the log reached {run.log_bytes} bytes")
        print(
            f"{title}: {sum(counts):,} commands in {seconds:.0f} s, with exact totals. The log reached "
            f"{run.log_bytes / 2**20:.1f} of {mebibytes} MiB, and has the last "
            f"{sum(counts) - summary['overwritten']:,} in full"
        )
        return run

    def added_memory(self, title: str, *arguments: object) -> None:
        with tempfile.TemporaryDirectory() as folder:
            alone, recorded = (
                self.run(folder, variables, "programs/endurance", *arguments).number_after("KiB")
                for variables in (self.driver, self.recorded)
            )
        print(f"{title}: {(recorded - alone) / 1024:.0f} MiB more memory")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", nargs="?", type=Path, default=Path("build"), help="Meson's build folder")
    parser.add_argument("--full", action="store_true", help="200 million commands in 32 MiB, not 20 in 4")
    options = parser.parse_args()
    benchmark = Benchmark(options.build.resolve())
    commands, mebibytes = (200_000_000, 32) if options.full else (20_000_000, 4)

    run = benchmark.soak("one thread", mebibytes, [commands], "bench/enqueue_loop", "memory", commands)
    early, late = (run.number_after(f"KiB {when}") / 1024 for when in ("after a tenth", "at the end"))
    print(f"  the process's peak: {early:.1f} MiB after a tenth, and {late:.1f} MiB at the end")
    if late - early > MAX_GROWTH_MIB:
        sys.exit("memory has grown")
    each = commands // THREADS
    benchmark.soak(f"{THREADS} threads", mebibytes, [each] * THREADS, "programs/endurance", "launch", each)
    benchmark.added_memory("500,000 kernel names", "many_names", 500_000)
    benchmark.added_memory("2,000 threads", "many_threads", 2000, 5)


if __name__ == "__main__":
    main()
