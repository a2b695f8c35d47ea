"""Who holds the device's memory, in OpenCL and CUDA programs."""

import signal
import sys

import pytest
from browser import write_report
from cuda_scenarios import WITH_CUPTI, needs_cuda
from harness import PROGRAM_SOURCES, PROGRAMS, SCRIPTS
from outputs import shown
from scenarios import EXTENSIONS, POCL, fake, unchanged_output, wait_until
from stack_scenarios import place
from trace_processor import counters, needs_trace_processor

SCRIPT = SCRIPTS / "pyopencl_memory.py"
MB = 1_000_000


def record(work, scenario, env=POCL, status=0):
    result = work.record(sys.executable, SCRIPT, scenario, env=env, status=status)
    assert "clprof: warning" not in result.stderr
    return {name: int(value) for name, value in shown(result.stdout).items()}


def line(comment):
    return place(SCRIPT, f"# {comment}")


def held(rows):
    return {row["name"]: (row["bytes"], row["count"]) for row in rows}


def growth(work):
    return [each for each in work.json("explain")["advice"] if each["rule"] == "memory_growth"]


def test_the_peak_and_each_line_are_exact(work, driver):
    pool = record(work, "planted", driver)["pool"]
    found = work.json("memory")
    assert held(found["rows"]) == {
        line("in use"): (11 * MB, 1),
        line("parent"): (7 * MB, 1),
        line("three"): (6 * MB, 3),
        line("helper"): (5 * MB, 1),
        line("pool"): (pool, 1),
    }
    assert [row["bytes"] for row in found["rows"]] == [11 * MB, 7 * MB, 6 * MB, 5 * MB, pool]
    assert [device["peak_bytes"] for device in found["devices"]] == [29 * MB + pool]
    assert held(found["host_rows"]) == {line("host"): (4 * MB, 1)}


def test_images_and_shared_memory_count_once_and_survive_a_kill(work, driver):
    sizes = record(work, "kinds", driver, -signal.SIGKILL) | {"buffer": 4096}
    assert held(work.json("memory", "--at", "end")["rows"]) == {
        line(name): (size, 1) for name, size in sizes.items()
    }


def test_vendors_allocators_count(work):
    unchanged_output(work, EXTENSIONS, "vendors_buffers", env=fake())
    (device,) = work.json("memory", "--at", "end")["devices"]
    assert (device["peak_bytes"], device["held_bytes"], device["host_peak_bytes"]) == (MB, 230_000, 54_600)


def test_a_buffer_of_two_devices_counts_on_each_that_uses_it(work):
    record(work, "two_devices", POCL | {"POCL_DEVICES": "pthread pthread"}, -signal.SIGKILL)
    found = work.json("memory")
    assert [device["peak_bytes"] for device in found["devices"]] == [3 * MB, 62 * MB]
    assert {row["name"] for row in found["rows"]} == {line("of both")}
    assert [each["held_bytes"] for each in work.json("memory", "--at", "end")["devices"]] == [3 * MB, 30 * MB]


def test_a_failure_is_the_default_moment(work, driver):
    error = record(work, "too_much", driver, -signal.SIGKILL)["error"]
    found = work.json("memory")
    assert found["at"] == "failure" and held(found["rows"]) == {line("helper"): (3 * MB, 1)}
    assert [found["failure"][key] for key in ("source", "bytes", "error")] == [
        line("too much"),
        1 << 50,
        error,
    ]
    assert all(line(each).split("/")[-1] in found["headline"] for each in ("too much", "helper"))
    assert work.json("memory", "--at", "peak")["rows"][0]["bytes"] == 53 * MB


def test_other_moments_groupings_and_formats(work):
    record(work, "planted")
    peak = work.json("memory")
    (device,) = peak["devices"]
    first, moment = device["curve"][0][0], device["peak_ns"]
    assert work.json("memory", "--at", f"{moment}ns")["rows"] == peak["rows"]
    assert held(work.json("memory", "--at", f"{first}ns")["rows"]) == {line("freed early"): (20 * MB, 1)}
    assert work.json("memory", "--until", f"{first + 1}ns")["devices"][0]["peak_bytes"] == 20 * MB
    later = work.json("memory", "--from", f"{device['curve'][-1][0] + 1}ns")
    assert later["devices"][0]["peak_bytes"] == device["curve"][-1][1] < device["peak_bytes"]
    by_function = work.json("memory", "--by", "function")["rows"]
    assert [row["name"].split()[0] for row in by_function] == ["planted", "buffer"]
    assert [(row["name"], int(row["bytes"])) for row in work.csv("memory")] == [
        (row["name"], row["bytes"]) for row in peak["rows"] + peak["host_rows"]
    ]
    text = work.clprof("memory").stdout
    assert "11.0 MB" in text and "busy = cl.Buffer(" in text and "other processes" in text
    assert "no allocation failed" in work.clprof("memory", "--at", "failure", status=1).stderr
    assert "no moment" in work.clprof("memory", "--at", "999s", status=1).stderr
    assert "'soon'" in work.clprof("memory", "--at", "soon", status=2).stderr


