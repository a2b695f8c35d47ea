#!/usr/bin/env python3
"""Measures what recording costs an OpenCL program. It fails on instructions, bytes or memory, never time."""

import argparse
import os
import shutil
import statistics
import sys
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from contenders import Contender, Driver, add_peer_option, environment, intercept_layer

# The limits catch a step back; the targets are what clprof aims at.
INSTRUCTION_TARGET = 700
MAX_INSTRUCTIONS = 925
ALLOCATION_TARGET = 600
# On a slower machine, the times in the log take more bytes, and so more instructions.
ALLOCATION_LIMIT = 630
BYTE_TARGET = 10
MAX_BYTES = 16
MAX_MIB = 16
MAX_GROWTH_MIB = 1
PENDING = 10_000
THREADS = 16

Figures = dict[Contender, float]


@dataclass(frozen=True)
class Effort:
    repeats: int
    commands: int  # behind each time on the do-nothing driver
    starts: int
    long_run: int


QUICK = Effort(repeats=3, commands=800_000, starts=200, long_run=5_000_000)
FULL = Effort(repeats=15, commands=3_200_000, starts=2000, long_run=50_000_000)


def medians(among: Iterable[Contender], repeats: int, measure: Callable[[Contender], float]) -> Figures:
    """Of interleaved runs, so that a change in the machine's load meets all alike."""
    results: dict[Contender, list[float]] = {who: [] for who in among}
    for _ in range(repeats):
        for who, values in results.items():
            values.append(measure(who))
    return {who: statistics.median(values) for who, values in results.items()}


