"""`clprof run` stands between a program and its caller, and neither should notice."""

import contextlib
import os
import shlex
import shutil
import signal
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
from harness import SCRIPTS, SHIM, TIMEOUT, TOOL
from scenarios import wait_until

LAUNCH = (sys.executable, SCRIPTS / "launch.py")


def shell_status(returncode):
    return 128 - returncode if returncode < 0 else returncode


def test_the_summary_goes_to_stderr_and_stdout_is_the_programs(work):
    result = work.clprof("run", "--", *LAUNCH, 37)
    assert result.stdout == "launched 37\n"
    assert any({"tick", "37"} <= set(line.split()) for line in result.stderr.splitlines())
    assert len(work.kernels()) == 37


def test_stdin_and_stdout_pass_through(work):
    text = "one\ntwo\0three" * 20_000
    assert work.clprof("run", "--", "cat", input=text).stdout == text


def test_arguments_reach_the_program_untouched(work):
    arguments = ["-o", "--help", "", "a b", "--", "[1,2]", "*"]
    result = work.clprof("run", "--", "printf", r"%s\n", *arguments)
    assert result.stdout.splitlines() == arguments


@pytest.mark.parametrize("status", [0, 1, 2, 42, 255])
def test_the_exit_status_is_the_programs(work, status):
    assert work.clprof("run", "--", "sh", "-c", f"exit {status}", status=None).returncode == status


def test_a_program_without_opencl_leaves_no_log_and_gets_a_notice(work):
    result = work.clprof("run", "--", "true")
    assert work.files() == []
    assert result.stdout == "" and "clprof" in result.stderr


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_a_program_that_dies_of_a_signal_still_gets_its_summary(work, number):
    code = f"import os, runpy; runpy.run_path({str(LAUNCH[1])!r}); os.kill(os.getpid(), {int(number)})"
    result = work.clprof("run", "--", sys.executable, "-c", code, 5, status=None)
    assert shell_status(result.returncode) == 128 + number
    assert "tick" in result.stderr
    assert (work.info()["timed"], work.info()["complete"]) == (5, number == signal.SIGTERM)


# It takes signals at once, so that none hides a second. The last that it is sent ends it.
COUNT_SIGNALS = """
import os, signal
signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
print(os.getpid(), flush=True)
while (number := signal.sigwaitinfo(signal.valid_signals()).si_signo) != signal.SIGRTMAX:
    print(int(number), flush=True)
"""


@pytest.fixture
def running(work):
    """Starts `clprof run` on Python code in a group of its own. Returns it and its program's id."""
    processes = []

    def start(code):
        command = [TOOL, "run", "--", sys.executable, "-c", code]
        options = {
            "cwd": work.folder,
            "env": work.environment(preload=False),
            "text": True,
            "process_group": 0,
        }
        processes.append(subprocess.Popen(command, stdout=subprocess.PIPE, **options))
        return processes[-1], int(processes[-1].stdout.readline())

    yield start
    for process in processes:
        process.kill()
        process.communicate(timeout=TIMEOUT)


def to_each_process(leader, number):
    """As Slurm and systemd do."""
    children = Path(f"/proc/{leader}/task/{leader}/children").read_text().split()
    for process in [*map(int, children), leader]:
        os.kill(process, number)


@pytest.mark.parametrize("send", [os.kill, os.killpg, to_each_process], ids=lambda send: send.__name__)
@pytest.mark.parametrize("of_job", ["CONT", "TSTP"])  # apart, since the kernel lets either cancel the other
def test_each_signal_reaches_the_program_once(running, send, of_job):
    process, _ = running(COUNT_SIGNALS)
    names = f"HUP INT QUIT ABRT USR1 USR2 PIPE ALRM TERM CHLD {of_job} XCPU WINCH PWR RTMIN".split()
    for number in (signal.Signals[f"SIG{name}"] for name in names):
        send(process.pid, number)
        assert int(process.stdout.readline()) == number
    process.send_signal(signal.SIGRTMAX)
    assert process.stdout.read() == "" and process.wait(TIMEOUT) == 0


def state_of(process):
    with contextlib.suppress(OSError):
        return Path(f"/proc/{process}/stat").read_text().rpartition(") ")[2][0]
    return "Z"


@pytest.mark.parametrize("send", [os.kill, os.killpg], ids=lambda send: send.__name__)
def test_stopping_continuing_and_killing_apply_to_both(running, send):
    code = "import os, signal; signal.signal(signal.SIGTSTP, signal.SIG_DFL)\n"
    code += "print(os.getpid(), flush=True); signal.pause()"
    process, program = running(code)
    for number, state in [(signal.SIGTSTP, "T"), (signal.SIGCONT, "S"), (signal.SIGKILL, "Z")]:
        send(process.pid, number)
        wait_until(lambda state=state: state_of(process.pid) == state_of(program) == state)
    assert process.wait(TIMEOUT) == -signal.SIGKILL


