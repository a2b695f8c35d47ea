"""Usage: mpi_steps.py HOW. Rank 1 holds the others up: on the host, on its device, or for good."""

import sys
import time

import numpy as np
import pyopencl as cl
from mpi4py import MPI

SOURCE = """kernel void spin(global uint *out, uint turns) {
  for (uint i = 0; i < turns; ++i) out[0] = out[0] * out[0] + i;
}"""


def read_input(seconds):
    time.sleep(seconds)  # slow input


how, world = sys.argv[1], MPI.COMM_WORLD
# The ranks begin to record at different collectives.
if world.rank == 0:
    world.Barrier()
context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)
spin = cl.Program(context, SOURCE).build().spin
out = cl.Buffer(context, cl.mem_flags.READ_WRITE, 4)
spin(queue, (1,), (1,), out, np.uint32(1)).wait()
if world.rank != 0:
    world.Barrier()
group = world.Split(world.rank < 2) if how == "stuck_in_group" else world

total = np.zeros(1)
for step in range(10):
    if world.rank == 1 and how == "host":
        read_input(0.1)
    if world.rank == 1 and how.startswith("stuck") and step == 4:
        read_input(3600)
    is_heavy = world.rank == (1 if how == "device" else 0)
    spin(
        queue,
        (1,),
        (1,),
        out,
        np.uint32(60_000_000 if how == "device" and is_heavy else 3_000_000 if is_heavy else 1),
    )
    queue.finish()
    group.Allreduce(MPI.IN_PLACE, total)  # the exchange
world.Barrier()
