"""A small solver, healthy or with one fault. It prints how long it slept."""

import sys
import time

import numpy as np
import pyopencl as cl
import pyopencl.array as cl_array

SOURCE = """
kernel void relax(global float* field, int rounds) {
  float value = field[get_global_id(0)];
  for (int i = 0; i < rounds; ++i) value = native_sqrt(value + 1.0f);
  field[get_global_id(0)] = value;
}"""
SIZE = 4096
LIGHT, HEAVY = np.int32(1), np.int32(1000)

context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)
values = np.ones(SIZE, np.float32)
field = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=values)
relax = cl.Program(context, SOURCE).build().relax
relax(queue, (SIZE,), (64,), field, LIGHT).wait()


def healthy():
    for _ in range(30):
        relax(queue, (SIZE,), (64,), field, HEAVY)


def sleep():
    slept = 0
    for step in range(15):
        if step:
            start = time.perf_counter_ns()
            time.sleep(0.04)  # the sleep
            slept += time.perf_counter_ns() - start
        relax(queue, (SIZE,), (64,), field, LIGHT)  # after the sleep
        queue.finish()  # before the sleep
    print(slept)


def rebuild():
    for _ in range(10):
        program = cl.Program(context, SOURCE).build()  # rebuild
        program.relax(queue, (SIZE,), (64,), field, LIGHT).wait()


def blocking_read():
    residual = np.empty(1, np.float32)
    for _ in range(3000):
        relax(queue, (SIZE,), (64,), field, LIGHT)
        cl.enqueue_copy(queue, residual, field)  # blocking_read


def tiny_copies():
    for _ in range(10):
        for i in range(500):
            cl.enqueue_copy(queue, field, values[i : i + 1], dst_offset=4 * i)  # tiny_copies
        relax(queue, (SIZE,), (64,), field, LIGHT)


def tiny_kernels():
    for _ in range(5000):
        relax(queue, (64,), (64,), field, LIGHT)  # tiny_kernels


def tiny_groups():
    for _ in range(10):
        relax(queue, (SIZE,), (1,), field, HEAVY)  # tiny_groups


def one_group():
    for _ in range(10):
        relax(queue, (SIZE,), (SIZE,), field, HEAVY)  # one_group


def hidden_wait():
    """PyOpenCL waits for an array's oldest events. On one core, the host then wakes too late."""
    array = cl_array.zeros(queue, 64, "f4")
    for _ in range(3000):
        array.fill(1.0)  # hidden_wait


def dependency():
    gate = cl.UserEvent(context)
    relax(queue, (SIZE,), (64,), field, LIGHT, wait_for=[gate])  # dependency
    start = time.perf_counter_ns()
    time.sleep(0.3)
    print(time.perf_counter_ns() - start)
    gate.set_status(cl.command_execution_status.COMPLETE)


globals()[sys.argv[1]]()
queue.finish()
