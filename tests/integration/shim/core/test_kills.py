"""A host with eight threads is killed at seeded random moments, and its log is held to its own counts."""

import random
import signal
from array import array

import pytest
from scenarios import ENDURANCE, fake, tails

# In microseconds, well over the flush period of 50 ms. The later ones are for a machine that stalls.
LATE_DELAYS = (150_000, 400_000, 900_000, 900_000)


def killed_runs(work, scenario, runs, longest_delay, io):
    delays = random.Random(f"{scenario} {io}")
    return (killed_run(work, scenario, delays.randint(1, longest_delay), io) for _ in range(runs))


def late_run(work, scenario, io):
    """A run that has rows, since early kills alone would pass a library that logs nothing."""
    for delay in LATE_DELAYS:
        returned, logged = killed_run(work, scenario, delay, io)
        if any(logged):
            return returned, logged
    pytest.fail("even the latest kill left no rows")


def killed_run(work, scenario, delay, io):
    """Every thread's enqueues that had returned, and those that are in the log."""
    work.record(ENDURANCE, scenario, delay, env=fake() | {"CLPROF_IO": io}, status=-signal.SIGKILL)
    returned = array("q", (work.folder / "returned").read_bytes())
    for tail in tails(work) if io == "write" else []:
        tail.unlink()
    rows = ""
    for log in work.logs():
        result = work.clprof("convert", log, "-o", "-")
        # A late kill can leave over a million rows, which the tool remarks on.
        # Under an emulator, the system's libraries are not at the paths by which the program knew them.
        remarks = ("more than a spreadsheet holds", "frames have no names or lines")
        said = [line for line in result.stderr.splitlines() if not any(each in line for each in remarks)]
        notice, verdict = said  # damage would have a line of its own
        assert "ended abruptly" in notice
        assert not any(word in verdict for word in ("dropped", "invalid", "gaps"))
        rows = result.stdout
        log.unlink()
    return returned, [rows.count(f"\nkernel,thread{index},") for index in range(len(returned))]


def assert_none_lost(returned, logged):
    # One more may have been logged, but not yet counted.
    assert all(0 <= found - count <= 1 for count, found in zip(returned, logged, strict=True))


def assert_none_invented(returned, logged):
    assert all(found <= count + 1 for count, found in zip(returned, logged, strict=True))


def test_no_launch_is_lost_in_500_kills(work):
    busy_runs = 0
    for returned, logged in killed_runs(work, "killed_while_launching", 500, 6000, "auto"):
        assert_none_lost(returned, logged)
        busy_runs += any(returned)
    assert busy_runs > 0


def test_a_kill_while_the_log_is_made_leaves_none_or_one_that_reads(work):
    for returned, logged in killed_runs(work, "killed_while_starting", 100, 3000, "auto"):
        assert_none_lost(returned, logged)
    assert_none_lost(*late_run(work, "killed_while_starting", "auto"))


def test_a_log_without_its_tail_reads_and_invents_nothing(work):
    for returned, logged in killed_runs(work, "killed_while_launching", 100, 10_000, "write"):
        assert_none_invented(returned, logged)
    assert_none_invented(*late_run(work, "killed_while_launching", "write"))
