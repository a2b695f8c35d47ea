"""What the report's timeline shows first, and in which rows. The traces' times are in microseconds."""

import sys

import pytest
from browser import made_up, write_report
from harness import EXAMPLE
from made_up_traces import Kineto, training
from scenarios import POCL

ALL_REDUCE = "ncclDevKernel_AllReduce_Sum_f32_RING_LL"


@pytest.fixture
def report_of(work, open_report):
    def opened(*traces):
        names = [work.save(f"{index}.json", trace.text()) for index, trace in enumerate(traces)]
        return open_report(write_report(work, *names)[0])

    return opened


def middle(found):
    _, start, duration = found
    return start + duration / 2


def test_it_opens_on_a_step_of_the_median_time_and_returns_to_it(work, open_report):
    report = open_report(write_report(made_up(work, steps=120), "--step-range", "step")[0])
    steps = work.json("explain", *work.logs(), "--step-range", "step")["steps"]
    start, end = opening = report.in_view()
    (step,) = (row for row in steps["rows"] if start < row["start_ns"] < end - row["wall_ns"])
    assert step["wall_ns"] == pytest.approx(steps["median_ns"], rel=0.01)
    assert end - start < 1.1 * step["wall_ns"]
    assert f"step {step['first']}, a typical one" in report.text("#timeline header")
    report.press("#timeline", "Whole run")
    assert report.span() > 100 * step["wall_ns"]
    report.press("#timeline", "Typical step")
    assert report.in_view() == opening


def test_a_run_of_one_step_has_no_chart_of_steps(report_of):
    report = report_of(training(steps=1))
    assert "Timeline" in report.sections() and report.page.locator(".step-chart").count() == 0


def test_a_step_is_divided_into_its_parts(report_of):
    busy = {row["Part"]: row["Busy"] for row in report_of(training()).table("#steps")}
    assert (busy["forward"], busy["backward"]) == ("300 us", "600 us")


def test_with_no_steps_it_opens_on_the_devices_work(report_of):
    trace = Kineto()
    trace.call("cudaMalloc", 1, 90_000)
    trace.kernel("solve", 99_000, 100_000, 5000)
    trace.call("cudaFree", 200_000)
    assert report_of(trace).in_view() == pytest.approx((100e6, 105e6), abs=0.3e6)


def test_modules_and_operators_span_their_kernels_once_for_each_call(report_of):
    trace = Kineto()
    trace.call("cudaMalloc", 1000)
    for began in 1000, 2000:
        trace.span("python_function", "nn.Module: Net_0", began, 400)
        for index, start in enumerate([began + 10, began + 200]):
            trace.span("python_function", f"nn.Module: Linear_{index}", start, 100)
            trace.operator("aten::addmm", start + 10, 80)
            trace.kernel("prepare", start + 20, start + 30, 20)
            trace.kernel("multiply", start + 40, start + 60, 70)
    report = report_of(trace)
    linear = [
        (f"Linear_{index}", start * 1000, 100_000)
        for index, start in [(0, 40), (1, 230), (0, 1040), (1, 1230)]
    ]
    assert report.slices("modules") == [("Net_0", 40_000, 290_000), ("Net_0", 1_040_000, 290_000), *linear]
    assert report.slices("operators") == [("aten::addmm", start, length) for _, start, length in linear]
    report.page.mouse.move(*report.point(100_000, "modules"))
    assert "4, for 180 us" in report.tooltip.inner_text()


def test_the_backward_pass_has_its_own_slices_and_colour(report_of):
    report = report_of(training(steps=1))
    forward, backward = (each for each in report.slices("modules") if each[0] == "Net_0")
    assert (forward[2], backward[2]) == (300_000, 600_000)
    for (_, start, length), colour in (forward, "module"), (backward, "backward"):
        x, y = report.point(start + length / 2, "modules")
        assert report.colour_at(x, y - 8) == report.colour(colour)


