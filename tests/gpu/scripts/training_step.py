"""Times a launch-bound training step: a transformer of six layers."""

import argparse
import contextlib
import sys
import time
from collections.abc import Callable
from typing import Any

import torch
from torch.profiler import ProfilerActivity, profile

WARM_UP, STEPS = 20, 50
# Long enough for a profiler's own threads to deal with the last records.
SETTLING_SECONDS = 0.11

PROFILERS: dict[str, Callable[[], contextlib.AbstractContextManager[Any]]] = {
    "none": contextlib.nullcontext,
    "cuda": lambda: profile(activities=[ProfilerActivity.CUDA]),
    "all": profile,
    "stacks": lambda: profile(with_stack=True),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--torch-profiler", choices=PROFILERS, default="none", help="what it records")
    parser.add_argument("--serve", action="store_true", help="for each number read, print a step's CPU time")
    options = parser.parse_args()
    layer = torch.nn.TransformerEncoderLayer(256, 4, 1024, batch_first=True)
    model = torch.nn.TransformerEncoder(layer, 6).to("cuda", torch.bfloat16)
    optimizer = torch.optim.AdamW(model.parameters())
    batch = torch.randn(8, 64, 256, device="cuda", dtype=torch.bfloat16)

    def run(steps: int) -> None:
        for _ in range(steps):
            optimizer.zero_grad()
            model(batch).square().mean().backward()
            optimizer.step()
        torch.cuda.synchronize()

    def nanoseconds_per_step(steps: int, clock: Callable[[], int], settling: float) -> float:
        """It leaves out the time that torch.profiler takes to start, and to process its records."""
        with PROFILERS[options.torch_profiler]():
            run(1)
            start = clock()
            run(steps)
            time.sleep(settling)
            return (clock() - start) / steps

    run(WARM_UP)
    if not options.serve:
        print("figure ns", nanoseconds_per_step(STEPS, time.perf_counter_ns, 0), flush=True)
        return
    for line in sys.stdin:
        print(nanoseconds_per_step(int(line), time.process_time_ns, SETTLING_SECONDS), flush=True)


if __name__ == "__main__":
    main()
