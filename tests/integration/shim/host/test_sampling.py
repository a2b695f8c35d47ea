"""The sampler beside real interpreters: its stacks are true, and it does no harm."""

import ast
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from harness import PRELOAD, SCRIPTS
from outputs import complaints, folded
from scenarios import LAUNCH, fake, wait_until
from stack_scenarios import SUPPORTED_PYTHONS, place, python

SHARES, STRESS = SCRIPTS / "host_shares.py", SCRIPTS / "host_stress.py"
STRESS_SECONDS = os.environ.get("TEST_STRESS_SECONDS", "3")
each_python = pytest.mark.parametrize("version", SUPPORTED_PYTHONS)


def host_rows(work, by="function"):
    return {
        row["name"].split(" (")[0]: row
        for row in work.json("summary", "--host", "--by", by, *work.logs())["rows"]
    }


@each_python
def test_planted_shares_are_found_within_five_points(work, version):
    spent = json.loads(work.record(python(version), "-B", SHARES, "three", env=fake()).stdout)
    functions, lines = host_rows(work), host_rows(work, "line")
    found = sum(functions[name]["total_ns"] for name in spent)
    # On a busy machine the sampler looks less often, and the error that clprof states grows with that.
    within = max(0.05, *(functions[name]["total_error_ns"] / found for name in spent))
    for name, mark in {"compute": "# computes", "sleep": "# sleeps", "digest": "# in native code"}.items():
        assert functions[name]["total_ns"] / found == pytest.approx(
            spent[name] / sum(spent.values()), abs=within
        )
        assert lines[place(SHARES, mark)]["total_ns"] > 0.7 * functions[name]["total_ns"]
        state = "blocked_ns" if name == "sleep" else "running_ns"
        assert functions[name][state] > 0.8 * functions[name]["total_ns"]


@each_python
@pytest.mark.parametrize(
    ("how", "function", "state"),
    [("garbage", "collect", "collecting_garbage_ns"), ("gil", "yield_often", "waiting_for_gil_ns")],
)
def test_states(work, version, how, function, state):
    work.record(python(version), "-B", SHARES, how, env=fake())
    row = host_rows(work)[function]
    assert row[state] > row["total_ns"] / 2


def impossible(stack):
    """Why host_stress.py can never have had this stack, if so."""
    source = STRESS.read_text()
    lines = ["", *source.splitlines()]
    spans = {
        each.name: range(each.lineno, each.end_lineno + 1)
        for each in ast.parse(source).body
        if isinstance(each, ast.FunctionDef)
    }
    # An extension's native frames may follow Python's.
    in_python = (re.fullmatch(r"(.*) \((.*\.py|made_\d+|<.*>):(\d+)\)", frame) for frame in stack)
    frames = [frame.groups() for frame in in_python if frame]
    frames = [(function.removeprefix("Thread."), file, line) for function, file, line in frames]
    if frames[0][0] not in ("<module>", "_bootstrap", "_shutdown"):
        return "it has no root"
    for (caller, callers_file, callers_line), (function, file, line) in zip(frames, frames[1:], strict=False):
        text = lines[int(callers_line)] if callers_file == str(STRESS) else ""
        if file.startswith("made_"):
            is_named_rightly = function == "<module>" or (function == file and int(line) == int(file[5:]) + 1)
            if not is_named_rightly or caller != "made_code":
                return f"{function} is of another code object"
        elif file == str(STRESS):
            if int(line) not in spans[function]:
                return f"{function} has no line {line}"
            if caller != "run" and not any(f"{function}(" in lines[each] for each in spans.get(caller, [])):
                return f"{caller} never calls {function}"
            if text and f"{function}(" not in text:
                return "another line"
    return None


@each_python
def test_stress_neither_crashes_nor_invents_a_frame(work, version):
    result = work.record(
        python(version), "-B", STRESS, STRESS_SECONDS, env=fake() | {"CLPROF_HOST_RATE": 2000}
    )
    assert result.stdout == "done\n" and complaints(result) == []
    assert work.info()["complete"]
    stacks = {stack: time for stack, time in folded(work, "--host").items() if not stack[0].startswith("(")}
    seen = {frame.split(" (")[0] for stack in stacks for frame in stack}
    assert {"leaf_a", "recurse", "numbers", "churn", "made_code"} <= seen
    faults = {stack: fault for stack in stacks if (fault := impossible(stack))}
    assert set(faults.values()) <= {"another line"}, faults
    # The thread is never stopped, so very rarely a caller is read on the line after its call.
    assert sum(stacks[stack] for stack in faults) < sum(stacks.values()) / 1000


