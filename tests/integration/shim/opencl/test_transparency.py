"""The host sees the same with the shim as without."""

import errno
import signal

import pytest
from outputs import columns, counts, shown
from scenarios import EXTENSIONS, LAUNCH, TRANSPARENCY, fake, unchanged_output

CL_QUEUE_PROPERTIES = 0x1093


def test_forced_profiling_is_hidden(work, driver):
    refusal = 0 if driver.name == "rusticl" else -7
    assert shown(unchanged_output(work, TRANSPARENCY, "queues", env=driver)) == {
        "old": f"0 {refusal} []",
        "old, profiled": "2 0 []",
        "null list": f"0 {refusal} []",
        "empty list": f"0 {refusal} [0]",
        "no flags": f"0 {refusal} [{CL_QUEUE_PROPERTIES} 0 0]",
        "out of order": f"1 {refusal} [{CL_QUEUE_PROPERTIES} 1 0]",
        "profiled": f"2 0 [{CL_QUEUE_PROPERTIES} 2 0]",
    }
    rows = work.rows()
    assert columns(rows, "status") == [(driver.status,)] * 7
    assert len({row["queue"] for row in rows}) == 7


def test_queue_made_through_the_extension(work):
    assert unchanged_output(work, EXTENSIONS, "queue_by_extension", env=fake()) == "properties: 0\n"
    assert counts(work, "launched", "timed") == (1, 1)


def test_profiling_switched_on_and_off(work):
    output = unchanged_output(work, TRANSPARENCY, "switched_profiling", env=fake())
    assert output.splitlines() == ["0 2 0", "2 0 -7", "0 0 -7", "0 2 0"]
    assert counts(work, "launched", "timed") == (4, 4)


def test_on_device_queue_is_left_alone(work):
    assert unchanged_output(work, TRANSPARENCY, "on_device_queue", env=fake()) == "properties: 5\n"


def test_driver_that_refuses_profiling_still_gives_a_queue(work):
    unchanged_output(work, LAUNCH, "plain", 3, env=fake(refuses_profiling=1))
    assert columns(work.rows(), "name", "status") == [("first", "untimed")] * 3


def test_reference_counts(work, driver):
    seen = shown(unchanged_output(work, TRANSPARENCY, "reference_counts", env=driver))
    assert (seen["finished event"], seen["queue"]) == ("1", "1")


def test_null_arguments_give_the_same_errors(work, driver):
    seen = shown(unchanged_output(work, TRANSPARENCY, "bad_arguments", env=driver))
    assert seen["null clEnqueueNDRangeKernel"] == "-36"
    assert seen["clEnqueueReadBuffer"] == ("-30" if driver.name == "Intel" else "-38")
    assert seen["clEnqueueMarker"] == ("-30" if driver.name == "PoCL" else "0")


def test_rejected_commands_leave_no_event_and_no_row(work, driver):
    driver.skip_on("rusticl", "it aborts on these arguments, alone too")
    driver.skip_on("Intel", "it accepts one of them")
    seen = shown(unchanged_output(work, TRANSPARENCY, "rejected_commands", env=driver))
    assert seen.pop("event untouched") == "1"
    assert (seen["kernel"], seen["read"], seen["map"], seen["marker"]) == ("-53", "-30", "-30", "-30")
    assert counts(work, "launched", "rejected", "complete") == (0, 6, True)
    assert work.rows() == []


def test_command_buffer_on_an_unlike_queue_gets_the_drivers_answer(work, driver):
    driver.skip_on("rusticl", "it has no command buffers")
    output = unchanged_output(work, EXTENSIONS, "command_buffer_on_unlike_queue", env=driver)
    assert output == f"status: {-1140 if driver.name == 'PoCL' else 0}\n"


@pytest.mark.parametrize(
    "settings",
    [{}, {"CLPROF_IO": "write"}, {"CLPROF_MAX_SIZE": "128K"}, {"CLPROF_OUTPUT": "/dev/null/folder/"}],
    ids=["default", "eager", "stopped", "no log"],
)
def test_errno_is_kept(work, settings):
    output = unchanged_output(work, TRANSPARENCY, "error_number", env=fake(spoils_errno=1) | settings)
    assert list(shown(output).values()) == [str(errno.EXDEV)] * 8


def test_exception_passes_through_a_hook(work):
    assert unchanged_output(work, TRANSPARENCY, "exception", env=fake()) == "caught: from the host\n"
    assert columns(work.rows(), "name", "status") == [("native kernel", "ok")]


def test_cancellation_passes_through_a_hook_and_starts_in_none(work):
    output = unchanged_output(work, TRANSPARENCY, "cancellation", env=fake())
    assert shown(output) == {"unwound after launches": "20000", "cancelled": "1"}
    assert counts(work, "launched", "timed") == (20_001, 20_001)


def test_signals_and_descriptor_numbers(work):
    seen = shown(unchanged_output(work, TRANSPARENCY, "signals_and_descriptors", env=fake()))
    assert (seen["next descriptor"], seen["waited for"]) == ("3", str(signal.SIGUSR1.value))
