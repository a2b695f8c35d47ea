"""Runs PyPI's CUDA PyTorch on the stand-ins. tools/setup/pytorch.sh installs it."""

import re
from collections import Counter

import pytest
from harness import BUILD, ROOT, SCRIPTS
from outputs import in_call_order, shown
from stack_scenarios import place

RELEASES = re.findall(r"_pytorch=([\d.]+)", (ROOT / "tools" / "setup" / "pytorch.sh").read_text())
each_pytorch = pytest.mark.parametrize("release", RELEASES)


def pytorch(release):
    """The Python that has it."""
    python = BUILD / "pytorch" / release / "python"
    if not python.exists():
        pytest.skip(f"PyTorch {release} is not installed; see docs/testing.md")
    return python


class Run:
    """A scenario of a script, recorded. `rows` are its kernels, and `own` is what it printed."""

    def __init__(self, work, release, script, scenario, **variables):
        self.script = SCRIPTS / script
        self.result = work.record(pytorch(release), self.script, scenario, env=variables)
        assert "clprof: warning" not in self.result.stderr and "clprof: error" not in self.result.stderr
        self.own = shown(self.result.stdout)
        self.rows = in_call_order(work.kernels())

    def line(self, comment):
        return place(self.script, f"# {comment}")

    def at(self, comment):
        line = self.line(comment)
        return [row for row in self.rows if row["source"] == line]

    def tally(self, comment, column):
        return Counter(row[column] for row in self.at(comment))


def is_backward(row):
    return bool(re.search("Backward|AccumulateGrad", row["operator"]))
