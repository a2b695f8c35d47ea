"""Runs programs under the real library, and reads their logs with the real tool."""

import csv
import io
import json
import os
import resource
import signal
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("CLPROF_BUILD", ROOT / "build")).resolve()
TOOL = BUILD / "tools" / "clprof" / "clprof"
# `tools/dev sanitize` and `tools/dev arm` take all that runs in the host from another build.
SANITIZED_BUILD, ARM_BUILD = os.environ.get("CLPROF_SANITIZED_BUILD"), os.environ.get("CLPROF_ARM_BUILD")
HOST_BUILD = Path(SANITIZED_BUILD or ARM_BUILD or BUILD).resolve()
SHIM = HOST_BUILD / "shim" / "libclprof.so"
PRELOAD = f"{HOST_BUILD}/tests/sanitized/libplain_dlsym.so:{SHIM}" if SANITIZED_BUILD else str(SHIM)
# The prefix of gcc and binutils for what runs in the host.
HOST_TOOLS = "aarch64-linux-gnu-" if ARM_BUILD else ""
HOST_CC = [f"{HOST_TOOLS}gcc", *([f"--sysroot={os.environ['QEMU_LD_PREFIX']}"] if ARM_BUILD else [])]
PROGRAMS = HOST_BUILD / "tests" / "programs"
FAKES = HOST_BUILD / "tests" / "fakes"
PROGRAM_SOURCES = ROOT / "tests" / "programs"
WITH_PACKAGE = {"PYTHONPATH": BUILD / "python"}
DATA = ROOT / "tests" / "data"

# Only ends a hang.
TIMEOUT = int(os.environ.get("TEST_TIMEOUT", "180"))

csv.field_size_limit(1 << 24)


class Workspace:
    """An empty folder in which programs run and leave their logs."""

    def __init__(self, folder):
        self.folder = Path(folder)

    def environment(self, preload, env=None):
        result = {name: value for name, value in os.environ.items() if not name.startswith("CLPROF_")}
        result.pop("COLUMNS", None)  # tables would be cut to the width of whoever runs the tests
        if preload:
            result["LD_PRELOAD"] = PRELOAD
        return result | {name: str(value) for name, value in (env or {}).items()}

    def run(self, *command, preload=False, env=None, status=0, **options):
        """`status` is the exit status to insist on, or None."""
        result = subprocess.run(
            [str(word) for word in command],
            env=self.environment(preload, env),
            **{
                "cwd": self.folder,
                "capture_output": True,
                "text": True,
                "errors": "surrogateescape",
                "timeout": TIMEOUT,
                **options,
            },
        )
        assert status is None or result.returncode == status, (
            result.returncode,
            result.stdout,
            result.stderr,
        )
        return result

    def record(self, *command, **options):
        return self.run(*command, preload=True, **options)

    def start(self, *command, env=None, **options):
        """Records in the background, with pipes for stdin and stdout."""
        return subprocess.Popen(
            [str(word) for word in command],
            env=self.environment(True, env),
            **{
                "cwd": self.folder,
                "stdin": subprocess.PIPE,
                "stdout": subprocess.PIPE,
                "text": True,
                **options,
            },
        )

    def clprof(self, *arguments, **options):
        return self.run(TOOL, *arguments, **options)

    def json(self, *arguments, **options):
        return json.loads(self.clprof(*arguments, "--format", "json", **options).stdout)

    def csv(self, *arguments, **options):
        return table(self.clprof(*arguments, "--format", "csv", **options).stdout)

    def save(self, name, content):
        """Returns the name, for a command line."""
        (self.folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return name

    def files(self, subfolder="."):
        return sorted(path.name for path in (self.folder / subfolder).iterdir())

    def logs(self):
        return sorted(self.folder.glob("*.clprof"))

    def rows(self, *inputs):
        """The CSV's rows for these inputs and flags; by default, for every log in the folder."""
        return table(self.clprof("convert", *(inputs or self.logs()), "--to", "csv", "-o", "-").stdout)

    def kernels(self, *inputs):
        return [row for row in self.rows(*inputs) if row["kind"] == "kernel"]

    def info(self, *inputs):
        return self.json("info", *(inputs or self.logs()))


SCRIPTS = Path(__file__).resolve().parent / "scripts"
EXAMPLE = ROOT / "examples" / "OpenCL_test.py"
# Debian's PyOpenCL and OpenCV are for this Python. The one that runs the tests has the PyOpenCL wheel.
SYSTEM_PYTHON = "/usr/bin/python3"


def table(text):
    return list(csv.DictReader(io.StringIO(text, newline="")))


def limit_file_size(size, handling=signal.SIG_DFL):
    """A `preexec_fn`. `handling` is that of the signal that a write past the limit raises."""

    def limit():
        signal.signal(signal.SIGXFSZ, handling)
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

    return limit
