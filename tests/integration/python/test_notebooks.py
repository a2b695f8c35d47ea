"""Cells run in a real kernel, with and without the extension."""

import json
import sys

import pytest
from harness import PRELOAD, ROOT, WITH_PACKAGE, Workspace

EXECUTE = """
import os, sys, time, nbclient, nbformat
notebook = nbformat.read(sys.argv[1], 4)
pause = lambda **_: time.sleep(float(sys.argv[2]))
client = nbclient.NotebookClient(notebook, allow_errors=True, on_cell_executed=pause)
client.create_kernel_manager().transport = "ipc"
client.execute(env=os.environ | {"LD_PRELOAD": sys.argv[3]})
nbformat.write(notebook, "executed.ipynb")
"""
SET_UP = """import pyopencl as cl
context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)
tick = cl.Program(context, "kernel void tick() {}").build().tick"""
LOOP = "for _ in range(5):\n    tick(queue, (1,), None).wait()"


def execute(work, notebook, pause=0, preload=""):
    """The outputs of each code cell."""
    if isinstance(notebook, list):
        cells = [
            {"cell_type": "code", "source": each, "metadata": {}, "outputs": [], "execution_count": None}
            for each in notebook
        ]
        notebook = work.save(
            "in.ipynb", json.dumps({"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 4})
        )
    env = {"IPYTHONDIR": work.folder / "ipython", "JUPYTER_DATA_DIR": work.folder / "jupyter"}
    work.run(sys.executable, "-c", EXECUTE, notebook, pause, preload, env=WITH_PACKAGE | env)
    cells = json.loads((work.folder / "executed.ipynb").read_text())["cells"]
    return [cell["outputs"] for cell in cells if cell["cell_type"] == "code"]


def shown(outputs, kind):
    return "".join("".join(each.get("data", {}).get(kind, "")) for each in outputs)


def errors(outputs):
    return [each["ename"] for each in outputs if each["output_type"] == "error"]


def page_of(work, html):
    return work.folder / work.save(
        "cell.html", f'<!doctype html><meta charset="utf-8"><link rel="icon" href="data:,">{html}'
    )


def test_the_example_shows_its_summary_findings_and_timeline(work, open_report):
    outputs = execute(work, ROOT / "examples" / "notebook.ipynb")
    assert [errors(each) for each in outputs] == [[]] * 5
    report = open_report(page_of(work, shown(outputs[2], "text/html")))
    (copy,) = (line for line in report.text("pre").splitlines() if line.startswith("In[3]:4 "))
    assert " 500 " in copy and copy.endswith("cl.enqueue_copy(queue, heat, new)")
    assert "A blocking copy in a loop drains the device at In[3]:4" in report.text("ol")
    timeline = report.page.frame("clprof-only-timeline")
    assert timeline.get_by_role("application", name="Timeline", exact=True).is_visible()
    assert (
        timeline.evaluate(
            "timelineData.lanes.filter(lane => lane.track.type === 'queue')"
            ".flatMap(lane => lane.slices).length"
        )
        == 1000
    )
    assert "In[4]:5" in shown(outputs[3], "text/plain")


def test_the_magic_behaves_like_a_cell_and_keeps_names_as_text(work, open_report):
    name = "0<img>0"
    cells = [
        "%load_ext clprof",
        SET_UP + "\nimg = 1",
        f"%%clprof run\n\nanswer = [tick(queue, (1,), None), {name}] and 6\nanswer * 7",
        "%%clprof\n1 / 0",
        "%%clprof -x\npass",
        "answer, run.commands().source[0]",
    ]
    outputs = execute(work, cells)
    assert outputs[2][-1]["data"]["text/plain"] == ["42"]
    assert errors(outputs[3]) == ["ZeroDivisionError"] and "only the name of a variable" in json.dumps(
        outputs[4]
    )
    assert shown(outputs[5], "text/plain") == "(6, 'In[3]:3')"
    assert name in open_report(page_of(work, shown(outputs[2], "text/html"))).text("pre")


def test_an_extension_that_comes_too_late_says_to_restart(work):
    assert "restart the kernel" in json.dumps(
        execute(work, [SET_UP, "%load_ext clprof", "%%clprof\n" + LOOP])[2]
    )


@pytest.fixture(scope="module")
def preloaded(tmp_path_factory):
    work = Workspace(tmp_path_factory.mktemp("preloaded"))
    again = "tick(queue, (2,), None).wait()"
    execute(
        work,
        ["import time", SET_UP, LOOP, again, "time.sleep(0.3)", again, LOOP + " "],
        pause=1,
        preload=PRELOAD,
    )
    return work


def test_without_the_extension_a_line_has_its_cells_latest_number_and_its_text(preloaded):
    assert [row["source"] for row in preloaded.kernels()] == ["In[3]:2"] * 5 + ["In[6]:1"] * 2 + [
        "In[7]:2"
    ] * 5
    assert "tick(queue, (2,), None).wait()" in preloaded.clprof("summary", "--by", "line").stdout
    assert "time.sleep(0.3)" in preloaded.clprof("summary", "--host", "--by", "line").stdout


def test_waiting_for_the_user_is_no_loss(preloaded):
    (log,) = preloaded.info()["logs"]
    wall = preloaded.json("summary")["devices"][0]["wall_ns"]
    assert 0.25e9 < wall < log["end_ns"] - 6e9
    assert "waited for its user" in preloaded.clprof("explain").stderr
    host = preloaded.json("summary", "--host", "--by", "line")["rows"]
    # On a busy machine, several threads wait for a processor at once.
    assert max(row["total_ns"] - (row["waiting_for_processor_ns"] or 0) for row in host) < wall + 0.2e9
    assert all(
        each["saves_ns"] < wall and "In[" in each["source"] for each in preloaded.json("explain")["advice"]
    )
