"""`clprof report`: the command, and what its page shows in Chromium."""

import re
import sys

import made_up_traces
import pytest
from browser import embedded_data, made_up, write_report
from cuda_scenarios import needs_cuda
from harness import DATA, EXAMPLE, SCRIPTS, Workspace
from pytorch_scenarios import RELEASES, Run
from scenarios import POCL

MARKUP = "</script><b>"
USUAL_SECTIONS = [
    "Overview",
    "Wall time",
    "Advice",
    "Timeline",
    "Steps",
    "Call tree",
    "Device time",
    "Flame graph",
]


@pytest.fixture(scope="module")
def heat(tmp_path_factory):
    """The example on PoCL, with its report in run.html."""
    work = Workspace(tmp_path_factory.mktemp("heat"))
    work.record(sys.executable, EXAMPLE, env=POCL)
    write_report(work)
    return work


@pytest.fixture(scope="module")
def training(tmp_path_factory):
    work = made_up(Workspace(tmp_path_factory.mktemp("training")), steps=120, kernels=15)
    write_report(work)
    return work


def printed(work, *arguments):
    return work.json(*arguments, *work.logs())


def summary_cells(work, key):
    """The figures of each row of the summary's text: calls, total, share, mean, median and p99."""
    text = work.clprof("summary", *work.logs(), "--by", key, "--all").stdout.split("\n\n")[0]
    figure = r"(?<!\S)(?<!to )~?(?:[\d.]+ [num]?s|[\d.]+%|[\d,]+)(?=  |$| [█▏▎▍▌▋▊▉#])"
    return [re.findall(figure, line.split("  ", 1)[1]) for line in text.splitlines()[1:]]


def page_cells(report, *columns):
    return [[row[column] for column in columns if row.get(column)] for row in report.table("#tables")]


def test_a_real_run_shows_its_findings(heat, open_report):
    report, explained = open_report(heat.folder / "run.html"), printed(heat, "explain")
    assert report.sections() == [*USUAL_SECTIONS[:4], "Memory", *USUAL_SECTIONS[4:], "Recording"]
    assert report.page.title().endswith("OpenCL_test.py · clprof report")
    assert (
        " ".join(report.page.locator("h1, .lede").all_inner_texts()).split() == explained["headline"].split()
    )
    assert report.page.locator("#advice .change").all_inner_texts() == [
        a["change"] for a in explained["advice"]
    ]
    assert "All 405 commands timed" in report.text("#recording")
    assert report.page.locator(".banner").count() == 0

    (device,) = explained["devices"]
    assert device["parts"][0]["text"] in report.text("#ledger .parts li:first-child")
    widths = report.page.locator("#ledger .stacked > span").evaluate_all("all => all.map(e => e.offsetWidth)")
    kernels = sum(part["ns"] for part in device["parts"] if part["cause"] == "kernel")
    assert widths[0] / sum(widths) == pytest.approx(kernels / device["wall_ns"], abs=0.02)
    report.press("#ledger", "Start-up")
    first = next(part for part in device["parts"] if part["phase"] == "start-up")
    assert first["text"] in report.text("#ledger .parts li:first-child")


@pytest.mark.parametrize("run", ["heat", "training"])
def test_the_tables_equal_the_summary(request, open_report, run):
    work = request.getfixturevalue(run)
    report, tables = open_report(work.folder / "run.html"), embedded_data(work.folder / "run.html")["tables"]
    keys = [table["by"] for table in tables]
    assert keys == (
        ["name", "line"] if run == "heat" else ["name", "family", "line", "operator", "range", "queue"]
    )
    for key, table in zip(keys, tables, strict=True):
        fields = [
            "name",
            "calls",
            "total_ns",
            "percent",
            "mean_ns",
            "min_ns",
            "median_ns",
            "p99_ns",
            "max_ns",
        ]
        rows = printed(work, "summary", "--by", key)["rows"]
        assert [[row[f] for f in fields] for row in table["rows"]] == [
            [row[f] for f in fields] for row in rows
        ]

        report.press("#tables", "Kernel" if key == "name" else key.capitalize())
        if len(rows) > 12:
            report.press("#tables", "Show all")
        shown = page_cells(report, "Calls", "Total", "Share", "Tensor cores", "Mean", "Median", "p99")
        assert shown == summary_cells(work, key)


