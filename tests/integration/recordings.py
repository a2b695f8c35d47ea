"""Saved recordings of real programs, for the tests of what clprof concludes.

A conclusion follows from a run's times, and those of a live run depend on the machine's load. So these
programs were recorded once, on an idle machine. If you change one, record it again:

    build/venv/bin/python tests/integration/recordings.py NAME...
"""

import shutil
import sys
import tarfile
from pathlib import Path

from harness import DATA, FAKES, SCRIPTS, SHIM, SYSTEM_PYTHON, Workspace
from mpi_scenarios import NO_DEVICE_SEARCH, mpirun
from scenarios import POCL
from stack_scenarios import place

# Logs hold paths, so they are made in a folder that is the same on every machine.
FOLDER = Path("/tmp/sample")
PYTHON = [SYSTEM_PYTHON, "-B"]
FAKE = {"OCL_ICD_VENDORS": FOLDER / "libfake_driver.so"}
FAULTS = "healthy tiny_groups sleep rebuild blocking_read tiny_copies tiny_kernels".split()

PROGRAMS = {
    **{fault: ([*PYTHON, "planted_faults.py", fault], {}) for fault in FAULTS},
    "one_group": ([*PYTHON, "planted_faults.py", "one_group"], {"POCL_MAX_PTHREAD_COUNT": 4}),
    "hidden_wait": (["taskset", "-c", 0, *PYTHON, "planted_faults.py", "hidden_wait"], {}),
    "short_pauses": ([*PYTHON, "paced.py", 0.001], FAKE | {"CLPROF_OUTPUT": "old.clprof"}),
    "long_pauses": ([*PYTHON, "paced.py", 0.03], FAKE | {"CLPROF_OUTPUT": "new.clprof"}),
    "parsing": ([*PYTHON, "host_shares.py", "library"], {"CLPROF_HOST_RATE": 500}),
    **{
        f"late_{where}": ([*mpirun(3, "./libclprof.so"), *PYTHON, "mpi_steps.py", where], NO_DEVICE_SEARCH)
        for where in ("host", "device")
    },
}


def archive(name):
    return DATA / "recordings" / f"{name}.tar.xz"


def unpack(work, name):
    """Puts the run's logs in the workspace, and returns what the program printed."""
    with tarfile.open(archive(name)) as saved:
        files = {each.name: saved.extractfile(each).read() for each in saved}
    printed = files.pop("stdout")
    for log, content in files.items():
        work.save(log, content)
    return printed.decode()


def recorded_place(script, ending):
    """`file:line` as the recordings have it."""
    return place(SCRIPTS / script, ending).replace(str(SCRIPTS), str(FOLDER))


def record(name):
    command, env = PROGRAMS[name]
    FOLDER.mkdir()
    try:
        for file in (SHIM, FAKES / "libfake_driver.so", *SCRIPTS.glob("*.py")):
            shutil.copy(file, FOLDER)
        work = Workspace(FOLDER)
        preload = {} if "mpi_steps.py" in command else {"LD_PRELOAD": "./libclprof.so"}
        work.save("stdout", work.run(*command, env=POCL | preload | env).stdout)
        with tarfile.open(archive(name), "w:xz") as saved:
            for file in (*work.logs(), FOLDER / "stdout"):
                saved.add(file, file.name)
    finally:
        shutil.rmtree(FOLDER)


if __name__ == "__main__":
    for each in sys.argv[1:] or PROGRAMS:
        record(each)
