"""PyTorch workloads. Each prints its own count of a kernel that nothing else in it launches."""

import sys
import threading

import torch
from torch import nn
from torch.profiler import ProfilerActivity, profile
from torch.utils.data import DataLoader, TensorDataset

SINE = "sin_kernel"


def sines(values, times):
    for _ in range(times):
        values.sin_()
    torch.cuda.synchronize()


def workers():
    """The workers are forked after CUDA has started, and are ended by SIGTERM at exit."""
    model = torch.nn.Linear(32, 1).cuda()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    data = TensorDataset(torch.randn(512, 32), torch.randn(512, 1))
    global loader
    loader = DataLoader(
        data, 16, num_workers=4, persistent_workers=True, pin_memory=True, multiprocessing_context="fork"
    )
    steps = 0
    for _ in range(3):
        for inputs, targets in loader:
            optimizer.zero_grad()
            torch.nn.functional.mse_loss(model(inputs.cuda().sin_()), targets.cuda()).backward()
            optimizer.step()
            steps += 1
    torch.cuda.synchronize()
    print("count", SINE, steps)


def graph():
    values = torch.ones(1024, device="cuda")
    sines(values, 1)
    captured = torch.cuda.CUDAGraph()
    with torch.cuda.graph(captured):
        values.sin_().sin_().sin_()
        print("figure captured_line", sys._getframe().f_lineno - 1)
    for _ in range(100):
        captured.replay()
    torch.cuda.synchronize()
    print("count", SINE, 1 + 300)


def resnet18_block(inputs, outputs, stride):
    def convolution(channels, size, step):
        return nn.Sequential(
            nn.Conv2d(channels, outputs, size, step, size // 2, bias=False), nn.BatchNorm2d(outputs)
        )

    class Block(nn.Module):
        def __init__(self):
            super().__init__()
            self.body = nn.Sequential(
                convolution(inputs, 3, stride), nn.ReLU(True), convolution(outputs, 3, 1)
            )
            self.shortcut = convolution(inputs, 1, stride) if stride > 1 else nn.Identity()

        def forward(self, values):
            return (self.body(values) + self.shortcut(values)).relu_()

    return Block()


def resnet18():
    """Written out, so that torchvision is not needed."""
    layers = [nn.Conv2d(3, 64, 7, 2, 3, bias=False), nn.BatchNorm2d(64), nn.ReLU(True), nn.MaxPool2d(3, 2, 1)]
    for inputs, outputs in ((64, 64), (64, 128), (128, 256), (256, 512)):
        layers += [resnet18_block(inputs, outputs, outputs // inputs), resnet18_block(outputs, outputs, 1)]
    model = nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(512, 1000)).cuda()
    assert sum(parameter.numel() for parameter in model.parameters()) == 11_689_512
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)
    images, labels = torch.randn(32, 3, 224, 224).cuda(), torch.randint(1000, (32,)).cuda()
    for _ in range(5):
        with torch.cuda.nvtx.range("forward"):
            loss = nn.functional.cross_entropy(model(images), labels)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    torch.cuda.synchronize()


def compiled():
    # Tuning would launch the kernel an unknown number of times.
    options = {"triton.autotune_pointwise": False}
    function = torch.compile(lambda values: values.sin() * 2 + 1, options=options)
    values = torch.ones(1024, device="cuda")
    for _ in range(50):
        function(values)
    torch.cuda.synchronize()
    print("count triton_poi 50")


def busy_thread():
    done = threading.Event()

    def hold_the_gil():
        while not done.is_set():
            sum(range(1000))

    values = torch.ones(1024, device="cuda")
    threading.Thread(target=hold_the_gil, daemon=True).start()
    sines(values, 500)
    done.set()
    print("count", SINE, 500)


def profiled_period(name):
    with profile(activities=[ProfilerActivity.CPU, ProfilerActivity.CUDA]) as profiler:
        sines(torch.ones(1024, device="cuda"), 100)
    timed = [e for e in profiler.events() if SINE in e.name and e.time_range.elapsed_us() > 0]
    print("figure", name, len(timed))
    print("figure launched_in_period 100")


def profiler_later():
    values = torch.ones(1024, device="cuda")
    for name in ("first", "second"):
        sines(values, 30)
        profiled_period(name)
    sines(values, 30)
    print("count", SINE, 3 * 30 + 2 * 100)


def profiler_first():
    profiled_period("first")
    sines(torch.ones(1024, device="cuda"), 30)
    print("count", SINE, 100 + 30)


if __name__ == "__main__":
    globals()[sys.argv[1]]()
