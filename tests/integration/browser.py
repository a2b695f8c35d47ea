"""Opens reports in Debian's Chromium, from files, and notes all that a page should never do."""

import json
import re
import shutil
from contextlib import contextmanager

import pytest
from harness import PROGRAMS
from playwright.sync_api import sync_playwright

CHROMIUM = shutil.which("chromium")


class Report:
    """A page, with its errors, its warnings and its requests for anything but itself in `faults`."""

    def __init__(self, browser, path, **options):
        self.path = path
        self.faults = []
        self.context = browser.new_context(
            offline=True, **{"viewport": {"width": 1280, "height": 900}, **options}
        )
        self.page = page = self.context.new_page()
        page.on("pageerror", lambda error: self.faults.append(str(error)))
        page.on("console", lambda message: self.faults.append(message.text))
        page.on("dialog", lambda dialog: (self.faults.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda request: request.url == path.as_uri() or self.faults.append(request.url))
        page.goto(path.as_uri())
        self.canvas = page.get_by_role("application", name="Timeline", exact=True)
        self.tooltip = page.locator("#tooltip")

    def text(self, selector):
        return self.page.locator(selector).inner_text()

    def sections(self):
        return self.page.locator("nav a").all_inner_texts()

    def press(self, section, name):
        self.page.locator(section).get_by_role("button", name=name, exact=True).first.click()

    def table(self, section):
        """The rows in view, as dictionaries by heading."""
        headings, *rows = self.page.locator(f"{section} :is(thead, tbody) tr:not(.more)").evaluate_all(
            "rows => rows.map(row => [...row.cells].map(cell => cell.textContent))"
        )
        return [dict(zip(headings, row, strict=True)) for row in rows]

    def painted(self):
        self.page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")

    def in_view(self):
        return int(self.canvas.get_attribute("data-from")), int(self.canvas.get_attribute("data-until"))

    def span(self):
        start, end = self.in_view()
        return end - start

    def point(self, time, track):
        """Where a time on the first lane of the last row with this name is, once it is scrolled into view."""
        self.canvas.scroll_into_view_if_needed()
        self.painted()
        box, (start, end) = self.canvas.bounding_box(), self.in_view()
        row = self.page.locator(".track-names > div").filter(has_text=track).last.bounding_box()
        return box["x"] + box["width"] * (time - start) / (end - start), row["y"] + 14

    def row_names(self):
        return [
            " ".join(text.split())
            for text in self.page.locator(".track-names > :not(.axis)").all_inner_texts()
        ]

    def colour_at(self, x, y):
        """The colour that the timeline has painted at a point of the window."""
        script = """(canvas, [x, y]) => {
            const { left, top } = canvas.getBoundingClientRect();
            const copy = new OffscreenCanvas(1, 1).getContext('2d');
            copy.drawImage(canvas, Math.round(left - x), Math.round(top - y));
            const [red, green, blue] = copy.getImageData(0, 0, 1, 1).data;
            return '#' + [red, green, blue].map((each) => each.toString(16).padStart(2, '0')).join('');
        }"""
        return self.canvas.evaluate(script, [x, y])

    def colour(self, name):
        return self.page.evaluate("name => theme.value(name)", name)

    def drag(self, start, end):
        self.page.mouse.move(*start)
        self.page.mouse.down()
        self.page.mouse.move(*end, steps=3)
        self.page.mouse.up()

    def slices(self, kind):
        """(title, start, duration) of each slice on tracks of this kind, as the page has unpacked them."""
        return self.on_tracks(kind, "slices", "[each.label.title, each.start, each.end - each.start]")

    def bins(self, kind):
        """(count, busy time) of each span in which the page has slices added up."""
        return self.on_tracks(kind, "bins", "[each.count, each.busy * (each.end - each.start)]")

    def on_tracks(self, kind, items, fields):
        lanes = f"timelineRows.tracks.filter(track => track.type === '{kind}').flatMap(track => track.lanes)"
        script = f"JSON.stringify({lanes}.flatMap(lane => lane.{items}).map(each => {fields}))"
        return [tuple(each) for each in json.loads(self.page.evaluate(script))]


def embedded_data(path):
    return json.loads(
        re.search(r'<script id="data" type="application/json">(.*?)</script>', path.read_text())[1]
    )


@contextmanager
def launched():
    if not CHROMIUM:
        pytest.skip("there is no chromium on the PATH")
    with sync_playwright() as playwright:
        # The browser's own traffic, such as for updates, finds no host.
        yield playwright.chromium.launch(
            executable_path=CHROMIUM, args=["--host-resolver-rules=MAP * ~NOTFOUND"]
        )


def write_report(work, *flags, name="run.html"):
    """Of every log in the folder. Returns the page's path, and what the tool said."""
    return work.folder / name, work.clprof("report", *work.logs(), "-o", name, *flags).stderr


def made_up(work, **settings):
    """tests/programs/made_up_training.cpp lists the settings."""
    work.run(PROGRAMS / "made_up_training", *(f"{name}={value}" for name, value in settings.items()))
    return work
