"""Whatever goes to a terminal, in any format, has the control codes of the program's names escaped."""

import contextlib
import os
import pty
import subprocess
import sys

import pytest
from harness import TOOL, Workspace
from scenarios import FRAGILE, POCL, fake

# ESC, BEL, a carriage return, and the one-character form of ESC [.
NAME = "a\x1b[31m\x07\rb\x9b31mc"
COMMANDS = [
    *(
        f"{command} --format {format}"
        for command in ("summary", "explain", "diff . .")
        for format in ("text", "csv", "json")
    ),
    *(
        f"convert --to {format} -o -"
        for format in ("csv", "folded", "chrome", "compute-profile", "pstats", "perfetto", "nvvp")
    ),
    "convert --to csv -o /dev/stdout",
    "summary --by step --format csv",
    "info",
    "info --format json",
    "top --once",
    "top --once --format json",
    "report -o -",
]


@pytest.fixture(scope="module")
def named(tmp_path_factory):
    work = Workspace(tmp_path_factory.mktemp("named"))
    work.record(FRAGILE, "named", NAME, env=fake())
    return work


@pytest.mark.parametrize("command", COMMANDS)
def test_no_code_of_a_name_reaches_the_terminal(named, command):
    screen, line = pty.openpty()
    options = {
        "cwd": named.folder,
        "env": named.environment(False, {"NO_COLOR": 1}),
        "stdout": line,
        "stderr": line,
    }
    with (
        subprocess.Popen([TOOL, *command.split()], **options) as process,
        open(screen, "rb", buffering=0) as shown,
    ):
        os.close(line)
        text = b""
        with contextlib.suppress(OSError):  # a terminal's end is an error
            while block := shown.read(65536):
                text += block
    assert process.returncode == 0, text
    assert not any(code in text for code in (b"\x1b[31m", b"\x07", b"\rb", "\x9b".encode()))


def test_a_pipe_gets_the_name_as_it_is(named):
    assert NAME.encode() in named.clprof("summary", "--format", "csv", text=False, errors=None).stdout


SLEEPER = """
import time, numpy, pyopencl as cl
queue = cl.CommandQueue(cl.create_some_context(False))
values = numpy.zeros(256, numpy.float32)
buffer = cl.Buffer(queue.context, cl.mem_flags.READ_WRITE, values.nbytes)
kernel = cl.Program(queue.context, "kernel void k() {}").build().k
for step in range(6):
    time.sleep(0.1)
    kernel(queue, (1,), None)
    cl.enqueue_copy(queue, buffer, values)
"""


def test_text_escapes_the_name_of_a_source_file_even_in_a_pipe(work):
    script = work.folder / "step\x1b]0;title\x07.py"
    script.write_text(SLEEPER)
    work.record(sys.executable, script, env=POCL)
    for command in (
        "explain --all",
        "explain --format markdown",
        "forecast --all",
        "kernel --all",
        "summary --by line",
        "summary --host --by line",
        "memory",
        "info",
        "top --once",
        "diff . . --by line --all",
        "diff . . --by line --all --format markdown",
    ):
        result = work.clprof(*command.split())
        assert "step\\x1b]0;title\\x07.py" in result.stdout, command
        assert not {"\x1b", "\x07"} & set(result.stdout + result.stderr), command
