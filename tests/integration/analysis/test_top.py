"""`top` beside a running program: through a pipe, and in a real terminal."""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from harness import DATA, SCRIPTS, TIMEOUT, TOOL
from scenarios import POCL, wait_until
from stack_scenarios import place

SCRIPT = SCRIPTS / "on_demand.py"


def program(start, **env):
    return start(sys.executable, SCRIPT, env=POCL | env)


def ask(process, request):
    print(request, file=process.stdin, flush=True)
    assert process.stdout.readline() == "done\n"


def follow(start, folder="."):
    return start(TOOL, "top", folder, "--format", "json", "--interval", "30ms", env={"LD_PRELOAD": ""})


def frame_with(top, condition):
    frames = []
    wait_until(lambda: frames.append(json.loads(top.stdout.readline())) or condition(frames[-1]))
    return frames[-1]


def calls(frame):
    return {row["name"]: row["calls"] for row in frame["rows"]}


def totals(rows):
    return {row["name"]: (int(row["calls"]), int(row["total_ns"])) for row in rows}


def test_it_follows_a_run_from_before_its_start_to_its_end(work, start):
    top = follow(start)
    frame_with(top, lambda frame: frame["processes"] == [])
    first = program(start)
    ask(first, 100)
    frame = frame_with(top, lambda frame: calls(frame) == {"advance": 100})
    assert [each["pid"] for each in frame["processes"]] == [first.pid]

    second = program(start)
    ask(second, 20_000)
    ask(first, 50)
    frame_with(top, lambda frame: calls(frame) == {"advance": 20_150} and not frame["in_flight"])
    for process in (first, second):
        process.communicate(timeout=TIMEOUT)
    last = json.loads(top.communicate(timeout=TIMEOUT)[0].splitlines()[-1])
    assert top.returncode == 0
    assert [each["state"] for each in last["processes"]] == ["ended", "ended"]
    assert totals(last["rows"]) == totals(work.csv("summary", "."))


def test_it_waits_for_a_folder_that_the_run_will_make(start):
    top = follow(start, "logs/")
    frame_with(top, lambda frame: frame["processes"] == [])
    ask(program(start, CLPROF_OUTPUT="logs/"), 7)
    assert frame_with(top, lambda frame: calls(frame) == {"advance": 7})["dropped"] == 0


def test_it_reads_only_new_data(work, start):
    def bytes_read():
        return int(re.search(r"rchar: (\d+)", Path(f"/proc/{top.pid}/io").read_text())[1])

    host = program(start)
    ask(host, 60_000)
    top = follow(start)
    frame_with(top, lambda frame: calls(frame) == {"advance": 60_000})
    before = bytes_read()
    for count in range(60_001, 60_006):
        ask(host, 1)
        frame_with(top, lambda frame, count=count: calls(frame) == {"advance": count})
    assert bytes_read() - before < work.logs()[0].stat().st_size / 2


def test_it_shows_what_hangs_and_ends_when_the_program_is_killed(start):
    host = program(start)
    ask(host, "hang")
    top = follow(start)
    frame = frame_with(top, lambda frame: frame["open_calls"] and frame["in_flight"])
    (stuck,), (waiting,) = frame["in_flight"], frame["open_calls"]
    assert (stuck["name"], stuck["count"], stuck["source"]) == ("stuck", 1, place(SCRIPT, "# in flight"))
    assert (waiting["call"], waiting["source"]) == ("clFinish", place(SCRIPT, "# waiting"))
    frame_with(top, lambda later: later["in_flight"][0]["oldest_ns"] > stuck["oldest_ns"])

    host.kill()
    last = json.loads(top.communicate(timeout=TIMEOUT)[0].splitlines()[-1])
    assert (top.returncode, last["processes"][0]["state"], last["in_flight"][0]["name"]) == (
        0,
        "gone",
        "stuck",
    )


def test_a_log_that_is_removed_keeps_what_was_read(work, start):
    host = program(start)
    ask(host, 3)
    (log,) = work.logs()
    top = start(TOOL, "top", log, "--format", "json", "--interval", "30ms", stderr=subprocess.PIPE)
    frame_with(top, lambda frame: calls(frame) == {"advance": 3} and not frame["open_calls"])
    log.unlink()
    output, errors = top.communicate(timeout=TIMEOUT)
    assert calls(json.loads(output.splitlines()[-1])) == {"advance": 3}
    assert f"{log}: cannot open" in errors


