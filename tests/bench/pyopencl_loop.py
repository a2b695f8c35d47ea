#!/usr/bin/env python3
"""Measures a tight loop of launches from PyOpenCL on PoCL. It fails if any went unrecorded, never on time."""

import argparse
import statistics
import tempfile
from pathlib import Path

from contenders import POCL, Contender, Driver, add_peer_option, intercept_layer
from turns import ratio_text, take_turns

# Debian's PyOpenCL uses the system's loader, as the floor and the peer do.
HOST = ["/usr/bin/python3", str(Path(__file__).parent / "hosts/launches.py")]
ROUNDS = 30
LAUNCHES_IN_ROUND = 5000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", nargs="?", type=Path, default=Path("build"), help="Meson's build folder")
    parser.add_argument("--full", action="store_true", help="start each host 40 times, not once")
    add_peer_option(parser)
    options = parser.parse_args()
    driver = Driver(options.build.resolve(), POCL)
    contenders = [
        Contender("alone"),
        Contender("floor", {"LD_PRELOAD": str(driver.build / "tests/bench/libbare_timing.so")}),
        Contender("clprof", {"LD_PRELOAD": str(driver.build / "shim/libclprof.so")}),
        *(intercept_layer(options.peer, driver.loader()) if options.peer else []),
    ]
    hosts = {who.name: (HOST, POCL | who.variables) for who in contenders}
    times: dict[str, list[float]] = {name: [] for name in hosts}
    launches, sizes = (ROUNDS + 1) * LAUNCHES_IN_ROUND, []
    # Each process keeps a pace of its own, so one start would not do.
    for _ in range(40 if options.full else 1):
        with tempfile.TemporaryDirectory() as folder:
            for name, each in take_turns(hosts, folder, ROUNDS, LAUNCHES_IN_ROUND).items():
                times[name] += each
            driver.verify(folder, "timed", launches)
            sizes += [log.stat().st_size / launches for log in Path(folder).glob("*.clprof")]
    print(f"{'':<14}{'ns a launch':>12}{'to alone':>24}{'to the floor':>24}")
    for name, each in times.items():
        ratios = "".join(f"{ratio_text(each, times[base]):>24}" for base in ("alone", "floor"))
        print(f"{name:<14}{statistics.median(each) / LAUNCHES_IN_ROUND:12,.0f}{ratios}")
    print(
        f"clprof's log takes {statistics.median(sizes):.1f} bytes a launch. The goal is 1.03x to the floor."
    )


if __name__ == "__main__":
    main()
