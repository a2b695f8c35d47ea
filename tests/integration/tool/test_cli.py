"""The reading commands, checked against the CSV of the same log."""

import fcntl
import os
import re
import shutil
import statistics
import subprocess
import sys
import termios
from collections import Counter, defaultdict
from struct import pack

import pytest
from harness import SCRIPTS, TIMEOUT, TOOL, table
from outputs import subcommands
from scenarios import LAUNCH, fake

COLUMNS = (
    "kind,name,start_ns,duration_ns,end_ns,bytes,status,api,device,queue,host,pid,rank,thread,id,"
    "call,call_start_ns,call_end_ns,queued_ns,submit_ns,global_x,global_y,global_z,grid_x,grid_y,grid_z,"
    "block_x,block_y,block_z,registers,static_shared_bytes,dynamic_shared_bytes,graph,operator,range,source"
).split(",")
SUMMARY_COLUMNS = "name,kind,calls,total_ns,percent,mean_ns,min_ns,median_ns,p99_ns,max_ns,bytes".split(",")


def durations(rows, key):
    groups = defaultdict(list)
    for row in rows:
        groups[row[key]].append(int(row["duration_ns"]))
    return groups


def on_terminal(work, columns, *arguments, env=None):
    """What clprof writes when its stdout is a terminal this wide."""
    ours, theirs = os.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, pack("4H", 50, columns, 0, 0))
    env = work.environment(False, {"TERM": "xterm", "LC_ALL": "C.UTF-8", **(env or {})})
    env.pop("COLUMNS", None)
    process = subprocess.Popen([TOOL, *arguments], cwd=work.folder, env=env, stdout=theirs)
    os.close(theirs)
    output = b""
    with open(ours, "rb", buffering=0) as terminal:
        try:
            while piece := terminal.read(4096):
                output += piece
        except OSError:  # how a terminal reports its end
            pass
    assert process.wait(TIMEOUT) == 0
    return output.decode()


def visible_lines(output):
    return re.sub(r"\x1b\[[0-9;]*m", "", output).splitlines()


def test_the_csv_has_the_promised_columns_in_a_file_and_on_stdout(work, sample):
    assert work.clprof("convert", sample.log, "-o", "run.csv").stdout == ""
    rows = table((work.folder / "run.csv").read_text())
    assert list(rows[0])[: len(COLUMNS)] == COLUMNS
    assert rows == sample.rows


def test_the_format_flag_wins_over_the_extension(work, sample):
    work.clprof("convert", sample.log, "--to", "nvvp", "-o", "run.csv")
    assert (work.folder / "run.csv").read_bytes().startswith(b"SQLite format 3")


def test_summary_by_name_agrees_with_the_csv(work, sample):
    rows, expected = work.csv("summary", sample.log), durations(sample.rows, "name")
    assert list(rows[0])[: len(SUMMARY_COLUMNS)] == SUMMARY_COLUMNS
    assert sorted(row["name"] for row in rows) == sorted(expected)
    everything = sum(map(sum, expected.values()))
    for row in rows:
        times = expected[row["name"]]
        exact = [int(row[column]) for column in ("calls", "total_ns", "min_ns", "max_ns")]
        assert exact == [len(times), sum(times), min(times), max(times)]
        assert float(row["percent"]) == pytest.approx(100 * sum(times) / everything, abs=0.06)
        assert float(row["mean_ns"]) == pytest.approx(statistics.mean(times), abs=1)
        assert float(row["median_ns"]) == pytest.approx(statistics.median(times), rel=0.01)
        same_name = [command for command in sample.rows if command["name"] == row["name"]]
        assert int(row["bytes"] or 0) == sum(int(command["bytes"] or 0) for command in same_name)
        assert {row["kind"]} == {command["kind"] for command in same_name}
    totals = [int(row["total_ns"]) for row in rows]
    assert totals == sorted(totals, reverse=True)


def test_quantiles_of_a_long_run_agree_with_the_csv(work, long_sample):
    (row,) = work.csv("summary", long_sample.log)
    times = sorted(int(command["duration_ns"]) for command in long_sample.rows)
    assert (int(row["calls"]), int(row["total_ns"])) == (20_000, sum(times))
    assert 0.99 * times[9_999] <= float(row["median_ns"]) <= 1.01 * times[10_000]
    assert 0.99 * times[19_799] <= float(row["p99_ns"]) <= 1.01 * times[19_800]


