"""Small files in the formats of torch.profiler and Nsight Systems. Times are in microseconds."""

import json
import sqlite3
from contextlib import closing

MAIN, AUTOGRAD = 10, 11
A100 = {
    "id": 0,
    "name": "A100",
    "numSms": 108,
    "computeMajor": 8,
    "computeMinor": 0,
    "totalGlobalMem": 1 << 35,
}


class Kineto:
    def __init__(self, **about):
        self.about = {"schemaVersion": 1, "deviceProperties": [A100], **about}
        self.events = []
        self.calls = 0

    def span(self, category, name, start, length, thread=MAIN, pid=MAIN, args=None):
        event = {
            "ph": "X",
            "cat": category,
            "name": name,
            "pid": pid,
            "tid": thread,
            "ts": start,
            "dur": length,
        }
        self.events.append(event | {"args": args or {}})

    def call(self, name, start, length=1, thread=MAIN):
        self.calls += 1
        self.span("cuda_runtime", name, start, length, thread, args={"correlation": self.calls})
        return self.calls

    def kernel(self, name, called, start, length, thread=MAIN, stream=7, call="cudaLaunchKernel", args=None):
        """With `called` None, the file lacks its call."""
        correlation = 0 if called is None else self.call(call, called, thread=thread)
        details = {"device": 0, "context": 1, "stream": stream, "correlation": correlation, **(args or {})}
        category = "gpu_memcpy" if name.startswith("Memcpy") else "kernel"
        self.span(category, name, start, length, stream, 0, details)

    def operator(self, name, start, length, thread=MAIN, sequence=None, forward=0, args=None):
        link = {} if sequence is None else {"Sequence number": sequence, "Fwd thread id": forward}
        self.span("cpu_op", name, start, length, thread, args=link | (args or {}))

    def node(self, name, start, length, sequence, forward=1):
        self.operator(
            f"autograd::engine::evaluate_function: {name}", start, length, AUTOGRAD, sequence, forward
        )
        self.operator(name, start + 1, length - 2, AUTOGRAD, sequence, forward)

    def text(self):
        return json.dumps({**self.about, "traceEvents": self.events}, indent=1)


def training(steps=4, loading=5000, **about):
    """Each step loads a batch, and then runs a product forward and backward, for 300 and 600 us."""
    trace = Kineto(**about)
    length = loading + 1500
    trace.span("python_function", "train.py(3): main", 1000, steps * length)
    for step in range(steps):
        began = 1000 + step * length
        ready = began + loading
        trace.span("user_annotation", f"ProfilerStep#{step + 5}", began, length)
        trace.span(
            "user_annotation", "enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__", began, loading
        )
        trace.span("python_function", "nn.Module: Net_0", ready, 100, args={"CallFrom": "train.py:8"})
        trace.span("python_function", "contextlib.py(78): inner", ready + 1, 98)
        trace.span("python_function", "nn.Module: Linear_0", ready + 2, 90)
        trace.operator("aten::linear", ready + 10, 50, sequence=step)
        sizes = {"Input Dims": [[8, 4], [4, 2], []]}
        trace.operator("aten::mm", ready + 20, 30, sequence=step, args=sizes)
        trace.kernel("forward", ready + 30, ready + 40, 300, args={"grid": [4096, 2, 1], "block": [64, 1, 1]})
        trace.span("user_annotation", "back", ready + 200, 200)
        trace.node("MmBackward0", ready + 210, 100, step)
        trace.operator("aten::mm", ready + 220, 30, AUTOGRAD)
        trace.kernel("backward", ready + 230, ready + 340, 600, AUTOGRAD)
        trace.call("cudaDeviceSynchronize", ready + 410, 540)
    return trace


def thread_id(pid, thread=0):
    return 1 << 48 | pid << 24 | thread


