"""Names the programs and fakes that the shim's tests run."""

import time

from harness import FAKES, PROGRAMS, TIMEOUT

COMMANDS = PROGRAMS / "commands"
ENDURANCE = PROGRAMS / "endurance"
EXTENSIONS = PROGRAMS / "extensions"
LAUNCH = PROGRAMS / "launch"
LIFECYCLE = PROGRAMS / "lifecycle"
OPENER = PROGRAMS / "opener"
TRANSPARENCY = PROGRAMS / "transparency"

# The tests know PoCL's answers, so a machine's other drivers stay out.
POCL = {"OCL_ICD_VENDORS": "pocl.icd"}


def fake(**script):
    """The environment for the scripted driver; tests/fakes/driver.hpp lists the keys."""
    variables = {f"FAKE_CL_{name.upper()}": value for name, value in script.items()}
    return {"OCL_ICD_VENDORS": FAKES / "libfake_driver.so", **variables}


def shown(output):
    """A program's `name: value` lines."""
    return dict(line.split(": ", 1) for line in output.splitlines() if ": " in line)


def unchanged_output(work, *command, env=POCL):
    """Runs a program alone and then recorded, and returns the output that both must give."""
    alone = work.run(*command, env=env).stdout
    assert work.record(*command, env=env).stdout == alone
    return alone


def in_call_order(rows):
    return sorted(rows, key=lambda row: int(row["call_start_ns"]))


def columns(rows, *names):
    return [tuple(row[name] for name in names) for row in in_call_order(rows)]


def counts(work, *names):
    info = work.info()
    return tuple(info[name] for name in names)


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)
