"""The program never waits for the log's disk, and the log recovers when the disk does."""

import subprocess

from harness import PROGRAMS, SHIM
from outputs import complaints, counts
from scenarios import FRAGILE, fake, small_disk

STALLING = fake() | {"LD_PRELOAD": f"{SHIM}:{PROGRAMS}/libstalled_disk.so"}
ONCE_CREATED = "until [ -s *.clprof ]; do sleep 0.01; done"


def test_launches_go_on_while_the_disk_hangs_and_none_is_lost(work):
    """Only the program ends the stall, so this would hang if it waited."""
    result = work.run(FRAGILE, "in_turn", 10, "touch stall", 500_000, "rm stall", 10, env=STALLING)
    assert complaints(result) == []
    assert counts(work, "launched", "dropped", "unfinished", "problems") == (500_020, 0, 0, [])


def test_launches_go_on_while_the_log_is_being_created(work):
    work.save("stall", "")
    result = work.run(FRAGILE, "in_turn", 1000, "rm stall", env=STALLING)
    assert result.stderr.startswith("clprof: recording to ") and complaints(result) == []
    assert counts(work, "launched", "problems") == (1000, [])


def test_a_kill_while_the_disk_hangs_loses_nothing(work):
    work.run(
        FRAGILE, "in_turn", ONCE_CREATED, "touch stall", 200_000, "kill -9 $PPID", env=STALLING, status=-9
    )
    info = work.info()
    assert (info["launched"], info["dropped"], info["unfinished"]) == (200_000, 0, 0)
    assert [problem.endswith("ended abruptly") for problem in info["problems"]] == [True]


def test_a_long_stall_pauses_the_recording_and_is_not_taken_for_idle_time(work):
    once_paused = "until grep -q paused messages; do sleep 0.01; done; sleep 1; rm stall"
    once_drained = 'until [ "$(stat -c %s *.clprof)" -gt 30000000 ]; do sleep 0.01; done'
    steps = (ONCE_CREATED, "touch stall", 6_000_000, once_paused, once_drained, 1000)
    with open(work.folder / "messages", "w") as messages:
        work.run(
            FRAGILE,
            "in_turn",
            *steps,
            env=STALLING,
            capture_output=False,
            stdout=subprocess.PIPE,
            stderr=messages,
        )
    info = work.info()
    assert info["launched"] + info["dropped"] == 6_001_000 and info["unfinished"] == 0
    assert 0 < info["dropped"] < 6_000_000
    assert ["paused while the log's disk was too slow" in problem for problem in info["problems"]] == [True]
    (device,) = work.json("summary")["devices"]
    assert device["wall_ns"] < info["logs"][0]["end_ns"] - 0.5e9


def test_a_disk_that_is_full_for_a_while_costs_nothing(work):
    with small_disk(work, "256m") as disk:
        fill = (
            f"until [ -s {disk}/*.clprof ]; do sleep 0.01; done; ! cat /dev/zero > {disk}/scratch 2>/dev/null"
        )
        steps = (fill, 50_000, "sleep 0.2", f"rm {disk}/scratch", 50_000)
        result = work.record(FRAGILE, "in_turn", *steps, env=fake() | {"CLPROF_OUTPUT": disk})
        assert complaints(result) == []
        info = work.info(disk)
        assert (info["timed"], info["overwritten"], info["complete"]) == (100_000, 0, True)


def test_a_log_that_had_to_wrap_grows_again_once_there_is_room(work):
    with small_disk(work, "128m") as disk:
        (disk / "scratch").write_bytes(bytes(100 << 20))
        once_wrapped = "until grep -q 'nearly full' messages; do sleep 0.01; done"
        steps = (400_000, once_wrapped, f"rm {disk}/scratch", 1_000_000)
        with open(work.folder / "messages", "w") as messages:
            streams = {"capture_output": False, "stdout": subprocess.PIPE, "stderr": messages}
            work.record(FRAGILE, "in_turn", *steps, env=fake() | {"CLPROF_OUTPUT": disk}, **streams)
        info = work.info(disk)
        assert info["complete"] and info["timed"] == 1_400_000
        assert 0 < info["overwritten"] <= 400_000
