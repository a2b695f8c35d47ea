"""Device times land on the host's axis whatever clock the driver uses, and bad ones are set aside."""

from itertools import pairwise

import pytest
from outputs import columns, counts, in_call_order
from scenarios import LAUNCH, POCL, fake

YEAR = 365 * 24 * 3600 * 10**9


@pytest.mark.parametrize(
    "driver",
    [
        pytest.param(POCL, id="PoCL"),
        pytest.param(fake(), id="host clock"),
        pytest.param(fake(offset_ns=55 * YEAR), id="wall clock"),
        pytest.param(fake(offset_ns=-140_000_000), id="behind"),
        pytest.param(fake(offset_ns=YEAR, drift_ppm=500), id="fast"),
        pytest.param(fake(offset_ns=YEAR, drift_ppm=-500), id="slow"),
    ],
)
def test_fit(work, driver):
    output = work.record(LAUNCH, "self_timed", 500, 4000, env=driver).stdout
    own = [[int(time) for time in line.split()] for line in output.splitlines()]
    rows = work.rows()
    assert rows == in_call_order(rows)
    assert {row["status"] for row in rows} == {"ok"}
    times = [{name: int(value) for name, value in row.items() if name.endswith("_ns")} for row in rows]

    assert [row["duration_ns"] for row in times] == [end - start for _, _, start, end in own]
    assert all(row["end_ns"] - row["start_ns"] == row["duration_ns"] for row in times)
    assert all(row["start_ns"] >= row["call_start_ns"] for row in times)
    assert all(later["start_ns"] >= earlier["end_ns"] for earlier, later in pairwise(times))
    # The driver stamps `queued` inside the call. Drift left unfitted would be 100 us by the end.
    assert max(row["queued_ns"] - row["call_end_ns"] for row in times) < 10_000


def test_timer_stuck_at_zero(work):
    work.record(LAUNCH, "plain", 20, env=fake(stuck=1))
    assert counts(work, "launched", "timed", "invalid") == (20, 0, 20)
    rows = work.rows()
    assert rows == in_call_order(rows)
    assert set(columns(rows, "status", "start_ns", "duration_ns")) == {("invalid", "", "")}


@pytest.mark.parametrize("fault", ["end_before_start", "zeros", "unwritten", "refused"])
def test_impossible_times_are_flagged_and_left_out_of_totals(work, fault):
    work.record(LAUNCH, "plain", 20, env=fake(fault=fault))
    assert columns(work.rows(), "status") == [("ok",), ("invalid",)] * 10
    assert counts(work, "timed", "invalid") == (10, 10)
    (total,) = work.csv("summary", *work.logs())
    assert int(total["total_ns"]) == sum(200 + number for number in range(0, 20, 2))


def test_start_before_submit_keeps_its_duration(work):
    work.record(LAUNCH, "plain", 20, env=fake(fault="start_before_submit"))
    assert columns(work.rows(), "status", "duration_ns") == [
        ("ok", str(200 + number)) for number in range(20)
    ]
