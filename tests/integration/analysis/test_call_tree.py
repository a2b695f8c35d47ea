"""`summary --tree` and `memory --tree`."""

import sys

from browser import write_report
from harness import SCRIPTS
from made_up_traces import training
from recordings import unpack
from scenarios import fake

LIBRARY = """from bare_opencl import *
other = launcher("add_one")
def run():
    dispatch()
def dispatch():
    advance()
def advance():
    predict()
    correct()
def predict():
    launch(*sized(1))
    other(*sized(1))
def correct():
    other(*sized(1))
def allocate(size):
    return create("clCreateBuffer", context, c_uint64(1), c_size_t(size), None)
"""
PROGRAM = """import kit
def frame():
    kit.run()
def make_fields():
    kit.allocate(3 << 20)
    kit.allocate(1 << 20)
make_fields()
for step in range(30):
    frame()
"""


def record(work):
    (work.folder / "site-packages").mkdir()
    work.save("site-packages/kit.py", LIBRARY)
    env = {"PYTHONPATH": f"{work.folder}/site-packages:{SCRIPTS}", "CLPROF_HOST_RATE": 0}
    work.record(sys.executable, work.save("p.py", PROGRAM), env=fake() | env)


def test_the_tree_has_lines_and_loops_and_opens_a_library_where_its_time_divides(work):
    record(work)
    rows = work.json("summary", "--tree")["rows"]
    assert [(row["depth"], row["kind"], row["name"]) for row in rows[:5]] == [
        (0, "run", "(all)"),
        (1, "loop", "for step in range(30):"),
        (2, "line", "frame()"),
        (3, "line", "kit.run()"),
        (4, "function", "advance"),
    ]
    assert {row["name"] for row in rows[5:]} == {"predict", "tick", "add_one"}
    assert (rows[1]["passes"], rows[1]["is_step"], rows[1]["source"]) == (30, True, f"{work.folder}/p.py:8")
    total = sum(row["total_ns"] for row in work.json("summary")["rows"])
    assert rows[0]["device_ns"] == total == sum(row["device_ns"] for row in rows if row["kind"] == "command")
    assert rows[0]["host_ns"] is None
    assert [row["name"] for row in work.csv("summary", "--tree")] == [row["name"] for row in rows]
    assert "30 steps" in work.clprof("summary", "--tree").stdout


def test_the_host_and_the_device_share_their_rows(work):
    name = work.save("t.json", training().text())
    rows = work.json("summary", "--tree", name)["rows"]
    main = [row for row in rows if row["name"] == "main"]
    totals = [sum(row[key] for row in main) for key in ("device_ns", "host_ns", "device_idle_ns")]
    assert totals == [4 * 900_000, 4 * 6_500_000, 4 * 5_600_000]
    backward = next(row for row in rows if row["name"] == "(backward pass)")
    assert backward["device_ns"] == 4 * 600_000


def test_a_row_holds_all_those_inside_it(work):
    unpack(work, "parsing")
    rows = work.json("summary", "--tree", "--all")["rows"]
    assert rows[0]["host_ns"] > 0 and len(rows) > len(work.json("summary", "--tree")["rows"])
    for index, row in enumerate(rows):
        for key in ("device_ns", "host_ns", "device_idle_ns"):
            assert sum(each[key] for each in rows if each["parent"] == index) <= row[key]


def test_memory_has_a_tree_too(work):
    record(work)
    found = work.json("memory", "--tree")
    held = {row["name"]: (row["depth"], row["bytes"]) for row in found["rows"]}
    assert held["make_fields()"] == (1, 4 << 20)
    assert (held["kit.allocate(3 << 20)"], held["kit.allocate(1 << 20)"]) == ((2, 3 << 20), (2, 1 << 20))
    assert found["headline"] == work.json("memory")["headline"]


def test_the_tree_takes_no_other_grouping(work):
    for command in (["summary", "--by", "line"], ["summary", "--host"], ["memory", "--by", "line"]):
        assert "--tree" in work.clprof(*command, "--tree", status=2).stderr


def test_the_report_has_the_same_tree(work, open_report):
    record(work)
    shown = open_report(write_report(work)[0]).table("#call-tree")
    rows = work.json("summary", "--tree")["rows"]
    assert [row["Line or function"] for row in shown] == [row["name"] for row in rows[1:]]
    assert shown[0]["Passes"] == "30 steps"
    assert "for step" not in work.clprof("report", "--no-source-text", "-o", "-").stdout
