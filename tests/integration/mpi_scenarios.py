"""Starts real MPI jobs, on this machine alone."""

import os
import shutil
from pathlib import Path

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


def mpirun(ranks, library=SHIM):
    return [
        "mpirun.openmpi",
        "--allow-run-as-root",
        *ON_THIS_MACHINE.split(),
        "-n",
        ranks,
        "-x",
        f"LD_PRELOAD={library}",
    ]


def open_mpi(work, compiler):
    wrapper = {"gcc": "mpicc.openmpi", "gfortran": "mpifort.openmpi"}[compiler]
    if not shutil.which(wrapper) or not shutil.which(compiler):
        pytest.skip(f"{wrapper} or {compiler} is not installed")
    return work.run(wrapper, "--showme").stdout.split()[1:], mpirun(3)


def mpich(work, compiler):
    if not (prefix := os.environ.get("TEST_MPICH")) or not shutil.which(compiler):
        pytest.skip(f"TEST_MPICH is not set, or {compiler} is not installed")
    lib = Path(prefix) / "lib"
    libraries = [lib / "libmpifort.so"] * (compiler == "gfortran") + [lib / "libmpi.so"]
    flags = [f"-I{prefix}/include", *libraries, f"-Wl,-rpath,{lib}", "-Wl,--allow-shlib-undefined"]
    # The ranks talk through shared memory.
    settings = ["-genv", "LD_PRELOAD", SHIM, "-genv", "UCX_TLS", "self,posix", "-genv", "FI_PROVIDER", "shm"]
    return flags, [f"{prefix}/bin/mpiexec.hydra", "-launcher", "fork", "-iface", "lo", *settings, "-n", 3]


def standard_abi(work, compiler):
    """MPICH's library for the ABI of MPI 5."""
    flags, launcher = mpich(work, compiler)
    library = Path(os.environ["TEST_MPICH"]) / "lib" / "libmpi_abi.so"
    if not library.exists():
        pytest.skip(f"{library} is missing")
    others = [flag for flag in flags if not isinstance(flag, Path)]
    return ["-DMPI_ABI", library, *others], launcher
