"""The report's timeline in Chromium, and how a large run is fitted into a small page."""

from collections import Counter

import pytest
from browser import embedded_data, made_up, write_report
from harness import Workspace

SMALL = ["--max-size", "512K"]


@pytest.fixture(scope="module")
def short(tmp_path_factory):
    work = made_up(Workspace(tmp_path_factory.mktemp("short")))
    write_report(work)
    return work


@pytest.fixture
def report(short, open_report):
    report = open_report(short.folder / "run.html")
    report.press("#timeline", "Whole run")
    return report


def as_slices(rows):
    return [(row["name"], int(row["start_ns"]), int(row["duration_ns"])) for row in rows]


def test_it_holds_every_command_of_a_real_run_to_the_nanosecond(work, sample, open_report):
    work.clprof("report", sample.log, "-o", "run.html")
    report, timed = (
        open_report(work.folder / "run.html"),
        [row for row in sample.rows if row["status"] == "ok"],
    )
    assert Counter(report.slices("queue")) == Counter(as_slices(timed))
    calls = {(row["call"], int(row["call_start_ns"])) for row in timed}
    assert calls <= {(title, start) for title, start, _ in report.slices("calls")}


def test_buttons_and_keys_zoom_and_pan(report):
    whole, span = report.in_view(), report.span()
    report.painted()
    picture = report.canvas.evaluate("canvas => canvas.toDataURL()")
    report.press("#timeline", "Zoom in")
    assert report.span() == pytest.approx(span / 2, abs=1)
    report.painted()
    assert report.canvas.evaluate("canvas => canvas.toDataURL()") != picture
    report.canvas.press("+")
    start, _ = report.in_view()
    report.canvas.press("ArrowRight")
    assert (report.in_view()[0] - start, report.span()) == pytest.approx((span / 20, span / 4), abs=1)
    report.press("#timeline", "Zoom out")
    assert report.span() == pytest.approx(span / 2, abs=1)
    report.press("#timeline", "Whole run")
    for key in ["-", "ArrowLeft"]:
        report.canvas.press(key)
    assert report.in_view() == whole


def test_the_wheel_zooms_at_the_pointer_once_the_timeline_has_the_focus(report):
    page, span = report.page, report.span()
    time = span * 3 // 4
    page.mouse.move(*report.point(time, "compute"))
    top = page.evaluate("scrollY")
    page.mouse.wheel(0, -20)
    page.wait_for_function("top => scrollY < top", arg=top)
    assert report.span() == span

    x, y = report.point(time, "compute")
    page.mouse.click(x, y)
    page.mouse.wheel(0, -200)
    report.painted()
    assert report.span() == pytest.approx(span / 2, abs=1)
    assert report.point(time, "compute")[0] == pytest.approx(x, abs=2)


def test_dragging_zooms_on_the_ruler_and_the_overview_and_pans_on_the_tracks(report):
    span = report.span()
    (left, y), (right, _) = report.point(span / 4, "compute"), report.point(span / 2, "compute")
    ruler = report.canvas.bounding_box()["y"] + 10
    report.drag((left, ruler), (right, ruler))
    assert report.in_view() == pytest.approx((span / 4, span / 2), rel=0.01)
    report.drag((right, y), (left, y))
    assert report.in_view() == pytest.approx((span * 5 / 16, span * 9 / 16), rel=0.01)
    box = report.page.locator(".whole-run canvas").bounding_box()
    report.drag(*[(box["x"] + box["width"] * share, box["y"] + 20) for share in (0.8, 0.9)])
    assert report.in_view() == pytest.approx((span * 0.8, span * 0.9), rel=0.01)


