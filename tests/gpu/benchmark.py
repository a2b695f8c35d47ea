"""Measures what recording CUDA costs, beside bare CUPTI, Nsight Systems and torch.profiler."""

import argparse
import shutil
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from bundle import Command, Failed, Output, Skipped, Workspace, has_gpu, program, require, script

SECONDS_PER_RUN = 180
LAUNCH, STEP = "empty kernel, per launch", "training step"
# For each workload: what clprof is held against, and the highest ratio allowed.
TARGETS = {LAUNCH: ("bare CUPTI", 1.05), STEP: ("native", 1.20)}

Variant = Callable[[Workspace, Command], Output]


@contextmanager
def workspace() -> Iterator[Workspace]:
    with tempfile.TemporaryDirectory() as folder:
        yield Workspace(Path(folder), time.monotonic() + SECONDS_PER_RUN)


def find_cupti() -> str:
    """The floor must use the same CUPTI as clprof."""
    with workspace() as work:
        for finding in work.doctor()["findings"]:
            if (finding["topic"], finding["state"]) == ("CUPTI", "ok"):
                return str(finding["text"].rpartition(", of CUDA")[0])
    raise Failed("there is no CUPTI; see clprof doctor")


def recorded(work: Workspace, command: Command, **variables: str) -> Output:
    """A run that lost records would look cheap."""
    output = work.record(command, **variables)
    info = work.info()
    enough = max(1, sum(output.counts.values()))
    require(
        info["complete"] and info["timed"] >= enough, f"the log is incomplete, with {info['timed']} timed"
    )
    return output


def variants(workload: str, cupti: str, nsys: str | None) -> dict[str, Variant]:
    def bare_cupti(work: Workspace, command: Command) -> Output:
        injection = str(program("libbare_cupti.so")[0])
        output = work.run(command, CUDA_INJECTION64_PATH=injection, BARE_CUPTI=cupti)
        enough = max(1, sum(output.counts.values()))
        require(output.figures.get("records", 0) >= enough, "it lost records")
        return output

    def nsight(work: Workspace, command: Command) -> Output:
        if not nsys:
            raise Skipped("give its path with --nsys")
        return work.run(
            [nsys, "profile", "-t", "cuda", "-s", "none", "--cpuctxsw=none", "-o", "report", *command]
        )

    def clprof(work: Workspace, command: Command) -> Output:
        stacks = "off" if workload == LAUNCH else "auto"
        return recorded(work, command, CLPROF_CUPTI=cupti, CLPROF_STACKS=stacks)

    result: dict[str, Variant] = {
        "native": lambda work, command: work.run(command),
        "bare CUPTI": bare_cupti,
        "clprof": clprof,
        "Nsight Systems": nsight,
    }
    if workload == STEP:
        result["torch.profiler"] = lambda work, command: work.run([*command, "--torch-profiler", "cuda"])
    return result


def compare(title: str, command: Command, ways: dict[str, Variant], rounds: int) -> dict[str, float]:
    """Prints a table, and returns the medians. The order turns each round, to spread any drift."""
    names = list(ways)
    samples: dict[tuple[str, str], list[float]] = defaultdict(list)
    unmeasured: dict[str, str] = {}
    for turn in range(rounds):
        for name in names[turn % len(names) :] + names[: turn % len(names)]:
            if name in unmeasured:
                continue
            try:
                with workspace() as work:
                    figures = ways[name](work, command).figures
                figures.pop("records", None)
                require(bool(figures), "it printed no time")
                for figure, value in figures.items():
                    samples[name, figure].append(value)
            except (Failed, Skipped, OSError) as reason:
                unmeasured[name] = str(reason)

    print(f"\n{title:28}{'median us':>12}{'least':>12}{'most':>12}{'to native':>11}")
    medians = {}
    for (name, figure), values in samples.items():
        if name in unmeasured:
            continue
        label = name if figure == "ns" else f"{name}, {figure}"
        medians[label] = statistics.median(values)
        times = "".join(f"{value / 1000:12.2f}" for value in (medians[label], min(values), max(values)))
        native = None if "native" in unmeasured else statistics.median(samples["native", figure])
        print(f"  {label:26}{times}" + (f"{medians[label] / native:10.2f}x" if native else ""))
    for name, reason_text in unmeasured.items():
        print(f"  {name:26}not measured: {reason_text}")
    return medians


def meets_target(workload: str, medians: dict[str, float]) -> bool:
    base, limit = TARGETS[workload]
    if base not in medians or "clprof" not in medians:
        print(f"  target of {limit:.2f}x {base}: not measured")
        return False
    ratio = medians["clprof"] / medians[base]
    print(f"  clprof is {ratio:.3f}x {base}; target of {limit:.2f}x {'met' if ratio <= limit else 'MISSED'}")
    return ratio <= limit


def measure(rounds: int, nsys: str | None) -> bool:
    cupti = find_cupti()
    print(f"CUPTI: {cupti}; {rounds} interleaved rounds")
    launches = compare(LAUNCH, program("runtime", "rate"), variants(LAUNCH, cupti, nsys), rounds)
    launch_is_met = meets_target(LAUNCH, launches)

    ways: dict[str, Variant] = {
        "native": lambda work, command: work.run(command),
        "clprof": lambda work, command: recorded(work, command, CLPROF_START="api", CLPROF_CUPTI=cupti),
    }
    phases = compare("around a recorded period", program("runtime", "phases"), ways, rounds)

    steps = compare(STEP, script("torch", "training_step.py"), variants(STEP, cupti, nsys), rounds)
    return meets_target(STEP, steps) and launch_is_met and "clprof, after" in phases


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3, help="default: 3")
    parser.add_argument("--nsys", default="nsys", metavar="PATH", help="Nsight Systems; default: on the PATH")
    options = parser.parse_args()
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    nsys = shutil.which(options.nsys)
    try:
        require(has_gpu(), "there is no NVIDIA GPU")
        return 0 if measure(options.rounds, str(Path(nsys).absolute()) if nsys else None) else 1
    except (Failed, Skipped, OSError) as reason:
        print(f"not measured: {reason}", file=sys.stderr)
        return 1


if __name__ == "__main__":
    sys.exit(main())
