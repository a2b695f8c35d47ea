"""Runs enqueue_loop alone, or under a profiler."""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

Variables = dict[str, str]

POCL = {"OCL_ICD_VENDORS": "pocl.icd"}


@dataclass(frozen=True, eq=False)
class Contender:
    name: str
    variables: Variables = field(default_factory=dict)
    is_floor: bool = False  # the program times its own commands and waits
    is_peer: bool = False


@dataclass(frozen=True)
class Run:
    output: str
    log_bytes: int

    def number_after(self, label: str) -> int:
        found = re.search(rf"{label}\s*: (\d+)", self.output)
        if not found:
            sys.exit(f"no '{label}' in:\n{self.output}")
        return int(found[1])


def add_peer_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--peer",
        type=Path,
        default=os.environ.get("TEST_INTERCEPT_LAYER") or None,
        help="the libOpenCL.so of Intel's OpenCL Intercept Layer. Default: $TEST_INTERCEPT_LAYER",
    )


def intercept_layer(library: Path, loader: str) -> list[Contender]:
    """Intel's OpenCL Intercept Layer, which takes the loader's place and opens it."""
    common = {"LD_PRELOAD": str(library.resolve()), "CLI_OpenCLFileName": loader, "CLI_DumpDir": "."}
    trace = {"CLI_ChromePerformanceTiming": "1", "CLI_ChromeCallLogging": "1"}
    return [
        Contender("peer totals", common | {"CLI_DevicePerformanceTiming": "1"}, is_peer=True),
        Contender("peer trace", common | trace, is_peer=True),
    ]


def environment(variables: Variables) -> Variables:
    return {name: value for name, value in os.environ.items() if not name.startswith("CLPROF_")} | variables


@dataclass(frozen=True)
class Driver:
    build: Path
    variables: Variables

    @property
    def program(self) -> str:
        return str(self.build / "tests/bench/enqueue_loop")

    def loader(self) -> str:
        libraries = subprocess.check_output(["ldd", self.program], text=True)
        return next(line.split()[2] for line in libraries.splitlines() if "libOpenCL" in line)

    def run(
        self, who: Contender, scenario: str, *numbers: int, under: Sequence[str] = (), verify: bool = False
    ) -> Run:
        """With `verify`, clprof's log must have the times of as many commands as the first number."""
        with tempfile.TemporaryDirectory() as folder:
            result = subprocess.run(
                [*under, self.program, scenario + ("_floor" if who.is_floor else ""), *map(str, numbers)],
                env=environment(self.variables | who.variables),
                cwd=folder,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
            )
            log_bytes = sum(log.stat().st_size for log in Path(folder).rglob("cl*"))
            # A profiler that has stopped recording would look cheap.
            is_profiled = "LD_PRELOAD" in who.variables
            if result.returncode != 0 or "clprof: warning" in result.stdout or is_profiled != (log_bytes > 0):
                sys.exit(f"{scenario} did not run as it should under {who.name}:\n{result.stdout}")
            if verify and is_profiled and not who.is_peer:
                self.verify(folder, "launched" if "CLPROF_SAMPLE" in who.variables else "timed", numbers[0])
        return Run(result.stdout, log_bytes)

    def verify(self, folder: str, count: str, least: int) -> None:
        tool = str(self.build / "tools/clprof/clprof")
        info = json.loads(subprocess.check_output([tool, "info", folder, "--format", "json"]))
        if not info["complete"] or info[count] < least:
            sys.exit(f"the log lacks some of {least} commands: {info}")
