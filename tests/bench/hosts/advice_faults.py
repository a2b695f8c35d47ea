"""Usage: advice_faults.py CASE faulty|mended. A program, or the same with the change that is forecast."""

import importlib
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyopencl as cl

SOURCE = """
kernel void relax(global float* field, int rounds) {
  float value = field[get_global_id(0)];
  for (int i = 0; i < rounds; ++i) value = value * 0.999f + 1;
  field[get_global_id(0)] = value;
}"""
MILLISECOND = 1_000_000  # rounds, roughly

context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)
values = np.ones(1 << 16, np.float32)
field = cl.Buffer(context, cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR, hostbuf=values)
relax = cl.Kernel(cl.Program(context, SOURCE).build(), "relax")
is_mended = sys.argv[2] == "mended"


def launch(rounds: int, items: int = 1, kernel: cl.Kernel = relax, data: cl.Buffer = field) -> None:
    kernel(queue, (items,), (1,), data, np.int32(rounds))


def compute(seconds: float) -> None:
    until = time.perf_counter() + seconds
    while time.perf_counter() < until:
        pass


def hot_kernel() -> None:
    for _ in range(300):
        launch(MILLISECOND // (32 if is_mended else 16), items=64)


def host_work() -> None:
    for _ in range(100):
        launch(3 * MILLISECOND)
        queue.finish()
        compute(0 if is_mended else 0.004)


def slow_start() -> None:
    launch(1, kernel=cl.Kernel(cl.Program(context, SOURCE.replace("relax", "prepare")).build(), "prepare"))
    queue.finish()
    compute(0 if is_mended else 0.5)
    for _ in range(100):
        launch(MILLISECOND)


def build_in_loop() -> None:
    for _ in range(30):
        launch(
            MILLISECOND,
            kernel=relax if is_mended else cl.Kernel(cl.Program(context, SOURCE).build(), "relax"),
        )
        queue.finish()


def allocation_in_loop() -> None:
    large = np.ones(1 << 24, np.float32)
    flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
    kept = cl.Buffer(context, flags, hostbuf=large)
    for _ in range(30):
        launch(MILLISECOND, data=kept if is_mended else cl.Buffer(context, flags, hostbuf=large))
        queue.finish()


def small_copies() -> None:
    for _ in range(40):
        if is_mended:
            cl.enqueue_copy(queue, field, values[:500])
        for i in range(0 if is_mended else 500):
            cl.enqueue_copy(queue, field, values[i : i + 1], dst_offset=4 * i)
        launch(MILLISECOND)


def sync_in_loop() -> None:
    """Mended by reading the value every hundred passes."""
    for step in range(10_000):
        launch(30_000)
        if not is_mended or step % 100 == 0:
            cl.enqueue_copy(queue, values[:1], field)


def launch_bound() -> None:
    """Mended by fusing the launches in pairs."""
    fused = 2 if is_mended else 1
    for _ in range(40_000 // fused):
        launch(200 * fused)


def small_work_groups() -> None:
    """One group of 64 work-items, or eight of 8."""
    for _ in range(100):
        relax(queue, (64,), (8 if is_mended else 64,), field, np.int32(100_000))


def in_ranks(seconds: tuple[float, float], rounds: tuple[int, int]) -> None:
    world = importlib.import_module("mpi4py.MPI").COMM_WORLD
    for _ in range(30):
        time.sleep(seconds[world.rank])
        launch(rounds[world.rank])
        queue.finish()
        world.Barrier()


def slowest_rank() -> None:
    in_ranks((0, 0 if is_mended else 0.02), (MILLISECOND, MILLISECOND))


def unbalanced_rank() -> None:
    """Mended by equal shares of the same problem."""
    in_ranks((0, 0), (11 * MILLISECOND,) * 2 if is_mended else (2 * MILLISECOND, 20 * MILLISECOND))


def communication() -> None:
    """Mended by exchanging one number."""
    world = importlib.import_module("mpi4py.MPI").COMM_WORLD
    mine, total = np.ones(1 << 21), np.ones(1 << 21)
    size = 1 if is_mended else len(mine)
    for _ in range(100):
        launch(MILLISECOND)
        queue.finish()
        world.Allreduce(mine[:size], total[:size])


def small_all_reduces() -> None:
    """Mended by reducing all the numbers at once."""
    world = importlib.import_module("mpi4py.MPI").COMM_WORLD
    mine, total = np.ones((2000, 1)), np.ones((2000, 1))
    parts = [(mine, total)] if is_mended else list(zip(mine, total, strict=True))
    for _ in range(100):
        launch(MILLISECOND)
        queue.finish()
        for part in parts:
            world.Allreduce(*part)


def beside_the_host() -> None:
    for _ in range(100):
        launch((2 if is_mended else 8) * MILLISECOND)
        queue.flush()
        time.sleep(0.006)
        queue.finish()


def beside_another_queue(own: int, other: int) -> None:
    second = cl.CommandQueue(context)
    side = cl.Kernel(cl.Program(context, SOURCE.replace("relax", "side")).build(), "side")
    data = cl.Buffer(context, cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR, hostbuf=values)
    for _ in range(100):
        launch(own * MILLISECOND // (4 if is_mended else 1))
        side(second, (1,), (1,), data, np.int32(other * MILLISECOND))
        queue.finish()
        second.finish()


def two_queues() -> None:
    beside_another_queue(8, 5)


def hidden_kernel() -> None:
    beside_another_queue(4, 8)


def fed(wait: Callable[[], object]) -> None:
    for _ in range(50):
        wait()
        launch((2 if is_mended else 8) * MILLISECOND)
        queue.finish()


def behind_a_producer() -> None:
    ready = threading.Semaphore(0)

    def produce() -> None:
        for _ in range(50):
            time.sleep(0.025)
            ready.release()

    threading.Thread(target=produce).start()
    fed(ready.acquire)


def behind_a_pool() -> None:
    with ThreadPoolExecutor(1) as pool:
        fed(lambda: pool.submit(time.sleep, 0.025).result())


def prepare() -> None:
    time.sleep(0 if is_mended else 0.04)


def three_ranks() -> None:
    """Rank 1 waits for a message from rank 0, and then all wait for each other. Rank 2 is nearly as late."""
    world = importlib.import_module("mpi4py.MPI").COMM_WORLD
    for _ in range(30):
        if world.rank == 0:
            prepare()
            world.send(None, 1)
        if world.rank == 1:
            world.recv(source=0)
        time.sleep((0, 0.01, 0.03)[world.rank])
        launch(MILLISECOND // 10)
        queue.finish()
        world.Barrier()


globals()[sys.argv[1]]()
queue.finish()
