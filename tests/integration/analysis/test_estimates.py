"""The summary of a sampled run, against the same program timed in full."""

import json
import re
import statistics

import pytest
from harness import BUILD
from outputs import folded
from scenarios import LAUNCH, POCL, fake

FIRST = 16
ADVICE = "CLPROF_SAMPLE=16"


def summary(work, *flags):
    return work.json("summary", *work.logs(), *flags)


def text(work):
    return work.clprof("summary", *work.logs()).stdout


def forget(work):
    for log in work.logs():
        log.unlink()


def test_the_estimate_agrees_with_full_timing_in_every_form(work):
    """The scripted driver's durations repeat every 50 commands."""
    # Its pauses add up to 20 ms or more, so that on no host does the wall time cap the 4.5 ms of work.
    program = (LAUNCH, "self_timed", 20_000, 10)
    work.record(*program, env=fake())
    (full,) = summary(work)["rows"]
    assert (full["timed"], full["estimated"], full["total_error_ns"]) == (20_000, False, 0)
    assert not re.search("~|Range|Timed|Sampled", text(work))
    forget(work)

    work.record(*program, env=fake() | {"CLPROF_SAMPLE": 50})
    found = summary(work)
    (row,), (device,) = found["rows"], found["devices"]
    assert (row["calls"], row["estimated"], row["exact_quantiles"]) == (20_000, True, False)
    assert (row["timed"], row["calls"] - row["timed"]) == (found["timed"], found["sampled_out"])
    assert row["total_ns"] == pytest.approx(full["total_ns"], rel=0.03)
    assert row["total_low_ns"] < row["total_ns"] < row["total_high_ns"]
    assert row["total_error_ns"] == max(
        row["total_high_ns"] - row["total_ns"], row["total_ns"] - row["total_low_ns"]
    )
    assert device["estimated"] and device["timed_busy_ns"] < row["total_ns"] / 20
    assert (
        device["busy_low_ns"]
        <= device["busy_ns"]
        == row["total_ns"]
        < device["busy_high_ns"]
        <= device["wall_ns"]
    )
    assert sum(folded(work).values()) == row["total_ns"]

    (cells,) = work.csv("summary", *work.logs())
    for column in (
        "calls",
        "timed",
        "total_ns",
        "total_error_ns",
        "total_low_ns",
        "total_high_ns",
        "estimated",
    ):
        assert json.loads(cells[column]) == row[column]
    shown = text(work)
    assert re.search(r"first +20,000 +\d+ +~4\.\d\d ms +[\d.]+ ms to [\d.]+ m?s", shown)
    assert "busy ~4." in shown and "Sampled:" in shown and "left out by sampling" in shown
    assert ADVICE not in shown


def test_the_estimated_busy_time_stops_at_the_wall_time(work):
    """On the scripted driver, only a command with an event takes time."""
    work.record(LAUNCH, "plain", 20_000, env=fake(longer_by_ns=10**9) | {"CLPROF_SAMPLE": 50})
    found = summary(work)
    (row,), (device,) = found["rows"], found["devices"]
    assert device["timed_busy_ns"] <= device["busy_ns"] <= device["busy_high_ns"] <= device["wall_ns"]
    assert row["total_ns"] < (row["timed"] + 2) * 10**9
    assert "wall time (100.0%)" in text(work)


def test_a_real_drivers_estimate_agrees_with_the_programs_own_times(work):
    result = work.record(LAUNCH, "self_timed", 8000, 0, env=POCL | {"CLPROF_SAMPLE": 4})
    own = [int(end) - int(start) for *_, start, end in map(str.split, result.stdout.splitlines())]
    (row,) = summary(work)["rows"]
    assert row["calls"] == len(own)
    deciles = statistics.quantiles(own, n=10)
    assert deciles[3] <= row["median_ns"] <= deciles[5]
    # Bernstein's bound, since one launch that was descheduled can outweigh all the others.
    later = own[FIRST:]
    deviation = statistics.stdev(later) * (3 * len(later)) ** 0.5
    assert abs(row["total_ns"] - sum(own)) < 6 * deviation + 36 * max(later)

    drawn = [
        int(each["duration_ns"]) for each in work.rows() if each["duration_ns"] and int(each["id"]) > FIRST
    ]
    assert row["total_ns"] <= sum(own[:FIRST]) + statistics.mean(drawn) * len(later) + 2
    assert row["total_low_ns"] / 2 < sum(own) < 2 * row["total_high_ns"]


def test_steps_of_a_sampled_run_say_what_they_leave_out(work):
    work.record(LAUNCH, "plain", 500, env=fake() | {"CLPROF_SAMPLE": 8})
    (log,) = work.logs()
    for form in ("csv", "json"):
        assert "timed commands only" in work.clprof("summary", log, "--by", "step", "--format", form).stderr
    assert "timed by their launches" in work.clprof("diff", log, log, "--by", "step").stderr


def test_with_nothing_timed_no_time_is_made_up(work):
    work.record(LAUNCH, "plain", 100, env=fake() | {"CLPROF_SAMPLE": 1_000_000})
    rows = work.rows()
    after = max(int(row["start_ns"]) for row in rows if row["start_ns"]) + 1
    found = summary(work, "--from", f"{after}ns")
    (row,) = found["rows"]
    assert (row["timed"], row["total_ns"], row["median_ns"]) == (0, 0, None)
    assert 0 < row["total_high_ns"] <= found["devices"][0]["wall_ns"] + after
    shown = work.clprof("summary", *work.logs(), "--from", f"{after}ns").stdout
    assert re.search(r"first +\d+ +0 +~0 ns +0 ns to ", shown)


@pytest.mark.parametrize(("launches", "is_advised"), [(50_000, True), (2_000, False)])
def test_sampling_is_suggested_for_a_run_of_many_short_commands(work, launches, is_advised):
    """The log is made up, so that the machine's load cannot space its commands out."""
    work.run(BUILD / "tests/bench/solver_log", "made-up.clprof", launches)
    assert (ADVICE in text(work)) == summary(work)["suggests_sampling"] == is_advised


def test_sampling_is_not_suggested_where_timing_is_cheap(work):
    work.record(LAUNCH, "plain", 50_000, env=POCL)
    assert not summary(work)["suggests_sampling"]
