"""Usage: package_scenarios.py SCENARIO API. Uses the Python package, and prints what it saw as JSON."""

import json
import os
import subprocess
import sys
import threading
import warnings


class OpenCL:
    def __init__(self):
        import pyopencl as cl

        self.cl = cl
        self.context = cl.create_some_context(interactive=False)
        self.queue = cl.CommandQueue(self.context)
        self.kernel = cl.Program(self.context, "kernel void tick() {}").build().tick

    def launch(self, count):
        for _ in range(count):
            self.kernel(self.queue, (1,), None)  # opencl launch

    def allocate(self, size):
        return self.cl.Buffer(self.context, self.cl.mem_flags.READ_WRITE, size)


class Torch:
    def __init__(self):
        import torch

        self.torch = torch
        self.tensor = torch.ones(64, device="cuda")

    def launch(self, count):
        for _ in range(count):
            self.tensor.add_(1)  # torch launch

    def allocate(self, size):
        return self.torch.empty(size, dtype=self.torch.uint8, device="cuda")


def blocks(api):
    import clprof

    device = api()
    device.launch(3)
    with clprof.range("around"), clprof.record() as first:
        device.launch(5)
        with clprof.record() as inner:
            clprof.range("decorated")(device.launch)(2)
        kept = device.allocate(1 << 20)
    device.launch(4)
    with clprof.record() as second:
        device.launch(11)
    device.launch(6)
    del kept
    runs = {"first": first, "inner": inner, "second": second}
    return {
        name: {"info": run.info(), "flags": run.filters, "memory": run.memory(), "text": repr(run.explain())}
        for name, run in runs.items()
    }


def asleep(api):
    import clprof

    device = api()
    with clprof.range("unheard"):
        device.launch(3)
    child = f"import package_scenarios as s; s.{api.__name__}().launch(2)"
    subprocess.run([sys.executable, "-c", child], cwd=sys.path[0], check=True)
    return {
        "threads": [open(f"/proc/self/task/{each}/comm").read() for each in os.listdir("/proc/self/task")]
    }


def late(api):
    device = api()
    device.launch(3)
    import clprof

    try:
        with clprof.record() as run:
            device.launch(5)
    except clprof.Error as error:
        return {"error": str(error)}
    return {"launched": run.info()["launched"]}


def between_imports(api):
    __import__("pyopencl" if api is OpenCL else "torch")
    import clprof

    with clprof.record() as run:
        api().launch(5)
    return {"flags": run.filters}


def empty(api):
    import clprof

    api().launch(3)
    with warnings.catch_warnings(record=True) as said, clprof.record():
        warnings.simplefilter("always")
    return {"warnings": [[each.category.__name__, str(each.message), each.filename] for each in said]}


def failing(api):
    import clprof

    device = api()
    try:
        with clprof.record() as run:
            device.launch(5)
            raise KeyError
    except KeyError:
        device.launch(2)
        return {"launched": run.info()["launched"]}


def busy_neighbour(api):
    import clprof

    device, is_done = api(), threading.Event()

    def launch_until_done():
        while not is_done.is_set():
            device.launch(1)

    neighbour = threading.Thread(target=launch_until_done)
    neighbour.start()
    with clprof.record() as run, clprof.range("mine"):
        device.cl.enqueue_marker(device.queue)
    is_done.set()
    neighbour.join()
    device.queue.finish()
    return {"flags": run.filters}


def range_forms(api):
    import asyncio

    import clprof

    device = api()

    @clprof.range("generator")
    def generate():
        device.launch(1)
        yield
        device.launch(1)

    @clprof.range("task")
    async def task():
        await asyncio.sleep(0)
        device.launch(1)

    @clprof.range("again")
    def recurse(depth):
        return recurse(depth - 1) if depth else device.launch(1)

    list(generate())
    asyncio.run(task())
    recurse(1)
    with clprof.range("=<b>\0\udc80"):
        device.launch(1)
    device.launch(1)
    device.queue.finish()


if __name__ == "__main__":
    warnings.simplefilter("error", UserWarning)
    print(json.dumps(globals()[sys.argv[1]](globals()[sys.argv[2]])))
