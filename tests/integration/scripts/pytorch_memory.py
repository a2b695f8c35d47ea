"""Usage: pytorch_memory.py SCENARIO [TRACE]. Trains a small model, and prints PyTorch's own figures."""

import os
import signal
import sys
import warnings

import torch
from torch import nn

warnings.simplefilter("ignore")
GIB = 1 << 30

model = nn.Sequential(nn.Linear(256, 1024), nn.ReLU(), nn.Linear(1024, 8))
model.cuda()  # weights
optimizer = torch.optim.AdamW(model.parameters())
batch = torch.ones(2048, 256, device="cuda")  # batch


def train(steps, keep=lambda loss: None):
    for _ in range(steps):
        optimizer.zero_grad()
        output = model(batch)  # forward
        loss = output.sum()  # loss
        loss.backward()
        optimizer.step()
        keep(loss)


def report():
    print(f"allocated: {torch.cuda.max_memory_allocated()}")
    print(f"reserved: {torch.cuda.max_memory_reserved()}")
    print(f"now: {torch.cuda.memory_allocated()}", flush=True)


def steady():
    train(20)
    report()


def keeps_losses():
    losses = []
    train(20, losses.append)


def recovers():
    """The second tensor fits only once the allocator has given up its cache."""
    torch.empty(50 * GIB, dtype=torch.uint8, device="cuda")
    torch.empty(60 * GIB, dtype=torch.uint8, device="cuda")
    report()


def grows():
    """The peak's tensor needs a new block, which is larger than it. Many small ones follow."""
    torch.empty((400 << 20) + 512, dtype=torch.uint8, device="cuda")
    report()
    for _ in range(int(os.environ.get("TEST_LATER_TENSORS", "0"))):
        torch.empty(1, device="cuda")


def runs_out():
    train(1)
    hoard = []
    try:
        while True:
            hoard.append(torch.empty(20 * GIB, dtype=torch.uint8, device="cuda"))  # hoard
            hoard.append(torch.empty(7 * GIB, dtype=torch.uint8, device="cuda"))  # last straw
    except torch.OutOfMemoryError:
        report()
    os.kill(os.getpid(), signal.SIGKILL)


def windows():
    for _ in range(2):
        train(1)
        torch.cuda.reset_peak_memory_stats()
        with torch.cuda.profiler.profile():
            train(2)
    report()


def traced():
    train(1)
    torch.cuda.reset_peak_memory_stats()
    with torch.profiler.profile(profile_memory=True, with_stack=True) as profiler:
        train(2)
    report()
    profiler.export_chrome_trace(sys.argv[2])


globals()[sys.argv[1]]()
