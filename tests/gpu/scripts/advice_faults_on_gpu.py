"""Usage: advice_faults_on_gpu.py RULE faulty|mended. One rule's fault, or its advice followed."""

import sys

import torch

is_mended = sys.argv[2] == "mended"
SIZE = 4096


def pageable_copies():
    host = torch.ones(16 << 20, pin_memory=is_mended)
    device = torch.empty_like(host, device="cuda")
    for _ in range(100):
        device.copy_(host, non_blocking=is_mended)
        device.sin_()


def no_overlap():
    host = torch.ones(SIZE, SIZE, pin_memory=True)
    buffers = [torch.empty_like(host, device="cuda") for _ in range(2)]
    streams = [torch.cuda.Stream() for _ in range(2 if is_mended else 1)]
    for step in range(200):
        with torch.cuda.stream(streams[step % len(streams)]):
            buffers[step % 2].copy_(host, non_blocking=True)
            torch.cuda._sleep(3_000_000)


def no_tensor_cores():
    torch.set_float32_matmul_precision("high" if is_mended else "highest")
    matrix = torch.ones(SIZE, SIZE, device="cuda")
    for _ in range(300):
        matrix @ matrix


def unfused_attention():
    query = torch.ones(8, 12, 2048, 64, dtype=torch.float16, device="cuda")
    for _ in range(200):
        if is_mended:
            torch.nn.functional.scaled_dot_product_attention(query, query, query)
        else:
            (query @ query.mT / 8).softmax(-1) @ query


def unaligned_product():
    side = SIZE if is_mended else SIZE - 1
    matrix = torch.ones(side, side, dtype=torch.float16, device="cuda")
    for _ in range(1000):
        matrix @ matrix


def small_work_groups():
    import cupy

    source = """extern "C" __global__ void relax(float* field) {
      float& value = field[blockIdx.x * blockDim.x + threadIdx.x];
      for (int i = 0; i < 1000; ++i) value = value * 0.999f + 1;
    }"""
    field, block = cupy.ones(1 << 22, "f4"), 128 if is_mended else 4
    relax = cupy.RawKernel(source, "relax")
    for _ in range(300):
        relax((field.size // block,), (block,), (field,))
    cupy.cuda.Device().synchronize()


globals()[sys.argv[1]]()
torch.cuda.synchronize()
