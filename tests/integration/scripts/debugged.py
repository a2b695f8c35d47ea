"""Usage: debugged.py SCENARIO."""

import sys
from ctypes import c_int, c_size_t

from bare_opencl import cl, context, create, finish, host, launch, launcher, read, sized

add_one = launcher("add_one")


def five_rounds():
    for number in range(1, 6):
        launch(*sized(1))
        print("round", number, flush=True)
        add_one(*sized(2 * number, 2))  # the launch
        finish()
    read(c_size_t(4), host, 0, None, None)
    print("result:", c_int.from_buffer(host).value, flush=True)


def fault():
    wild = launcher("wild")
    add_one(*sized(4))
    wild(*sized(1))  # the fault
    for _ in range(10):
        launch(*sized(1))
    finish()


def gated():
    gate = create("clCreateUserEvent", context)
    launch(*sized(1, after=gate))
    launch(*sized(1))
    cl.clSetUserEventStatus(gate, 0)
    finish()


globals()[sys.argv[1]]()
