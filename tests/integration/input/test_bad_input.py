"""Inputs that cannot be read, or only in part, and outputs that cannot be written."""

import os
import signal
import struct
import subprocess

import pytest
from harness import TOOL, limit_file_size

# From src/log/format.hpp.
SLOT_SIZE, FILE_HEADER_SIZE, CHUNK_HEADER_SIZE = 64 * 1024, 128, 32
MAJOR_AT, MINOR_AT, FEATURES_AT, FILE_ID_AT, HEADER_CRC_AT = 8, 10, 16, 24, 60

READERS = [["summary"], ["info"], ["convert", "-o", "out.csv"], ["convert", "-o", "out.nvvp"]]
each_output = pytest.mark.parametrize("output", ["out.csv", "out.nvvp"])


def crc32c(data):
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ (0x82F63B78 if crc & 1 else 0)
    return crc ^ 0xFFFFFFFF


def with_header_field(log, offset, layout, value):
    log = bytearray(log)
    struct.pack_into(layout, log, offset, value)
    struct.pack_into("<I", log, HEADER_CRC_AT, crc32c(log[:HEADER_CRC_AT]))
    return bytes(log)


def flipped(log, offset):
    return log[:offset] + bytes([log[offset] ^ 0xFF]) + log[offset + 1 :]


def timed(rows):
    columns = ("call_start_ns", "duration_ns")
    return {tuple(int(row[column]) for column in columns) for row in rows if row["status"] == "ok"}


def assert_refused(work, name, reason):
    before = work.files()
    for reader in READERS:
        result = work.clprof(*reader, name, status=1)
        (line,) = result.stderr.splitlines()
        assert name in line and reason in line.lower()
        assert result.stdout == "" and work.files() == before


