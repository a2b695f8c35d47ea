"""What a command waited for: in the ledger, and in the timelines."""

import sys

import pytest
import trace_processor
from browser import write_report
from cuda_scenarios import needs_cuda, play
from harness import SCRIPTS
from outputs import wait_arrows
from pytorch_scenarios import RELEASES, pytorch
from scenarios import LAUNCH, POCL, fake
from stack_scenarios import place

WAITS = SCRIPTS / "waits.py"
TWO_DEVICES = POCL | {"POCL_DEVICES": "pthread pthread"}


def record(work, how, env=TWO_DEVICES):
    work.record(sys.executable, WAITS, how, env=env)


def dependencies(work):
    parts = [part for device in work.json("explain", "--all")["devices"] for part in device["parts"]]
    return [part for part in parts if part["cause"] == "dependency"]


def idle_until_producer_ends(work):
    """From the driver's own stamps: each launch of the consumer to the end of the producer before it."""
    rows = sorted(work.kernels(), key=lambda row: int(row["call_start_ns"]))[4:]
    producers, consumers = ([row for row in rows if row["name"] == name] for name in ("produce", "consume"))
    pairs = list(zip(producers, consumers, strict=True))
    least = sum(max(int(a["end_ns"]) - int(b["call_start_ns"]), 0) for a, b in pairs)
    return least, sum(int(b["start_ns"]) - int(b["call_start_ns"]) for _, b in pairs)


def test_an_idle_device_is_blamed_on_the_kernel_that_it_waited_for(work):
    record(work, "wait_list")
    parts = dependencies(work)
    assert {part["awaited"] for part in parts} == {"produce"}
    assert all(
        part["text"].startswith("consume at waits.py:") and "waits for produce" in part["text"]
        for part in parts
    )
    least, most = idle_until_producer_ends(work)
    assert 0 < least <= sum(part["ns"] for part in parts) <= most
    assert wait_arrows(work) == {("produce", "consume"): 3, ("early", "consume"): 3}


def test_a_barrier_on_a_marker_is_a_wait_for_the_kernel_before_the_marker(work):
    record(work, "barrier")
    assert {part["awaited"] for part in dependencies(work)} == {"produce"}
    assert wait_arrows(work) == {("produce", "consume"): 3}


def test_a_barrier_orders_an_out_of_order_queue(work):
    record(work, "out_of_order", POCL)
    assert wait_arrows(work)["produce", "consume"] == 3


def test_two_queues_of_one_device(work, driver):
    driver.skip_without_clock()
    record(work, "wait_list", driver)
    assert wait_arrows(work) == {("produce", "consume"): 3, ("early", "consume"): 3}
    assert {part["awaited"] for part in dependencies(work)} <= {"produce"}


def test_a_user_event_is_blamed_on_the_line_that_ends_it(work):
    record(work, "user_event")
    parts = dependencies(work)
    assert {(part["awaited"], part["after"]) for part in parts} == {
        ("clSetUserEventStatus", place(WAITS, "# the signal"))
    }
    assert sum(part["ns"] for part in parts) >= 3 * 50e6
    assert wait_arrows(work)["clSetUserEventStatus", "consume"] == 3


def test_a_filter_leaves_no_loose_arrow(work):
    record(work, "wait_list")
    assert wait_arrows(work, "--name", "consume", "--name", "early") == {("early", "consume"): 3}


def test_waits_that_the_order_of_a_queue_implies_cost_no_log(work):
    sizes = []
    for manner in ("plain", "chained"):
        work.record(LAUNCH, manner, 50_000, env=fake(zero_cost=1) | {"CLPROF_OUTPUT": f"{manner}.clprof"})
        sizes.append((work.folder / f"{manner}.clprof").stat().st_size)
    assert sizes[1] < sizes[0] + 50_000 * 5  # a wait record takes 11 bytes


@trace_processor.needs_trace_processor
@pytest.mark.parametrize("file", ["run.pftrace", "run.json"])
def test_perfetto_draws_the_arrows(work, file):
    record(work, "barrier")
    work.clprof("convert", "-o", file)
    loaded = trace_processor.load(work, file)
    assert loaded.problems == []
    assert [(a.name, b.name) for a, b in loaded.arrows if a.category == "kernel"] == [
        ("produce", "consume")
    ] * 3


def test_the_report_says_what_a_command_waited_for(work, open_report):
    record(work, "barrier")
    write_report(work)
    report = open_report(work.folder / "run.html")
    cards = report.page.evaluate(
        """() => timelineData.lanes
             .flatMap((lane) => lane.slices.map((item, index) => ({ lane, item, index })))
             .filter(({ item }) => item.waits && item.label.title === "consume")
             .map((found) => timelineCard(found).textContent)"""
    )
    assert len(cards) == 3 and all("Waited forproduce" in card for card in cards)


@needs_cuda
@pytest.mark.parametrize("second", ["new_stream", "init 1; new_stream"], ids=["one device", "two devices"])
def test_a_cuda_stream_is_blamed_on_the_kernel_before_its_event(work, second):
    producing = "launch 1 early 1000; launch 1 produce 500000000; record_event; launch 1 bystander 1000"
    play(
        work,
        "init; queue_up; new_stream",
        producing,
        second,
        "wait_for_event; launch 1 consume; launch 1 follow; sync",
        "init; sync",
    )
    assert wait_arrows(work) == {("produce", "consume"): 1}
    blamed = {(part["text"].split()[0], part["awaited"]) for part in dependencies(work)}
    assert blamed == {("consume", "produce")} or (second == "new_stream" and not blamed)


@needs_cuda
def test_a_wait_under_capture_holds_up_no_launch(work):
    play(
        work,
        "init; new_stream; launch 1 produce; record_event; new_stream",
        "begin_capture; wait_for_event; launch 1 node; end_capture; launch 1 plain; sync",
    )
    assert wait_arrows(work) == {}


def test_pytorch_waits_for_a_stream(work):
    script = SCRIPTS / "pytorch_streams.py"
    work.record(pytorch(RELEASES[0]), script)
    found = wait_arrows(work, label=lambda event: event["args"].get("source"))
    assert found == {(place(script, "# the producer"), place(script, "# the consumer")): 3}
