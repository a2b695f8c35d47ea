"""A published solver that times its own kernels."""

import linecache

import pytest
from outputs import summary
from scenarios import POCL
from stack_scenarios import application


def test_counts_and_times_match_the_solvers_own_table(work):
    command = "--N 1000 --solver opencl --n_mean 1 --profiling --Jx 16 --Jy 4 --Jz 4".split()
    result = work.record(application("llg3d"), *command, env=POCL)
    cells = (
        [cell.strip() for cell in line.split("|")] for line in (result.stdout + result.stderr).splitlines()
    )
    own = {row[0]: (int(row[1]), float(row[2])) for row in cells if len(row) == 5 and row[1].isdigit()}

    calls, times = summary(work, "name"), summary(work, "name", column="total_ns")
    kernels = {name.removeprefix("kernel_"): each for name, each in own.items() if name.startswith("kernel_")}
    assert kernels.keys() == {"predict", "correct_and_normalize", "sum_m1_weighted", "reduce_partial_sums"}
    kernels["rng_gen_philox4x32_normal"] = own["_compute_R_random"]
    for name, (count, seconds) in kernels.items():
        assert calls[name] == count >= 1000
        assert times[name] / 1e9 == pytest.approx(seconds, abs=1e-6)  # its table has six decimals

    functions = {
        key.split(" (")[0].split(".")[-1]: count
        for key, count in summary(work, "function").items()
        if "llg3d/" in key
    }
    assert functions["_xyz_average"] == 3 * own["_xyz_average"][0]  # two kernels and a copy
    assert "__call__" not in functions
    assert functions["_compute_R_random"] == 1000
    assert sum(functions.values()) == sum(calls.values())


def test_explain_finds_its_steps_and_the_gaps_before_its_own_lines(work):
    command = "--N 500 --solver opencl --n_mean 1 --Jx 16 --Jy 4 --Jz 4".split()
    work.record(application("llg3d"), *command, env=POCL)
    result = work.json("explain", "--all")
    assert result["steps"]["count"] == 500 and "the loop at llg3d/" in result["steps"]["basis"]
    (device,) = result["devices"]
    assert sum(part["ns"] for part in device["parts"]) == device["wall_ns"]
    assert "unknown" not in {part["cause"] for part in device["parts"]}
    steady = [part for part in device["parts"] if part["phase"] == "steady"]
    lines = {part["source"] for part in steady if part["cause"] == "kernel" and part["count"] > 1}
    assert len(lines) == 5
    assert lines <= {part["source"] for part in steady if part["cause"] == "launch_latency"}
    assert "build" in {part["cause"] for part in device["parts"] if part["phase"] == "start-up"}


def test_its_first_finding_is_the_random_numbers(work):
    work.record(application("llg3d"), "--N", 30, "--solver", "opencl", env=POCL)
    result = work.json("explain")
    first = result["advice"][0]
    assert result["steps"]["count"] == 30
    assert (
        first["title"].startswith("rng_gen_philox4x32_normal takes ") and first["title"] in result["headline"]
    )
    assert "fill_normal" in linecache.getline(
        first["source"].rpartition(":")[0], int(first["source"].rpartition(":")[2])
    )