@pytest.mark.parametrize("key", ["queue", "device"])
def test_summary_by_place_agrees_with_the_csv(work, sample, key):
    found = [
        (int(row["calls"]), int(row["total_ns"])) for row in work.csv("summary", sample.log, "--by", key)
    ]
    assert sorted(found) == sorted((len(times), sum(times)) for times in durations(sample.rows, key).values())


def test_summary_by_call_agrees_with_the_csv(work, sample):
    rows = work.csv("summary", sample.log, "--by", "call")
    assert {row["name"]: (int(row["calls"]), int(row["total_ns"])) for row in rows} == {
        call: (len(times), sum(times)) for call, times in durations(sample.rows, "call").items()
    }


@pytest.mark.parametrize("key", ["name", "queue", "device", "call"])
def test_the_summary_formats_agree(work, sample, key):
    rows = work.csv("summary", sample.log, "--by", key)
    report = work.json("summary", sample.log, "--by", key)
    assert [(row["name"], row["calls"], row["total_ns"]) for row in report["rows"]] == [
        (row["name"], int(row["calls"]), int(row["total_ns"])) for row in rows
    ]
    text = work.clprof("summary", sample.log, "--by", key).stdout
    assert "\x1b" not in text
    for row in rows:
        assert any(row["name"] in line and row["calls"] in line.split() for line in text.splitlines())


@pytest.mark.parametrize("columns", [40, 60, 80, 120, 250])
def test_the_summary_fits_the_terminal(work, sample, columns):
    lines = visible_lines(on_terminal(work, columns, "summary", sample.log))
    assert [line for line in lines if len(line) > columns] == []
    for name, calls in (("scale", "7"), ("shift", "5"), ("stencil", "3")):
        assert any({name, calls} <= set(line.split()) for line in lines)


def test_a_long_name_is_cut_only_where_the_terminal_is_too_narrow(work):
    name = "a_kernel_" + "with_a_long_name_" * 5
    work.record(sys.executable, SCRIPTS / "launch.py", 3, name)
    narrow = visible_lines(on_terminal(work, 80, "summary"))
    assert max(map(len, narrow)) <= 80 and any("a_kernel_" in line and "%" in line for line in narrow)
    assert any(name in line and "%" in line for line in visible_lines(on_terminal(work, 250, "summary")))


def test_no_color_is_honoured(work, sample):
    assert "\x1b" in on_terminal(work, 100, "summary", sample.log, env={"NO_COLOR": ""})
    assert "\x1b" not in on_terminal(work, 100, "summary", sample.log, env={"NO_COLOR": 1})


def test_info_reports_a_whole_run(work, sample):
    expected = {"complete": True, "launched": 21, "timed": 21, "in_flight": []}
    expected |= dict.fromkeys(("unfinished", "failed", "invalid", "dropped"), 0)
    assert work.info(sample.log).items() >= expected.items()
    text = work.clprof("info", "--strict", sample.log).stdout
    assert sample.own["device"] in text and "mixed_commands.py" in text


@pytest.mark.parametrize(
    ("flags", "names"),
    [
        (["--name", "scale"], {"scale": 7}),
        (["--name", "s[ch]*"], {"scale": 7, "shift": 5}),
        (["--name", "s????"], {"scale": 7, "shift": 5}),
        (["--name", "scal"], {}),
        (["--kind", "kernel"], {"scale": 7, "shift": 5, "stencil": 3}),
        (["--kind", "kernel", "--name", "*l"], {"stencil": 3}),
        (["--kind", "fill", "--name", "scale"], {}),
        (["--device", "0", "--name", "shift"], {"shift": 5}),
        (["--device", "1"], {}),
        (["--rank", "3"], {}),
    ],
)
def test_filters_select_the_same_commands_everywhere(work, sample, flags, names):
    rows = work.rows(sample.log, *flags)
    assert Counter(row["name"] for row in rows) == names
    assert rows == [row for row in sample.rows if row["name"] in names]
    assert {row["name"]: int(row["calls"]) for row in work.csv("summary", *flags, sample.log)} == names