@pytest.mark.parametrize("name", ["v1.0-opencl", "v1.0-cuda", "v1.3-native"])
def test_a_finished_log_gives_the_summarys_totals_and_busy_time(work, name):
    log = DATA / f"{name}.clprof"
    frame = work.json("top", log)
    summary = work.json("summary", log)
    assert {row["name"]: row["total_ns"] for row in frame["rows"] if row["total_ns"]} == {
        row["name"]: row["total_ns"] for row in summary["rows"] if row["total_ns"]
    }
    assert frame["devices"][0]["busy_ns"] == pytest.approx(summary["devices"][0]["busy_ns"], rel=0.01)


def test_a_skip_that_matches_nothing_is_named(work, sample):
    notices = work.clprof("top", sample.log, "--skip", "absent", "--skip", "pyopencl").stderr
    assert "named 'absent'" in notices and "'pyopencl'" not in notices


def test_filters_and_damage(work, fixed_sample):
    assert work.json("top", fixed_sample.log, "--name", "absent")["rows"] == []
    content = bytearray(fixed_sample.log.read_bytes())
    content[2 * 65536 + 100] ^= 0xFF
    (work.folder / "damaged.clprof").write_bytes(content)
    assert "1 chunk damaged" in work.clprof("top", "damaged.clprof").stdout


def test_a_rank_filter_leaves_the_other_processes_out(work, start):
    hosts = [program(start, OMPI_COMM_WORLD_RANK=rank) for rank in range(2)]
    for count, host in enumerate(hosts, 3):
        ask(host, count)
        host.communicate(timeout=TIMEOUT)
    frame = work.json("top", ".", "--rank", 1)
    assert ([each["pid"] for each in frame["processes"]], calls(frame)) == ([hosts[1].pid], {"advance": 4})
    assert f"pid {hosts[1].pid} ended" in work.clprof("top", ".", "--rank", 1).stdout
    assert "no process has that rank" in work.clprof("top", ".", "--rank", 2).stdout


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["absent.clprof"], 1, "absent.clprof: cannot open"),
        ([SCRIPT], 1, "not a clprof log"),
        (["--once"], 1, "no clprof logs"),
        (["--interval", "0s"], 2, "--interval"),
    ],
)
def test_bad_arguments(work, arguments, status, words):
    assert words in work.clprof("top", *arguments, status=status).stderr


class Tmux:
    def __init__(self, work):
        self.work = work
        self("new-session", "-d", "-x", 100, "-y", 20, "bash --norc")

    def __call__(self, *arguments):
        return self.work.run("tmux", "-f", "/dev/null", "-S", "socket", *arguments).stdout

    def shows(self, pattern):
        wait_until(lambda: re.search(pattern, self("capture-pane", "-p"), re.MULTILINE))

    def is_taken_over(self):
        return self("display-message", "-p", "#{alternate_on}#{cursor_flag}") == "10\n"


@pytest.fixture
def terminal(work):
    tmux = Tmux(work)
    yield tmux
    tmux("kill-server")


@pytest.mark.parametrize("key", ["q", "C-c"])
def test_in_a_terminal_it_redraws_fits_and_gives_the_screen_back(start, terminal, key):
    host = program(start)
    ask(host, 7)
    top = f"{shlex.quote(str(TOOL))} top --interval 50ms"
    command = f"stty -g >before; {top}; echo status $?; stty -g | cmp - before && echo restored"
    terminal("send-keys", command, "Enter")
    terminal.shows(r"^advance .* 7 .* on_demand\.py:\d+")
    assert terminal.is_taken_over()
    ask(host, 1000)
    terminal.shows(r"^advance .* 1,007 ")
    ask(host, "hang")
    terminal("resize-window", "-x", 44, "-y", 16)
    terminal.shows(r"^stuck +1 +[\d.]+ m?s +on_demand\.py:\d+$")

    terminal("send-keys", key)
    terminal.shows("^status 0\nrestored$")
    assert not terminal.is_taken_over()
    assert host.poll() is None