def test_modules_are_a_tree_whose_rows_include_their_parts(work, open_report):
    Run(work, RELEASES[0], "pytorch_places.py", "planted")
    report = open_report(write_report(work)[0])
    assert "Modules" in report.sections()
    shown = [[row[key] for key in ("Module", "Class", "Calls", "Own")] for row in report.table("#modules")]
    assert shown[:4] == [
        ["Planted", "Planted", "96", "6.00 us"],
        ["stages", "", "75", ""],
        ["1", "Stage", "51", ""],
        ["wave", "Sines", "45", "45.0 us"],
    ]
    report.press("#modules", "stages")
    assert "wave" not in [row["Module"] for row in report.table("#modules")]


def test_the_estimates_of_a_sampled_run_are_marked(work, open_report):
    work.record(sys.executable, SCRIPTS / "launch.py", 3000, env=POCL | {"CLPROF_SAMPLE": 8})
    report, (row,) = open_report(write_report(work)[0]), printed(work, "summary")["rows"]
    assert f"Only {row['timed']:,} of 3,000 commands were timed" in report.text(".banner")
    (shown,) = report.table("#tables")
    assert shown["Total"].startswith("~")
    assert page_cells(report, "Calls", "Timed", "Total", "Share", "Mean", "Median", "p99") == summary_cells(
        work, "name"
    )
    assert shown["Range"] in work.clprof("summary", *work.logs()).stdout
    assert shown["Total"] in report.text(".flame")
    assert f"lack {3000 - row['timed']:,} commands" in report.text("#timeline")


def test_a_table_sorts_searches_and_opens_its_rows(training, open_report):
    report, rows = open_report(training.folder / "run.html"), printed(training, "summary")["rows"]

    def names():
        return [row["Kernel"] for row in report.table("#tables")]

    report.press("#tables", "Show all")
    assert names() == [row["name"] for row in rows]
    report.press("#tables", "Total")
    assert names() == [row["name"] for row in reversed(rows)]
    assert report.text("#tables th[aria-sort=ascending]") == "Total"
    report.page.locator("#tables th button").first.press("Enter")
    assert names()[:6] == [f"ampere_sgemm_{i}" for i in (0, 3, 6, 9, 12)] + ["copy device to host"]

    search = report.page.locator("#tables").get_by_role("searchbox")
    search.fill("KERNEL_1")
    assert names() == ["kernel_1", "kernel_10", "kernel_11", "kernel_13", "kernel_14"]
    search.fill("model.py:104")
    report.press("#tables", "kernel_4")
    assert "Shortest" in report.text("#tables tr.more")
    report.press("#tables", "Show in the timeline")
    lit = "[...new Set(timelineLabels.all.filter(label => !label.isDimmed).map(label => label.name))]"
    assert report.page.evaluate(lit) == ["kernel_4"]
    search.fill("nothing like it")
    assert names() == []
    assert "No row matches" in report.text("#tables")


def test_the_flame_graph_zooms_by_pointer_and_keys(training, open_report):
    report, rows = open_report(training.folder / "run.html"), printed(training, "summary")["rows"]
    graph = report.page.locator(".flame")

    def share(name):
        return graph.get_by_role("button", name=name).bounding_box()["width"] / graph.bounding_box()["width"]

    largest = rows[0]["name"]
    assert share(largest) == pytest.approx(rows[0]["percent"] / 100, abs=0.002)
    assert "module.py" not in graph.inner_text()
    report.press("#flame", "Library frames")
    assert "module.py:5" in graph.inner_text()
    graph.get_by_role("button", name=largest).click()
    assert share(largest) == pytest.approx(1)
    for key in ["ArrowUp"] * 5 + ["Enter"]:
        report.page.keyboard.press(key)
    assert share(largest) == pytest.approx(rows[0]["percent"] / 100, abs=0.002)


