"""Usage: deep_stack.py LAUNCHER python|torch. Prints the median nanoseconds per launch."""

import ctypes
import importlib
import statistics
import sys
from collections.abc import Callable

PYTHON_FRAMES = 30
BATCH = 100
BATCHES = 2000

launcher = ctypes.CDLL(sys.argv[1])
launcher.take_nanoseconds.restype = ctypes.c_long


def measure(batch: Callable[[], object], frames_left: int) -> float:
    if frames_left > 1:
        return measure(batch, frames_left - 1)
    times: list[int] = []
    for _ in range(BATCHES):
        batch()
        times.append(launcher.take_nanoseconds())
    return statistics.median(times) / BATCH


def linear_layer() -> Callable[[], object]:
    torch = importlib.import_module("torch")
    torch.set_num_threads(1)
    layer, inputs = torch.nn.Linear(8, 8), torch.ones(8, 8)
    launcher.launch_at_allocations(BATCH)
    return lambda: layer(inputs)


work = linear_layer() if sys.argv[2] == "torch" else lambda: launcher.launch_batch(BATCH)
# The module and the lambda are frames too.
print(measure(work, PYTHON_FRAMES - 2))
