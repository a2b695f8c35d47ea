"""Rank R launches 10 * (R + 1) kernels, and rank 2 one more that never runs. Then all wait to be killed."""

import signal

import pyopencl as cl
from mpi4py import MPI

rank = MPI.COMM_WORLD.rank
context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)
program = cl.Program(context, "kernel void tick() {} kernel void stuck() {}").build()
tick, stuck = cl.Kernel(program, "tick"), cl.Kernel(program, "stuck")
for _ in range(10 * (rank + 1)):
    cl.enqueue_nd_range_kernel(queue, tick, (1,), None)
queue.finish()
if rank == 2:
    gate = cl.UserEvent(context)
    cl.enqueue_nd_range_kernel(queue, stuck, (1,), None, wait_for=[gate])

ranks = MPI.COMM_WORLD.gather(rank)
if rank == 0:
    print("ready", *ranks, flush=True)
signal.pause()
