"""Adds one vector to another five times, with PyOpenCL. With --fault, a kernel then writes out of bounds."""

import argparse

import numpy as np
import pyopencl as cl

SIZE = 4

SOURCE = """\
kernel void add_vectors(global int *total, global const int *term) {
    int i = get_global_id(0);
    int sum = total[i] + term[i];
    total[i] = sum;
}

kernel void clear_from(global int *total, ulong offset) {
    total[offset + get_global_id(0)] = 0;
}
"""


def main() -> None:
    parser = argparse.ArgumentParser(description="Adds one vector to another five times.")
    parser.add_argument("--fault", action="store_true", help="write far past the end of a buffer")
    arguments = parser.parse_args()

    context = cl.create_some_context(interactive=False)
    queue = cl.CommandQueue(context)
    program = cl.Program(context, SOURCE).build()
    add_vectors, clear_from = program.add_vectors, program.clear_from

    numbers = np.arange(SIZE, dtype=np.int32)
    flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
    total = cl.Buffer(context, flags, hostbuf=numbers)
    term = cl.Buffer(context, flags, hostbuf=numbers)

    for _ in range(5):
        add_vectors(queue, (SIZE,), (SIZE,), total, term)
    if arguments.fault:
        clear_from(queue, (SIZE,), (SIZE,), total, np.uint64(1 << 50))
    cl.enqueue_copy(queue, numbers, total)
    print(numbers)


if __name__ == "__main__":
    main()