def test_a_step_leads_to_its_place_in_the_timeline(training, open_report):
    flags = ["--step-range", "step"]
    report = open_report(write_report(training, *flags, name="steps.html")[0])
    assert "inferred" not in report.text("#steps")
    assert report.page.locator("#steps .legend li").all_inner_texts()[1:] == ["Warm-up", "Outlier"]
    chart = report.page.locator(".step-chart")
    chart.press("ArrowRight")
    assert report.text(".step-chart [role=status] strong") == "Step 2"
    chart.press("Enter")
    step, (start, end) = printed(training, "explain", *flags)["steps"]["rows"][1], report.in_view()
    assert start < step["start_ns"] < step["start_ns"] + step["wall_ns"] < end < start + 1.5 * step["wall_ns"]


@needs_cuda
def test_the_resnet_capture_shows_steps_and_tensor_cores(resnet, open_report):
    work = resnet.work
    report = open_report(write_report(work)[0])
    assert report.sections() == [*USUAL_SECTIONS, "Tensor cores", "Recording"]
    assert report.page.locator("#steps rect.idle").count() == 8
    assert "inferred" in report.text("#steps h2")
    kernels = printed(work, "explain")["tensor_cores"]["kernels"]
    shown = [(row["Tensor cores"], row["Rule"]) for row in report.table("#tensor-cores")]
    assert shown == [(kernel["use"], kernel["rule"]) for kernel in kernels[:12]]


def test_names_are_text_everywhere(work, open_report):
    prefix = MARKUP + "<!--<img src=x>\"'&amp;"
    made_up(work, prefix=prefix, ranks=2, threads=2, steps=200, killed=1)
    path, _ = write_report(work, "--name", f"{MARKUP}*", "--name", "copy*")
    assert MARKUP not in path.read_text()
    report = open_report(path)
    page = report.page
    for section in [
        "overview",
        "ledger",
        "advice",
        "timeline",
        "tables",
        "flame",
        "tensor-cores",
        "recording",
    ]:
        # Of a source file's name, only what follows the last slash is shown.
        assert prefix.split("/")[-1] in page.locator(f"#{section}").text_content(), section
    assert page.title().startswith(MARKUP)
    for tab in ["Line", "Operator", "Range", "Kernel"]:
        report.press("#tables", tab)
        page.locator("#tables tbody button").first.click()
        assert prefix in report.text("#tables tr.more")
    page.locator(".flame button").last.hover()
    assert prefix in report.tooltip.inner_text()
    for key in "0n":
        report.canvas.press(key)
    assert prefix in report.text(".selection strong")
    assert page.locator("b, img").count() == 0


def test_control_characters_bad_bytes_and_long_names_are_tamed(work, open_report):
    made_up(work, prefix="a\n\u202e\udcff" + "核" * 5000, steps=3, kernels=1)
    (name,) = {row["Kernel"] for row in open_report(write_report(work)[0]).table("#tables")} - {
        "copy device to host"
    }
    assert re.fullmatch(r"a\\n\\u202e\ufffd核{30,50}\.\.\. \[.{1,20}\]", name)


def test_the_policy_lets_nothing_else_run(heat, open_report):
    report = open_report(heat.folder / "run.html")
    policy = report.page.locator("meta[http-equiv=Content-Security-Policy]").get_attribute("content")
    sources = {word for directive in policy.split(";") for word in directive.split()[1:]}
    assert {word for word in sources if not word.startswith("'sha256-")} == {"'none'", "'script'", "data:"}
    assert policy.startswith("default-src 'none';")

    altered = heat.folder / "altered.html"
    altered.write_text(report.path.read_text().replace("</body>", "<script>document.title = 'ran'</script>"))
    report = open_report(altered)
    assert report.page.title() != "ran"
    assert "Content Security Policy" in report.faults.pop()


