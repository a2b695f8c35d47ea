"""Starts real MPI jobs, on this machine alone."""

import shutil

import pytest
from harness import SHIM

# The ranks talk through shared memory, and mpirun through the loopback interface.
ON_THIS_MACHINE = (
    "--host localhost:4 --oversubscribe --bind-to none"
    " --mca oob_tcp_if_include lo --mca pml ob1 --mca btl self,vader"
)
needs_mpi = pytest.mark.skipif(
    not shutil.which("mpirun.openmpi"), reason="Debian's Open MPI is not installed"
)
NO_DEVICE_SEARCH = {"HWLOC_COMPONENTS": "-gl,-opencl"}


def mpirun(ranks):
    return [
        "mpirun.openmpi",
        "--allow-run-as-root",
        *ON_THIS_MACHINE.split(),
        "-n",
        ranks,
        "-x",
        f"LD_PRELOAD={SHIM}",
    ]
