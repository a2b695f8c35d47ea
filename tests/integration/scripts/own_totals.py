"""Usage: own_totals.py STEPS. Prints its own count and device time for each line, and its peak of memory."""

import json
import os
import sys

import pyopencl as cl

context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context, properties=cl.command_queue_properties.PROFILING_ENABLE)
tick = cl.Program(context, "kernel void tick() {}").build().tick
kept = cl.Buffer(context, cl.mem_flags.READ_WRITE, 1000)  # kept
early = cl.Buffer(context, cl.mem_flags.READ_WRITE, 50_000)  # early
early.release()
totals = {"launch": [0, 0], "fill": [0, 0]}
for _ in range(int(sys.argv[1])):
    launches = [cl.enqueue_nd_range_kernel(queue, tick, (1,), None) for _ in range(50)]  # launch
    fill = cl.enqueue_fill_buffer(queue, kept, b"0", 0, 1000)  # fill
    queue.finish()
    for name, events in ("launch", launches), ("fill", [fill]):
        totals[name][0] += len(events)
        totals[name][1] += sum(event.profile.end - event.profile.start for event in events)
print(json.dumps(totals), flush=True)
os._exit(0)
