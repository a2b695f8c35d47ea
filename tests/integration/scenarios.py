"""Names the programs and fakes that the shim's tests run."""

import os
import subprocess
import time
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import pytest
from harness import FAKES, PROGRAMS, TIMEOUT

COMMANDS = PROGRAMS / "commands"
ENDURANCE = PROGRAMS / "endurance"
EXTENSIONS = PROGRAMS / "extensions"
FRAGILE = PROGRAMS / "fragile"
LAUNCH = PROGRAMS / "launch"
LIFECYCLE = PROGRAMS / "lifecycle"
OPENER = PROGRAMS / "opener"
TRANSPARENCY = PROGRAMS / "transparency"

# The tests know PoCL's answers, so a machine's other drivers stay out.
POCL = {"OCL_ICD_VENDORS": "pocl.icd"}


def real_driver(name):
    """A driver that runs on the processor. tools/setup/drivers.sh installs all but PoCL."""
    if name == "PoCL":
        return POCL
    variable = {"rusticl": "TEST_RUSTICL", "Intel": "TEST_INTEL_OPENCL"}[name]
    if not (path := os.environ.get(variable)):
        pytest.skip(f"{variable} is not set")
    if name == "rusticl":
        return {"OCL_ICD_VENDORS": path, "RUSTICL_ENABLE": "llvmpipe", "LP_CL": 1}
    return {
        "LD_LIBRARY_PATH": path,
        "OCL_ICD_VENDORS": "/nonexistent",
        "OCL_ICD_FILENAMES": f"{path}/libintelocl.so",
    }


@cache
def has_clock(name):
    """By the driver's own answers. Mesa 22 has none."""
    env = os.environ | {variable: str(value) for variable, value in real_driver(name).items()}
    return subprocess.check_output([FRAGILE, "has_clock"], env=env, timeout=TIMEOUT) == b"has clock: 1\n"


class Driver(dict):
    """A real driver's environment. A command that has run has `status`, and is counted under `timed`."""

    def __init__(self, name):
        super().__init__(real_driver(name))
        self.name, self.has_clock = name, has_clock(name)
        self.status, self.timed = ("ok", "timed") if self.has_clock else ("invalid", "invalid")

    def skip_without_clock(self):
        if not self.has_clock:
            pytest.skip(f"{self.name}: it gives no times")

    def skip_on(self, name, reason):
        if self.name == name:
            pytest.skip(f"{name}: {reason}")


def fake(**script):
    """The environment for the scripted driver; tests/fakes/driver.hpp lists the keys."""
    variables = {f"FAKE_CL_{name.upper()}": value for name, value in script.items()}
    return {"OCL_ICD_VENDORS": FAKES / "libfake_driver.so", **variables}


def unchanged_output(work, *command, env=POCL):
    """Runs a program alone and then recorded, and returns the output that both must give."""
    alone = work.run(*command, env=env).stdout
    assert work.record(*command, env=env).stdout == alone
    return alone


def tails(work):
    """Those in /dev/shm that belong to this folder's logs."""
    found = []
    for tail in Path("/dev/shm").glob("clprof-*"):
        try:
            with tail.open("rb") as file:
                found += [tail] if bytes(work.folder) in file.read(8192) else []
        except OSError:  # another test's has gone, or it is another user's
            continue
    return found


@contextmanager
def small_disk(work, size):
    """A tmpfs in a mount namespace of its own, which goes when its one process does."""
    folder = work.folder / "disk"
    folder.mkdir()
    script = f'mount -t tmpfs -o size={size} tmpfs "$0" && echo mounted && read -r _'
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, folder]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(command, text=True, **pipes) as holder:
        if (answer := holder.stdout.readline().strip()) != "mounted":
            pytest.skip(f"cannot mount a tmpfs here: {answer}")
        yield Path(f"/proc/{holder.pid}/root{folder}")


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)
