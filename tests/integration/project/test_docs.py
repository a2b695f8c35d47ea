"""The manual's commands work as typed, and its links lead somewhere.

The commands in a page's `sh` and `console` blocks are run on PoCL, in order, in one folder. Those that
cannot run here go in an indented block, or in a fenced one after a line `<!-- not run: REASON -->`. Their
subcommands and flags are checked all the same, as are those between backticks.
"""

import re
import shutil
import signal
import sys
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import pytest
from harness import BUILD, ROOT, SHIM, TOOL, WITH_PACKAGE, Workspace
from scenarios import POCL

PAGES = [*ROOT.glob("README.md"), *ROOT.glob("CONTRIBUTING.md"), *sorted(ROOT.glob("docs/*.md"))]
# Their commands build and test clprof itself, so they are checked but never run.
FOR_DEVELOPERS = {"README", "CONTRIBUTING", "architecture", "gpu-tests", "performance", "testing"}
FENCED = re.compile(
    r"^(?P<not_run><!-- not run: .+ -->\n)?```(?P<language>\w*)\n(?P<text>(?s:.*?))^```$", re.M
)
# The tool's name, as a word of its own, and the words up to the end of that command.
CLPROF_CALL = re.compile(r"(?:^|(?<=[\s(]))clprof +([^|;&#)\n]+)")

# As root or on one core too, and over the loopback interface only.
OPEN_MPI = {
    "OMPI_ALLOW_RUN_AS_ROOT": 1,
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": 1,
    "OMPI_MCA_rmaps_base_oversubscribe": 1,
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "HWLOC_COMPONENTS": "-gl,-opencl",
}
# A part of a command, and the optional program that such a command needs.
OPTIONAL = {
    "mpirun ": "mpirun.openmpi",
    "clprof debug ": "gdb",
    "parquet": BUILD / "src" / "python" / "clprof-parquet",
}


@dataclass
class Command:
    line: str
    shown: list = field(default_factory=list)  # the lines that follow it in a `console` block

    def typed_in_gdb(self):
        return "".join(line.removeprefix("(gdb) ") + "\n" for line in self.shown if line.startswith("(gdb) "))

    def values_printed_by_gdb(self):
        return [line for line in self.shown if re.match(r"\$\d+ = ", line)]

    def status(self):
        return 128 + signal.SIGSEGV if "Segmentation fault" in self.shown else 0


def joined_lines(text):
    return re.sub(r"\\\n\s*", "", text).splitlines()


def commands_in(block):
    if block["language"] == "sh":
        return [Command(line) for line in joined_lines(block["text"]) if line]
    commands = []
    if block["language"] == "console":
        for line in joined_lines(block["text"]):
            if line.startswith("$ "):
                commands.append(Command(line.removeprefix("$ ")))
            elif commands:
                commands[-1].shown.append(line)
    return commands


def commands_to_run(page):
    blocks = [block for block in FENCED.finditer(page.read_text()) if not block["not_run"]]
    return [command for block in blocks for command in commands_in(block)]


def prose(page):
    return FENCED.sub("", page.read_text())


def all_code(page):
    """Each command of a fenced block, each indented line, and each span between backticks."""
    fenced = [command.line for block in FENCED.finditer(page.read_text()) for command in commands_in(block)]
    indented = re.findall(r"(?<=\n\n)(?: {4}.*\n)+", prose(page))
    spans = re.findall(r"`([^`]+)`", prose(page))
    return fenced + joined_lines("".join(indented)) + [" ".join(span.split()) for span in spans]


@cache
def help_text(*subcommand):
    return Workspace(ROOT).clprof(*subcommand, "--help").stdout


def flags_of(*subcommand):
    return set(",".join(re.findall(r"^  (-[-\w,]+)", help_text(*subcommand), re.M)).split(","))


def unknown_words(arguments):
    """Of a call of clprof. The words after `--` are another program's."""
    words = arguments.split(" -- ")[0].split()
    subcommand = [] if words[0].startswith("-") else words[:1]
    if not set(subcommand) <= set(re.findall(r"^  (\w+)  ", help_text(), re.M)):
        return subcommand
    flags = {flag for word in words for flag in re.findall(r"^\[?(--?[a-z][-\w]*)", word)}
    return sorted(flags - flags_of(*subcommand))


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.+)", prose(page), re.M)
    return {re.sub(r"[^-\w ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def resolves(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


def each_of(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@each_of([page for page in PAGES if page.stem not in FOR_DEVELOPERS and commands_to_run(page)])
def test_the_commands_run_as_typed(work, page):
    shutil.copytree(ROOT / "examples", work.folder / "examples")
    inherited = work.environment(preload=False)
    folders = {"PATH": [TOOL.parent, Path(sys.executable).parent], "LD_LIBRARY_PATH": [SHIM.parent]}
    as_if_installed = {
        name: ":".join(str(each) for each in [*first, inherited.get(name)] if each)
        for name, first in folders.items()
    }
    for command in commands_to_run(page):
        for part, program in OPTIONAL.items():
            if part in command.line and not shutil.which(program):
                pytest.skip(f"the rest of the page needs {Path(program).name}")
        # With a second command, bash reports a signal as a status, and does not die of it.
        script = f"{command.line}\nexit $?"
        env = POCL | OPEN_MPI | WITH_PACKAGE | as_if_installed
        result = work.run("bash", "-c", script, env=env, input=command.typed_in_gdb(), status=None)
        story = f"$ {command.line}\n{result.stdout}{result.stderr}"
        assert result.returncode == command.status(), story
        assert "cannot be preloaded" not in result.stderr and "clprof: error" not in result.stderr, story
        assert all(value in result.stdout for value in command.values_printed_by_gdb()), story


@each_of(PAGES)
def test_subcommands_and_flags_exist(page):
    # What is quoted is another program's command, as for `compare`.
    calls = [re.sub(r"'[^']*'", "", call) for code in all_code(page) for call in CLPROF_CALL.findall(code)]
    assert {call: unknown for call in calls if (unknown := unknown_words(call))} == {}


@each_of(PAGES)
def test_the_examples_exist(page):
    paths = re.findall(r"examples/[-\w./]*\w", page.read_text())
    assert [path for path in paths if not (ROOT / path).exists()] == []


@each_of(PAGES)
def test_relative_links_resolve(page):
    links = [link for link in re.findall(r"\]\(([^)\s]+)\)", prose(page)) if "://" not in link]
    assert [link for link in links if not resolves(page, link)] == []
