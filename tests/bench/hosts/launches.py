"""For each line of input, launches that many empty kernels, and prints the nanoseconds taken."""

import sys
import time

import pyopencl as cl

BATCH = 100

context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)
kernel = cl.Kernel(cl.Program(context, "kernel void empty() {}").build(), "empty")
for line in sys.stdin:
    start = time.perf_counter_ns()
    for _ in range(int(line) // BATCH):
        for _ in range(BATCH):
            cl.enqueue_nd_range_kernel(queue, kernel, (1,), None)
        queue.finish()
    print(time.perf_counter_ns() - start, flush=True)