def test_a_path_that_the_loader_would_split_changes_no_search_path(work):
    folder = work.folder / "my tools: clprof"
    folder.mkdir()
    for file in (TOOL, SHIM):
        shutil.copy(file, folder)
    env = {"XDG_CACHE_HOME": work.folder / "cache", "LD_LIBRARY_PATH": "", "COMPUTE_PROFILE": 1}
    script = f'echo "[$LD_LIBRARY_PATH]"; {shlex.join(map(str, LAUNCH))} 3'
    result = work.run(folder / "clprof", "run", "--", "sh", "-c", script, env=env)
    assert result.stdout == "[]\nlaunched 3\n" and "tick" in result.stderr
    assert "opencl_profile_0.log" in work.files()


def test_with_no_log_the_cause_is_named(work):
    assert "no GPU call was seen" in work.clprof("run", "true").stderr
    assert (
        "no log could be written in /proc/sys" in work.clprof("run", "-o", "/proc/sys/logs/", "true").stderr
    )
    os.mkfifo(work.folder / "gate")
    said = work.clprof("run", "--", "sh", "-c", "(read -r _ <gate) >/dev/null 2>&1 &").stderr
    (work.folder / "gate").write_text("\n")
    assert "has left process" in said


@pytest.mark.parametrize("setup", [":", "trap '' HUP INT PIPE"])
def test_the_program_inherits_the_callers_signal_settings_and_descriptors(work, setup):
    def seen(prefix):
        script = f"{setup}; {prefix} grep -E '^Sig(Blk|Ign)' /proc/self/status; {prefix} ls /proc/self/fd"
        return work.run("sh", "-c", script).stdout

    assert seen(f"{shlex.quote(str(TOOL))} run --") == seen("")


@pytest.mark.parametrize(("program", "status"), [("no-such-program", 127), ("./not-executable", 126)])
def test_a_program_that_cannot_start_is_named(work, program, status):
    (work.folder / "not-executable").write_text("#!/bin/sh\n")
    (line,) = work.clprof("run", "--", program, status=status).stderr.splitlines()
    assert program in line


def test_children_are_summed_and_earlier_runs_are_not(work):
    work.clprof("run", "--", *LAUNCH, 2, "earlier")
    launch = shlex.join(map(str, LAUNCH))
    result = work.clprof("run", "--", "sh", "-c", f"{launch} 11 left & {launch} 13 right; wait")
    rows = [set(line.split()) for line in result.stderr.splitlines()]
    assert any({"left", "11"} <= row for row in rows) and any({"right", "13"} <= row for row in rows)
    assert not any("earlier" in row for row in rows)
    assert len(work.logs()) == 3

    newest_run = work.clprof("convert", "--to", "csv", "-o", "-").stdout
    assert Counter(line.split(",")[1] for line in newest_run.splitlines()[1:]) == {"left": 11, "right": 13}


def test_a_child_in_another_folder_is_still_summed(work):
    (work.folder / "elsewhere").mkdir()
    result = work.clprof("run", "--", "sh", "-c", f"cd elsewhere && {shlex.join(map(str, LAUNCH))} 3")
    assert "tick" in result.stderr


def test_the_callers_preloads_are_kept(work):
    result = work.clprof("run", "--", "cat", "/proc/self/maps", env={"LD_PRELOAD": "libanl.so.1"})
    assert str(SHIM) in result.stdout and "libanl" in result.stdout


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ("logs/", "logs/clprof-*.clprof"),
        ("job-%q{JOB}-%p.clprof", "job-nine-*.clprof"),
        ("one.bin", "one.bin"),
    ],
)
def test_the_output_flag_wins_over_the_variable(work, output, expected):
    env = {"JOB": "nine", "CLPROF_OUTPUT": "unwanted.clprof"}
    result = work.clprof("run", "-o", output, "--", *LAUNCH, 4, env=env)
    (log,) = (path for path in work.folder.rglob("*") if path.is_file())
    assert list(work.folder.glob(expected)) == [log]
    assert len(work.kernels(log)) == 4 and "tick" in result.stderr


def test_an_earlier_log_is_neither_overwritten_nor_summed(work, sample):
    earlier = work.folder / "run.clprof"
    earlier.write_bytes(sample.log.read_bytes())
    result = work.clprof("run", "-o", earlier.name, "--", *LAUNCH, 4)
    assert earlier.read_bytes() == sample.log.read_bytes()
    assert "tick" in result.stderr and "stencil" not in result.stderr


def test_the_log_level_flag_silences_the_recorder(work):
    assert "recording to" in work.clprof("run", "--", *LAUNCH, 1).stderr
    assert "recording to" not in work.clprof("run", "--log-level", "off", "--", *LAUNCH, 1).stderr


def test_the_size_flag_caps_the_log_and_the_loss_is_counted(work):
    assert work.clprof("run", "--max-size", "128K", "--", *LAUNCH, 10_000).stdout == "launched 10000\n"
    (log,) = work.logs()
    assert os.path.getsize(log) <= 128 * 1024
    info = work.info()
    assert not info["complete"] and info["dropped"] > 0
    assert len(work.kernels()) + info["dropped"] == 10_000


@pytest.mark.parametrize(
    ("flag", "value"),
    [("--max-size", "lots"), ("--max-size", "-1"), ("--log-level", "loud"), ("--output", "%z.clprof")],
)
def test_a_bad_flag_value_stops_before_the_program_starts(work, flag, value):
    result = work.clprof("run", f"{flag}={value}", "--", "touch", "started", status=2)
    assert flag in result.stderr
    assert work.files() == []
