"""Usage: launch.py COUNT [KERNEL_NAME]. Launches that many kernels on a queue without profiling."""

import sys

import pyopencl as cl

count, name = int(sys.argv[1]), (sys.argv[2:] or ["tick"])[0]
context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)
kernel = cl.Kernel(cl.Program(context, f"kernel void {name}() {{}}").build(), name)
for launched in range(count):
    cl.enqueue_nd_range_kernel(queue, kernel, (1,), None)
    if launched % 100 == 99:
        queue.finish()
queue.finish()
print(f"launched {count}")
