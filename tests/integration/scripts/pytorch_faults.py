"""Usage: pytorch_faults.py SCENARIO. Each has a fault that a rule of advice should find."""

import sys

import torch


def recompile():
    model = torch.nn.Sequential(torch.nn.Linear(64, 64), torch.nn.ReLU(), torch.nn.Linear(64, 64)).cuda()
    compiled = torch.compile(model, backend="aot_eager", dynamic=False)
    for step in range(140):
        batch = torch.empty(8 + step // 20, 64, device="cuda")
        compiled(batch).sum().backward()  # the compiled model


def attention():
    query = torch.empty(2, 4, 32, 16, device="cuda", requires_grad=True)
    for _ in range(100):
        scores = (query @ query.mT / 4).softmax(-1)  # the scores
        (scores @ query).sum().backward()


globals()[sys.argv[1]]()
torch.cuda.synchronize()
