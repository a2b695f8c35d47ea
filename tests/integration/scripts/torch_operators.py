"""Usage: torch_operators.py LAUNCHER, which must be preloaded. Launches from inside PyTorch operators."""

import ctypes
import sys
import warnings

import torch
from bare_opencl import finish, launch, sized

launcher = ctypes.CDLL(sys.argv[1])
torch.set_num_threads(1)
inputs = torch.ones(4, 8, requires_grad=True)
layer = torch.nn.Linear(8, 3)
gradient = torch.ones(4, 3)
plain = torch.ones(4, 8)
images = torch.ones(2, 3, 8, 8)
network = torch.nn.Sequential(
    torch.nn.Conv2d(3, 4, 3),
    torch.nn.BatchNorm2d(4, track_running_stats=False),
    torch.nn.ReLU(),
    torch.nn.MaxPool2d(2),
)

launcher.launch_at_allocations(1)
outputs = layer(inputs)  # linear
outputs.backward(gradient)  # backward
plain + plain  # add
plain.clamp_min(0)  # clamp_min
plain.relu()  # relu
for operator in (torch.sin, torch.cos, torch.sin):
    operator(plain)  # one line
network(images).sum().backward()  # network
launcher.launch_at_allocations(0)

launch(*sized(1))  # no operator


def own_product(left, right):
    launch(*sized(1))  # own kernel
    return torch.zeros(left.shape[0], right.shape[1])


warnings.simplefilter("ignore")
library = torch.library.Library("aten", "IMPL")
library.impl("mm", own_product, "CPU")
torch.matmul(inputs, torch.ones(8, 3)).backward(gradient)
finish()