def test_info_and_top_say_where_each_thread_is_also_after_a_kill(work, start):
    process = start(sys.executable, "-B", SHARES, "hang", env=fake())
    assert process.stdout.readline() == "ready\n"

    def places(threads):
        return [(each["function"], each["state"]) for each in threads]

    expected = [("compute", "running"), ("sleep", "blocked")]
    wait_until(lambda: places(work.json("top", "--once", *work.logs())["threads"]) == expected)
    assert "host_shares.py" in work.clprof("top", "--once", *work.logs()).stdout.split("Thread")[1]
    process.kill()
    process.wait()
    assert places(work.info()["threads"]) == expected
    assert f"was blocked in sleep at {place(SHARES, '# sleeps')}" in work.clprof("info", *work.logs()).stdout


def test_a_program_that_ends_in_order_has_no_threads_to_show(work):
    work.record(sys.executable, "-B", SHARES, "gil", env=fake())
    assert work.info()["threads"] == []


def test_a_rate_of_zero_samples_nothing_and_says_so(work):
    work.record(sys.executable, "-B", SHARES, "library", env=fake() | {"CLPROF_HOST_RATE": 0})
    result = work.clprof("summary", "--host", *work.logs(), "--format", "json")
    assert json.loads(result.stdout)["rows"] == [] and "CLPROF_HOST_RATE" in result.stderr
    assert host_rows(work, "call")["clFinish"]["calls"] == 11


def test_samples_do_not_take_the_room_of_commands_in_a_small_log(work):
    work.record(sys.executable, "-B", SHARES, "library", env=fake() | {"CLPROF_MAX_SIZE": "100K"})
    assert (work.info()["timed"], work.info()["complete"]) == (11, True)
    assert "room for 1 MiB" in work.clprof("summary", "--host", *work.logs()).stderr


def test_only_the_window_is_sampled(work):
    work.record(sys.executable, "-B", SHARES, "three", env=fake() | {"CLPROF_DURATION": "1s"})
    assert 0 < host_rows(work)["steps"]["total_ns"] < 1_500_000_000


def sandboxed(work, action, *calls):
    work.run("gcc", SCRIPTS / "sandbox.c", "-o", "sandbox")
    return ["./sandbox", action, ",".join(map(str, calls))]


PTRACE, UNSHARE, PROCESS_VM_READV, SCHED_SETATTR, CLOSE_RANGE = 101, 272, 310, 314, 436
ON_ONE_CORE = ["taskset", "-c", str(max(os.sched_getaffinity(0)))]
QUEUED = "(waiting for a processor)"


def test_a_filter_that_kills_for_reading_memory_changes_nothing(work):
    sandbox = sandboxed(work, "kill", PTRACE, PROCESS_VM_READV)
    result = work.record(*sandbox, sys.executable, "-B", SHARES, "library", env=fake())
    assert complaints(result) == [] and "parse" in host_rows(work)


@pytest.mark.parametrize("is_filtered", [False, True], ids=["plain", "with no short slice"])
def test_short_bursts_on_the_samplers_core_are_not_taken_for_sleep(work, is_filtered):
    sandbox = sandboxed(work, "kill", SCHED_SETATTR) if is_filtered else []
    result = work.record(*ON_ONE_CORE, *sandbox, sys.executable, "-B", SHARES, "bursts", env=fake())
    # Where no look ever gets the core while the thread runs, that time is known but its line is not. With no
    # short slice and a rival for the core, a look gets it mostly as the thread goes to sleep.
    rows = host_rows(work)
    names = ("bursts" if is_filtered else "burn", "(no Python stack)")
    found = sum(rows[name]["running_ns"] for name in names if name in rows)
    assert found / 1e9 == pytest.approx(json.loads(result.stdout)["burn"], rel=0.3)


