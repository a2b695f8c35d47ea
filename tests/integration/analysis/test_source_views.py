"""What the tool shows of lines and call paths."""

import pstats
import sys
from collections import Counter

import pytest
from harness import SCRIPTS, Workspace
from outputs import folded, functions, in_call_order, summary
from scenarios import POCL
from stack_scenarios import place

PATHS = SCRIPTS / "call_paths.py"


@pytest.fixture(scope="module")
def paths(tmp_path_factory):
    work = Workspace(tmp_path_factory.mktemp("paths"))
    work.record(sys.executable, PATHS, env=POCL)
    return work


def time_by_line(work):
    times = Counter()
    for row in work.rows():
        times[row["source"]] += int(row["duration_ns"])
    return times


def test_lines_add_up_their_commands(paths):
    calls = {"# in leaf": 7, "# in right": 2, "# in main": 1, "# again in main": 1}
    assert summary(paths, "line") == {place(PATHS, ending): count for ending, count in calls.items()}
    assert summary(paths, "line", column="total_ns") == time_by_line(paths)


def test_functions_add_up_their_lines(paths):
    calls = {"leaf": 7, "right": 2, "main": 2}
    assert summary(paths, "function") == {
        f"{name} ({place(PATHS, f'def {name}():')})": count for name, count in calls.items()
    }


@pytest.mark.parametrize("key", ["operator", "range"])
def test_what_cannot_be_attributed_has_its_own_row(paths, key):
    assert summary(paths, key) == {f"(no {key})": 11}


def test_the_default_summary_names_each_kernels_main_line(paths):
    lines = paths.clprof("summary", *paths.logs()).stdout.splitlines()
    assert any("Source" in line and "Calls" in line for line in lines)
    times = time_by_line(paths)
    of_tick = place(PATHS, "# in leaf")
    del times[of_tick]
    for kernel, source in {"tick": of_tick, "add_one": max(times, key=times.get)}.items():
        (line,) = (line for line in lines if kernel in line.split())
        assert source.split("/")[-1] in line


def test_folded_stacks_give_device_time_by_call_path(paths):
    times = Counter()
    for stack, time in folded(paths).items():
        times[" ".join(functions(stack))] += time
    rows = in_call_order(paths.rows())
    in_order = ["left leaf tick"] + (["right leaf tick"] * 3 + ["right add_one"]) * 2 + ["add_one"] * 2
    expected = Counter()
    for path, row in zip(in_order, rows, strict=True):
        expected[f"<module> main {path}"] += int(row["duration_ns"])
    assert times == expected


def test_pythons_own_pstats_reads_device_time_by_call_path(paths, tmp_path):
    paths.clprof("convert", *paths.logs(), "-o", tmp_path / "run.prof")
    stats = pstats.Stats(str(tmp_path / "run.prof"))
    entries = {key[2]: (key, *value) for key, value in stats.stats.items()}
    times = time_by_line(paths)
    total, in_leaf = sum(times.values()) / 1e9, times[place(PATHS, "# in leaf")] / 1e9
    assert stats.total_tt == pytest.approx(total)
    assert entries["main"][4] == pytest.approx(total)

    (file, line, _), _, calls, _, cumulative, callers = entries["leaf"]
    assert f"{file}:{line}" == place(PATHS, "def leaf():")
    assert (calls, cumulative) == (7, pytest.approx(in_leaf))
    assert {key[2]: value[0] for key, value in callers.items()} == {"left": 1, "right": 6}
    assert sum(value[3] for value in callers.values()) == pytest.approx(in_leaf)
    stats.sort_stats("cumulative").print_callers().print_callees()


def test_recursion_counts_once_in_pstats(work):
    program = (
        "from bare_opencl import *\ndef down(n): down(n - 1) if n else launch(*sized(1))\ndown(5); finish()\n"
    )
    work.record(sys.executable, "-c", program, env=POCL | {"PYTHONPATH": SCRIPTS})
    work.clprof("convert", *work.logs(), "-o", "run.prof")
    stats = pstats.Stats(str(work.folder / "run.prof")).stats
    (cumulative,) = (value[3] for key, value in stats.items() if key[2] == "down")
    assert cumulative == pytest.approx(int(work.rows()[0]["duration_ns"]) / 1e9)


def test_filters_apply_to_folded_stacks(paths):
    assert {stack[-1] for stack in folded(paths, "--name", "add*")} == {"add_one"}


def test_a_narrow_table_keeps_the_line_number(work):
    script = work.save("a_program_with_a_very_long_name_indeed.py", (SCRIPTS / "launch.py").read_text())
    work.record(sys.executable, script, 3, env=POCL)
    number = work.kernels()[0]["source"].rsplit(":", 1)[1]
    for key, columns in [("line", 50), ("name", 70)]:
        assert f"indeed.py:{number}" in work.clprof("summary", "--by", key, env={"COLUMNS": columns}).stdout
