"""Usage: pyopencl_memory.py SCENARIO. Holds known amounts of memory on known lines."""

import os
import signal
import sys

import numpy as np
import pyopencl as cl
import pyopencl.array
import pyopencl.tools

MB = 1_000_000
STEPS = 40
context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)
touch = cl.Program(context, "kernel void touch(global char* x) { x[0] = 1; }").build().touch
flags = cl.mem_flags


def buffer(size):
    return cl.Buffer(context, flags.READ_WRITE, size)  # helper


def die():
    sys.stdout.flush()
    os.kill(os.getpid(), signal.SIGKILL)


def planted():
    early = cl.Buffer(context, flags.READ_WRITE, 20 * MB)  # freed early
    early.release()
    whole = cl.Buffer(context, flags.READ_WRITE, 7 * MB)  # parent
    part = whole.get_sub_region(0, MB)
    whole.release()
    several = []
    for _ in range(3):
        several.append(cl.Buffer(context, flags.READ_WRITE, 2 * MB))  # three
    on_host = cl.Buffer(context, flags.USE_HOST_PTR, hostbuf=np.zeros(4 * MB, np.uint8))  # host
    pool = cl.tools.MemoryPool(cl.tools.ImmediateAllocator(queue))
    for _ in range(5):
        cl.array.empty(queue, 3 * MB, np.uint8, allocator=pool)  # pool
    print(f"pool: {pool.managed_bytes}")
    queue.finish()
    busy = cl.Buffer(context, flags.READ_WRITE, 11 * MB)  # in use
    gate = cl.UserEvent(context)
    touch(queue, (1,), None, busy, wait_for=[gate])
    busy.release()
    last = buffer(5 * MB)
    last.release()
    gate.set_status(cl.command_execution_status.COMPLETE)
    queue.finish()
    return part, several, on_host


def kinds():
    device = context.devices[0]
    kept = [cl.Buffer(context, flags.READ_WRITE, 4096)]  # buffer
    if device.image_support:
        form = cl.ImageFormat(cl.channel_order.RGBA, cl.channel_type.FLOAT)
        kept.append(cl.create_image(context, flags.READ_ONLY, form, shape=(64, 32)))  # image
        print(f"image: {kept[-1].size}")
        kept.append(cl.create_image(context, flags.READ_ONLY, form, shape=(256,), buffer=kept[0]))
    if device.svm_capabilities:
        cl.SVMAllocation(context, 9000, 64, cl.svm_mem_flags.READ_WRITE).release()
        kept.append(cl.SVMAllocation(context, 5000, 64, cl.svm_mem_flags.READ_WRITE))  # shared
        print("shared: 5000")
    die()


def two_devices():
    both = cl.Context(context.devices[0].platform.get_devices())
    first, second = (cl.CommandQueue(both, device) for device in both.devices)
    kernel = cl.Program(both, "kernel void touch(global char* x) { x[0] = 1; }").build().touch
    kept = [cl.Buffer(both, flags.READ_WRITE, size * MB) for size in (1, 2, 4, 8, 16, 32, 64)]  # of both
    filled, shared, argument, parent, migrated, freed, _unused = kept
    cl.enqueue_fill_buffer(first, filled, np.uint8(0), 0, MB)
    for each in (shared, shared, shared):
        kernel(first, (1,), None, each).wait()
    for each in (shared, argument, parent.get_sub_region(0, MB)):
        kernel(second, (1,), None, each).wait()
    cl.enqueue_migrate_mem_objects(second, [migrated]).wait()
    cl.enqueue_copy(second, freed, np.zeros(8, np.uint8))
    second.finish()
    freed.release()
    die()


def too_much():
    kept = [buffer(3 * MB)]
    buffer(50 * MB).release()
    try:
        kept.append(cl.Buffer(context, flags.READ_WRITE, 1 << 50))  # too much
    except cl.Error as error:
        print(f"error: {error.code}")
    die()


def steps(allocate):
    state = buffer(MB)
    for step in range(STEPS):
        allocate(step)
        touch(queue, (1,), None, state)
        queue.finish()


def steady():
    steps(lambda step: buffer(MB * (1 + step)))


def pool_fills():
    pool = []
    steps(lambda step: step < STEPS * 0.6 and pool.append(buffer(MB)))


def leaks():
    history = []

    def allocate(_):
        buffer(9 * MB)
        history.append(cl.Buffer(context, flags.READ_WRITE, MB // 2))  # leak

    steps(allocate)
    print(f"capacity: {context.devices[0].global_mem_size}")


def waits():
    buffer(9 * MB)
    kept = buffer(3 * MB)
    touch(queue, (1,), None, kept).wait()
    print("ready", flush=True)
    sys.stdin.readline()


globals()[sys.argv[1]]()
