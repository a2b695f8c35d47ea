"""Four commands, each through several of PyOpenCL's own frames."""

import numpy
import pyopencl as cl
import pyopencl.array

context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)
program = cl.Program(context, "kernel void clear(global float *x) { *x = 0; }").build()
values = cl.array.to_device(queue, numpy.ones(16, numpy.float32))  # upload
program.clear(queue, (1,), None, values.data)  # generated invoker
doubled = values + values  # elementwise
doubled.get()  # download
