"""Every wait is in the log, with what it waited for."""

import sys

from outputs import raw_waits
from scenarios import POCL

START = """
import pyopencl as cl
context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
queue, other = cl.CommandQueue(context), cl.CommandQueue(context)
kernel = cl.Program(context, "kernel void empty() {}").build().empty
def launch(on=queue, after=None):
    return cl.enqueue_nd_range_kernel(on, kernel, (1,), (1,), wait_for=after)
"""


def record(work, script):
    work.record(sys.executable, work.save("waits.py", START + script), env=POCL)
    records = [each for each in raw_waits(work) if not each.get("name", "").startswith("clprof:")]
    launches = [each["id"] for each in records if each.get("name") == "clEnqueueNDRangeKernel"]
    return records, launches


def calls_in(records, kind):
    return [each["call"] for each in records if each["record"] == kind]


def test_a_wait_names_each_of_its_events(work):
    records, launches = record(
        work, "a, b, c = launch(), launch(other), launch()\ncl.wait_for_events([c, b])\na.wait()"
    )
    from_first_wait = records[[each.get("name") for each in records].index("clWaitForEvents") :]
    assert [each.get("name") or each["call"] for each in from_first_wait] == [
        *("clWaitForEvents", launches[2], launches[1]),
        *("clWaitForEvents", launches[0]),
    ]


def test_a_poll_is_logged_once_and_only_when_it_finds_the_work_finished(work):
    script = """
gate = cl.UserEvent(context)
event = launch(after=[gate])
queue.flush()
assert all(event.command_execution_status != 0 for _ in range(100))
gate.set_status(0)
while event.command_execution_status != 0:
    pass
assert all(event.command_execution_status == 0 for _ in range(100))
"""
    records, launches = record(work, script)
    steps = [each.get("name", each["record"]) for each in records]
    assert [step for step in steps if step in ("flushed", "clSetUserEventStatus", "polled")] == [
        "flushed",
        "clSetUserEventStatus",
        "polled",
    ]
    assert calls_in(records, "polled") == launches
    assert records[steps.index("flushed")]["queue"] != 0


def test_no_wait_is_lost_among_many_live_events(work):
    script = "events = [launch() for _ in range(30000)]\nlaunch(other, events)\ncl.wait_for_events(events)"
    records, launches = record(work, script)
    assert calls_in(records, "wait") == calls_in(records, "blocked") == launches[:-1]