def test_a_time_window_selects_by_the_csvs_axis(work, sample):
    # The program waits for the device before and after its second queue's work.
    second = [row for row in sample.rows if row["name"] in ("shift", "stencil") or row["kind"] == "fill"]
    start, end = int(second[0]["start_ns"]), int(second[-1]["end_ns"])
    assert work.rows(sample.log, "--from", f"{start}ns", "--until", f"{end + 1}ns") == second
    assert work.rows(sample.log, "--until", f"{(start - 1) / 1e6:.6f}ms") == sample.rows[:9]
    assert work.rows(sample.log, "--from", f"{(end + 1) / 1e9:.9f}s") == sample.rows[-3:]


def test_ranks_in_a_folder_are_merged_and_can_be_picked(work):
    for rank in (0, 1):
        env = {"OMPI_COMM_WORLD_RANK": rank, "CLPROF_OUTPUT": "ranks/"}
        work.record(sys.executable, SCRIPTS / "launch.py", 3 + rank, env=env)
    assert [row["rank"] for row in work.rows("ranks")] == ["0"] * 3 + ["1"] * 4
    assert [row["rank"] for row in work.rows("ranks", "--rank", 1)] == ["1"] * 4


def test_a_log_given_twice_is_counted_once(work, sample):
    assert work.rows(sample.log, sample.log.parent) == sample.rows


def test_with_no_input_the_newest_run_is_used_and_named(work):
    for name, output in (("older", "z.clprof"), ("newer", "a.clprof")):
        work.record(sys.executable, SCRIPTS / "launch.py", 2, name, env={"CLPROF_OUTPUT": output})
    result = work.clprof("summary", "--format", "csv")
    assert [row["name"] for row in table(result.stdout)] == ["newer"]
    assert "a.clprof" in result.stderr and "z.clprof" not in result.stderr


def test_logs_of_several_runs_are_read_as_one_with_a_notice(work):
    for _ in range(2):
        work.clprof("run", "-o", "logs/", "--", LAUNCH, "plain", 3, env=fake())
    result = work.clprof("summary", "logs", "--format", "csv")
    assert [row["calls"] for row in table(result.stdout)] == ["6"]
    assert "several runs" in result.stderr


def test_a_log_is_known_by_its_content(work, sample):
    shutil.copy(sample.log, work.folder / "renamed log.txt")
    assert work.rows("renamed log.txt") == sample.rows


def test_help_opens_with_an_example(work):
    for command in ["", *subcommands(work)]:
        result = work.clprof(*command.split(), "--help")
        opening = result.stdout.partition("Usage:")[0]
        assert re.search(rf"^\s*(Examples?:\s*)?(\$ )?clprof {command}", opening, re.MULTILINE), command
        assert "Usage:" in result.stdout and result.stderr == "", command


@pytest.mark.parametrize(
    ("arguments", "culprit"),
    [
        ("frobnicate", "frobnicate"),
        ("run", "program"),
        ("summary LOG --no-such-flag", "--no-such-flag"),
        ("summary LOG --by colour", "colour"),
        ("summary LOG --format xml", "xml"),
        ("summary LOG --kind kernal", "kernal"),
        ("summary LOG --from soon", "soon"),
        ("summary LOG --from 2s --until 1s", "--until"),
        ("summary LOG --rank first", "first"),
        ("convert LOG", "-o"),
        ("convert LOG -o out.xyz", "--to"),
        ("convert LOG -o out.csv --to xyz", "xyz"),
        ("convert LOG --as-driver --time-unit ms", "--time-unit"),
    ],
)
def test_bad_usage_exits_with_2_and_says_what_is_wrong(work, sample, arguments, culprit):
    result = work.clprof(*(sample.log if word == "LOG" else word for word in arguments.split()), status=2)
    assert culprit in result.stderr and result.stdout == ""
    assert work.files() == []


def test_no_command_is_bad_usage_and_lists_the_commands(work):
    assert "summary" in work.clprof(status=2).stderr
