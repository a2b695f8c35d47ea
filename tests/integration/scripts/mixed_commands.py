"""Runs kernels, copies and a mapping on two queues, and prints as JSON what its own events say of them."""

import json

import numpy as np
import pyopencl as cl

SOURCE = """
kernel void scale(global float *x) { x[get_global_id(0)] *= 2; }
kernel void shift(global float *x) { x[get_global_id(0)] += 1; }
kernel void stencil(global float *x, local float *tile) {
    int i = get_local_id(1) * 8 + get_local_id(0);
    tile[i] = i;
    barrier(CLK_LOCAL_MEM_FENCE);
    x[get_global_id(1) * 64 + get_global_id(0)] = tile[31 - i];
}
"""

context = cl.create_some_context(interactive=False)
queues = [cl.CommandQueue(context, properties=cl.command_queue_properties.PROFILING_ENABLE) for _ in range(2)]
first, second = queues
program = cl.Program(context, SOURCE).build()
scale, shift, stencil = program.scale, program.shift, program.stencil
host = np.ones(1 << 16, np.float32)
a, b = (cl.Buffer(context, cl.mem_flags.READ_WRITE, host.nbytes) for _ in range(2))
commands = []


def note(kind, event, name=None, size=None):
    commands.append(({"kind": kind, "name": name, "bytes": size}, event))


note("copy_h2d", cl.enqueue_copy(first, a, host), size=host.nbytes)
for _ in range(7):
    note("kernel", scale(first, host.shape, (64,), a), "scale")
note("copy_d2d", cl.enqueue_copy(first, b, a, byte_count=host.nbytes), size=host.nbytes)
first.finish()
for _ in range(5):
    note("kernel", shift(second, (1024,), None, b), "shift")
for _ in range(3):
    note("kernel", stencil(second, (64, 16), (8, 4), b, cl.LocalMemory(128)), "stencil")
note("fill", cl.enqueue_fill_buffer(second, b, np.float32(0), 0, 4096), size=4096)
second.finish()
mapped, event = cl.enqueue_map_buffer(first, a, cl.map_flags.READ, 0, (256,), np.float32)
note("map", event, size=1024)
note("unmap", mapped.base.release(first))
note("copy_d2h", cl.enqueue_copy(first, host, a), size=host.nbytes)
first.finish()
assert (host == 128).all()

with open("/proc/self/maps") as maps:
    loaders = sorted({line.split("/")[-1].strip() for line in maps if "/libOpenCL" in line})
own = {
    "device": context.devices[0].name,
    "loaders": loaders,
    "commands": [
        facts
        | {"queue": queues.index(event.command_queue)}
        | {time: getattr(event.profile, time) for time in ("queued", "submit", "start", "end")}
        for facts, event in commands
    ],
}
print(json.dumps(own))
