"""`run` and `compare` stop and go on with their programs, and ending them ends what they started."""

import contextlib
import os
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from harness import TIMEOUT, TOOL
from scenarios import LAUNCH, fake, wait_until


def state_of(process):
    with contextlib.suppress(OSError):
        return Path(f"/proc/{process}/stat").read_text().rpartition(") ")[2][0]
    return "Z"


@pytest.fixture
def job(work):
    """Starts the tool as a shell would, in a group of its own."""
    started = []

    def start(*arguments, **options):
        options |= {"cwd": work.folder, "env": work.environment(False, fake()), "process_group": 0}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        started.append(subprocess.Popen([TOOL, *arguments], **pipes, **options))
        return started[-1]

    yield start
    for tool in started:
        tool.kill()
        tool.communicate(timeout=TIMEOUT)


def running_python(job, code):
    tool = job(
        "run", "--", sys.executable, "-c", f"import os, signal; print(os.getpid(), flush=True); {code}"
    )
    return tool, int(tool.stdout.readline())


def go_on(whom, tool, program):
    os.kill({"tool": tool.pid, "program": program, "group": -tool.pid}[whom], signal.SIGCONT)


@pytest.mark.parametrize("whom", ["tool", "program", "group"])
@pytest.mark.parametrize(
    ("target", "name"), [("os.getpid()", "SIGSTOP"), ("os.getpid()", "SIGTSTP"), (0, "SIGSTOP")]
)
def test_run_stops_when_the_program_stops_itself(job, target, name, whom):
    stop = f"os.kill({target}, signal.{name}); print('on', flush=True); input()"
    tool, program = running_python(job, f"signal.signal(signal.SIGTSTP, signal.SIG_DFL); {stop}; {stop}")
    for _ in range(2):
        wait_until(lambda: state_of(tool.pid) == state_of(program) == "T")
        assert os.WIFSTOPPED(os.waitpid(tool.pid, os.WUNTRACED)[1])
        go_on(whom, tool, program)
        assert tool.stdout.readline() == "on\n"
        wait_until(lambda: state_of(tool.pid) == "S")
        print(file=tool.stdin, flush=True)
    assert tool.wait(TIMEOUT) == 0


@pytest.mark.parametrize("whom", ["tool", "program"])
def test_sigstop_to_run_alone_stops_the_program(job, whom):
    tool, program = running_python(job, "input()")
    tool.send_signal(signal.SIGSTOP)
    wait_until(lambda: state_of(program) == "T")
    go_on(whom, tool, program)
    tool.communicate("\n", TIMEOUT)
    assert tool.returncode == 0


def test_run_ends_when_its_stopped_program_is_killed(job):
    tool, program = running_python(job, "os.kill(os.getpid(), signal.SIGSTOP)")
    wait_until(lambda: state_of(tool.pid) == "T")
    os.kill(program, signal.SIGKILL)
    assert tool.wait(TIMEOUT) == -signal.SIGKILL


# A child, one in a session of its own, and one whose parent has gone.
FAMILY = """sleep 600 & echo $! >>pids; setsid sleep 600 & echo $! >>pids
(sleep 600 & echo $! >>pids); echo $$ >>pids; wait"""


def family_in(work):
    pids = work.folder / "pids"
    wait_until(lambda: pids.exists() and len(pids.read_text().split()) == 4)
    return pids.read_text().split()


def have_ended(processes):
    return all(state_of(process) == "Z" for process in processes)


@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP", "SIGKILL"])
@pytest.mark.parametrize(
    "arguments", [("run", "sh", "-c", FAMILY), ("compare", FAMILY, FAMILY)], ids=["run", "compare"]
)
def test_ending_the_tool_ends_all_that_it_started(work, job, arguments, name):
    tool = job(*arguments, preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL))
    family = family_in(work)
    tool.send_signal(signal.Signals[name])
    assert tool.wait(TIMEOUT) == -signal.Signals[name]
    wait_until(lambda: have_ended(family))


@pytest.mark.parametrize("send", [os.kill, os.killpg], ids=lambda send: send.__name__)
def test_compare_ends_even_if_its_command_ignores_the_signal(work, job, send):
    command = f"trap '' TERM; {FAMILY}"
    tool = job("compare", command, command, "-o", "change.md", "--logs", "logs")
    family = family_in(work)
    send(tool.pid, signal.SIGTERM)
    assert tool.wait(TIMEOUT) == -signal.SIGTERM
    assert have_ended(family) and work.files() == ["logs", "pids"]


def test_compare_leaves_nothing_running_when_it_is_done(work):
    command = f"sleep 600 & echo $! >>pids; {shlex.quote(str(LAUNCH))} plain 20"
    work.clprof("compare", command, command, "--runs", 2, env=fake())
    left = (work.folder / "pids").read_text().split()
    assert len(left) == 6 and have_ended(left)
