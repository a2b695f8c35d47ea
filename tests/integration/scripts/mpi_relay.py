"""Rank 0 is late with a message, which rank 1 hands on to rank 2. So rank 2 comes last to the barrier."""

import time

import numpy as np
import pyopencl as cl
from mpi4py import MPI


def prepare():
    time.sleep(1)


world = MPI.COMM_WORLD
context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)
data = cl.Buffer(context, cl.mem_flags.READ_WRITE, 4)
cl.enqueue_copy(queue, data, np.zeros(1, np.float32))
world.Barrier()
if world.rank == 0:
    prepare()
else:
    world.recv()
if world.rank < 2:
    world.send(None, world.rank + 1)
cl.enqueue_copy(queue, data, np.zeros(1, np.float32))
world.Barrier()
