"""Logs that released versions wrote. Never regenerate these: add a sample for each new format version.

No version wrote v1.99-later. It has records, fields, kinds, flags, an API and status words that a later one
might add, and its CSV was worked out from the format's specification.
"""

import lzma

import pytest
from harness import DATA, table
from outputs import raw_waits, wait_arrows

SAMPLES = sorted(DATA.glob("v*.clprof"))


def test_there_are_samples():
    assert {
        "v1.0-opencl",
        "v1.0-cuda",
        "v1.1-opencl",
        "v1.2-pytorch",
        "v1.3-opencl",
        "v1.3-cuda",
        "v1.3-rank0",
        "v1.3-rank1",
        "v1.3-sources",
        "v1.3-native",
        "v1.4-opencl",
        "v1.4-tensors",
        "v1.4-context",
        "v1.5-notebook",
        "v1.6-waits",
        "v1.6-rank0",
        "v1.6-rank1",
        "v1.99-later",
    } <= {sample.stem for sample in SAMPLES}


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda sample: sample.stem)
def test_a_frozen_log_opens_whole(work, sample):
    expected = table(sample.with_suffix(".csv").read_text())
    assert [{name: row[name] for name in expected[0]} for row in work.rows(sample)] == expected
    assert work.info(sample)["complete"] is True


@pytest.mark.parametrize(
    ("sample", "expected"),
    [
        ("v1.4-opencl", [32_014_655, None, 0]),
        ("v1.4-tensors", [99_831_296, 117_440_512, 69_243_392]),
        ("v1.4-context", [17_170_240, None, 14_000_000]),
    ],
)
def test_a_frozen_log_has_its_memory(work, sample, expected):
    (device,) = work.json("memory", DATA / f"{sample}.clprof", "--at", "end")["devices"]
    assert [device[key] for key in ("peak_bytes", "reserved_bytes", "held_bytes")] == expected


@pytest.mark.parametrize("format", ["nvvp", "perfetto", "chrome", "compute-profile", "folded", "pstats"])
def test_a_later_log_converts_to_every_format(work, format):
    work.clprof("convert", DATA / "v1.99-later.clprof", "--to", format, "-o", "out")
    assert b"blur" in (work.folder / "out").read_bytes()


@pytest.mark.parametrize(
    ("sample", "waits"),
    [
        ("v1.3-opencl", {("produce", "consume"): 1, ("clSetUserEventStatus", "consume"): 1}),
        ("v1.3-cuda", {("produce", "consume"): 1}),
    ],
)
def test_a_frozen_log_keeps_its_waits(work, sample, waits):
    assert wait_arrows(work, DATA / f"{sample}.clprof") == waits


def test_frozen_logs_keep_their_samples_and_collectives(work):
    ranks = DATA / "v1.3-rank0.clprof", DATA / "v1.3-rank1.clprof"
    first = work.json("summary", "--host", ranks[1])["rows"][0]
    assert (first["name"], first["blocked_ns"]) == ("read_input (/tmp/sample/mpi_steps.py:13)", 1_007_335_427)
    assert [row["waited_for_ns"] for row in work.json("summary", "--by", "rank", *ranks)["rows"]] == [
        12_293,
        901_710_829,
    ]


@pytest.mark.parametrize(
    ("sample", "text"),
    [
        ("v1.3-sources", "solver.step()  # as it was"),
        ("v1.5-notebook", "None)  # as it was"),
        ("v1.3-native", "// as it was"),
    ],
)
def test_a_frozen_log_keeps_its_lines_text(work, sample, text):
    command = ["summary", DATA / f"{sample}.clprof", "--by", "line"]
    assert text in work.clprof(*command, env={"CLPROF_REDACT": 0}).stdout
    assert "as it was" not in work.clprof(*command).stdout


def test_a_frozen_log_keeps_how_its_run_ended(work):
    info = work.json("info", DATA / "v1.6-waits.clprof")
    assert info["logs"][0]["exit_status"] == 3
    assert [(each["source"], each["error"]) for each in info["failed_builds"]] == [
        ("/tmp/sample/waits.py:13", -11)
    ]


@pytest.mark.parametrize(
    ("sample", "records"),
    [
        ("v1.6-waits", ["blocked", "blocked", "flushed", "polled"]),
        ("v1.6-rank1", ["message", "message", "request", "collective"]),
    ],
)
def test_a_frozen_log_keeps_what_its_calls_waited_for(work, sample, records):
    work.save("run.clprof", (DATA / f"{sample}.clprof").read_bytes())
    assert [each["record"] for each in raw_waits(work) if each["record"] != "call"] == records


def test_a_frozen_log_that_has_wrapped_keeps_its_totals_and_its_latest(work):
    """The totals are those that the program printed."""
    log = work.save("wrapped.clprof", lzma.decompress((DATA / "v1.5-wrapped.clprof.xz").read_bytes()))
    summary = work.json("summary", log)
    assert summary["complete"] and summary["overwritten"] == 84_405
    assert [(row["calls"], row["total_ns"]) for row in summary["rows"]] == [
        (125_000, 107_080_038),
        (2500, 441_621),
    ]
    assert [row["bytes"] for row in work.json("memory", log)["rows"]] == [50_000, 1000]
    rows = work.rows(log)
    in_calls = sum(int(row["call_end_ns"]) - int(row["call_start_ns"]) for row in rows)
    assert (len(rows), sum(int(row["duration_ns"]) for row in rows), in_calls) == (43095, 42569085, 83199308)