def test_time_without_a_processor_is_no_lines(work):
    with subprocess.Popen([*ON_ONE_CORE, sys.executable, "-c", "while True: pass"]) as rival:
        try:
            result = work.record(*ON_ONE_CORE, sys.executable, "-B", SHARES, "crowded", env=fake())
        finally:
            rival.kill()
    spent, rows = json.loads(result.stdout), host_rows(work)
    assert rows["burn"]["total_ns"] / 1e9 == pytest.approx(spent["burn"], rel=0.15)
    assert rows[QUEUED]["total_ns"] == rows[QUEUED]["waiting_for_processor_ns"]
    assert rows[QUEUED]["total_ns"] / 1e9 == pytest.approx(spent["queued"], rel=0.15)
    explanation = work.json("explain")
    part = next(each for each in explanation["devices"][0]["parts"] if each["phase"] == "steady")
    assert [part["running"][-1][key] for key in ("state", "source")] == ["waiting_for_processor", ""]
    assert "more cores" in explanation["advice"][0]["change"]


def test_a_stop_is_no_lines_and_has_no_samples(work, start):
    process = start(sys.executable, "-B", SHARES, "stop_once", env=fake())
    wait_until(lambda: ") T " in Path(f"/proc/{process.pid}/stat").read_text())
    began = time.monotonic()
    time.sleep(3)
    process.send_signal(signal.SIGCONT)
    stop = pytest.approx((time.monotonic() - began) * 1e9, rel=0.2)
    assert process.wait() == 0
    rows = host_rows(work)
    assert (rows["(stopped)"]["stopped_ns"], rows["(stopped)"]["samples"]) == (stop, 0)
    assert rows["prepare"]["total_ns"] < 5e8 and 5 <= rows["prepare"]["samples"] <= 50
    assert folded(work, "--host")[("(stopped)",)] == stop
    explanation = work.json("explain")
    parts = [each for each in explanation["devices"][0]["parts"] if each["cause"] == "stopped"]
    assert [(each["ns"], each["source"]) for each in parts] == [(stop, "")]
    assert all(each["saves_ns"] < 2e9 for each in explanation["advice"])


@pytest.mark.skipif(not shutil.which("runsc") or os.getuid() != 0, reason="it needs gVisor's runsc, and root")
def test_stacks_do_not_go_stale_under_gvisor(work):
    inside = [f"{name}={value}" for name, value in (fake() | {"LD_PRELOAD": PRELOAD}).items()]
    sandbox = ["runsc", f"--root={work.folder}/state", "--network=none", "--ignore-cgroups", "do"]
    if work.run(*sandbox, "true", status=None).returncode != 0:
        pytest.skip("gVisor cannot run here")
    # What the sandbox writes is gone when it ends, so the log comes out on stdout.
    script = [
        "sh",
        "-c",
        'env "$@" >&2 && cat *.clprof',
        "sh",
        *inside,
        sys.executable,
        "-B",
        SHARES,
        "waits",
    ]
    work.save("run.clprof", work.run(*sandbox, *script, text=False, errors=None).stdout)
    rows = host_rows(work)
    assert rows["long_wait"]["blocked_ns"] == pytest.approx(1.8e9, rel=0.15)
    assert rows["short_wait"]["blocked_ns"] == pytest.approx(0.2e9, rel=0.5)


def test_sampled_stacks_leave_room_for_later_names(work):
    env = fake() | {"CLPROF_KEEP": "2M", "CLPROF_HOST_RATE": 1000}
    (warning,) = complaints(work.record(sys.executable, "-B", SHARES, "many_stacks", env=env))
    assert "sampled stacks have filled their share" in warning
    last = work.kernels()[-1]
    assert (last["name"], last["source"]) == ("tick", place(SHARES, "# after many stacks"))
    assert "filled their share" in work.clprof("summary", "--host").stderr
    assert host_rows(work)["search"]["total_ns"] > 1e9


def test_a_sandbox_that_forbids_the_means_gets_one_notice(work):
    sandbox = sandboxed(work, "refuse", UNSHARE, CLOSE_RANGE)
    (notice,) = complaints(work.record(*sandbox, sys.executable, "-B", SHARES, "three", env=fake()))
    assert "no Python stacks" in notice
    row = host_rows(work)["(no Python stack)"]
    assert row["running_ns"] > 0 and row["blocked_ns"] > 0
    assert "no Python stacks" in work.clprof("summary", "--host", *work.logs()).stderr
    assert complaints(work.record(*sandbox, LAUNCH, "plain", 1, env=fake())) == []