NSIGHT = f"""
    CREATE TABLE StringIds(id INTEGER PRIMARY KEY, value);
    INSERT INTO StringIds
        VALUES (0, 'cudaLaunchKernel_v7000'), (1, 'k()'), (2, '_Z1kv'), (3, 'cudaMemcpy_v3020'),
        (4, 'cudaGraphLaunch_v10000'), (5, 'solve'), (6, 'cudaStreamWaitEvent_v3020'), (7, 'MPI_Allreduce');
    CREATE TABLE TARGET_INFO_SESSION_START_TIME(utcEpochNs);
    INSERT INTO TARGET_INFO_SESSION_START_TIME VALUES (1700000000000000000);
    CREATE TABLE TARGET_INFO_GPU(id, name, uuid, smCount, computeMajor);
    INSERT INTO TARGET_INFO_GPU VALUES (0, 'First', 'a', 10, 8), (1, 'Second', 'b', 20, 9);
    CREATE TABLE TARGET_INFO_CUDA_DEVICE(gpuId, cudaId, pid);
    INSERT INTO TARGET_INFO_CUDA_DEVICE VALUES (0, 0, 40), (1, 0, 41);
    CREATE TABLE MPI_RANKS(globalTid, rank);
    INSERT INTO MPI_RANKS VALUES ({thread_id(40, 40)}, 0), ({thread_id(41, 41)}, 1);
    CREATE TABLE MPI_COLLECTIVES_EVENTS(start, "end", globalTid, textId);
    INSERT INTO MPI_COLLECTIVES_EVENTS VALUES (5000, 5700, {thread_id(41, 41)}, 7);
    CREATE TABLE KIND_RUNTIME(start, "end", globalTid, correlationId, nameId);
    INSERT INTO KIND_RUNTIME
        VALUES (1100, 1200, {thread_id(40, 40)}, 1, 0), (1300, 1310, {thread_id(40, 40)}, 3, 6),
        (1400, 1500, {thread_id(40, 40)}, 4, 0), (2000, 2900, {thread_id(41, 41)}, 1, 3),
        (3000, 3100, {thread_id(41, 41)}, 2, 4);
    CREATE TABLE KIND_KERNEL(start, "end", deviceId, streamId, correlationId, globalPid,
        demangledName, mangledName,
        gridX, blockX);
    INSERT INTO KIND_KERNEL VALUES (1250, 1750, 0, 7, 1, {thread_id(40)}, 1, 2, 4, 32),
        (1800, 1900, 0, 9, 4, {thread_id(40)}, 1, 2, 4, 32);
    CREATE TABLE KIND_CUDA_EVENT(streamId, correlationId, globalPid, eventId);
    INSERT INTO KIND_CUDA_EVENT VALUES (7, 2, {thread_id(40)}, 77);
    CREATE TABLE KIND_SYNCHRONIZATION(streamId, correlationId, globalPid, syncType, eventId);
    INSERT INTO KIND_SYNCHRONIZATION VALUES (9, 3, {thread_id(40)}, 2, 77);
    CREATE TABLE KIND_MEMCPY(start, "end", deviceId, streamId, correlationId, globalPid,
        bytes, copyKind, srcKind, dstKind);
    INSERT INTO KIND_MEMCPY VALUES (2100, 2800, 0, 7, 1, {thread_id(41)}, 64, 1, 0, 2),
        (4100, 4200, 0, 0, NULL, {thread_id(41)}, 4096, 12, 4, 4);
    CREATE TABLE KIND_GRAPH_TRACE(start, "end", deviceId, streamId, correlationId, globalPid, graphId);
    INSERT INTO KIND_GRAPH_TRACE VALUES (3200, 4000, 0, 7, 2, {thread_id(41)}, 5);
    CREATE TABLE NVTX_EVENTS(start, "end", eventType, text, globalTid, textId, domainId);
    INSERT INTO NVTX_EVENTS VALUES (1000, NULL, 59, NULL, {thread_id(40, 40)}, 5, 0),
        (1050, 1250, 59, 'aten::mm, seq = 3, op_id = 9, sizes = [[2, 3], [3, 4]]',
            {thread_id(40, 40)}, NULL, 0),
        (1350, 1550, 59, 'layer, op_id = 10', {thread_id(40, 40)}, NULL, 0),
        (1, 9000, 59, 'a process with no GPU', {thread_id(99, 99)}, NULL, 0);
"""


def write_database(path, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script.replace(" KIND_", " CUPTI_ACTIVITY_KIND_"))
    return path.name
