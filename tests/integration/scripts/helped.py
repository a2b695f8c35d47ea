"""Usage: helped.py WAY. Each step waits for an item, which is made and handed over in that way."""

import queue
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from bare_opencl import launch, sized

STEPS = 20


def make():
    time.sleep(0.12)


def use():
    time.sleep(0.04)


def from_producer(give, take):
    def produce():
        for _ in range(STEPS):
            make()
            give()

    threading.Thread(target=produce).start()
    return take


def from_pipe():
    child = subprocess.Popen(
        ["sh", "-c", f"for i in $(seq {STEPS}); do sleep .12; echo; done"], stdout=subprocess.PIPE
    )
    return child.stdout.readline


items, ready, pool = queue.SimpleQueue(), threading.Semaphore(0), ThreadPoolExecutor(1)
wait = {
    "queue": lambda: from_producer(lambda: items.put(1), items.get),
    "semaphore": lambda: from_producer(ready.release, ready.acquire),
    "pool": lambda: lambda: pool.submit(make).result(),
    "timer": lambda: from_producer(ready.release, make),
    "pipe": from_pipe,
}[sys.argv[1]]()
for _ in range(STEPS):
    wait()
    launch(*sized(1))
    use()
    launch(*sized(2))
