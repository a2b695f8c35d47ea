"""What the host waits for: events, polls, and copies that are asynchronous only in name."""

import json

import pytest
from cuda_scenarios import needs_cuda, play
from harness import PROGRAMS
from outputs import counts, wait_arrows

pytestmark = needs_cuda

MILLISECOND = 1_000_000


def records(work):
    lines = work.run(PROGRAMS / "dump_waits", *work.logs()).stdout.splitlines()
    return [each for each in map(json.loads, lines) if not each.get("name", "").startswith("clprof")]


def kinds(work):
    return [each.get("name", each["record"]) for each in records(work)]


def test_a_wait_for_an_event_names_it(work):
    play(work, "init", "launch 1", "record_event", "sync_event")
    assert kinds(work) == ["cuLaunchKernel", "event", "cuEventSynchronize", "blocked"]
    _, recorded, _, awaited = records(work)
    assert awaited["event"] == recorded["event"] != 0


@pytest.mark.parametrize("wait", ["sync_event", "poll_event 1", "poll_stream 1"])
def test_work_that_a_wait_has_seen_finish_is_not_in_flight_after_a_kill(work, wait):
    steps = ["new_stream", "launch 3", "record_event", wait, "hang", "launch 1 stuck", "raise 9"]
    play(work, "init", *steps, status=-9)
    assert [command["name"] for command in work.info()["in_flight"]] == ["stuck"]


def test_only_the_first_poll_that_finds_an_event_finished_is_logged(work):
    play(work, "init", f"repeat 3 launch 1 slow {2 * MILLISECOND}; record_event; poll_event 1000")
    assert kinds(work) == ["cuLaunchKernel", "event", "polled"] * 3
    assert len({each["event"] for each in records(work) if "event" in each}) == 1


def test_a_stream_is_found_finished_once_for_each_piece_of_work(work):
    rounds = f"repeat 3 launch 1 slow {2 * MILLISECOND}; poll_stream 1000"
    play(work, "init", "new_stream", rounds, "record_event")
    assert kinds(work) == ["cuLaunchKernel", "polled"] * 3 + ["event"]
    (queue,) = {each["queue"] for each in records(work) if "queue" in each}
    assert queue != 0


def test_a_poll_that_fails_is_not_logged(work):
    steps = ["launch 1", "queue_up", "record_event", "try_poll", "try_sync"]
    assert play(work, "init", *steps).stdout == "poll: 600\nsync: 0\n"
    assert kinds(work) == ["cuLaunchKernel", "event", "cuStreamSynchronize"]


def test_each_thread_that_finds_an_event_finished_says_so(work):
    play(work, "init", "launch 1", "record_event", "threads 3 poll_event 100")
    threads = [each["thread"] for each in records(work) if each["record"] == "polled"]
    assert len(threads) == len(set(threads)) == 3


def test_polling_many_finished_events_in_turn_loses_and_repeats_none(work):
    play(work, "init", "launch 1", "poll_many_events 10000 5")
    found = {
        kind: [each["event"] for each in records(work) if each["record"] == kind]
        for kind in ("event", "polled")
    }
    assert found["polled"] == found["event"] and len(found["event"]) == 10000


@pytest.mark.parametrize(
    ("copy", "waits"),
    [
        ("down pageable 64", True),
        ("up pageable 1000000", True),
        ("up pageable 64", False),
        ("down pinned 64", False),
        ("up pinned 1000000", False),
    ],
)
def test_a_copy_that_holds_the_host_counts_as_waiting(work, copy, waits):
    play(work, "init", f"repeat 10 launch 1 step {10 * MILLISECOND}; copy {copy}")
    copies = [row for row in work.rows() if row["kind"] != "kernel"]
    in_copies = sum(int(row["call_end_ns"]) - int(row["call_start_ns"]) for row in copies)
    assert len(copies) == 10
    assert work.json("summary", *work.logs())["host"]["waiting_ns"] == (in_copies if waits else 0)


def test_a_download_in_a_loop_gets_the_advice_on_waits(work):
    play(work, "init", "repeat 2000 launch 1 step 100000; copy down pageable 64")
    advice = work.json("explain", *work.logs())["advice"]
    assert "A blocking copy in a loop" in " ".join(each["title"] for each in advice)


def test_a_stream_keeps_its_device_when_another_is_current(work):
    produce = ["init 1", "new_stream", f"launch 1 produce {MILLISECOND}", "record_event", "new_stream"]
    play(work, *produce, "init 0", "wait_for_event", "copy down pageable 64", "try_sync")
    assert [device["name"] for device in work.info()["logs"][0]["devices"]] == ["Stand-in GPU B (1)"]
    assert wait_arrows(work, *work.logs()) == {("produce", "copy device to host"): 1}
    assert counts(work, "complete", "timed") == (True, 2)
