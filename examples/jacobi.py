"""Solves Laplace's equation on a square by Jacobi iteration, with PyOpenCL.

By default it reads the residual back after every step, which is a mistake that a profile shows well.
"""

import argparse

import numpy as np
import pyopencl as cl

SOURCE = """
kernel void relax(global const float *now, global float *next) {
    int n = get_global_size(0) + 2, i = (get_global_id(1) + 1) * n + get_global_id(0) + 1;
    next[i] = 0.25f * (now[i - 1] + now[i + 1] + now[i - n] + now[i + n]);
}

kernel void difference(global const float *now, global const float *before, global float *change) {
    int i = get_global_id(0);
    change[i] = fabs(now[i] - before[i]);
}
"""


class Solver:
    def __init__(self, size: int) -> None:
        context = cl.create_some_context(interactive=False)
        self.queue = cl.CommandQueue(context)
        program = cl.Program(context, SOURCE).build()
        self.relax, self.difference = program.relax, program.difference

        self.size = size
        grid = np.zeros((size + 2, size + 2), dtype=np.float32)
        grid[0] = 1  # the top edge is held at 1, and the other three at 0
        flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
        self.now, self.before, self.change = (cl.Buffer(context, flags, hostbuf=grid) for _ in range(3))
        self.change_on_host = np.empty_like(grid)

    def step(self) -> None:
        self.now, self.before = self.before, self.now
        self.relax(self.queue, (self.size, self.size), None, self.before, self.now)

    def residual(self) -> float:
        """The root mean square of the change that the last step made."""
        self.difference(self.queue, (self.change_on_host.size,), None, self.now, self.before, self.change)
        cl.enqueue_copy(self.queue, self.change_on_host, self.change)
        return float(np.sqrt(np.mean(self.change_on_host**2)))


def main() -> None:
    parser = argparse.ArgumentParser(description="Solves Laplace's equation on a square.")
    parser.add_argument("--size", type=int, default=128, help="points along a side")
    parser.add_argument("--steps", type=int, default=2000, help="the most steps to take")
    parser.add_argument("--check-every", type=int, default=1, help="steps between two tests of convergence")
    arguments = parser.parse_args()

    solver = Solver(arguments.size)
    for step in range(1, arguments.steps + 1):
        solver.step()
        if step % arguments.check_every == 0 and solver.residual() < 1e-7:
            break
    print(f"residual {solver.residual():.3g}")


if __name__ == "__main__":
    main()
