"""Reads what the programs, the library and the tool print."""

import json
import re
from collections import Counter

from harness import BUILD


def shown(output):
    """A program's `name: value` lines."""
    return dict(line.split(": ", 1) for line in output.splitlines() if ": " in line)


def in_call_order(rows):
    return sorted(rows, key=lambda row: int(row["call_start_ns"]))


def columns(rows, *names):
    return [tuple(row[name] for name in names) for row in in_call_order(rows)]


def counts(work, *names):
    info = work.info()
    return tuple(info[name] for name in names)


def tally(work, *names):
    """How many rows have each value, or each tuple of values, in these columns."""
    values = (tuple(row[name] for name in names) for row in work.rows())
    return Counter(value[0] if len(names) == 1 else value for value in values)


def complaints(result):
    """What clprof printed, but for the line that names the log."""
    lines = (line for line in result.stderr.splitlines() if not line.startswith("pocl "))
    return [line for line in lines if "warning" in line or "error" in line]


def summary(work, key, *flags, column="calls"):
    rows = work.csv("summary", *work.logs(), "--by", key, *flags)
    return {row["name"]: int(row[column]) for row in rows}


def folded(work, *flags):
    """Nanoseconds by stack, outermost frame first."""
    text = work.clprof("convert", *work.logs(), "--to", "folded", "-o", "-", *flags).stdout
    pairs = [line.rsplit(" ", 1) for line in text.splitlines()]
    stacks = {tuple(stack.split(";")): int(time) for stack, time in pairs}
    assert len(stacks) == len(pairs)
    return stacks


def functions(stack):
    return [frame.split(" (")[0] for frame in stack]


def raw_waits(work):
    """The only log's calls and its records of waits, in the order of time."""
    (log,) = work.logs()
    return [
        json.loads(line) for line in work.run(BUILD / "tests/programs/dump_waits", log).stdout.splitlines()
    ]


def subcommands(work):
    names = re.findall(r"^  (\w+)", work.clprof("--help").stdout.split("Subcommands:")[1], re.MULTILINE)
    assert {"run", "summary", "doctor"} <= set(names)
    return names


def wait_arrows(work, *flags, label=lambda event: event["name"]):
    """How often each (awaited, waiting) pair is drawn in Chrome's format."""
    events = json.loads(work.clprof("convert", "--to", "chrome", "-o", "-", *flags).stdout)["traceEvents"]
    slices = {(event["tid"], event["ts"]): label(event) for event in events if event["ph"] == "X"}
    ends = {"s": {}, "f": {}}
    for event in events:
        if event.get("cat") == "dependency":
            ends[event["ph"]][event["id"]] = slices[event["tid"], event["ts"]]
    assert ends["s"].keys() == ends["f"].keys()
    return Counter((ends["s"][number], ends["f"][number]) for number in ends["s"])
