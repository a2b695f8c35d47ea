"""Usage: pytorch_faults.py SCENARIO. Each has a fault that a rule of advice should find."""

import sys

import torch


def recompile():
    model = torch.nn.Sequential(torch.nn.Linear(64, 64), torch.nn.ReLU(), torch.nn.Linear(64, 64)).cuda()
    compiled = torch.compile(model, backend="aot_eager", dynamic=False)
    for step in range(140):
        batch = torch.empty(8 + step // 20, 64, device="cuda")
        compiled(batch).sum().backward()  # the compiled model


globals()[sys.argv[1]]()
torch.cuda.synchronize()
