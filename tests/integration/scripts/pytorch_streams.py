"""One stream waits for another, the way that PyTorch programs say so."""

import torch

side = torch.cuda.Stream()
x = torch.ones(1024, device="cuda")
for _ in range(3):
    with torch.cuda.stream(side):
        x.cos()
        y = x.sin()  # the producer
    torch.cuda.current_stream().wait_stream(side)
    with torch.cuda.stream(side):
        x.tan()
    y.exp()  # the consumer
    y.log()
    torch.cuda.synchronize()
