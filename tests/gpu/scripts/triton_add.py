import torch
import triton
import triton.language as tl


@triton.jit
def add_one(values, SIZE: tl.constexpr):
    places = values + tl.arange(0, SIZE)
    tl.store(places, tl.load(places) + 1)


values = torch.zeros(128, device="cuda")
for _ in range(100):
    add_one[(1,)](values, SIZE=128)
torch.cuda.synchronize()
print("count add_one 100")
