"""When the log cannot be written, the host goes on, and the loss is counted and said once."""

import os
import subprocess

import pytest
import scenarios
from harness import BUILD, HOST_BUILD, limit_file_size
from outputs import complaints, counts
from scenarios import ENDURANCE, LAUNCH, LIFECYCLE, fake

COMMANDS = 100_000

# ThreadSanitizer takes all threads to share one table of descriptors. To it, the log's growing for a sample
# races with the host's use of the same number.
QUIET_UNDER_SANITIZERS = {} if HOST_BUILD == BUILD else {"CLPROF_HOST_RATE": 0}


def record_too_much(work, env, **options):
    result = work.record(LAUNCH, "plain", COMMANDS, env=fake() | env, **options)
    assert result.stdout == f"launched: {COMMANDS}\n"
    return result


def record_from_threads(work, env, scenario="launch", **options):
    return work.record(ENDURANCE, scenario, COMMANDS // 8, env=fake() | env, **options)


either_host = pytest.mark.parametrize("record", [record_too_much, record_from_threads])


def assert_stopped(work, log, result, cause):
    (warning,) = complaints(result)
    assert cause in warning
    info = work.info(log)
    assert info["launched"] + info["dropped"] == COMMANDS
    assert info["timed"] + info["untimed"] + info["unfinished"] == info["launched"]
    assert info["dropped"] > 0
    assert not info["complete"]
    return info


@pytest.fixture
def small_disk(work):
    with scenarios.small_disk(work, "300k") as folder:
        yield folder


@either_host
def test_disk_fills(work, record):
    """The disk has a slot for each thread, and is still too small for a log that keeps the latest."""
    with scenarios.small_disk(work, "1400k") as disk:
        result = record(work, {"CLPROF_OUTPUT": disk})
        assert assert_stopped(work, disk, result, "No space left on device")["launched"] > 0


def test_disk_is_full_from_the_start(work, small_disk):
    (small_disk / "filler").write_bytes(bytes(300 * 1024))
    result = record_too_much(work, {"CLPROF_OUTPUT": small_disk})
    assert result.stderr.count("No space left on device") == 1
    assert os.listdir(small_disk) == ["filler"]


@either_host
def test_file_size_limit(work, record):
    result = record(work, {}, preexec_fn=limit_file_size(300_000))
    assert assert_stopped(work, *work.logs(), result, "ulimit -f")["launched"] > 0


def test_file_size_limit_of_zero_with_stderr_in_a_file(work):
    with open(work.folder / "messages", "w") as messages:
        streams = {"capture_output": False, "stdout": subprocess.PIPE, "stderr": messages}
        record_too_much(work, {}, preexec_fn=limit_file_size(0), **streams)
    assert work.logs() == []


@pytest.mark.parametrize("kib", [4, 100, 700])
def test_size_cap(work, kib):
    result = record_too_much(work, {"CLPROF_MAX_SIZE": f"{kib}K"})
    (log,) = work.logs()
    assert log.stat().st_size <= kib * 1024
    info = assert_stopped(work, log, result, "CLPROF_MAX_SIZE")
    assert info["timed"] > 0 or kib <= 128  # one slot has the definitions, and the next the calls


@pytest.mark.parametrize("folder", ["/proc/self/", "/dev/null/logs/"])
def test_unwritable_folder(work, folder):
    error, total = record_too_much(work, {"CLPROF_OUTPUT": folder}).stderr.splitlines()
    assert error.startswith(f"clprof: error: cannot create {folder}")
    assert total == f"clprof: {COMMANDS} commands were not recorded"


def test_host_closes_every_descriptor(work):
    work.record(LIFECYCLE, "close_descriptors_and_move", env=fake() | QUIET_UNDER_SANITIZERS)
    assert counts(work, "timed", "complete") == (20_010, True)


def test_host_closes_every_descriptor_while_threads_launch(work):
    record_from_threads(work, {}, "close_descriptors")
    assert counts(work, "timed", "complete") == (COMMANDS, True)


def test_host_reuses_the_logs_descriptor(work):
    work.record(LIFECYCLE, "reuse_descriptors", env=fake() | QUIET_UNDER_SANITIZERS)
    assert (work.folder / "data").read_bytes() == b""
    assert counts(work, "timed", "complete") == (20_010, True)


def test_warning_stays_out_of_a_file_that_took_stderrs_place(work):
    work.record(LIFECYCLE, "reuse_descriptors", env=fake() | {"CLPROF_MAX_SIZE": "128K"})
    assert (work.folder / "data").read_bytes() == b""
    assert work.info()["dropped"] > 0


def test_nobody_reads_stderr(work):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "w") as broken:
        record_too_much(work, {}, capture_output=False, stdout=subprocess.PIPE, stderr=broken)
    assert counts(work, "timed", "complete") == (COMMANDS, True)


def test_stderr_is_closed(work):
    record_too_much(work, {}, preexec_fn=lambda: os.close(2))
    assert counts(work, "timed", "complete") == (COMMANDS, True)
