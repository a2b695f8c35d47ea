"""Usage: waits.py HOW. A kernel waits for a slow one of another queue, on a second device if there is one."""

import sys
import time

import numpy as np
import pyopencl as cl

SOURCE = """
#define SPIN(name) kernel void name(global uint *out, uint turns) { \
  uint x = out[0]; \
  for (uint i = 0; i < turns; ++i) x = x * x + i; \
  out[0] = x; }
SPIN(early) SPIN(produce) SPIN(bystander) SPIN(consume)
"""
SLOW = 30_000_000

how = sys.argv[1]
devices = cl.get_platforms()[0].get_devices()
context = cl.Context(devices)
if how == "out_of_order":
    first = second = cl.CommandQueue(
        context, devices[0], cl.command_queue_properties.OUT_OF_ORDER_EXEC_MODE_ENABLE
    )
else:
    first, second = cl.CommandQueue(context, devices[0]), cl.CommandQueue(context, devices[-1])
kernels = {kernel.function_name: kernel for kernel in cl.Program(context, SOURCE).build().all_kernels()}
buffers = {name: cl.Buffer(context, cl.mem_flags.READ_WRITE, 4) for name in kernels}


def launch(name, queue, turns=1, wait_for=None):
    return kernels[name](queue, (1,), (1,), buffers[name], np.uint32(turns), wait_for=wait_for)


for name in kernels:  # the first launch compiles
    launch(name, second if name == "consume" else first).wait()

for _ in range(3):
    early = launch("early", first)
    early.wait()
    if how == "user_event":
        gate = cl.UserEvent(context)
        launch("consume", second, wait_for=[early, gate])
        second.flush()
        time.sleep(0.05)
        gate.set_status(cl.command_execution_status.COMPLETE)  # the signal
    else:
        produced = launch("produce", first, SLOW)
        if how == "barrier":
            cl.enqueue_barrier(second, wait_for=[cl.enqueue_marker(first)])
        elif how == "out_of_order":
            cl.enqueue_barrier(first)
        launch("consume", second, wait_for=[produced, early] if how == "wait_list" else None)
        if how != "out_of_order":
            launch("bystander", first)
    first.flush()
    second.finish()
    first.finish()