UNREADABLE = {
    "empty": (lambda log: b"", "empty"),
    "text": (lambda log: b"name,duration\nscale,12\n", "not a"),
    "program": (lambda log: TOOL.read_bytes()[:100_000], "not a"),
    "zeros": (lambda log: bytes(len(log)), "not a"),
    "cut in the header": (lambda log: log[: FILE_HEADER_SIZE // 2], "cut short"),
    "damaged header": (lambda log: flipped(log, FILE_ID_AT), "damaged"),
    "newer version": (lambda log: with_header_field(log, MAJOR_AT, "<H", 2), "newer"),
    "newer feature": (lambda log: with_header_field(log, FEATURES_AT, "<Q", 1 << 40), "newer"),
}


@pytest.mark.parametrize("case", UNREADABLE)
def test_an_unreadable_file_gets_one_line(work, sample, case):
    spoil, reason = UNREADABLE[case]
    assert_refused(work, work.save("bad.clprof", spoil(sample.log.read_bytes())), reason)


def test_a_missing_file_gets_one_line(work):
    assert_refused(work, "missing.clprof", "no such file")


def test_a_folder_without_logs_gets_one_line(work):
    (work.folder / "vacant").mkdir()
    assert_refused(work, "vacant", "no clprof logs")


def test_a_pipe_gets_one_line_and_no_hang(work):
    os.mkfifo(work.folder / "pipe.clprof")
    assert_refused(work, "pipe.clprof", "not a regular file")


def test_no_input_and_no_log_gets_one_line(work):
    (line,) = work.clprof("summary", status=1).stderr.splitlines()
    assert "clprof run" in line or "LD_PRELOAD" in line


def test_a_newer_minor_version_is_read(work, sample):
    assert (
        work.rows(work.save("bad.clprof", with_header_field(sample.log.read_bytes(), MINOR_AT, "<H", 99)))
        == sample.rows
    )


def test_an_empty_log_in_a_folder_is_named_and_the_others_are_read(work, sample):
    work.save("rank0.clprof", sample.log.read_bytes())
    work.save("rank1.clprof", b"")
    assert work.rows(".") == sample.rows
    assert "rank1.clprof" in work.clprof("summary", ".").stderr
    assert work.info(".")["complete"] is False


@pytest.mark.parametrize("offset", [0, CHUNK_HEADER_SIZE + 1000], ids=["chunk header", "records"])
def test_damage_costs_one_chunk_and_is_reported(work, fixed_sample, offset):
    log = fixed_sample.log.read_bytes()
    assert len(log) > 4 * SLOT_SIZE
    # The second chunk of the first thread.
    starts = range(SLOT_SIZE, len(log), SLOT_SIZE)
    start = next(at for at in starts if struct.unpack_from("<IQ", log, at + 4) == (1, 1))
    name = work.save("bad.clprof", flipped(log, start + offset))

    whole, left = timed(fixed_sample.rows), timed(work.rows(name))
    assert left < whole
    assert {min(whole), max(whole)} <= left
    full_chunks = len(log) // SLOT_SIZE - 3
    assert len(whole - left) <= len(whole) / full_chunks

    for reader in READERS:
        result = work.clprof(*reader, name)
        assert "damaged" in result.stdout + result.stderr
    assert work.info(name)["complete"] is False
    work.clprof("info", "--strict", name, status=1)


def test_a_cut_log_gives_all_before_the_cut(work, fixed_sample):
    log, whole = fixed_sample.log.read_bytes(), timed(fixed_sample.rows)
    earlier = set()
    for size in (SLOT_SIZE + 1000, 2 * SLOT_SIZE, 2 * SLOT_SIZE + 5001, 4 * SLOT_SIZE + 7):
        name = work.save("bad.clprof", log[:size])
        left = timed(work.rows(name))
        assert earlier <= left < whole
        assert left != earlier or size < 2 * SLOT_SIZE
        assert work.info(name)["complete"] is False
        earlier = left
    result = work.clprof("summary", name)
    assert "cut short" in result.stdout + result.stderr


def test_no_cut_or_flipped_byte_crashes_or_invents_a_time(work, sample):
    log, whole = sample.log.read_bytes(), {row["duration_ns"] for row in sample.rows}
    used = [offset for offset, byte in enumerate(log) if byte]
    for offset in used[:: max(1, len(used) // 60)]:
        for content in (log[:offset], flipped(log, offset)):
            result = work.clprof(
                "convert", work.save("bad.clprof", content), "--to", "csv", "-o", "-", status=None
            )
            assert result.returncode in (0, 1), (offset, result.stderr)
            if result.returncode == 0:
                assert {line.split(",")[3] for line in result.stdout.splitlines()[1:]} <= whole | {""}, offset
            else:
                assert len(result.stderr.splitlines()) == 1 and "bad.clprof" in result.stderr, offset


@pytest.mark.parametrize("format", ["csv", "nvvp"])
@pytest.mark.parametrize("output", ["run.clprof", "./run.clprof", "symbolic", "hard"])
def test_an_input_is_never_overwritten(work, sample, format, output):
    log = work.folder / work.save("run.clprof", sample.log.read_bytes())
    (work.folder / "symbolic").symlink_to(log)
    os.link(log, work.folder / "hard")
    for inputs in ([log.name], ["."], []):
        result = work.clprof("convert", *inputs, "--to", format, "-o", output, status=None)
        assert result.returncode in (1, 2) and output in result.stderr
        assert log.read_bytes() == (work.folder / output).read_bytes() == sample.log.read_bytes()


@each_output
def test_an_output_in_a_missing_folder_gets_one_line(work, sample, output):
    (line,) = work.clprof("convert", sample.log, "-o", f"missing/{output}", status=1).stderr.splitlines()
    assert f"missing/{output}" in line
    assert work.files() == []


@each_output
@pytest.mark.parametrize("handling", [signal.SIG_IGN, signal.SIG_DFL], ids=["error", "signal"])
def test_a_write_that_fails_halfway_leaves_the_old_output(work, fixed_sample, output, handling):
    work.save(output, b"an earlier result")
    result = work.clprof(
        "convert", fixed_sample.log, "-o", output, preexec_fn=limit_file_size(200_000, handling), status=1
    )
    assert len(result.stderr.splitlines()) == 1
    assert work.files() == [output]
    assert (work.folder / output).read_bytes() == b"an earlier result"


@pytest.mark.parametrize("reader", [["summary"], ["info"], ["convert", "--to", "csv", "-o", "-"]], ids=str)
def test_a_full_stdout_is_a_failure(work, sample, reader):
    with open("/dev/full", "w") as full:
        streams = {"capture_output": False, "stdout": full, "stderr": subprocess.PIPE}
        assert "No space left" in work.clprof(*reader, sample.log, status=1, **streams).stderr
