"""Usage: host_shares.py HOW. Spends host time in known places between launches, and prints how much."""

import gc
import hashlib
import json
import sys
import threading
import time

time.sleep(0.1)

from bare_opencl import finish, launch, sized  # noqa: E402

BLOCK = bytes(1 << 20)
spent = {}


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
            began = time.perf_counter()
            globals()[name](began + share)
            spent[name] = spent.get(name, 0) + time.perf_counter() - began
    launch(*sized(1))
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
print(json.dumps(spent))
