"""An ordinary PyOpenCL program: heat spreads across a plate, and its mean temperature is reported."""

import numpy as np
import pyopencl as cl

SIZE = 1024
STEPS = 200
REPORT_EVERY = 50

SOURCE = """
kernel void diffuse(global const float *now, global float *next) {
    int x = get_global_id(0), y = get_global_id(1), n = get_global_size(0);
    int left = max(x - 1, 0), right = min(x + 1, n - 1), up = max(y - 1, 0), down = min(y + 1, n - 1);
    next[y * n + x] = 0.25f * (now[y * n + left] + now[y * n + right] + now[up * n + x] + now[down * n + x]);
}

kernel void heat_edge(global float *plate, float temperature) {
    plate[get_global_id(0)] = temperature;
}
"""


def main() -> None:
    context = cl.create_some_context(interactive=False)
    queue = cl.CommandQueue(context)
    program = cl.Program(context, SOURCE).build()
    diffuse, heat_edge = program.diffuse, program.heat_edge

    plate = np.zeros((SIZE, SIZE), dtype=np.float32)
    now = cl.Buffer(context, cl.mem_flags.READ_WRITE, plate.nbytes)
    following = cl.Buffer(context, cl.mem_flags.READ_WRITE, plate.nbytes)
    cl.enqueue_copy(queue, now, plate)

    for step in range(1, STEPS + 1):
        heat_edge(queue, (SIZE,), None, now, np.float32(100))
        diffuse(queue, (SIZE, SIZE), (16, 16), now, following)
        now, following = following, now
        if step % REPORT_EVERY == 0:
            cl.enqueue_copy(queue, plate, now)
            print(f"step {step}: mean temperature {plate.mean():.4f}")


if __name__ == "__main__":
    main()
