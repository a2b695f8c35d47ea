"""Usage: host_shares.py HOW. Spends host time in known places between launches, and prints how much."""

import gc
import hashlib
import json
import os
import random
import signal
import sys
import threading
import time

time.sleep(0.1)

from bare_opencl import finish, launch, sized  # noqa: E402

BLOCK = bytes(1 << 20)
spent = {}  # by function: the wall time in which it did not wait for a processor


def queued():
    with open("/proc/thread-self/schedstat") as file:
        return int(file.read().split()[1]) / 1e9


def compute(until):
    while time.perf_counter() < until:  # computes
        pass


def sleep(until):
    time.sleep(max(until - time.perf_counter(), 0))  # sleeps


def digest(until):
    while time.perf_counter() < until:
        hashlib.sha256(BLOCK).digest()  # in native code


def parse(until):
    while time.perf_counter() < until:
        json.loads(TEXT)  # in a library


def collect(until):
    while time.perf_counter() < until:
        gc.collect()


def yield_often(until):
    while time.perf_counter() < until:
        time.sleep(1e-6)


def spin():
    while True:
        pass


def steps(count, **seconds):
    for _ in range(count):
        launch(*sized(1))
        finish()
        for name, share in seconds.items():
            began, waited = time.perf_counter(), queued()
            globals()[name](time.perf_counter() + share)
            spent[name] = spent.get(name, 0) + time.perf_counter() - began - (queued() - waited)
    launch(*sized(1))
    finish()


def burn(seconds):
    until = time.thread_time() + seconds
    while time.thread_time() < until:
        pass


def nap():
    time.sleep(1e-4)


def bursts():
    """Each is shorter than the scheduler's slice."""
    steps(1)
    for _ in range(6000):
        burn(4e-4)
        nap()
    spent.update(burn=6000 * 4e-4)
    steps(1)


def crowded():
    waited = queued()
    for _ in range(15):
        steps(0)
        burn(0.1)
    spent.update(burn=1.5, queued=queued() - waited)
    steps(0)


def prepare(stops):
    if stops:
        os.kill(os.getpid(), signal.SIGSTOP)
    burn(0.02)


def stop_once():
    for step in range(10):
        steps(1)
        prepare(step == 5)
    steps(1)


def short_wait():
    time.sleep(0.02)


def long_wait():
    time.sleep(0.18)


def waits():
    for _ in range(10):
        launch(*sized(1))
        short_wait()
        long_wait()


def search(depth):
    if depth == 0:
        return time.sleep(0.001)
    if random.random() < 0.5:
        return search(depth - 1)
    return search(depth - 1)


def many_stacks():
    steps(1)
    for _ in range(1500):
        search(200)
    launch(*sized(1))  # after many stacks
    finish()


def hang():
    threading.Thread(target=sleep, args=[time.perf_counter() + 3600], daemon=True).start()
    print("ready", flush=True)
    compute(float("inf"))


how = sys.argv[1]
if how == "three":
    steps(30, compute=0.06, sleep=0.03, digest=0.01)
elif how == "library":
    TEXT = json.dumps([[number] for number in range(20000)])
    steps(10, parse=0.05)
elif how == "garbage":
    kept = [[] for _ in range(200000)]
    steps(1, collect=0.5)
elif how == "gil":
    threading.Thread(target=spin, daemon=True).start()
    steps(10, yield_often=0.05)
elif how == "hang":
    steps(1)
    hang()
else:
    globals()[how]()
print(json.dumps(spent))
