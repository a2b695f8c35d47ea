"""Parallel jobs: each launcher's variables, missing ranks, the spread, and very many logs."""

import json
import os
import resource
import shutil
import signal
import statistics
import subprocess

import pytest
from harness import SCRIPTS, SHIM, SYSTEM_PYTHON, TIMEOUT, table
from mpi_scenarios import NO_DEVICE_SEARCH, ON_THIS_MACHINE, mpirun, needs_mpi
from scenarios import FRAGILE, LAUNCH, POCL, fake, wait_until


def record_rank(work, rank, size, launches=1):
    env = fake() | {"RANK": rank, "WORLD_SIZE": size, "CLPROF_OUTPUT": "logs/rank%r.clprof"}
    work.record(LAUNCH, "plain", launches, env=env)


def by_rank(work, *arguments, **options):
    return work.clprof("summary", "logs", "--by", "rank", *arguments, **options)


def calls(result):
    return {row["name"]: int(row["calls"]) for row in table(result.stdout)}


@pytest.mark.skipif(not shutil.which("mpirun.openmpi"), reason="Debian's Open MPI is not installed")
def test_four_mpi_ranks_of_which_one_is_killed(work):
    command = ["mpirun.openmpi", "--allow-run-as-root", *ON_THIS_MACHINE.split(), "-n", "4"]
    command += [
        "-x",
        f"LD_PRELOAD={SHIM}",
        "-x",
        "CLPROF_OUTPUT=logs/",
        SYSTEM_PYTHON,
        SCRIPTS / "mpi_rank.py",
    ]
    env = work.environment(False, POCL | {"HWLOC_COMPONENTS": "-gl,-opencl"})
    with subprocess.Popen(command, cwd=work.folder, env=env, stdout=subprocess.PIPE, text=True) as job:
        try:
            assert job.stdout.readline() == "ready 0 1 2 3\n"
            wait_until(lambda: work.info("logs")["timed"] == 100)
            pids = {log["rank"]: log["pid"] for log in work.info("logs")["logs"]}
            os.kill(pids[2], signal.SIGKILL)
            assert job.wait(TIMEOUT) == 128 + signal.SIGKILL
        finally:
            job.terminate()

    summary = by_rank(work, "--format", "csv")
    assert calls(summary) == {"rank 0": 10, "rank 1": 20, "rank 2": 30, "rank 3": 40}
    rows = work.rows("logs")
    for line in table(summary.stdout):
        own = [row for row in rows if f"rank {row['rank']}" == line["name"] and row["status"] == "ok"]
        assert int(line["total_ns"]) == sum(int(row["duration_ns"]) for row in own)
    info = work.info("logs")
    assert not info["complete"]
    assert [(each["name"], each["pid"]) for each in info["in_flight"]] == [("stuck", pids[2])]
    assert "no readable log" not in summary.stderr

    (last,) = (log["path"] for log in info["logs"] if log["rank"] == 3)
    (work.folder / last).unlink()
    assert "no readable log for rank 3 (of 4 ranks)" in work.info("logs")["problems"]


SRUN = {"SLURM_PROCID": 1, "SLURM_STEP_NUM_TASKS": 3, "SLURM_NTASKS": 8}
LAUNCHERS = {
    "srun": (SRUN, 1, "ranks 0, 2 (of 3 ranks)"),
    "srun with PMIx": (SRUN | {"PMIX_RANK": 1}, 1, "ranks 0, 2 (of 3 ranks)"),
    "only the job's size": ({"SLURM_PROCID": 1, "SLURM_NTASKS": 2}, 1, "rank 0 (of 2 ranks)"),
    "a batch script": ({"SLURM_PROCID": 0, "SLURM_NTASKS": 8}, 0, None),
    "the shell of srun --pty": ({"SLURM_PROCID": 0, "SLURM_STEP_NUM_TASKS": 4, "SLURM_PTY_PORT": 9}, 0, None),
    "torchrun": ({"RANK": 0, "LOCAL_RANK": 0, "WORLD_SIZE": 2}, 0, "rank 1 (of 2 ranks)"),
    "torchrun under srun": (SRUN | {"RANK": 5, "WORLD_SIZE": 12}, 5, "ranks 0-4, 6-11 (of 12 ranks)"),
    "MPICH": ({"PMI_RANK": 3, "PMI_SIZE": 4}, 3, "ranks 0-2 (of 4 ranks)"),
    "MPICH with a port": ({"PMI_ID": 3}, 3, None),
    "another launcher's size": (SRUN | {"RANK": 0}, 0, None),
    "a size that is no number": ({"RANK": 1, "WORLD_SIZE": "4x"}, 1, None),
    "a size below the rank": ({"RANK": 4, "WORLD_SIZE": 4}, 4, None),
    "a huge size": ({"RANK": 0, "WORLD_SIZE": 2**32 - 1}, 0, "ranks 1-4294967294 (of 4,294,967,295 ranks)"),
    "a size alone": ({"WORLD_SIZE": 4}, None, None),
}


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_the_rank_and_size_come_from_the_innermost_launcher(work, launcher):
    variables, rank, missing = LAUNCHERS[launcher]
    work.record(LAUNCH, "plain", 1, env=fake() | variables)
    info = work.info(".")
    assert [log["rank"] for log in info["logs"]] == [rank]
    assert info["problems"] == ([f"no readable log for {missing}"] if missing else [])


