"""Usage: brief_buffer.py BYTES. Keeps a small buffer, frees one of that size, and launches when asked to."""

import sys

import pyopencl as cl

context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)
tick = cl.Program(context, "kernel void tick() {}").build().tick
kept = cl.Buffer(context, cl.mem_flags.READ_WRITE, 1000)
if size := int(sys.argv[1]):
    cl.Buffer(context, cl.mem_flags.READ_WRITE, size).release()
print("freed", flush=True)

for _ in sys.stdin:
    for _ in range(1500):
        for _ in range(100):
            cl.enqueue_nd_range_kernel(queue, tick, (1,), None)
        queue.finish()
    print("launched", flush=True)
