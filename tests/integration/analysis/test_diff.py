"""`diff` on real runs. The rules for noise are tested on made-up ones, in tests/unit."""

import json
import shutil
import sys

import pytest
from harness import SCRIPTS, Workspace
from scenarios import LAUNCH, POCL, fake

KEYS = "name line function operator range step queue device rank call".split()


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """Two runs of a program, one with ten times the launches."""
    work = Workspace(tmp_path_factory.mktemp("runs"))
    for name, launches in [("short", 2000), ("long", 20_000)]:
        work.record(sys.executable, SCRIPTS / "launch.py", launches, env=POCL | {"CLPROF_OUTPUT": f"{name}/"})
    return work


def compared(runs, *arguments, status=0):
    return runs.json("diff", *arguments, status=status)


@pytest.mark.parametrize("key", KEYS)
def test_every_key_pairs_the_rows_of_two_processes(runs, key):
    rows = [row for row in compared(runs, "short", "long", "--by", key)["rows"] if row["name"] != "warm-up"]
    assert rows and all(row["old_calls"] and row["new_calls"] for row in rows)


def test_totals_are_the_summarys(runs):
    rows = runs.csv("diff", "short", "long")
    for side, run in [("old", "short"), ("new", "long")]:
        summary = runs.csv("summary", run)
        assert {row["name"]: row[f"{side}_total_ns"] for row in rows} == {
            row["name"]: row["total_ns"] for row in summary
        }


def test_the_gate_fails_only_on_a_regression_over_its_limit(work):
    """Real durations would make this a timed test, so they are written down, as the old driver did."""
    for name, microseconds in [("fast", 100), ("again", 100.5), ("slow", 120)]:
        rows = (f"method=[ solve ] gputime=[ {microseconds + i % 3} ] cputime=[ 5 ]\n" for i in range(99))
        header = "# CUDA_PROFILE_LOG_VERSION 2.0\n# CUDA_DEVICE 0 Card\nmethod,gputime,cputime\n"
        (work.folder / name).write_text(header + "".join(rows))

    assert "slower" in work.clprof("diff", "fast", "slow").stdout
    failed = work.clprof("diff", "fast", "slow", "--fail-over", "5", status=1)
    assert "slower by more than 5%: solve: 10.0 ms to 12.0 ms (+19.8%)" in failed.stderr
    over = compared(work, "fast", "slow", "--fail-over", "5%", status=1)["regressions"]
    assert over == ["solve", "all device time"]
    assert compared(work, "fast", "slow", "--fail-over", "25")["regressions"] == []
    assert compared(work, "slow", "fast", "--fail-over", "5")["whole"]["verdict"] == "faster"
    assert compared(work, "fast", "again", "--fail-over", "0")["whole"]["verdict"] == "same"


def test_a_run_with_nothing_in_it_does_not_pass_the_gate(runs):
    result = runs.clprof("diff", "short", "long", "--name", "absent", "--fail-over", "5", status=1)
    assert "short: no timed commands" in result.stderr


def test_a_damaged_run_is_named(runs, work):
    (log,) = (runs.folder / "long").iterdir()
    shutil.copy(log, work.folder / "whole.clprof")
    (work.folder / "cut.clprof").write_bytes(log.read_bytes()[:100_000])
    result = work.clprof("diff", "whole.clprof", "cut.clprof", "--format", "json")
    assert "cut.clprof" in result.stderr and "cut short" in result.stderr
    assert not json.loads(result.stdout)["complete"]
    gate = work.clprof("diff", "whole.clprof", "cut.clprof", "--fail-over", "1000", status=1)
    assert "cut.clprof: part of this run is missing" in gate.stderr


def test_a_missing_rank_does_not_pass_the_gate(work):
    for run, ranks in [("whole", [0, 1]), ("half", [0])]:
        for rank in ranks:
            env = fake() | {"RANK": rank, "WORLD_SIZE": 2, "CLPROF_OUTPUT": f"{run}/"}
            work.record(LAUNCH, "plain", 50, env=env)
    gate = work.clprof("diff", "whole", "half", "--fail-over", "5", status=1)
    assert "no readable log for rank 1" in gate.stderr and "half: part of this run is missing" in gate.stderr
    (rank_0,) = (work.folder / "half").iterdir()
    assert compared(work, rank_0, rank_0, "--fail-over", "5")["complete"]


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["short"], 2, "OLD and NEW"),
        (["short", "long", "long"], 2, "OLD and NEW"),
        (["short", "long", "--fail-over", "much"], 2, "--fail-over"),
        (["short", "long", "--fail-over", "nan"], 2, "--fail-over"),
        (["short", "absent"], 1, "absent: cannot open"),
    ],
)
def test_bad_arguments(runs, arguments, status, words):
    assert words in runs.clprof("diff", *arguments, status=status).stderr
