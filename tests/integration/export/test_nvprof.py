"""The nvvp file, as SQLite and the real nvprof read it."""

import sys
from decimal import Decimal

import pytest
from harness import SCRIPTS
from nvprof import NVPROF_NAMES, converted, needs_nvprof, nvprof_report, query

BYTES = {"B": 1, "KB": 1 << 10, "MB": 1 << 20, "GB": 1 << 30}


def test_the_usual_query_gives_the_kernels(work, sample):
    found = query(
        converted(work, sample.log),
        "SELECT _id_, start, end, (end-start) AS duration FROM CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL",
    )
    found.sort(key=lambda row: row[1])
    own = [command for command in sample.own["commands"] if command["kind"] == "kernel"]
    assert [row[3] for row in found] == [command["end"] - command["start"] for command in own]
    starts = [int(row["start_ns"]) for row in sample.rows if row["kind"] == "kernel"]
    assert len({row[1] - start for row, start in zip(found, starts, strict=True)}) == 1


def test_the_file_has_what_nvvp_needs_to_draw(work, sample):
    file = converted(work, sample.log)
    assert query(file, "SELECT version FROM Version") == [(12,)]
    kernels = query(
        file,
        """SELECT kernel_name.value, device_name.value FROM CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL kernel
           JOIN CUPTI_ACTIVITY_KIND_CONTEXT USING (contextId, deviceId)
           JOIN CUPTI_ACTIVITY_KIND_DEVICE device ON device.id = deviceId
           JOIN StringTable kernel_name ON kernel_name._id_ = kernel.name
           JOIN StringTable device_name ON device_name._id_ = device.name ORDER BY start""",
    )
    assert [name for name, _ in kernels] == ["scale"] * 7 + ["shift"] * 5 + ["stencil"] * 3
    assert all(sample.own["device"] in device for _, device in kernels)
    attributes = query(file, "SELECT attribute FROM CUPTI_ACTIVITY_KIND_DEVICE_ATTRIBUTE")
    assert {int.from_bytes(blob, "little") for (blob,) in attributes} >= {39, 81, 82}


def test_host_calls_are_closed_ranges(work, sample):
    ranges = query(
        converted(work, sample.log),
        """SELECT value, first.timestamp, last.timestamp FROM CUPTI_ACTIVITY_KIND_MARKER first
           JOIN StringTable ON StringTable._id_ = first.name
           LEFT JOIN CUPTI_ACTIVITY_KIND_MARKER last ON last.id = first.id AND last.flags = 4
           WHERE first.flags = 2""",
    )
    assert all(0 < start < end for _, start, end in ranges)
    names = [name for name, _, _ in ranges]
    assert (names.count("clEnqueueNDRangeKernel"), names.count("clBuildProgram")) == (15, 1)


@needs_nvprof
def test_nvprof_lists_the_same_rows_as_the_csv(work, sample):
    units, theirs = nvprof_report(work, converted(work, sample.log), "--print-gpu-trace")
    ours = [row for row in sample.rows if row["kind"] == "kernel" or row["kind"] in NVPROF_NAMES]
    assert [row["Name"] for row in theirs] == [NVPROF_NAMES.get(row["kind"], row["name"]) for row in ours]

    offsets, streams = set(), set()
    for their, our in zip(theirs, ours, strict=True):
        assert Decimal(their["Duration"]) == int(our["duration_ns"])
        offsets.add(Decimal(their["Start"]) - int(our["start_ns"]))
        streams.add((their["Stream"], our["queue"]))
        if our["bytes"]:
            assert float(their["Size"]) * BYTES[units["Size"]] == pytest.approx(int(our["bytes"]), rel=1e-3)
        for column in ("grid_x", "grid_y", "grid_z", "block_x", "block_y", "block_z"):
            if our[column]:
                assert their[column.replace("_", " ").title()] == our[column]
    assert len(offsets) == 1
    assert len(streams) == len({stream for stream, _ in streams}) == 2


@needs_nvprof
def test_nvprof_totals_two_processes_as_the_csv_does(work):
    for count, name in ((300, "first"), (200, "second")):
        work.record(sys.executable, SCRIPTS / "launch.py", count, name)
    _, rows = nvprof_report(work, converted(work, *work.logs()), "--print-gpu-summary")
    theirs = {row["Name"]: row for row in rows}
    for count, name in ((300, "first"), (200, "second")):
        total = sum(int(row["duration_ns"]) for row in work.kernels() if row["name"] == name)
        assert (int(theirs[name]["Calls"]), Decimal(theirs[name]["Time"])) == (count, total)