def test_kernels_have_the_colour_of_their_family(report_of):
    trace = Kineto()
    families = {"ampere_sgemm_128x64_nn": "matmul", "flash_fwd_kernel": "attention", "mine": "other"}
    for index, name in enumerate(families):
        trace.kernel(name, 1 + 10 * index, 100 + 1000 * index, 900)
    report = report_of(trace)
    for found in report.slices("queue"):
        x, y = report.point(middle(found), "stream 7")
        assert report.colour_at(x, y - 8) == report.colour(families[found[0]])
    assert {"Matrix products", "Attention", "Other kernels"} <= set(
        report.text("#timeline .legend").splitlines()
    )


def test_a_deep_stack_shows_the_frames_that_differ_and_whose_they_are(report_of):
    trace = Kineto()
    trace.call("cudaMalloc", 1)
    for depth in range(1, 13):
        trace.span(
            "python_function", f"/home/me/train.py({10 * depth + 1}): outer{depth}", depth, 2100 - 2 * depth
        )
    for name, start in ("load", 20), ("update", 1040):
        trace.span("python_function", f"/home/me/train.py({start + 200}): {name}", start, 1000)
        trace.span("python_function", "/env/site-packages/numpy/lib.py(5): stack", start + 100, 500)
        trace.kernel(name + "_kernel", start + 700, start + 710, 100)
    report = report_of(trace)
    report.press("#timeline", "Whole run")
    x, y = report.point(400_000, "stack")
    seen = []
    for band in range(8):
        report.page.mouse.move(x, y + 20 * band)
        seen.append((report.tooltip.locator("strong").inner_text(), report.colour_at(x, y + 20 * band - 8)))
    assert seen[-2:] == [("load", report.colour("program")), ("numpy.stack", report.colour("library"))]


SOLVER = """
import time, numpy as np, pyopencl as cl
context = cl.create_some_context()
queue, buffer = cl.CommandQueue(context), cl.Buffer(context, cl.mem_flags.READ_WRITE, 64)
def upload(): cl.enqueue_copy(queue, buffer, np.zeros(8))
def download(): cl.enqueue_copy(queue, np.empty(8), buffer)
for step in range(50):
    upload()
    download()
time.sleep(1)  # so that the thread has samples, and with them a row
"""


def test_a_view_with_few_samples_has_the_stacks_of_the_calls(work, open_report):
    work.record(sys.executable, work.save("solver.py", SOLVER), env=POCL)
    report = open_report(write_report(work)[0])
    copies = [each for each in report.slices("calls") if each[0] == "clEnqueueReadBuffer"]
    time = middle(copies[25])
    report.page.evaluate("time => timeline.showSpan(time - 1000, time + 1000)", time)
    x, y = report.point(time, "stack")
    assert "at its calls" in report.text(".track-names")
    report.page.mouse.move(x, y + report.page.evaluate("timelineRows.from(0).at(-1).lane"))
    assert report.tooltip.locator("strong").inner_text() == "download"


def test_short_lived_queues_share_a_row_and_keep_their_names(report_of):
    trace = Kineto()
    for index in range(40):
        trace.kernel("steady", 1000 * index + 1, 1000 * index + 10, 100)
        trace.kernel("trial", 1000 * index + 200, 1000 * index + 210, 700, stream=100 + index)
    report = report_of(trace)
    assert report.row_names()[-2:] == ["stream 7", "40 short-lived queues"]
    report.press("#timeline", "Whole run")
    report.page.mouse.move(*report.point(5_500_000, "short-lived"))
    assert "stream 105" in report.tooltip.inner_text()


def job(ranks, skew):
    """Rank 5 comes late to each all-reduce. Each rank's clock is `skew` ahead of the one before."""
    for rank in range(ranks):
        trace = Kineto(distributedInfo={"rank": rank, "world_size": ranks}, baseTimeNanoseconds=17 * 10**17)
        for step in range(6):
            began, work = 1000 + 2000 * step + skew * rank, 1200 if rank == 5 else 500
            trace.span("user_annotation", f"ProfilerStep#{step}", began, 2000)
            trace.kernel("ampere_sgemm_128x64_nn", began + 10, began + 20, work)
            facts = {"Collective name": "allreduce", "Group size": ranks, "Process Group Name": "0"}
            trace.kernel(ALL_REDUCE, began + 15, began + 30 + work, 1470 - work, args=facts)
            trace.call("cudaDeviceSynchronize", began + 40, 1470)
        yield trace


