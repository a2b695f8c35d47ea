"""Runs the bundle's programs in a folder, and reads their logs with the bundle's clprof."""

import contextlib
import csv
import importlib.util
import io
import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

BUNDLE = Path(__file__).resolve().parent
LIBRARY = BUNDLE / "bin" / "libclprof.so"


def search_path(*folders: str) -> str:
    inherited = os.environ.get("LD_LIBRARY_PATH")
    return ":".join([str(BUNDLE / folder) for folder in folders] + ([inherited] if inherited else []))


LIBRARIES = {"LD_LIBRARY_PATH": search_path("lib", "libunwind")}
# clprof opens libunwind at run time. The bundle's other libraries must not replace a framework's own.
PRELOAD = {"LD_PRELOAD": str(LIBRARY), "LD_LIBRARY_PATH": search_path("libunwind")}
DEFAULTS: dict[str, str] = {}
UNSUPPORTED = 77

Command = Sequence[str | Path]
Row = dict[str, str]


class Skipped(Exception):
    pass


class Failed(Exception):
    pass


def require(holds: bool, otherwise: str) -> None:
    if not holds:
        raise Failed(otherwise)


def require_equal(what: str, found: object, expected: object) -> None:
    require(found == expected, f"{what}: found {found}, expected {expected}")


def has_gpu() -> bool:
    """Asks the driver and not clprof, so that a broken clprof cannot turn failures into skips."""
    probe = "import ctypes, sys; sys.exit(ctypes.CDLL('libcuda.so.1').cuInit(0) != 0)"
    return subprocess.run([sys.executable, "-c", probe], capture_output=True, timeout=60).returncode == 0


def is_on_stand_in() -> bool:
    return "FAKE_CUDA_KERNELS" in os.environ


def use_stand_in(folder: Path) -> None:
    """Its libraries must already be on the library path."""
    os.environ["FAKE_CUDA_KERNELS"] = "spin=argument,faulty=fault"
    DEFAULTS["CLPROF_CUPTI"] = str(folder.resolve() / "libcupti.so.13")


def program(name: str, *arguments: str) -> Command:
    if not (BUNDLE / "bin" / name).exists():
        raise Skipped(f"the bundle has no {name}; gather it on a machine with nvcc")
    dynamic = BUNDLE / "bin" / f"{name}_dynamic"
    return [dynamic if is_on_stand_in() and dynamic.exists() else BUNDLE / "bin" / name, *arguments]


def script(module: str, name: str, *arguments: str) -> Command:
    if not importlib.util.find_spec(module):
        raise Skipped(f"{module} is not installed")
    return [sys.executable, BUNDLE / "scripts" / name, *arguments]


@dataclass
class Output:
    """Programs print `count WHAT N` for what they launched, and `figure WHAT X` for what they measured."""

    stdout: str
    stderr: str = ""

    def lines(self, label: str) -> dict[str, float]:
        split = (line.split() for line in self.stdout.splitlines())
        return {words[1]: float(words[2]) for words in split if len(words) == 3 and words[0] == label}

    @property
    def counts(self) -> dict[str, int]:
        return {what: int(number) for what, number in self.lines("count").items()}

    @property
    def figures(self) -> dict[str, float]:
        return self.lines("figure")


@dataclass
class Workspace:
    folder: Path
    deadline: float

    def seconds_left(self) -> float:
        left = self.deadline - time.monotonic()
        require(left > 0, "out of time")
        return left

    @contextlib.contextmanager
    def started(self, command: Command, name: str, **variables: str) -> Iterator[subprocess.Popen[bytes]]:
        """Output goes to NAME.out and NAME.err. The program and its children do not outlive the block."""
        environment = {key: value for key, value in os.environ.items() if not key.startswith("CLPROF_")}
        environment["PATH"] = f"{Path(sys.executable).parent}:{os.environ.get('PATH', os.defpath)}"
        with open(self.folder / f"{name}.out", "w") as out, open(self.folder / f"{name}.err", "w") as err:
            process = subprocess.Popen(
                command,
                cwd=self.folder,
                env=environment | DEFAULTS | variables,
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=err,
                start_new_session=True,
            )
        try:
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()

    def output(self, name: str) -> Output:
        return Output(
            *((self.folder / f"{name}.{end}").read_text(errors="replace") for end in ("out", "err"))
        )

    def run(self, command: Command, **variables: str) -> Output:
        name, seconds = Path(command[0]).name, self.seconds_left()
        with self.started(command, name, **variables) as process:
            try:
                status = process.wait(seconds)
            except subprocess.TimeoutExpired:
                raise Failed(f"{name} is still running after {seconds:.0f} s") from None
        output = self.output(name)
        if status == UNSUPPORTED:
            raise Skipped(output.stderr.strip())
        require(status == 0, f"{name} ended with status {status}:\n{output.stderr[-2000:]}")
        return output

    def record(self, command: Command, **variables: str) -> Output:
        return self.run(command, **(PRELOAD | variables))

    def clprof(self, *arguments: str | Path) -> str:
        return self.run([BUNDLE / "bin" / "clprof", *arguments], **LIBRARIES).stdout

    def logs(self) -> list[Path]:
        logs = sorted(self.folder.glob("*.clprof"))
        require(bool(logs), "no log was written")
        return logs

    def rows(self) -> list[Row]:
        return list(
            csv.DictReader(io.StringIO(self.clprof("convert", *self.logs(), "--to", "csv", "-o", "-")))
        )

    def info(self) -> Any:
        return json.loads(self.clprof("info", *self.logs(), "--format", "json"))

    def doctor(self) -> Any:
        return json.loads(self.clprof("doctor", "--format", "json"))