def test_a_narrow_dark_screen_has_the_whole_page_within_its_width(training, open_report):
    report = open_report(
        training.folder / "run.html", viewport={"width": 360, "height": 700}, color_scheme="dark"
    )
    assert report.page.evaluate("document.documentElement.scrollWidth") == 360

    def brightness():
        colour = report.page.evaluate("getComputedStyle(document.body).backgroundColor")
        return max(map(int, re.findall(r"\d+", colour)))

    assert brightness() < 50
    report.page.get_by_role("button", name="Dark theme").press("Space")
    assert brightness() > 200


def test_a_run_with_no_commands_says_so(heat, open_report):
    path, notices = write_report(heat, "--name", "absent", "--from", "100s", name="empty.html")
    assert "no command matches the filters" in notices
    report = open_report(path)
    assert report.sections() == ["Overview", "Recording"]
    assert report.text("h1") == "No device ran a command."
    assert "--name absent --from 100s" in report.text(".banner")


def test_a_killed_run_names_what_was_in_flight(work, open_report):
    path, notices = write_report(made_up(work, killed=1, kernels=2))
    assert "Incomplete" in notices
    report = open_report(path)
    assert "1 unfinished, 2 untimed" in report.text(".banner.warn")
    assert "ended abruptly" in report.text("#recording")
    in_flight = report.page.get_by_role("table", name="Command in flight").locator("td:first-child")
    assert in_flight.all_inner_texts() == ["kernel_1"]  # on the queue that the blocking copy did not drain


def test_a_short_run_without_stacks_or_steps_says_so(work, open_report):
    work.record(sys.executable, SCRIPTS / "launch.py", 1, env=POCL | {"CLPROF_STACKS": "off"})
    report = open_report(write_report(work)[0])
    assert "No steps found" in report.text("#steps")
    assert "no call stacks" in report.text("#flame")
    report.press("#tables", "Line")
    assert "no source lines" in report.text("#tables")


def test_the_text_of_source_lines_can_be_left_out(heat):
    line = "diffuse(queue, (SIZE, SIZE), (16, 16), now, following)"
    assert line in (heat.folder / "run.html").read_text()
    without = heat.clprof("report", *heat.logs(), "-o", "-", "--no-source-text").stdout
    assert line not in without
    assert "OpenCL_test.py:36" in without


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        ([], 2, "report needs -o"),
        (["-o", "x.html", "--max-size", "1K"], 2, "--max-size: '1K' is not a size from 512K"),
        (["-o", "x.html", "--step-line", "nowhere"], 2, "--step-line"),
        (["-o", "absent/x.html"], 1, "absent/x.html"),
        (["-o", "run.clprof"], 1, "is not overwritten"),
    ],
)
def test_bad_requests_are_refused_and_leave_no_file(work, flags, status, message):
    content = (DATA / "v1.0-opencl.clprof").read_bytes()
    (work.folder / "run.clprof").write_bytes(content)
    assert message in work.clprof("report", "run.clprof", *flags, status=status).stderr
    assert {path.name: path.read_bytes() for path in work.folder.iterdir()} == {"run.clprof": content}


def test_a_trace_of_torch_profilers_has_every_section(work, open_report):
    report = open_report(write_report(work, work.save("trace.json", made_up_traces.training().text()))[0])
    assert {"Advice", "Timeline", "Steps", "Modules", "Flame graph"} <= set(report.sections())
    assert "DataLoader" in report.text("#overview")


def test_a_log_with_no_timestamps_has_no_timeline_or_busy_share(work, open_report):
    name = work.save("old.log", "method,gputime\n" + "blur,500\nadd,20\n" * 20)
    report = open_report(write_report(work, name)[0])
    assert not {"Wall time", "Timeline", "Steps"} & set(report.sections())
    assert "no timestamps" in report.text("#overview") and "Device busy" not in report.text("#overview")
