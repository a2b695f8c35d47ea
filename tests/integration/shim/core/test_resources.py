"""The library takes little from the program, and leaves nothing behind."""

import os
import sys
import time

import pytest
from harness import PROGRAMS, SCRIPTS, SHIM
from outputs import complaints, counts, shown
from scenarios import FRAGILE, LAUNCH, fake, tails, unchanged_output


def test_it_works_beside_an_allocator_that_lacks_some_functions(work):
    work.run(LAUNCH, "plain", 100, env=fake() | {"LD_PRELOAD": f"{SHIM}:{PROGRAMS}/libown_allocator.so"})
    assert counts(work, "timed", "complete") == (100, True)


def test_our_threads_take_little_address_space(work):
    """Each that used malloc would take 64 MiB. The one that releases the driver's events has to."""

    def mebibytes(run):
        steps = (20_000, "sleep 0.2; grep VmSize /proc/$PPID/status")
        output = run(FRAGILE, "in_turn", *steps, env=fake() | {"CLPROF_STACKS": "off"}).stdout
        return int(output.split()[1]) / 1024

    assert mebibytes(work.record) - mebibytes(work.run) < 120


def test_large_thread_local_arrays_leave_our_threads_their_stacks(work):
    source = "__thread char room[1020 << 10]; char *use() { return room; }"
    work.run("gcc", "-shared", "-fPIC", "-xc", "-", "-o", "large.so", input=source)
    work.run(LAUNCH, "plain", 100, env=fake() | {"LD_PRELOAD": f"{SHIM}:./large.so"})
    assert counts(work, "timed", "complete") == (100, True)


def test_the_hosts_table_of_descriptors_is_left_only_once(work):
    """Each time, the kernel holds the program's files for an instant, and so their locks."""
    trace = (
        "strace",
        "-f",
        "-qq",
        "-e",
        "trace=close_range,unshare",
        "-o",
        "calls",
        "-E",
        f"LD_PRELOAD={SHIM}",
    )
    work.run(*trace, LAUNCH, "plain", 100, env=fake() | {"CLPROF_STACKS": "off"})
    assert (work.folder / "calls").read_text().count("CLOSE_RANGE_UNSHARE") == 1


def test_a_program_that_reaps_every_child_meets_none_of_ours(work):
    env = fake() | {"COMPUTE_PROFILE": 1, "COMPUTE_PROFILE_LOG": "old-%p.log"}
    assert shown(unchanged_output(work, FRAGILE, "reaping", env=env)) == {"strangers": "0"}
    assert tails(work) == []
    assert [log.read_text().count("method=[ first ]") for log in work.folder.glob("old-*.log")] == [10] * 10


@pytest.mark.parametrize("status", [0, 3])
def test_writing_a_compute_profile_log_keeps_the_status_and_the_buffered_output(work, status):
    script = "import bare_opencl as cl, ctypes; cl.launch(*cl.sized(1)); libc = ctypes.CDLL(None); "
    script += f"libc.puts(b'a'); libc.exit({status})"
    env = fake() | {"COMPUTE_PROFILE": 1, "COMPUTE_PROFILE_LOG": "old.log", "PYTHONPATH": SCRIPTS}
    assert work.record(sys.executable, "-B", "-c", script, env=env, status=status).stdout == "a\n"
    assert "method=[ tick ]" in (work.folder / "old.log").read_text()


def test_the_buffer_file_is_small(work):
    command = "du -k /dev/shm/clprof-*-$PPID"
    assert int(work.record(FRAGILE, "in_turn", 100, command, env=fake()).stdout.split()[0]) < 400


def test_a_later_recording_removes_the_buffer_file_of_a_log_that_has_gone(work):
    work.record(FRAGILE, "in_turn", 100, "kill -9 $PPID", env=fake(), status=-9)
    (log,), (tail,) = work.logs(), tails(work)
    log.unlink()
    os.utime(tail, (time.time() - 60,) * 2)
    assert complaints(work.record(LAUNCH, "plain", 1, env=fake())) == []
    assert tails(work) == []