@pytest.mark.parametrize("skew", [0, 130])
def test_eight_ranks_fit_one_screen_and_line_up_at_their_collectives(report_of, skew):
    report = report_of(*job(8, skew))
    assert report.page.locator(".track-names .group strong").all_inner_texts() == [
        f"rank {n}" for n in range(8)
    ]
    assert report.page.locator(".tracks").bounding_box()["height"] < 700
    ends = {start + length for name, start, length in report.slices("queue") if name == ALL_REDUCE}
    assert len(ends) == 6
    assert ("clocks differ by up to" in report.text("#timeline")) == (skew != 0)

    late = [each for each in report.slices("queue") if each[2] == 1_200_000]
    path = report.page.evaluate("criticalPath.slices.map(each => [each.label.title, each.start, each.end])")
    assert [each[1:] for each in path if each[0] == "rank 5: Kernels"][1:-1] == [
        [start, start + length] for _, start, length in late[1:-1]
    ]

    assert "stream 7" not in " ".join(report.row_names())
    report.press("#timeline", "rank 3")
    assert " ".join(report.row_names()).count("stream 7") == 1


def test_many_rows_scroll_with_the_page_and_stay_under_the_ruler(work, open_report):
    report = open_report(write_report(made_up(work, kernels=80, queues=80, steps=5))[0])
    assert report.page.locator(".tracks").evaluate("tracks => tracks.scrollHeight - tracks.clientHeight") == 0
    report.page.locator(".track-names > div").last.scroll_into_view_if_needed()
    start, end = report.in_view()
    (found,) = (
        each
        for each in report.slices("queue")
        if each[0] == "kernel_79" and start < each[1] < end - each[2] and each[1] > (start + end) / 2
    )
    report.page.mouse.move(*report.point(middle(found), "stream 80"))
    assert report.tooltip.locator("strong").inner_text() == "kernel_79"
    assert report.canvas.bounding_box()["y"] >= 0


def test_the_critical_path_fades_the_work_that_is_not_on_it(report_of):
    trace = Kineto()
    trace.kernel("long", 1, 10, 5000)
    trace.kernel("beside", 5, 20, 2000, stream=8)
    trace.call("cudaDeviceSynchronize", 10, 5010)
    report = report_of(trace)

    def colours():
        points = [report.point(1_000_000, name) for name in ("stream 7", "stream 8")]
        return [report.colour_at(x, y - 8) for x, y in points]

    before = colours()
    report.press("#timeline", "Critical path")
    after = colours()
    assert after[0] == before[0] and after[1] != before[1]


def test_flat_memory_takes_a_thin_row_that_opens(work, open_report):
    work.record(sys.executable, EXAMPLE, env=POCL)
    report = open_report(write_report(work)[0])
    chart = report.page.locator(".memory-chart")
    assert chart.bounding_box()["height"] < 30
    assert "0.0% of" not in report.text("#memory")
    chart.get_by_role("button").click()
    assert chart.bounding_box()["height"] > 100


def test_a_comparison_has_the_reports_frame_and_themes(work, open_report):
    for name, loading in ("old", 5000), ("new", 9000):
        work.save(f"{name}.json", training(loading=loading).text())
    work.clprof("diff", "old.json", "new.json", "-o", "change.html")
    pages = [open_report(path) for path in (work.folder / "change.html", write_report(work, "old.json")[0])]
    looks = """['.bar', 'h1', '.card'].map(each => getComputedStyle(document.querySelector(each)))
        .map(each => [each.font, each.color, each.backgroundColor])"""
    light = pages[0].page.evaluate(looks)
    assert light == pages[1].page.evaluate(looks)
    for each in pages:
        each.page.get_by_role("button", name="Dark theme").click()
    assert light != pages[0].page.evaluate(looks) == pages[1].page.evaluate(looks)