class Benchmark:
    def __init__(self, build: Path, effort: Effort, peer: Path | None, pocl: str) -> None:
        self.effort = effort
        fake = {"OCL_ICD_VENDORS": str(build / "tests/fakes/libfake_driver.so"), "FAKE_CL_ZERO_COST": "1"}
        self.nothing = Driver(build, fake)
        self.pocl = Driver(build, {"OCL_ICD_VENDORS": pocl, "POCL_CACHE_DIR": str(build / "pocl-cache")})
        preload = {"LD_PRELOAD": str(build / "shim/libclprof.so")}
        self.native = Contender("native")
        self.clprof = Contender("clprof", preload)
        self.sampled = Contender("sample 16", preload | {"CLPROF_SAMPLE": "16"})
        self.peers = intercept_layer(peer, self.nothing.loader()) if peer else []
        self.floor = Contender("floor", is_floor=True)
        self.all = [self.native, self.floor, self.clprof, self.sampled, *self.peers]
        self.main = [self.native, self.clprof, *self.peers[:1]]
        self.failures: list[str] = []

    def row(self, title: str, cells: dict[Contender, str], target: str = "") -> None:
        columns = "".join(cells.get(who, "").rjust(12) for who in self.all)
        print(f"{title:<48}{columns}  {target}", flush=True)

    def plain_row(self, title: str, figures: Figures, digits: int, target: str = "") -> None:
        self.row(title, {who: f"{value:,.{digits}f}" for who, value in figures.items()}, target)

    def added_row(self, title: str, figures: Figures, digits: int, target: str = "") -> float:
        """Shows the others as what they add to native, and returns what clprof does."""
        native = figures[self.native]
        cells = {who: f"{value - native:+,.{digits}f}" for who, value in figures.items()}
        self.row(title, cells | {self.native: f"{native:,.{digits}f}"}, target)
        return figures[self.clprof] - native

    def limit(self, value: float, most: float, unit: str) -> None:
        if value > most:
            self.failures.append(f"{value:.1f} {unit} is over the limit of {most}")

    def instructions(self, title: str, scenario: str, among: list[Contender], target: int, most: int) -> None:
        def per_pass(who: Contender) -> float:
            """In all threads. Two lengths of run, so that start-up cancels."""
            short, long = 10_000, 60_000
            under = ["valgrind", "--tool=callgrind", "--callgrind-out-file=/dev/null"]
            few, many = (self.nothing.run(who, scenario, count, under=under) for count in (short, long))
            return (many.number_after("Collected") - few.number_after("Collected")) / (long - short)

        added = self.added_row(f"instructions {title}", medians(among, 1, per_pass), 0, f"+{target}")
        self.limit(added, most, f"instructions {title}")

    def time_and_bytes(self, name: str, driver: Driver, commands: int) -> float:
        sizes: Figures = {}

        def nanoseconds(who: Contender) -> float:
            run = driver.run(who, "plain", commands, verify=who not in sizes)
            sizes[who] = max(sizes.get(who, 0), run.log_bytes / commands)
            return run.number_after("nanoseconds") / commands

        self.added_row(f"wall ns a command, {name}", medians(self.all, self.effort.repeats, nanoseconds), 0)
        logs = {who: sizes[who] for who in (self.clprof, self.sampled, *self.peers[1:])}
        self.plain_row(f"log bytes a command, {name}", logs, 1, str(BYTE_TARGET))
        return sizes[self.clprof]

    def threads(self) -> None:
        def ratio(who: Contender) -> float:
            runs = (self.nothing.run(who, "threads", self.effort.commands, count) for count in (1, THREADS))
            one, many = (run.number_after("nanoseconds") for run in runs)
            return many / one

        figures = medians(self.main[1:], self.effort.repeats, ratio)
        self.plain_row(f"CPU time a command, {THREADS} threads over one", figures, 2, "1.2")

    def idle_finish(self) -> None:
        def nanoseconds(who: Contender) -> float:
            return self.pocl.run(who, "idle_finish", PENDING).number_after("nanoseconds")

        figures = medians([self.floor, *self.main], self.effort.repeats, nanoseconds)
        self.added_row(f"ns of an idle clFinish, {PENDING:,} pending, PoCL", figures, 0, "under 2x native")

    def start_up(self) -> None:
        cpu: dict[Contender, list[float]] = {self.native: [], self.clprof: []}

        def milliseconds(who: Contender) -> float:
            variables = environment(who.variables)
            start = time.perf_counter()
            _, status, usage = os.wait4(os.posix_spawn("/bin/true", ["true"], variables), 0)
            wall = time.perf_counter() - start
            if status != 0:
                sys.exit(f"/bin/true failed under {who.name}")
            cpu[who].append((usage.ru_utime + usage.ru_stime) * 1000)
            return wall * 1000

        self.added_row("wall ms of /bin/true", medians(cpu, self.effort.starts, milliseconds), 2, "+0.5")
        self.added_row("CPU ms of /bin/true", {who: statistics.median(each) for who, each in cpu.items()}, 2)

    def memory(self) -> None:
        commands = self.effort.long_run
        runs = {who: self.nothing.run(who, "memory", commands) for who in (self.native, self.clprof)}
        peak = {who: run.number_after("KiB at the end") / 1024 for who, run in runs.items()}
        growth = {who: peak[who] - run.number_after("KiB after a tenth") / 1024 for who, run in runs.items()}
        added = self.added_row(f"peak MiB over {commands:,} commands", peak, 1, f"+{MAX_MIB}")
        self.plain_row("  of which after the first tenth", growth, 1, str(MAX_GROWTH_MIB))
        self.limit(added, MAX_MIB, "MiB of memory")
        self.limit(growth[self.clprof], MAX_GROWTH_MIB, "MiB of growth")

    def run(self) -> None:
        self.row("", {who: who.name for who in self.all}, "target")
        self.instructions(
            "a command, do-nothing driver", "plain", self.all, INSTRUCTION_TARGET, MAX_INSTRUCTIONS
        )
        self.instructions(
            "an allocation and its release", "allocations", self.main, ALLOCATION_TARGET, ALLOCATION_LIMIT
        )
        self.limit(
            self.time_and_bytes("do-nothing driver", self.nothing, self.effort.commands), MAX_BYTES, "bytes"
        )
        # A real driver's times take more bytes on a slower machine, so these have no limit.
        self.time_and_bytes("PoCL", self.pocl, self.effort.commands // 8)
        self.threads()
        self.idle_finish()
        self.start_up()
        self.memory()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", nargs="?", type=Path, default=Path("build"), help="Meson's build folder")
    parser.add_argument(
        "--full", action="store_true", help="more repeats, and 50 million commands for memory"
    )
    add_peer_option(parser)
    parser.add_argument("--pocl", default="pocl.icd", help="another PoCL, as OCL_ICD_VENDORS would name it")
    options = parser.parse_args()
    if not shutil.which("valgrind"):
        sys.exit("valgrind is needed to count instructions")
    if options.peer and not options.peer.is_file():
        sys.exit(f"{options.peer} is not a file")

    effort = FULL if options.full else QUICK
    benchmark = Benchmark(options.build.resolve(), effort, options.peer, options.pocl)
    benchmark.run()
    print("The floor stores nothing: a profiling queue, an event and four queries; for a wait, the clock.")
    if not options.peer:
        print("The peer is skipped: TEST_INTERCEPT_LAYER names no library.")
    print("\n".join(benchmark.failures) or "Instructions, bytes and memory are within their limits.")
    return 1 if benchmark.failures else 0


if __name__ == "__main__":
    sys.exit(main())
