#!/usr/bin/env python3
"""Measures what sampling the host costs at the default rate. It fails on the log's size, never on time."""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from contenders import environment

HOST = Path(__file__).resolve().parent / "hosts/sampled.py"
WORKLOADS = {"python": "8 threads in Python", "native": "8 threads in native code", "idle": "8 idle threads"}
MOST_BYTES = 2000
# A look that comes late also logs its delays. That is up to the machine's load, so it is allowed for.
LOOKS_A_SECOND, LATE_SECONDS, BYTES_OF_DELAYS = 100, 40e-6, 6


def measure(build: Path, python: str, workload: str, seconds: int) -> dict[str, float]:
    variables = {
        "LD_PRELOAD": str(build / "shim/libclprof.so"),
        "OCL_ICD_VENDORS": str(build / "tests/fakes/libfake_driver.so"),
        "PYTHONPATH": str(HOST.parents[2] / "integration/scripts"),
        "CLPROF_OUTPUT": "run.clprof",
        "CLPROF_LOG_LEVEL": "warn",
    }
    with tempfile.TemporaryDirectory() as folder:
        host = [python, "-B", str(HOST), workload, str(seconds)]
        figures: dict[str, float] = json.loads(
            subprocess.check_output(host, env=environment(variables), cwd=folder)
        )
        convert = [
            str(build / "tools/clprof/clprof"),
            "convert",
            folder,
            "--host",
            "--to",
            "folded",
            "-o",
            "-",
        ]
        stacks = subprocess.check_output(convert, text=True)
    # A sampler that reads no stacks would look cheap.
    if workload != "idle" and max(line.count(";") for line in stacks.splitlines()) < 30:
        sys.exit(f"the samples of {WORKLOADS[workload]} lack their frames:\n{stacks}")
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", nargs="?", type=Path, default=Path("build"), help="Meson's build folder")
    parser.add_argument("--full", action="store_true", help="20 s for each figure, not 3")
    parser.add_argument("--python", default=sys.executable, help="the interpreter to sample")
    options = parser.parse_args()
    print(f"{'Each with 30 frames':<26}{'of one core':>12}{'bytes a second':>16}")
    largest = 0.0
    for workload, title in WORKLOADS.items():
        figures = measure(options.build.resolve(), options.python, workload, 20 if options.full else 3)
        print(f"{title:<26}{figures['core']:>12.2%}{figures['bytes']:>16,.0f}")
        late_looks = min(figures["queued"] / LATE_SECONDS, LOOKS_A_SECOND)
        largest = max(largest, figures["bytes"] - late_looks * BYTES_OF_DELAYS)
    if largest > MOST_BYTES:
        sys.exit(f"the log grows by over {MOST_BYTES} bytes a second")


if __name__ == "__main__":
    main()
