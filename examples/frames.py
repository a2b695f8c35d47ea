"""Sharpens a stack of images with PyOpenCL, and saves each one.

The kernel is quick, and the time goes to the host's own code, which a table of kernels cannot show.
"""

import tempfile
from pathlib import Path

import numpy as np
import pyopencl as cl

SOURCE = """
kernel void sharpen(global const float *in, global float *out) {
    int i = get_global_id(0) + 1;
    out[i] = 3 * in[i] - in[i - 1] - in[i + 1];
}
"""
PIXELS = 512 * 512


def acquire(number: int) -> np.ndarray:
    return np.random.default_rng(number).poisson(20, PIXELS).astype(np.float32)


def save(image: np.ndarray, path: Path) -> None:
    np.savez_compressed(path, image)


def main() -> None:
    context = cl.create_some_context(interactive=False)
    queue = cl.CommandQueue(context)
    sharpen = cl.Program(context, SOURCE).build().sharpen
    raw, sharp = (cl.Buffer(context, cl.mem_flags.READ_WRITE, 4 * PIXELS) for _ in range(2))
    with tempfile.TemporaryDirectory() as folder:
        for number in range(20):
            image = acquire(number)
            cl.enqueue_copy(queue, raw, image)
            sharpen(queue, (PIXELS - 2,), None, raw, sharp)
            cl.enqueue_copy(queue, image, sharp)
            save(image[1:-1], Path(folder) / f"{number}.npz")


if __name__ == "__main__":
    main()
