"""clprof's own work on the program's threads is in the log, and never passes for the program's calls."""

import json
import sys

from harness import SCRIPTS
from nvprof import converted, query
from scenarios import LAUNCH, POCL, fake

SYNC = "clprof: waiting for CLPROF_SYNC"


def slices(work):
    events = json.loads(work.clprof("convert", *work.logs(), "--to", "chrome", "-o", "-").stdout)
    return [event for event in events["traceEvents"] if event["ph"] == "X"]


def own_slices(work):
    return [each for each in slices(work) if each["name"].startswith("clprof")]


def test_opening_the_log_comes_before_the_first_call(work):
    work.record(LAUNCH, "plain", 3, env=fake())
    (opening,) = [each for each in own_slices(work) if each["name"] == "clprof: opening the log"]
    (build,) = [each for each in slices(work) if each["name"] == "clBuildProgram"]
    assert opening["tid"] == build["tid"]
    assert opening["ts"] + opening["dur"] <= build["ts"]
    assert all(each["cat"] == "profiler" and each["dur"] >= 100 for each in own_slices(work))
    assert work.info()["launched"] == 3


def test_the_waits_of_sync_are_ours_in_every_viewer(work):
    # Short waits are not logged, and the one behind a user event cannot be short.
    work.record(sys.executable, SCRIPTS / "debugged.py", "gated", env=POCL | {"CLPROF_SYNC": 1})
    assert 1 <= [each["name"] for each in own_slices(work)].count(SYNC) <= 2
    assert "clprof:" not in work.clprof("convert", *work.logs(), "--to", "compute-profile", "-o", "-").stdout

    file = converted(work, *work.logs())
    assert query(file, "SELECT * FROM CUPTI_ACTIVITY_KIND_DRIVER") == []
    domains = """SELECT DISTINCT domain.value FROM CUPTI_ACTIVITY_KIND_MARKER marker
                 JOIN StringTable name ON name._id_ = marker.name
                 JOIN StringTable domain ON domain._id_ = marker.domain WHERE name.value = ?"""
    assert query(file, domains, SYNC) == [("clprof",)]


def test_none_is_logged_outside_the_window(work):
    work.record(LAUNCH, "plain", 3, env=fake() | {"CLPROF_START": "1h"})
    assert slices(work) == []


def test_a_command_that_is_collected_while_its_stack_is_read_is_not_lost(work):
    """The background thread starts meanwhile, so its completion may bear an earlier time than that work."""
    work.save("p.py", "from bare_opencl import *\nlaunch(*sized(1))\n")
    for _ in range(40):
        work.record(sys.executable, "p.py", env=fake() | {"CLPROF_STACKS": "full", "PYTHONPATH": SCRIPTS})
    assert [row["status"] for row in work.rows()] == ["ok"] * 40
