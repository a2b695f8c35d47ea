"""Usage: pytorch_traced.py MODEL [TRACE]. Trains for two steps; with TRACE, under torch.profiler."""

import sys
import warnings
from contextlib import nullcontext

import torch
from torch import nn
from torch.profiler import profile, record_function

warnings.simplefilter("ignore")


def convolutions():
    layers = [nn.Sequential(nn.Conv2d(4, 4, 3, stride=each, padding=1), nn.ReLU()) for each in (1, 2, 1)]
    return nn.Sequential(*layers, nn.Flatten(), nn.Linear(64, 3)), torch.ones(2, 4, 8, 8)


def transformer():
    layer = nn.TransformerEncoderLayer(16, 2, 32, batch_first=True)
    return nn.TransformerEncoder(layer, 2), torch.ones(2, 5, 16)


model, values = (each.cuda() for each in globals()[sys.argv[1]]())
optimizer = torch.optim.AdamW(model.parameters())
torch.cuda.synchronize()
with profile(with_stack=True, record_shapes=True) if sys.argv[2:] else nullcontext() as profiler:
    with record_function("training"):
        for _ in range(2):
            optimizer.zero_grad()
            loss = model(values).square().mean()
            loss.backward()
            optimizer.step()
            loss.item()
if profiler:
    profiler.export_chrome_trace(sys.argv[2])
