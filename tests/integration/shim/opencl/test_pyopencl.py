"""Python programs: each command is counted once, with the driver's own times."""

import json
import sys
from collections import Counter

import pytest
from harness import EXAMPLE, SCRIPTS, SYSTEM_PYTHON
from outputs import in_call_order

each_pyopencl = pytest.mark.parametrize("python", [SYSTEM_PYTHON, sys.executable], ids=["debian", "wheel"])


@each_pyopencl
def test_rows_equal_the_programs_own_events(work, python):
    own = json.loads(work.record(python, SCRIPTS / "mixed_commands.py").stdout)
    has_renamed_loader = any(name.startswith("libOpenCL-") for name in own["loaders"])
    assert has_renamed_loader == (python != SYSTEM_PYTHON), "not the PyOpenCL that this case is for"

    rows = in_call_order(work.rows())
    assert len(rows) == len(own["commands"]) == 21
    for row, command in zip(rows, own["commands"], strict=True):
        assert (row["kind"], row["status"], row["api"]) == (command["kind"], "ok", "opencl")
        assert int(row["duration_ns"]) == command["end"] - command["start"]
        if command["name"]:
            assert row["name"] == command["name"]
        if command["bytes"]:
            assert int(row["bytes"]) == command["bytes"]


@each_pyopencl
def test_a_queue_without_profiling_is_timed(work, python):
    assert work.record(python, SCRIPTS / "launch.py", 250).stdout == "launched 250\n"
    assert Counter((row["name"], row["status"]) for row in work.rows()) == {("tick", "ok"): 250}


@each_pyopencl
def test_the_example_prints_the_same_and_is_recorded_whole(work, python):
    alone = work.run(python, EXAMPLE)
    assert work.logs() == []
    recorded = work.record(python, EXAMPLE)
    assert recorded.stdout == alone.stdout
    (log,) = work.logs()
    assert recorded.stderr.count(log.name) == 1

    rows = work.rows()
    assert Counter(row["name"] if row["kind"] == "kernel" else row["kind"] for row in rows) == {
        "diffuse": 200,
        "heat_edge": 200,
        "copy_h2d": 1,
        "copy_d2h": 4,
    }
    info = work.info()
    assert (info["complete"], info["launched"], info["timed"], info["in_flight"]) == (True, 405, 405, [])


def test_geometry_is_what_the_program_asked_for(sample):
    def shape(name, column):
        row = next(row for row in sample.rows if row["name"] == name)
        return [row[f"{column}_{axis}"] for axis in "xyz"]

    assert shape("stencil", "global") == ["64", "16", "1"]
    assert shape("stencil", "grid") == ["8", "4", "1"]
    assert shape("stencil", "block") == ["8", "4", "1"]
    assert {row["dynamic_shared_bytes"] for row in sample.rows if row["name"] == "stencil"} == {"128"}
    assert shape("shift", "global") == ["1024", "1", "1"]
    assert shape("shift", "grid") == shape("shift", "block") == ["", "", ""]


def test_commands_stay_on_their_own_queues(sample):
    pairs = {
        (row["queue"], command["queue"])
        for row, command in zip(in_call_order(sample.rows), sample.own["commands"], strict=True)
    }
    assert len(pairs) == len({ours for ours, _ in pairs}) == 2


def test_times_are_on_one_axis_and_in_order(sample, long_sample):
    for rows in (sample.rows, long_sample.rows):
        starts = [int(row["start_ns"]) for row in rows]
        assert starts == sorted(starts)
        for row in rows:
            times = [int(row[f"{name}_ns"]) for name in ("call_start", "queued", "submit", "start", "end")]
            assert times == sorted(times) and times[0] >= 0, row
            assert int(row["end_ns"]) - int(row["start_ns"]) == int(row["duration_ns"])


@pytest.mark.parametrize("loader", ["libOpenCL.so.1", "/usr/lib/x86_64-linux-gnu/libOpenCL.so.1"])
def test_ctypes_is_counted_once(work, loader):
    assert work.record(sys.executable, SCRIPTS / "ctypes_launch.py", loader).stdout == "9\n"
    assert [(row["call"], row["status"]) for row in work.rows()] == [
        ("clEnqueueWriteBuffer", "ok"),
        *[("clEnqueueNDRangeKernel", "ok")] * 9,
        ("clEnqueueReadBuffer", "ok"),
    ]
    assert {row["name"] for row in work.kernels()} == {"increment"}
