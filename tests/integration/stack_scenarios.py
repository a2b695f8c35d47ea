"""Names what the tests of stacks run. tools/setup/hosts.sh installs the interpreters."""

import os
import shutil
import subprocess
from functools import cache
from pathlib import Path

import pytest
from harness import PROGRAM_SOURCES, PROGRAMS

STACKS = PROGRAMS / "stacks"
STACK_SOURCES = PROGRAM_SOURCES / "stacks"
CALL_SITES = STACKS / "call_sites"
EXTENSION = STACKS / "libextension.so"
LAUNCHER = STACKS / "liblauncher.so"
RANGES = STACKS / "ranges"

SUPPORTED_PYTHONS = ["3.9", "3.10", "3.11", "3.12", "3.13", "3.14", "3.15"]

GDB = shutil.which("gdb")
needs_gdb = pytest.mark.skipif(not GDB, reason="gdb is not on the PATH")


@cache
def interpreters():
    question = "import sys; print('%d.%d' % sys.version_info[:2] + sys.abiflags)"
    paths = filter(None, os.environ.get("TEST_PYTHONS", "").split(":"))
    return {subprocess.check_output([path, "-c", question], text=True).strip(): path for path in paths}


def python(version):
    """`version` is like 3.9, or 3.14t for a free-threaded build."""
    if version not in interpreters():
        pytest.skip(f"TEST_PYTHONS lists no Python {version}")
    return interpreters()[version]


def application(name):
    """A program of the virtual environment that has llg3d."""
    if not os.environ.get("TEST_APPLICATIONS"):
        pytest.skip("TEST_APPLICATIONS names no virtual environment with llg3d")
    return Path(os.environ["TEST_APPLICATIONS"]) / "bin" / name


def place(file, ending):
    """`file:line` for the one line that ends so."""
    lines = enumerate(file.read_text().splitlines(), 1)
    (number,) = (number for number, text in lines if text.endswith(ending))
    return f"{file}:{number}"


def tag(row):
    """The line that a tagged command says it is on."""
    return row["global_x"] if row["kind"] == "kernel" else row["bytes"]
