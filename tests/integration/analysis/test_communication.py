"""MPI's calls and NCCL's kernels: who waits for whom, and where a job is stuck."""

import os
import signal
import subprocess

import pytest
from cuda_scenarios import needs_cuda, play
from harness import SCRIPTS, SYSTEM_PYTHON, TIMEOUT
from mpi_scenarios import NO_DEVICE_SEARCH, mpich, mpirun, needs_mpi, open_mpi
from recordings import recorded_place, unpack
from scenarios import POCL, fake, wait_until
from stack_scenarios import place

STEPS = SCRIPTS / "mpi_steps.py"
SLOW_INPUT, EXCHANGE = place(STEPS, "# slow input"), place(STEPS, "# the exchange")
ENV = POCL | NO_DEVICE_SEARCH


def python_job(how):
    return [*mpirun(3), SYSTEM_PYTHON, "-B", STEPS, how]


def rules(explanation):
    return [advice["rule"] for advice in explanation["advice"]]


def calls(work, rank):
    rows = work.json("summary", ".", "--host", "--by", "call", "--rank", rank)["rows"]
    return {row["name"]: row["calls"] for row in rows if row["name"].startswith("MPI_")}


def test_a_rank_that_is_late_on_the_host_is_the_slowest_though_another_has_more_device_time(work):
    unpack(work, "late_host")
    slow_line, exchange_line = (
        recorded_place(STEPS.name, each) for each in ("# slow input", "# the exchange")
    )
    summary = work.json("summary", ".", "--by", "rank")
    assert [summary["spread"][field] for field in ("slowest_rank", "slowest_by", "busiest_rank")] == [
        1,
        "waits",
        0,
    ]
    rows = {row["name"]: row for row in summary["rows"]}
    assert rows["rank 1"]["host_ns"] > rows["rank 2"]["host_ns"]
    assert rows["rank 1"]["waiting_ns"] < rows["rank 2"]["waiting_ns"]

    explanation = work.json("explain", ".")
    (advice,) = (each for each in explanation["advice"] if each["source"] == slow_line)
    assert (
        advice["rule"] == "slowest_rank" and "rank 1" in advice["title"] and "read_input" in advice["title"]
    )
    assert "unbalanced_rank" not in rules(explanation)
    (exchange,) = (each for each in explanation["collectives"] if each["source"] == exchange_line)
    assert (exchange["name"], exchange["calls"], exchange["communicator"]) == (
        "MPI_Allreduce",
        30,
        "all 3 ranks",
    )

    alone = work.json("explain", ".", "--rank", 2)
    largest = max(
        (part for part in alone["devices"][0]["parts"] if part["phase"] == "steady"),
        key=lambda part: part["ns"],
    )
    assert (largest["cause"], largest["source"]) == ("communication", exchange_line)


def test_work_is_to_be_moved_only_from_a_rank_whose_device_the_others_wait_for(work):
    unpack(work, "late_device")
    explanation = work.json("explain", ".")
    assert explanation["slowest_rank"] == 1
    assert "unbalanced_rank" in rules(explanation) and "slowest_rank" not in rules(explanation)


@needs_mpi
@pytest.mark.parametrize(("how", "inside"), [("stuck", [0, 2]), ("stuck_in_group", [0])])
def test_info_names_the_rank_that_never_came_to_a_killed_job(work, how, inside):
    def stuck():
        found = work.info(".")["stuck_collectives"] if len(work.logs()) == 3 else []
        return [each for each in found if each["source"] == EXCHANGE]

    def is_stuck_for_good():
        return any(
            each["inside"] == inside
            and each["number"] >= 5
            and [late["source"] for late in each["absent"]] == [SLOW_INPUT]
            for each in stuck()
        )

    command = [str(word) for word in python_job(how)]
    with subprocess.Popen(command, cwd=work.folder, env=work.environment(False, ENV)) as job:
        try:
            wait_until(is_stuck_for_good)
            for log in work.info(".")["logs"]:
                os.kill(log["pid"], signal.SIGKILL)
            job.wait(TIMEOUT)
        finally:
            job.terminate()
    (found,) = stuck()
    assert (found["name"], found["inside"]) == ("MPI_Allreduce", inside)
    assert [(late["rank"], late["source"]) for late in found["absent"]] == [(1, SLOW_INPUT)]
    assert (
        f"rank 1 never came: it was blocked in read_input at {SLOW_INPUT}" in work.clprof("info", ".").stdout
    )