def test_a_slice_tells_its_line_and_is_painted_where_it_ran(short, report):
    for key in ["n", "n", "Enter"]:
        report.canvas.press(key)
    name, start, duration = as_slices(row for row in short.rows() if row["queue"] == "1")[1]
    assert report.text(".selection strong") == name == "kernel_2"
    assert report.in_view() == pytest.approx((start - duration / 10, start + duration * 1.1), abs=1)

    x, y = report.point(start + duration / 2, "compute")
    report.page.mouse.move(x, y)
    for expected in [name, "model.py:102", "aten::op2", f"{duration / 1000:.2f} us", "196608"]:
        assert expected in report.tooltip.inner_text()
    box = report.canvas.bounding_box()
    pixels = "(canvas, y) => [...canvas.getContext('2d').getImageData(0, y, canvas.width, 1).data]"
    opacities = report.canvas.evaluate(pixels, y - box["y"])[3::4]
    solid = [column for column, opacity in enumerate(opacities) if opacity == 255]
    assert (solid[0], solid[-1]) == pytest.approx((box["width"] / 12, box["width"] * 11 / 12), abs=3)
    report.canvas.press("ArrowUp")
    assert report.text(".selection strong") == "aten::op2"
    report.canvas.press("ArrowUp")
    assert report.text(".selection strong") == "launch"


def test_a_long_run_keeps_a_window_and_its_long_slices_and_adds_up_the_rest(work, open_report):
    path, notices = write_report(made_up(work, steps=6000), *SMALL)
    assert path.stat().st_size < 512 << 10
    assert "of 90,000 commands and calls one by one" in notices
    report, commands = open_report(path), as_slices(work.rows())
    assert "Less detail" in report.text(".banner")
    assert "of 90,000 commands and calls one by one" in report.text("#timeline")

    opening = report.in_view()
    report.press("#timeline", "Full detail")
    start, end = report.in_view()
    assert start < opening[0] < opening[1] < end
    path = report.page.evaluate("[criticalPath.slices[0].start, criticalPath.slices.at(-1).end]")
    assert path[0] < opening[0] < opening[1] < path[1] and "has the critical path for" in notices
    kept = report.slices("queue")
    assert len(kept) > 1000
    assert sorted(kept) == sorted(each for each in commands if start < each[1] < end)
    assert max(duration for _, _, duration in report.slices("ranges")) > 5_000_000

    count, busy = map(sum, zip(*report.bins("queue"), strict=True))
    assert count + len(kept) == len(commands)
    assert busy + sum(each[2] for each in kept) == pytest.approx(sum(each[2] for each in commands), rel=0.01)
    report.press("#timeline", "Whole run")
    report.page.mouse.move(*report.point(start / 2, "compute"))
    assert "commands, added up" in report.tooltip.inner_text()

    _, notices = write_report(work, *SMALL, "--from", "10ms", "--until", "20ms")
    assert notices == ""


@pytest.mark.parametrize(
    ("settings", "omissions"),
    [
        ({"kernels": 5000, "steps": 2}, ["table by name", "flame graph", "names and lines", "launch sizes"]),
        ({"kernels": 300, "queues": 300, "threads": 50, "steps": 50}, ["share the last rows"]),
        ({"ranks": 150, "steps": 5}, ["share the last rows", "devices' ledgers", "table by rank"]),
        ({"kernels": 200, "steps": 3, "prefix": "<" * 3000}, ["table by name"]),
    ],
    ids=["names", "queues", "ranks", "long names"],
)
def test_the_limit_holds_however_a_run_is_large(work, open_report, settings, omissions):
    path, _ = write_report(made_up(work, **settings), *SMALL)
    assert path.stat().st_size < 512 << 10
    report = open_report(path)
    for omission in omissions:
        assert omission in report.text("#recording")

    rows = work.json("summary", ".")["rows"]
    for table in embedded_data(path)["tables"]:
        parts = [*table["rows"], table.get("rest", {"total_ns": 0})]
        assert sum(part["total_ns"] for part in parts) == sum(row["total_ns"] for row in rows)
    if "ranks" in settings:
        assert {"rank 0", "rank 149"} <= set(
            report.page.locator(".track-names .group strong").all_inner_texts()
        )
        assert "the mean of 150" in report.text(".tiles")
