"""What the commands, the exports and the report make of the host's samples."""

import json
import pstats
import sys

import pytest
from browser import write_report
from harness import SCRIPTS, Workspace
from outputs import folded, functions
from recordings import recorded_place, unpack
from scenarios import fake

LINE = recorded_place("host_shares.py", "# in a library")


@pytest.fixture(scope="module")
def parsing(tmp_path_factory):
    """Between its launches, the program is in json.loads."""
    work = Workspace(tmp_path_factory.mktemp("parsing"))
    unpack(work, "parsing")
    return work


def rows(work, *flags):
    return {
        row["name"].split(" (")[0]: row
        for row in work.json("summary", "--host", *work.logs(), *flags)["rows"]
    }


def test_explain_names_the_line_and_the_library_call_and_its_advice_quotes_that_line(parsing):
    explanation = parsing.json("explain", *parsing.logs())
    part = next(each for each in explanation["devices"][0]["parts"] if each["phase"] == "steady")
    largest = part["running"][0]
    assert [largest[field] for field in ("source", "function", "call")] == [LINE, "parse", "json.loads"]
    assert sum(each["ns"] for each in part["running"]) <= part["ns"]
    advice = explanation["advice"][0]
    assert (advice["rule"], advice["source"]) == ("host_work", LINE)
    text = parsing.clprof("explain", "--all", *parsing.logs()).stdout
    assert "json.loads(TEXT)" in text and largest["text"] in text and largest["text"].startswith("~")


def test_the_time_before_the_first_gpu_call_has_no_line(parsing):
    parts = parsing.json("explain", *parsing.logs())["devices"][0]["parts"]
    (part,) = (each for each in parts if each["text"] == "host code before the first GPU call")
    assert (part["source"], part["after"], part["count"]) == ("", "", 1) and "running" not in part
    assert part["ns"] == rows(parsing)["(before the first GPU call)"]["total_ns"] >= 100_000_000


def test_the_table_has_inclusive_own_and_idle_time_in_each_format(parsing):
    table = rows(parsing)
    assert table["parse"]["total_ns"] >= table["parse"]["self_ns"] + table["json.loads"]["total_ns"] > 0
    assert table["parse"]["device_idle_ns"] == table["parse"]["total_ns"]
    assert rows(parsing, "--by", "line")[LINE]["self_ns"] >= table["json.loads"]["total_ns"]
    whole = parsing.json("summary", "--host", *parsing.logs())
    assert 0.7 * whole["wall_ns"] < sum(row["self_ns"] for row in whole["rows"]) <= whole["wall_ns"]
    as_csv = parsing.csv("summary", "--host", *parsing.logs())
    assert [int(row["total_ns"]) for row in as_csv if row["name"] == "json.loads"] == [
        table["json.loads"]["total_ns"]
    ]
    assert "json.loads" in parsing.clprof("summary", "--host", *parsing.logs()).stdout


def test_folded_stacks_and_pstats_agree_with_the_table(parsing):
    total = rows(parsing)["parse"]["total_ns"]
    assert (
        sum(time for stack, time in folded(parsing, "--host").items() if "parse" in functions(stack)) == total
    )
    parsing.clprof("convert", "--host", *parsing.logs(), "-o", "host.prof")
    stats = pstats.Stats(str(parsing.folder / "host.prof")).stats
    assert [round(each[3] * 1e9) for key, each in stats.items() if key[2] == "parse"] == [total]


def test_the_timeline_has_the_stacks_on_a_track_of_their_own(parsing):
    parsing.clprof("convert", *parsing.logs(), "-o", "run.json")
    events = json.loads((parsing.folder / "run.json").read_text())["traceEvents"]
    (track,) = (
        each["tid"] for each in events if each["ph"] == "M" and "sampled stacks" in each["args"]["name"]
    )
    slices = [each for each in events if each["ph"] == "X" and each["tid"] == track]
    assert {each["cat"] for each in slices} == {"host_stack"} and "raw_decode" in {
        each["name"] for each in slices
    }
    in_parse = sum(each["dur"] for each in slices if each["name"] == "parse")
    # A timeline shows where the thread stood while it was held, and the table books that to no line.
    held = sum(
        each["dur"]
        for each in slices
        if each["name"] in ("(waiting for a processor)", "(stopped)")
        and any(-0.001 < each["ts"] - at["ts"] < at["dur"] - 0.001 for at in slices if at["name"] == "parse")
    )
    assert (in_parse - held) * 1000 == pytest.approx(rows(parsing)["parse"]["total_ns"], abs=1000)


def test_the_report_has_the_stacks_and_three_flame_graphs(parsing, open_report):
    report = open_report(write_report(parsing)[0])
    assert {"parse", "json.loads"} <= {title for title, _, _ in report.slices("stacks")}
    assert "in json.loads, called in parse" in report.text("#ledger")
    assert "parse" not in report.text(".flame")
    for measure in "Host time", "Host time, device idle":
        report.press("#flame", measure)
        assert "parse" in report.text(".flame")


@pytest.mark.parametrize(
    "arguments",
    [("summary", "--host", "--by", "queue"), ("convert", "--host", "-o", "out.csv")],
    ids=["summary", "convert"],
)
def test_host_goes_only_with_what_can_show_it(parsing, arguments):
    assert "--host goes with" in parsing.clprof(*arguments, *parsing.logs(), status=2).stderr


def test_an_installed_package_is_the_users_only_if_it_launches(work):
    packages = work.folder / "site-packages"
    for name, text in {
        "reader": "import time\ndef open():\n    time.sleep(0.05)\n",
        "solver": "import reader, bare_opencl as cl\nfor _ in range(9):\n"
        "    reader.open()\n    cl.launch(*cl.sized(1))\n",
    }.items():
        (packages / name).mkdir(parents=True)
        (packages / name / "__init__.py").write_text(text)
    work.record(
        sys.executable, "-B", "-c", "import solver", env=fake() | {"PYTHONPATH": f"{packages}:{SCRIPTS}"}
    )
    advice = work.json("explain", *work.logs())["advice"][0]
    assert advice["source"] == f"{packages}/solver/__init__.py:3" and "in reader.open" in advice["title"]
