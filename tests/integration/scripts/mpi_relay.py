"""Usage: mpi_relay.py small|large. Rank 0 holds up rank 1, which holds up rank 2.

It is late to send a small message, or late to wait for a large one that it is to receive.
"""

import sys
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
if sys.argv[1] == "large" and world.rank < 2:
    large = np.zeros(1 << 20)
    request = world.Irecv(large, 1) if world.rank == 0 else None
    if world.rank == 0:
        prepare()
    else:
        time.sleep(0.05)
    (request or world.Isend(large, 0)).Wait()
elif world.rank == 0:
    prepare()
    world.send(None, 1)
elif world.rank == 1:
    world.recv()
if world.rank == 1:
    world.send(None, 2)
if world.rank == 2:
    world.recv()
cl.enqueue_copy(queue, data, np.zeros(1, np.float32))
world.Barrier()
