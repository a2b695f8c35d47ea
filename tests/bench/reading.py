#!/usr/bin/env python3
"""Measures how fast the tool reads a long log, and in how much memory. Exits 1 if that is over its limit."""

import argparse
import csv
import fnmatch
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

MAX_MEBIBYTES = 256
PLAIN_WRITE = "dd, as many bytes as the CSV"
SUM_BY_NAME = 'NR > 1 { total[$2] += $4 } END { for (name in total) printf "%s,%.0f\\n", name, total[name] }'

Words = Sequence[str | Path]


@dataclass(frozen=True)
class Run:
    seconds: float
    cpu_seconds: float
    mebibytes: float
    output: str


def measure(command: Words) -> Run:
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        began = time.perf_counter()
        child = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=errors)
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - began
        child.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        if child.returncode != 0:
            sys.exit(f"{' '.join(map(str, command))} failed:\n{errors.read().decode()}")
        text = output.read(1 << 20).decode(errors="replace")
    return Run(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, text)


def choices(usage: str, flag: str) -> list[str]:
    found = re.search(rf"{flag} \S*{{(.*?)}}", usage)
    return found[1].split(",") if found else []


def reading_commands(tool: Path, log: Path) -> Iterator[tuple[str, Words]]:
    """Each subcommand that takes the filters, with each key and format that its help offers."""
    subcommands = measure([tool, "--help"]).output.partition("Subcommands:")[2]
    for name in re.findall(r"^  (\w+)  ", subcommands, re.MULTILINE):
        usage = measure([tool, name, "--help"]).output
        reads_logs = "--kind" in usage or re.search(r"^Usage:.*INPUT", usage, re.MULTILINE)
        if not reads_logs or name == "compare":
            continue
        inputs = [log, log] if "OLD" in usage else [log]
        needs_output = "--output" in usage and name != "diff"
        flags = ["-o", os.devnull] if needs_output else ["--once"] if "--once" in usage else []
        variants = [[flag, value] for flag in ("--by", "--to") for value in choices(usage, flag)]
        # Only samples of the host have symbols.
        variants = [["--host", *variant] if "symbol" in variant else variant for variant in variants]
        variants += [["--tree"]] if "--tree" in usage else []
        for variant in variants if name in ("summary", "convert") else [[]]:
            if "parquet" not in variant or any(tool.parents[2].glob("venv/lib/*/*/pyarrow")):
                yield " ".join([name, *variant]), [tool, name, *inputs, *variant, *flags]


def against_awk(tool: Path, log: Path, commands: int, repeats: int) -> None:
    table = log.with_suffix(".csv")
    awks = [name for name in ("mawk", "gawk") if shutil.which(name)] or ["awk"]
    cases: dict[str, Words] = {
        "convert to CSV": [tool, "convert", log, "-o", table],
        "summary": [tool, "summary", log, "--format", "csv"],
        **{awk: [awk, "-F,", SUM_BY_NAME, table] for awk in awks},
    }
    runs: dict[str, list[Run]] = {name: [] for name in (*cases, PLAIN_WRITE)}
    for _ in range(repeats):
        for name, command in cases.items():
            runs[name].append(measure(command))
        size = table.stat().st_size
        table.unlink()
        runs[PLAIN_WRITE].append(
            measure(["dd", "if=/dev/zero", f"of={table}", "bs=256K", f"count={size >> 18}"])
        )
        table.unlink()
    sizes = f"{log.stat().st_size / 1e6:.0f} MB of log, {size / 1e6:.0f} MB of CSV"

    ours = {row["name"]: row["total_ns"] for row in csv.DictReader(runs["summary"][0].output.splitlines())}
    for awk in awks:
        if ours != {name: total for name, total in csv.reader(runs[awk][0].output.splitlines())}:
            sys.exit(f"the summary's totals differ from those of {awk}")

    wall = {name: statistics.median(run.seconds for run in each) for name, each in runs.items()}
    print(f"{commands:,} commands ({sizes}), medians of {repeats}")
    print(f"{'':<30}{'wall s':>8}{'least':>8}{'most':>8}{'CPU s':>8}")
    for name, each in runs.items():
        times = [run.seconds for run in each]
        figures = wall[name], min(times), max(times), statistics.median(run.cpu_seconds for run in each)
        print(f"{name:<30}" + "".join(f"{figure:>8.2f}" for figure in figures))
    fastest = min(awks, key=wall.__getitem__)
    share, rate = wall["summary"] / wall[fastest], commands / wall["convert to CSV"]
    print(f"summary takes {share:.3f} of {fastest}'s time")
    print(f"convert writes {rate:,.0f} rows a second\n")


def growth(tool: Path, logs: dict[int, Path], only: list[str]) -> list[str]:
    """Returns the commands that took too much memory."""
    (few, short), (many, long) = logs.items()
    print(f"{'':<30}{f'{few:,} commands':>24}{f'{many:,} commands':>24}{'CPU time':>14}")
    print(f"{'':<30}{2 * '''  wall s   CPU s     MiB'''}{'per command':>14}")
    over = []
    for (name, first), (_, second) in zip(
        reading_commands(tool, short), reading_commands(tool, long), strict=True
    ):
        if only and not any(fnmatch.fnmatch(name, pattern) for pattern in only):
            continue
        runs = measure(first), measure(second)
        cells = "".join(f"{run.seconds:>8.2f}{run.cpu_seconds:>8.2f}{run.mebibytes:>8.0f}" for run in runs)
        ratio = runs[1].cpu_seconds / many / (runs[0].cpu_seconds / few)
        print(f"{name:<30}{cells}{ratio:>13.2f}x", flush=True)
        if max(run.mebibytes for run in runs) > MAX_MEBIBYTES:
            over.append(name)
    return over


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", nargs="?", type=Path, default=Path("build"), help="Meson's build folder")
    parser.add_argument(
        "--full", action="store_true", help="5 and 50 million commands; needs 30 GB in TMPDIR"
    )
    parser.add_argument("--only", action="append", default=[], metavar="GLOB", help="such as 'summary*'")
    parser.add_argument(
        "--repeats", type=int, help="runs behind each comparison with awk: 3, or 15 with --full"
    )
    options = parser.parse_args()
    build = options.build.resolve()
    tool = build / "tools/clprof/clprof"
    few, many, repeats = (5_000_000, 50_000_000, 15) if options.full else (60_000, 600_000, 3)
    if options.repeats is not None:
        repeats = options.repeats

    with tempfile.TemporaryDirectory() as folder:
        logs = {count: Path(folder, f"{count}.clprof") for count in (few, many)}
        for count, log in logs.items():
            measure([build / "tests/bench/solver_log", log, str(count)])
        compared = few if options.full else many
        if repeats > 0:
            against_awk(tool, logs[compared], compared, repeats)
        over = growth(tool, logs, options.only)
    print(
        f"Over the limit of {MAX_MEBIBYTES} MiB: {', '.join(over)}"
        if over
        else f"All within {MAX_MEBIBYTES} MiB."
    )
    return 1 if over else 0


if __name__ == "__main__":
    sys.exit(main())
