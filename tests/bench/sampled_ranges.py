#!/usr/bin/env python3
"""Counts how often a sampled run's range holds the device time that the program's own events give.

It fails if clprof does, never on a rate.
"""

import statistics
import tempfile

from tool import Tool, parser_for

# Rounds of 1 make the kernel so short that the launches set the pace.
CASES = [(shape, 10_000) for shape in ("steady", "two_valued", "ramped", "heavy_tailed", "rarely_long")] + [
    ("steady", 1)
]
LAUNCHES = 4000


def main() -> None:
    options = parser_for(__doc__, "100 runs of each shape").parse_args()
    runs = 100 if options.full else 2
    print(f"{LAUNCHES} launches at --sample 16. Of {runs} runs, and the median range over the truth:")
    for shape, rounds in CASES:
        lows, highs = [], []
        for _ in range(runs):
            with tempfile.TemporaryDirectory() as folder:
                tool = Tool(options.build, folder)
                printed = tool.output(
                    "run", "--sample", "16", "--", *tool.known_work(shape, LAUNCHES, rounds)
                )
                (row,) = tool.json("summary", folder)["rows"]
            truth = int(printed.split()[-1])
            lows.append(row["total_low_ns"] / truth)
            highs.append(row["total_high_ns"] / truth)
        held = sum(low <= 1 <= high for low, high in zip(lows, highs, strict=True))
        width = f"{statistics.median(lows):.2f} to {statistics.median(highs):.2f}"
        print(f"  {shape:<13}{rounds:>7} rounds  held in {held:3}  {width}", flush=True)


if __name__ == "__main__":
    main()
