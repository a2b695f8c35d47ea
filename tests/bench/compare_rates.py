#!/usr/bin/env python3
"""Counts how often `compare` raises a false alarm, and how often it catches a kernel that does 10% more.

Each pair of its runs is also given to `diff`, to count the verdicts from one run a side.
A neighbour keeps a core busy in random spells meanwhile. It fails if clprof does, never on a rate.
"""

import multiprocessing
import os
import random
import shlex
import statistics
import tempfile
import time
from collections import Counter
from itertools import islice
from pathlib import Path

from tool import Tool, parser_for

LAUNCHES, ROUNDS, LIMIT = 100, 300_000, "5"


def neighbour() -> None:
    while True:
        until = time.monotonic() + random.expovariate(1 / 0.3)
        while time.monotonic() < until:
            pass
        time.sleep(random.expovariate(1 / 0.1))


def count_single_runs(tool: Tool, counts: Counter[str]) -> None:
    """The first five pairs, which every comparison has."""
    sides = (
        sorted(Path(tool.folder, "logs", side).iterdir(), key=os.path.getmtime) for side in ("old", "new")
    )
    for old, new in islice(zip(*sides, strict=True), 5):
        found = tool.json("diff", str(old), str(new))
        changes = filter(None, [found["whole"], found["step"], *found["rows"]])
        counts["anything slower or faster"] += any(
            each["verdict"] in ("slower", "faster") for each in changes
        )
        counts[f"device time {found['whole']['verdict']}"] += 1


def trial(build: Path, percent: int, counts: Counter[str], singles: Counter[str], options: list[str]) -> int:
    """Returns how many runs a side it took."""
    with tempfile.TemporaryDirectory() as folder:
        tool = Tool(build, folder)
        commands = (
            shlex.join(tool.known_work("steady", LAUNCHES, ROUNDS * each // 100))
            for each in (100, 100 + percent)
        )
        found = tool.json("compare", *commands, "--fail-over", LIMIT, "--logs", "logs", *options)
        count_single_runs(tool, singles)
    whole = found["whole"]
    changes = [whole, found["wall"], found["step"], *found["rows"], *found["causes"]]
    counts["anything slower or faster"] += any(each["verdict"] in ("slower", "faster") for each in changes)
    counts["the gate failed"] += bool(found["regressions"] or found["undecided"])
    counts["the interval held"] += whole["low_percent"] <= percent <= whole["high_percent"]
    counts[f"device time {whole['verdict']}"] += 1
    return int(found["new_runs"])


def main() -> None:
    parser = parser_for(__doc__, "100 comparisons of each kind")
    parser.add_argument("--trials", type=int, default=1, help="without --full: so many, of at most 5 s each")
    options = parser.parse_args()
    trials = 100 if options.full else options.trials
    busy = multiprocessing.Process(target=neighbour, daemon=True)
    busy.start()
    for title, percent in [("A program and itself", 0), ("10% more work", 10), ("Twice the work", 100)]:
        counts: Counter[str] = Counter()
        singles: Counter[str] = Counter()
        quick = [] if options.full else ["--max-time", "5s"]
        runs = [trial(options.build, percent, counts, singles, quick) for _ in range(trials)]
        print(f"{title}, of {trials}; runs a side: median {statistics.median(runs)}, most {max(runs)}")
        for what, count in sorted(counts.items()):
            print(f"  {count:3}  {what}")
        print(f"  With one run a side, of {5 * trials}")
        for what, count in sorted(singles.items()):
            print(f"  {count:3}  {what}", flush=True)
    busy.terminate()


if __name__ == "__main__":
    main()
