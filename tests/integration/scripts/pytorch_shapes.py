"""Prints what PyTorch's own tools say of the shapes and arithmetic of some operators."""

import torch
from torch.nn import functional
from torch.profiler import ProfilerActivity, profile
from torch.utils.flop_counter import FlopCounterMode


def ones(*sizes):
    return torch.ones(*sizes, device="cuda", requires_grad=True)


def pass_of(function, *sizes, **options):
    inputs = [ones(*each) for each in sizes]
    return lambda: function(*inputs, **options).sum().backward()


CASES = {
    "product": pass_of(torch.mm, (3, 5), (5, 7)),
    "linear": pass_of(functional.linear, (2, 6, 16), (32, 16), (32,)),
    "batched": pass_of(torch.matmul, (2, 3, 4, 5), (2, 3, 5, 6)),
    "convolution": pass_of(functional.conv2d, (2, 4, 17, 13), (6, 4, 3, 5), stride=2, padding=(1, 2)),
    "dilated": pass_of(functional.conv1d, (2, 4, 30), (6, 4, 3), dilation=3),
    "transposed": pass_of(functional.conv_transpose2d, (2, 4, 5, 5), (4, 6, 3, 3), stride=2),
    "six dimensions": pass_of(torch.sin, (1, 2, 3, 1, 2, 3)),
}

for name, run in CASES.items():
    with FlopCounterMode(display=False) as counter:
        run()
    print(f"flops of {name}:", counter.get_total_flops())
    with profile(activities=[ProfilerActivity.CPU], record_shapes=True) as profiler:
        with torch.cuda.nvtx.range(name):
            run()
    print(f"shapes of {name}:", [(event.name, event.input_shapes) for event in profiler.events()])
torch.cuda.synchronize()
