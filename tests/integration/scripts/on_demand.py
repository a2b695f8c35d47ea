"""Launches what each line of stdin asks for, and answers when it has."""

import sys

import pyopencl as cl

context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)
program = cl.Program(context, "kernel void advance() {} kernel void stuck() {}").build()
advance, stuck = program.advance, program.stuck
gate = cl.UserEvent(context)

for line in sys.stdin:
    if line == "hang\n":
        stuck(queue, (1,), None, wait_for=[gate])  # in flight
        print("done", flush=True)
        queue.finish()  # waiting
    for _ in range(int(line)):
        advance(queue, (1,), None)
    queue.finish()
    print("done", flush=True)
