#!/usr/bin/env python3
"""Measures what stacks add to each launch. It fails only if they were not recorded, never on time."""

import argparse
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from contenders import environment

HOST = Path(__file__).resolve().parent / "hosts/deep_stack.py"
MODES = ("off", "auto", "full")


@dataclass(frozen=True)
class Case:
    title: str
    python: Path
    workload: str
    goal_ns: int
    key: str
    expected_row: str


def nanoseconds(build: Path, case: Case, mode: str) -> float:
    launcher = build / "tests/programs/stacks/liblauncher.so"
    variables = {
        "LD_PRELOAD": f"{build / 'shim/libclprof.so'}:{launcher}",
        "OCL_ICD_VENDORS": str(build / "tests/fakes/libfake_driver.so"),
        "FAKE_CL_ZERO_COST": "1",
        "CLPROF_STACKS": mode,
        "CLPROF_LOG_LEVEL": "warn",
    }
    with tempfile.TemporaryDirectory() as folder:
        host = [str(case.python), str(HOST), str(launcher), case.workload]
        output = subprocess.check_output(host, env=environment(variables), cwd=folder, text=True)
        summary = [str(build / "tools/clprof/clprof"), "summary", folder, "--by", case.key, "--format", "csv"]
        table = subprocess.check_output(summary, text=True)
    # A shim that records no stacks would look cheap.
    if (case.expected_row in table) != (mode != "off"):
        sys.exit(f"with CLPROF_STACKS={mode}, the summary is not as it should be:\n{table}")
    return float(output)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", nargs="?", type=Path, default=Path("build"), help="Meson's build folder")
    parser.add_argument("--full", action="store_true", help="15 runs behind each time, not 3")
    options = parser.parse_args()
    cases = [Case("30 Python frames", Path(sys.executable), "python", 300, "line", HOST.name)]
    pythons = sorted(options.build.resolve().glob("pytorch/*/python"))[:1]
    cases += [Case("a PyTorch operator", each, "torch", 1200, "operator", "aten::linear") for each in pythons]

    print(f"{'Nanoseconds per launch':<26}{'off':>7}{'auto':>7}{'goal':>7}{'full':>7}")
    for case in cases:
        rounds = [
            [nanoseconds(options.build.resolve(), case, mode) for mode in MODES]
            for _ in range(15 if options.full else 3)
        ]
        off, auto, full = map(statistics.median, zip(*rounds, strict=True))
        print(f"{case.title:<26}{off:>7.0f}{auto - off:>+7.0f}{case.goal_ns:>+7}{full - off:>+7.0f}")
    if not pythons:
        print("PyTorch is skipped: tools/dev test installs it.")


if __name__ == "__main__":
    main()
