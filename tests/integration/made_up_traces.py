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


class Ascend:
    """As torch_npu writes it: a bare list, with times as text, and flows in place of correlation ids."""

    def __init__(self, device=0):
        self.pid = 500 + device
        self.hardware, self.hccl = (self.pid << 10 | track << 5 | device for track in (13, 15))
        self.events = []
        self.connection = 0

    def add(self, phase, name, pid, thread, start, **more):
        time = f"{1_700_000_000_000_000 + start}.000"
        self.events.append({"ph": phase, "name": name, "pid": pid, "tid": thread, "ts": time, **more})

    def operator(self, name, start, length, sizes=None, stack=None):
        args = {"Sequence number": -1, "Fwd thread id": 0}
        for key, items in (("Input Dims", sizes), ("Call stack", stack)):
            args |= {key: ";\r\n".join(items)} if items else {}
        self.add("X", name, self.pid, self.pid, start, dur=length, cat="cpu_op", args=args)

    def cann(self, name, start, length):
        self.add("X", f"AscendCL@{name}", self.pid << 10, self.pid, start, dur=length, args={})

    def launch(self, name, called):
        self.operator(name, called, 5)
        self.add("X", "Enqueue", self.pid, self.pid, called + 1, dur=1, cat="enqueue", args={})
        self.connection += 1

    def flow(self, called, pid, thread, start):
        self.add("s", "torch_to_npu", self.pid, self.pid, called, id=start, cat="async_npu")
        self.add("f", "torch_to_npu", pid, thread, start, id=start, cat="async_npu")

    def task(self, name, kind, start, length, called=None, stream=2):
        args = {"Task Type": kind, "connection_id": self.connection}
        self.add("X", name, self.hardware, stream, start, dur=length, args=args)
        if called is not None:
            self.flow(called, self.hardware, stream, start)

    def all_reduce(self, group, called, start, length):
        self.operator("c10d::allreduce_", called - 2, 10)
        self.launch("HcclAllreduce", called)
        args = {"connection_id": self.connection, "data_type": "BFP16", "count": 1000}
        self.add("X", f"hcom_allReduce__{group}_0_1", self.hccl, 0, start, dur=length, args=args)
        self.flow(called, self.hccl, 0, start)
        self.task("SDMA", "SDMA", start, 1, stream=4)
        self.task("Notify Wait", "Notify Wait", start + 1, length - 1, stream=4)

    def text(self):
        return json.dumps(self.events)


def ascend_training(device=0, late=0, group=868):
    """Each step copies a batch, runs a product for 400 us, and then waits in .item() for an all-reduce."""
    trace = Ascend(device)
    for step in range(3):
        began = 5000 * step
        trace.operator(f"ProfilerStep#{step}", began, 5000)
        trace.operator("aten::copy_", began + 10, 20)
        trace.launch("acl_memcpy_host_to_device", began + 12)
        trace.task("MEMCPY_ASYNC", "PCIE_DMA_SQE", began + 40, 30, began + 12)
        ready = began + 100 + late
        trace.operator("forward", ready, 50)
        trace.operator("aten::mm", ready + 5, 30, ["8,4", "4,2"], ["/app/train.py(12): main"])
        trace.operator("empty_tensor", ready + 6, 2)
        trace.launch("aclnnMm", ready + 10)
        trace.task("aclnnMm_MemSet", "AI_CORE", ready + 30, 100, ready + 10)
        trace.task("aclnnMm_MatMulV2", "KERNEL_AICORE", ready + 130, 300)
        trace.all_reduce(group, ready + 100, ready + 430, 3470 - late)
        trace.launch("wait_event", ready + 120)
        trace.task("EVENT_WAIT", "EVENT_WAIT_SQE", ready + 430, 3470 - late)
        trace.operator("aten::_local_scalar_dense", ready + 200, 3800 - late, [""])
        trace.launch("aclnnAdd", ready + 150)
        trace.task("aclnnAdd_Add", "AI_VECTOR_CORE", began + 4002, 50, ready + 150)
        trace.add("X", "Computing", trace.pid << 10 | 23 << 5, 0, began, dur=4999)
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
