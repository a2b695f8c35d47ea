"""The man page and bash's completion agree with --help, and work in the real man and bash."""

import os
import pty
import re
import select
import shlex
import subprocess
from pathlib import Path

import pytest
from harness import TIMEOUT, TOOL, Workspace
from outputs import subcommands

BASH_COMPLETION = Path("/usr/share/bash-completion/bash_completion")


@pytest.fixture(scope="module")
def flags_in_help(tmp_path_factory):
    """By subcommand."""
    work = Workspace(tmp_path_factory.mktemp("help"))
    return {
        name: set(",".join(re.findall(r"^  (-[-\w,]+)", work.clprof(name, "--help").stdout, re.M)).split(","))
        - {"-h"}
        for name in subcommands(work)
    }


@pytest.fixture
def page(work):
    (work.folder / "clprof.1").write_text(work.clprof("--man-page").stdout)
    result = work.run("man", "--warnings=w", "-l", "clprof.1", env={"MANWIDTH": 80, "LC_ALL": "C.UTF-8"})
    assert result.stderr == ""
    return result.stdout


def test_the_page_has_each_command_with_its_flags(page, flags_in_help):
    commands = page.split("\nCOMMANDS\n")[1].split("\nENVIRONMENT\n")[0]
    _, *parts = re.split(r"^   (\w+)\n", commands, flags=re.MULTILINE)
    in_page = {
        name: set(", ".join(re.findall(r"^ {7}(-[-\w]+(?:, -[-\w]+)*)", text, re.M)).split(", ")) | {"--help"}
        for name, text in zip(parts[::2], parts[1::2], strict=True)
    }
    assert in_page == flags_in_help


def test_the_page_has_each_variable_and_examples_that_can_be_copied(work, page):
    variables = re.findall(r"\[(CLPROF_\w+)\]", work.clprof("run", "--help").stdout)
    assert re.findall(r"^ +(CLPROF_\w+)", page.split("\nENVIRONMENT\n")[1], re.M) == variables != []
    assert "clprof debug --break 'add*:3' -- python vector_add.py" in page


class Bash:
    """An interactive bash on a terminal, in which keys are typed."""

    def __init__(self, work, setup):
        self.terminal, far_end = pty.openpty()
        script = work.folder / ".completion"
        script.write_text(work.clprof("--completion").stdout)
        env = {"PATH": f"{TOOL.parent}:{os.defpath}", "TERM": "dumb", "HISTFILE": "", "INPUTRC": os.devnull}
        streams = {"stdin": far_end, "stdout": far_end, "stderr": far_end}
        self.process = subprocess.Popen(
            ["bash", "--norc", "-i"], cwd=work.folder, env=env, start_new_session=True, **streams
        )
        os.close(far_end)
        self.answer(f"{setup}; source {shlex.quote(str(script))}; true")

    def answer(self, keys):
        os.write(self.terminal, keys.encode() + b"; printf '<%s>\\n' done\n")
        output = b""
        while b"<done>" not in output:
            assert select.select([self.terminal], [], [], TIMEOUT)[0], output
            output += os.read(self.terminal, 4096)
        return output.decode()

    def words_after(self, keys):
        # Ctrl-A and Ctrl-E put the line into a command that prints its words.
        return re.findall(r"\{([^%{}]*)\}", self.answer(f"{keys}\x01printf '{{%s}}' \x05"))

    def tab(self, line):
        return " ".join(self.words_after(f"{line}\t"))

    def choices(self, line):
        # Meta-* puts in every completion.
        return set(self.words_after(f"{line}\x1b*")[len(line.rstrip("-").split()) :])


@pytest.fixture(params=["alone", "with bash-completion"])
def bash(work, request):
    if request.param != "alone" and not BASH_COMPLETION.exists():
        pytest.skip("bash-completion is not installed")
    (work.folder / "my run.clprof").touch()
    shell = Bash(work, "true" if request.param == "alone" else f"source {BASH_COMPLETION}")
    yield shell
    shell.process.kill()
    shell.process.wait()
    os.close(shell.terminal)


def test_each_command_and_flag_is_offered(bash, flags_in_help):
    assert {word for word in bash.choices("clprof ") if word[0] != "-"} == set(flags_in_help)
    assert {name: bash.choices(f"clprof {name} -") for name in flags_in_help} == flags_in_help


def test_tab(bash):
    expected = {
        "clprof summ": "ary",
        "clprof summary my": " run.clprof",
        "clprof summary --all my": " run.clprof",
        "clprof summary --by que": "ue",
        "clprof summary --by=que": "ue",
        "clprof summary --by=queue --form": "at",
        "clprof summary --kind mig": "rate",
        "clprof summary --name my": "",
        "clprof convert -o my": " run.clprof",
        "clprof run --stacks fu": "ll",
        "clprof run --sync --log-level de": "bug",
        "clprof run --sync 1 --max": "-size",
        "clprof run --stacks full sha256s": "um",
        "clprof run -- sha256s": "um",
        "clprof run -- cat my": " run.clprof",
        "clprof run -- cat --max": "",
        "clprof debug --break add:3 --bat": "ch",
        "clprof doctor my": "",
    }
    assert {line: bash.tab(line).removeprefix(line) for line in expected} == expected


def test_the_values_offered_are_accepted(work, bash, sample):
    for flag, some in [("--stacks", "auto"), ("--log-level", "warn"), ("--start", "api"), ("--io", "write")]:
        assert some in (values := bash.choices(f"clprof run {flag} "))
        for value in values:
            work.clprof("run", flag, value, "--", "true")
    assert "copy" in (kinds := bash.choices("clprof info --kind "))
    work.clprof("info", sample.log, "--kind", ",".join(kinds))
