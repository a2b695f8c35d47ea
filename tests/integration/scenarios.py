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


def unchanged_output(work, *command, env=POCL):
    """Runs a program alone and then recorded, and returns the output that both must give."""
    alone = work.run(*command, env=env).stdout
    assert work.record(*command, env=env).stdout == alone
    return alone


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)