def test_it_can_be_turned_off(work):
    work.clprof("run", "--no-memory", "--", sys.executable, SCRIPT, "planted", env=POCL)
    assert work.json("memory")["devices"] == [] and "CLPROF_MEMORY=0" in work.clprof("memory").stdout
    assert "Peak memory" not in work.clprof("summary").stdout


def test_growth_is_a_finding(work):
    capacity = record(work, "leaks")["capacity"]
    (finding,) = growth(work)
    assert (finding["source"], finding["bytes_per_step"]) == (line("leak"), MB / 2)
    assert finding["full_at_step"] == pytest.approx((capacity - 10 * MB) / (MB / 2), abs=3)
    assert "500 kB a step" in work.clprof("explain").stdout


@pytest.mark.parametrize("scenario", ["steady", "pool_fills"])
def test_what_does_not_keep_growing_is_no_finding(work, scenario):
    record(work, scenario)
    assert work.json("explain")["steps"]["count"] == 40 and growth(work) == []


def test_summary_and_diff_have_the_peak(work):
    for scenario in ("leaks", "steady"):
        record(work, scenario, POCL | {"CLPROF_OUTPUT": f"{scenario}.clprof"})
    assert "Peak memory: 41.0 MB" in work.clprof("summary", "steady.clprof").stdout
    assert "Peak memory: 29.5 MB to 41.0 MB (+11.5 MB)" in work.clprof("diff", *work.logs()).stdout
    found = work.json("diff", *work.logs())
    assert (found["old_peak_bytes"], found["new_peak_bytes"]) == (29.5 * MB, 41 * MB)
    # One ended before the other began.
    assert [each["peak_bytes"] for each in work.json("summary", *work.logs())["memory"]] == [41 * MB]


def test_processes_that_share_a_device_add_up_and_top_has_the_present(work, start):
    for _ in range(2):
        assert start(sys.executable, SCRIPT, "waits", env=POCL).stdout.readline() == "ready\n"
    wait_until(lambda: work.json("top", "--once", *work.logs())["rows"][0]["calls"] == 2)
    assert [each["bytes"] for each in work.json("top", "--once", *work.logs())["memory"]] == [6 * MB]
    assert "Memory 6.00 MB" in work.clprof("top", "--once", *work.logs()).stdout
    assert held(work.json("memory", "--at", "end", *work.logs())["rows"]) == {line("helper"): (6 * MB, 2)}


@needs_trace_processor
@pytest.mark.parametrize("format", ["perfetto", "chrome"])
def test_timelines_have_a_counter(work, format):
    record(work, "too_much", status=-signal.SIGKILL)
    work.clprof("convert", "--to", format, "-o", "out")
    expected = work.json("memory")["devices"][0]["curve"][:3]
    assert [value for _, value in expected] == [3 * MB, 53 * MB, 3 * MB]
    assert counters(work, "out") == expected


def test_the_report_has_a_chart_and_the_holders(work, open_report):
    record(work, "leaks")
    report = open_report(write_report(work)[0])
    rows = [(row["Line"], row["Held"]) for row in report.table("#memory")]
    assert rows == [(line("leak").split("/")[-1], "19.5 MB"), (line("helper").split("/")[-1], "10.0 MB")]
    assert "Grows by" in report.text("#advice") and rows[0][0] in report.text(".memory-chart .legend")
    chart = report.page.locator(".memory-chart canvas")
    assert chart.bounding_box()["x"] == report.canvas.bounding_box()["x"]
    picture = chart.screenshot()
    report.press("#timeline", "Zoom in")
    assert chart.screenshot() != picture


def record_cuda(work, scenario):
    work.record(PROGRAMS / "cuda" / "allocations", scenario, env=WITH_CUPTI)
    source = (PROGRAM_SOURCES / "cuda" / "allocations.cpp").read_text().splitlines()

    def by_comment(rows):
        return {source[int(row["name"].split(":")[-1]) - 1].split("// ")[1]: row["bytes"] for row in rows}

    found = work.json("memory", "--at", "end")
    return found, by_comment(found["rows"]), by_comment(found["host_rows"])


@needs_cuda
def test_each_of_cudas_ways(work):
    found, rows, host_rows = record_cuda(work, "fail")
    assert rows == {
        "plain": MB,
        "pitched": 1024 * 10,
        "managed": 2 * MB,
        "in a stream": 3 * MB,
        "array": 100 * 200 * 2 * 4,
        "physical": 11 * MB,
    }
    assert host_rows == {"pinned": 4 * MB} and found["devices"][0]["peak_bytes"] == sum(rows.values())
    assert (found["failure"]["bytes"], found["failure"]["error"]) == (100_000 * MB, 2)


@needs_cuda
def test_a_context_takes_its_memory_along(work):
    assert record_cuda(work, "reset")[1:] == ({"in a stream": 3 * MB, "physical": 11 * MB}, {})
