#!/usr/bin/env python3
"""Measures how fast the tool reads a trace of torch.profiler's. It fails on memory, never on time."""

import argparse
import json
import statistics
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from reading import MAX_MEBIBYTES, measure

LAYERS = 200
# Only the loading is timed, and not the start of Python or its imports.
LOAD_WITH_HTA = """
import resource, sys
from hta.trace_analysis import TraceAnalysis
def spent():
    return sum(sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
before = spent()
TraceAnalysis(trace_dir=sys.argv[1])
print(spent() - before)
"""


def event(
    category: str, name: str, where: tuple[int, int], start: int, length: int, **details: object
) -> str:
    """Laid out as Kineto does it. Times are in nanoseconds."""
    arguments = json.dumps({key.replace("_", " "): value for key, value in details.items()})
    return (
        f'  {{\n    "ph": "X", "cat": "{category}", "name": "{name}", "pid": {where[0]}, "tid": {where[1]},\n'
        f'    "ts": {start // 1000}.{start % 1000:03}, "dur": {length / 1000:.3f},\n'
        f'    "args": {arguments}\n  }},\n'
    )


def step(number: int, on_device: bool) -> Iterator[str]:
    """Each layer is a module, a Python function and two operators around one launch."""
    main, stream, began = (10, 10), (0, 7), 10**15 + number * LAYERS * 50_000
    if not on_device:
        yield event("user_annotation", f"ProfilerStep#{number}", main, began, LAYERS * 50_000, External_id=0)
    for layer in range(LAYERS):
        start, call = began + layer * 50_000 + 1, number * LAYERS + layer + 1
        if on_device:
            name = f"void at::native::elementwise_kernel<128, {layer % 40}, at::native::Functor<float> >(int)"
            ids = {"External_id": call, "correlation": call}
            yield event("cuda_runtime", "cudaLaunchKernel", main, start + 9000, 6000, cbid=211, **ids)
            shape = {"grid": [64, 1, 1], "block": [128, 1, 1], "registers_per_thread": 32}
            yield event("kernel", name, stream, start + 20_000, 25_000, device=0, stream=7, **ids, **shape)
            continue
        sizes = {"Input_Dims": [[64, 512], [512, 512]], "Input_type": ["float", "float"]}
        yield event("python_function", f"nn.Module: Linear_{layer}", main, start, 40_000, Python_id=call)
        yield event("python_function", "model.py(20): forward", main, start + 1000, 30_000, Python_id=call)
        yield event("cpu_op", "aten::linear", main, start + 2000, 20_000, Sequence_number=call, **sizes)
        yield event("cpu_op", "aten::mm", main, start + 3000, 15_000, External_id=call, **sizes)


def write_trace(path: Path, size: int) -> int:
    """As in a real one, the device's events come after all of the host's. Returns how many kernels it has."""
    steps = size // sum(len(text) for on_device in (False, True) for text in step(1000, on_device))
    with path.open("w") as file:
        file.write('{"schemaVersion": 1, "distributedInfo": {"rank": 0}, "traceEvents": [\n')
        for on_device in (False, True):
            for number in range(steps):
                file.writelines(step(number, on_device))
        file.write('{"ph": "i", "name": "Record Window End", "pid": "", "tid": "", "ts": 0}]}')
    return steps * LAYERS


def beside_hta(tool: Path, python: Path, trace: Path, repeats: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, trace.name).symlink_to(trace.resolve())
        pairs = [
            (measure([tool, "explain", trace]), measure([python, "-c", LOAD_WITH_HTA, folder]))
            for _ in range(repeats)
        ]
    ours = statistics.median(run.cpu_seconds for run, _ in pairs)
    theirs = statistics.median(float(run.output.split()[-1]) for _, run in pairs)
    print(f"{trace.name}, medians of {repeats}:")
    print(f"  explain takes {ours:.3f} s of CPU and {pairs[0][0].mebibytes:.0f} MiB")
    print(f"  HTA loads it in {theirs:.3f} s and {pairs[0][1].mebibytes:.0f} MiB")
    print(f"  explain takes {ours / theirs:.2f} of that time")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", nargs="?", type=Path, default=Path("build"), help="Meson's build folder")
    parser.add_argument("--full", action="store_true", help="traces of 200 MB and 2 GB")
    parser.add_argument("--hta", type=Path, metavar="PYTHON", help="one with HolisticTraceAnalysis")
    parser.add_argument(
        "--trace", type=Path, action="append", default=[], help="to compare on, in place of ours"
    )
    options = parser.parse_args()
    tool = options.build.resolve() / "tools/clprof/clprof"

    most = 0.0
    with tempfile.TemporaryDirectory() as folder:
        made_up = Path(folder, "made-up.json")
        print(f"{'MB':>8}{'kernels':>12}{'CPU s':>8}{'MB a s':>8}{'MiB':>6}")
        for size in (2000, 200) if options.full else (50, 5):
            kernels = write_trace(made_up, size * 10**6)
            run = measure([tool, "explain", made_up, "--format", "json"])
            if json.loads(run.output)["timed"] != kernels:
                sys.exit("the tool did not find every kernel")
            megabytes, most = made_up.stat().st_size / 1e6, max(most, run.mebibytes)
            rate = megabytes / run.cpu_seconds
            print(f"{megabytes:>8.0f}{kernels:>12,}{run.cpu_seconds:>8.2f}{rate:>8.0f}{run.mebibytes:>6.0f}")
        for trace in (options.trace or [made_up]) if options.hta else []:
            beside_hta(tool, options.hta, trace, 5)
    print(f"{'Within' if most <= MAX_MEBIBYTES else 'Over'} the limit of {MAX_MEBIBYTES} MiB.")
    return int(most > MAX_MEBIBYTES)


if __name__ == "__main__":
    sys.exit(main())
