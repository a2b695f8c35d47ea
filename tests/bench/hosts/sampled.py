"""Usage: sampled.py WORKLOAD SECONDS. Prints the sampler's share of a core, and the log's growth."""

import hashlib
import importlib
import json
import os
import struct
import sys
import threading
import time
from pathlib import Path

SLOT, FILE_HEADER, COMMIT_WORD = 1 << 16, 128, 24
BLOCK = bytes(1 << 20)


def work(depth: int) -> None:
    if depth > 0:
        return work(depth - 1)
    while True:
        if workload == "python":
            sum(number * number for number in range(1000))
        elif workload == "native":
            hashlib.sha256(BLOCK)
        else:
            time.sleep(3600)


def open_samplers_times() -> int:
    tasks = Path("/proc/self/task").iterdir()
    (task,) = (each for each in tasks if (each / "comm").read_text() == "clprof samples\n")
    return os.open(task / "schedstat", os.O_RDONLY)


def logged_bytes() -> int:
    """Of records. The file itself grows a slot at a time."""
    log = os.pread(log_file, 1 << 20, 0)
    chunks = [FILE_HEADER, *range(SLOT, len(log) - COMMIT_WORD - 4, SLOT)]
    return sum(int(struct.unpack_from("<I", log, chunk + COMMIT_WORD)[0]) for chunk in chunks)


def readings() -> tuple[float, float, float, int]:
    running, queued = (int(each) / 1e9 for each in os.pread(samplers_times, 100, 0).split()[:2])
    return time.monotonic(), running, queued, logged_bytes()


workload, seconds = sys.argv[1], float(sys.argv[2])
importlib.import_module("bare_opencl")
time.sleep(0.1)
samplers_times, log_file = open_samplers_times(), os.open("run.clprof", os.O_RDONLY)
for _ in range(8):
    threading.Thread(target=work, args=[30], daemon=True).start()
time.sleep(1)  # until each stack has been logged once
readings()
before = readings()
time.sleep(seconds)
wall, core, queued, size = (now - then for now, then in zip(readings(), before))  # noqa: B905 (it runs on 3.9)
print(json.dumps({"core": core / wall, "queued": queued / wall, "bytes": size / wall}))