def ranks_and_problems(work):
    info = work.info(".")
    return sorted(log["rank"] for log in info["logs"]), info["problems"]


@needs_mpi
@pytest.mark.parametrize(
    "stale", [{"RANK": 0, "WORLD_SIZE": 8}, SRUN | {"PMIX_RANK": 1, "PMI_RANK": 1}], ids=["pod", "srun"]
)
def test_variables_from_further_out_do_not_hide_mpiruns(work, stale):
    work.run(*mpirun(3), LAUNCH, "plain", 1, env=fake() | NO_DEVICE_SEARCH | stale)
    assert ranks_and_problems(work) == ([0, 1, 2], [])


@pytest.mark.parametrize(
    ("daemon", "stale", "own"),
    [("slurmstepd", "RANK", "SLURM_PROCID"), ("hydra_pmi_proxy", "PMIX_RANK", "PMI_RANK")],
)
def test_a_launcher_that_passes_on_a_stale_variable_is_known_by_its_name(work, daemon, stale, own):
    """Its own environment has neither."""
    shutil.copy("/bin/sh", work.folder / daemon)
    work.run(
        f"./{daemon}", "-c", f'LD_PRELOAD={SHIM} {stale}=0 {own}=2 "$0" plain 1; true', LAUNCH, env=fake()
    )
    assert ranks_and_problems(work)[0] == [2]


@needs_mpi
def test_a_rank_that_uses_no_device_is_not_missing(work):
    script = """
import subprocess
from mpi4py import MPI
if MPI.COMM_WORLD.rank != 0:
    import bare_opencl as cl
    cl.launch(*cl.sized(1)), cl.finish()
subprocess.run("true")
MPI.COMM_WORLD.barrier()"""
    env = fake() | NO_DEVICE_SEARCH | {"PYTHONPATH": SCRIPTS}
    work.run(*mpirun(3), "sh", "-c", '"$@"; true', "wrapper", SYSTEM_PYTHON, "-c", script, env=env)
    assert ranks_and_problems(work) == ([0, 1, 2], [])


@needs_mpi
def test_a_job_that_uses_no_device_leaves_no_file(work):
    work.run(*mpirun(2), "true", env=NO_DEVICE_SEARCH)
    assert work.files() == []


def test_two_processes_that_live_as_one_rank_are_named(work):
    inner = f"{LAUNCH} plain 1"
    work.record(FRAGILE, "interrupted", inner, env=fake() | {"RANK": 0, "CLPROF_OUTPUT": "logs/"})
    assert "ran at the same time as rank 0" in by_rank(work).stderr


def test_missing_and_empty_ranks_are_named_and_the_others_reported(work):
    for rank in (0, 2):
        record_rank(work, rank, 4, launches=rank + 1)
    (work.folder / "logs" / "rank1.clprof").touch()
    result = by_rank(work, "--format", "csv")
    assert calls(result) == {"rank 0": 1, "rank 2": 3}
    assert "rank1.clprof: the file is empty" in result.stderr
    assert "no readable log for ranks 1, 3 (of 4 ranks)" in result.stderr
    assert "2 ranks missing" in result.stderr


@pytest.mark.parametrize(
    ("inputs", "status"),
    [
        ("logs", 1),
        ("logs/rank0.clprof logs/rank1.clprof", 1),
        ("logs/rank1.clprof", 0),
        ("logs --rank 0,1", 0),
    ],
)
def test_a_missing_rank_counts_unless_only_some_were_asked_for(work, inputs, status):
    for rank in (0, 1):
        record_rank(work, rank, 3)
    result = work.clprof("info", "--strict", *inputs.split(), status=status)
    assert ("no readable log for rank 2" in result.stderr) == bool(status)


def test_with_no_collectives_the_spread_only_says_who_has_most_device_time(work):
    for rank, launches in enumerate([20, 0, 400, 30]):
        record_rank(work, rank, 4, launches)
    totals = [sum(int(row["duration_ns"]) for row in work.rows("logs", "--rank", rank)) for rank in range(4)]
    slowest = totals.index(max(totals))
    summary = json.loads(by_rank(work, "--format", "json").stdout)
    assert summary["complete"]
    assert summary["spread"] == {
        "ranks": 4,
        "fastest_rank": 1,
        "slowest_rank": slowest,
        "slowest_by": "device_time",
        "busiest_rank": slowest,
        "min_ns": 0,
        "median_ns": int(statistics.median(totals)),
        "max_ns": max(totals),
        "estimated": False,
    }
    text = by_rank(work).stdout
    assert f"Most device time: rank {slowest}, " in text and "Slowest" not in text
    assert "Most device time" not in by_rank(work, "--rank", 2).stdout
    assert "Most device time" not in work.clprof("summary", "logs").stdout
    assert "unbalanced_rank" not in [advice["rule"] for advice in work.json("explain", "logs")["advice"]]


def test_a_thousand_logs_merge_with_few_open_files(work):
    for rank in range(1000):
        record_rank(work, rank, 1000, launches=1 + rank % 3)

    def limit_open_files():
        resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))

    result = by_rank(work, "--format", "csv", preexec_fn=limit_open_files)
    assert calls(result) == {f"rank {rank}": 1 + rank % 3 for rank in range(1000)}
    assert result.stderr == ""
    merged = work.clprof("convert", "logs", "-o", "-", preexec_fn=limit_open_files)
    assert len(table(merged.stdout)) == sum(calls(result).values())
