"""Times a launch-bound training step. With --torch-profiler, it does so under torch.profiler."""

import contextlib
import sys
import time

import torch
from torch.profiler import ProfilerActivity, profile

WARM_UP, STEPS = 20, 50


def main() -> None:
    layer = torch.nn.TransformerEncoderLayer(256, 4, 1024, batch_first=True)
    model = torch.nn.TransformerEncoder(layer, 6).to("cuda", torch.bfloat16)
    optimizer = torch.optim.AdamW(model.parameters())
    batch = torch.randn(8, 64, 256, device="cuda", dtype=torch.bfloat16)

    def nanoseconds_per_step(steps: int) -> float:
        start = time.perf_counter_ns()
        for _ in range(steps):
            optimizer.zero_grad()
            model(batch).square().mean().backward()
            optimizer.step()
        torch.cuda.synchronize()
        return (time.perf_counter_ns() - start) / steps

    with contextlib.ExitStack() as stack:
        if "--torch-profiler" in sys.argv:
            stack.enter_context(profile(activities=[ProfilerActivity.CUDA]))
        nanoseconds_per_step(WARM_UP)
        print("figure ns", nanoseconds_per_step(STEPS), flush=True)


if __name__ == "__main__":
    main()