@pytest.mark.parametrize("mpi", [open_mpi, mpich])
@pytest.mark.parametrize(
    ("compiler", "source", "options"),
    [
        ("gcc", "mpi_steps.c", []),
        ("gcc", "mpi_steps.c", ["-fno-pie", "-no-pie"]),
        ("gcc", "mpi_steps.c", ["-fno-plt", "-Wl,-z,now"]),
        ("gfortran", "mpi_steps.F90", []),
        ("gfortran", "mpi_steps.F90", ["-DBINDING=mpi_f08"]),
    ],
    ids=["C", "C at a fixed address", "C bound at once", "Fortran", "Fortran 2008"],
)
def test_native_programs(work, mpi, compiler, source, options):
    if mpi is mpich and "-DBINDING=mpi_f08" in options:
        pytest.skip("conda-forge's modules are for another release of gfortran")
    flags, launcher = mpi(work, compiler)
    work.run("gcc", "-c", "-g", SCRIPTS / "use_device.c")
    work.run(compiler, "-g", *options, SCRIPTS / source, "use_device.o", *flags, "-lOpenCL", "-o", "steps")
    output = work.run(*launcher, "./steps", env=fake() | NO_DEVICE_SEARCH).stdout
    is_c = compiler == "gcc"
    assert output == ("3 9 1\n" if is_c else "3\n")
    others = {"MPI_Barrier": 2, "MPI_Sendrecv": 10, "MPI_Wait": 10} if is_c else {"MPI_Barrier": 1}
    assert [calls(work, rank) for rank in range(3)] == [
        {"MPI_Allreduce": 10, "MPI_Init": 1, "MPI_Finalize": 1, **others}
    ] * 3
    explanation = work.json("explain", ".")
    assert explanation["slowest_rank"] == 1
    assert explanation["collectives"][0]["source"] == place(SCRIPTS / source, " the exchange")


def test_a_program_with_no_mpi_finds_none(work):
    source = """
        #include <dlfcn.h>
        int MPI_Barrier(int) __attribute__((weak));
        void use_device(void);
        int main(void) {
          use_device();
          return MPI_Barrier || dlsym(RTLD_DEFAULT, "MPI_Init") || dlsym(RTLD_DEFAULT, "PMPI_Allreduce");
        }"""
    work.run(
        "gcc",
        "-D_GNU_SOURCE",
        work.save("weak.c", source),
        SCRIPTS / "use_device.c",
        "-lOpenCL",
        "-o",
        "weak",
    )
    work.record("./weak", env=fake())
    assert len(work.rows()) == 1


@needs_cuda
def test_an_nccl_kernel_is_communication_with_its_bytes_and_communicator(work):
    reduce, send = "ncclDevKernel_AllReduce_Sum_f32_RING_LL", "ncclDevKernel_SendRecv"
    result = play(
        work,
        "init; launch 1 compute 1000000",
        f"repeat 3 nccl 4096; launch 1 {reduce} 2000000",
        f"nccl 100; nccl 200; launch 1 {send} 1000000",  # a group
        f"nccl 999; launch 1 compute 1000000; launch 1 {send} 1000000",  # with one rank, there is no kernel
        "sync",
    )
    if "the headers are too old" in result.stdout:
        pytest.skip("NVTX's headers have no payloads")
    sizes = [(row["name"], row["bytes"]) for row in work.kernels()]
    assert sizes == [("compute", ""), *[(reduce, "4096")] * 3, (send, "300"), ("compute", ""), (send, "")]
    explanation = work.json("explain", *work.logs())
    first = explanation["collectives"][0]
    assert [first[field] for field in ("name", "calls", "bytes", "communicator")] == [
        reduce,
        3,
        3 * 4096,
        "0xc0ffee",
    ]
    parts = explanation["devices"][0]["parts"]
    times = {
        cause: sum(part["ns"] for part in parts if part["cause"] == cause)
        for cause in ("kernel", "communication")
    }
    assert times == {"kernel": 2_000_000, "communication": 8_000_000}
    (device,), (watched,) = (work.json(command, *work.logs())["devices"] for command in ("summary", "top"))
    assert (device["busy_ns"], device["communication_ns"], watched["busy_ns"]) == (
        2_000_000,
        8_000_000,
        2_000_000,
    )
