"""Usage: pytorch_places.py SCENARIO. Models whose kernels have a known line and module."""

import sys
import threading
import warnings
from collections import Counter, OrderedDict

import torch
from torch import nn
from torch.cuda import nvtx
from torch.profiler import profile, record_function
from torch.utils.checkpoint import checkpoint

warnings.simplefilter("ignore")


def ones(*sizes):
    return torch.ones(*sizes, device="cuda", requires_grad=True)


class Sines(nn.Module):
    """Each sine is one kernel forward, and two backward."""

    def __init__(self, count):
        super().__init__()
        self.count = count

    def forward(self, values):
        for _ in range(self.count):
            values = values.sin()  # sine
        return values


class Stage(nn.Module):
    def __init__(self, count):
        super().__init__()
        self.wave = Sines(count)
        self.squash = nn.Tanh()

    def forward(self, values):
        values = self.wave(values)
        return self.squash(values)  # squash


class Planted(nn.Module):
    def __init__(self):
        super().__init__()
        self.first = nn.Linear(8, 8, bias=False)
        self.stages = nn.ModuleList([Stage(2), Stage(5)])
        self.heads = nn.ModuleDict({"größe": nn.Sigmoid()})

    def forward(self, values):
        values = self.first(values)  # first
        for stage in self.stages:
            values = stage(values)
        values = values.exp()  # the model's own
        return self.heads["größe"](values)  # head


def planted():
    model, values, gradient = Planted().cuda(), ones(4, 8), ones(4, 8).detach()
    for _ in range(3):
        values.grad = None
        model(values).backward(gradient)  # backward


def push(path):
    nvtx.range_push(f"in {path}")


def pop():
    nvtx.range_pop()


class Witness:
    """Marks each module's work with an NVTX range, by means that clprof does not use: hooks."""

    def __init__(self, model):
        self.open, self.owners = [], {}
        for path, module in model.named_modules():
            name = path or type(model).__name__
            module.register_forward_pre_hook(lambda *_, name=name: self.enter(name))
            module.register_forward_hook(lambda *_: self.leave())

    def enter(self, path):
        self.open.append((path, torch.autograd._get_sequence_nr()))
        push(path)

    def leave(self):
        pop()
        path, first = self.open.pop()
        for number in range(first, torch.autograd._get_sequence_nr()):
            self.owners.setdefault(number, path)

    def mark_backward(self, loss):
        seen, waiting = set(), [loss.grad_fn]
        while waiting:
            node = waiting.pop()
            if node is None or node in seen:
                continue
            seen.add(node)
            waiting += [each for each, _ in node.next_functions]
            path = self.owners.get(node._sequence_nr(), "")
            node.register_prehook(lambda _, path=path: push(path))
            node.register_hook(lambda *_: pop())


def train(model, *inputs):
    witness, optimizer = Witness(model), torch.optim.AdamW(model.parameters())
    torch.cuda.synchronize()
    with profile() as profiler, nvtx.range("training"):
        for _ in range(2):
            optimizer.zero_grad()
            loss = model(*inputs).square().mean()
            witness.mark_backward(loss)
            loss.backward()
            optimizer.step()  # optimizer
        torch.cuda.synchronize()
    events = profiler.profiler.kineto_results.events()
    on_device = [
        each for each in events if each.device_type().name == "CUDA" and not each.is_user_annotation()
    ]
    kernels = Counter(each.name() for each in on_device if not each.name().startswith("Mem"))
    print("kernels:", sorted(kernels.values()))


def transformer():
    model = nn.Transformer(64, 4, 2, 2, 128, batch_first=True).to("cuda", torch.bfloat16)
    train(model, *torch.ones(2, 4, 16, 64, device="cuda", dtype=torch.bfloat16))


def convolutions():
    blocks = [nn.Sequential(nn.Conv2d(8, 8, 3), nn.BatchNorm2d(8), nn.ReLU(True)) for _ in range(2)]
    model = nn.Sequential(*blocks, nn.MaxPool2d(2), nn.Flatten(), nn.Linear(8 * 6 * 6, 10)).cuda()
    train(model, torch.ones(2, 8, 16, 16, device="cuda"))


class Borrower(nn.Module):
    def forward(self, values):
        values = nn.Softplus()(values)  # made for one call
        return HELPER(values)  # held by no model


HELPER = nn.Sequential(nn.Hardswish())


def several_models():
    values = ones(8)
    student, teacher = Stage(1), Stage(2)
    student(values), teacher(values)
    whole = nn.Sequential(nn.Identity(), nn.Sequential(nn.Identity(), nn.ELU()))
    whole[1](values)  # a part by itself
    whole[1].add_module("late", nn.SiLU())
    whole(values)  # grown
    nn.Sequential(OrderedDict(left=Borrower(), right=Borrower()))(values)
    addresses = set()
    for kind in (nn.GELU, nn.Mish) * 20:
        layer = kind()
        addresses.add(id(layer))
        layer(values)  # short-lived
        del layer
    print("addresses:", len(addresses))


def changing_model():
    """Another thread changes the model, and the dictionary of its parts grows and moves."""
    model, values, is_done = Stage(1), ones(8).detach(), threading.Event()

    def change():
        while not is_done.is_set():
            for number in range(50):
                model.add_module(f"spare{number}", nn.Identity())
            for number in range(50):
                delattr(model, f"spare{number}")

    sys.setswitchinterval(1e-5)
    (thread := threading.Thread(target=change)).start()
    for _ in range(200):
        model.wave = Sines(1)
        model(values)
    is_done.set()
    thread.join()


def compiled_in_place():
    model = Stage(1)
    model.compile(backend="eager")
    for _ in range(3):
        model(ones(8).detach())  # compiled in place


class Doubling(torch.autograd.Function):
    @staticmethod
    def forward(_, values):
        return values * 2

    @staticmethod
    def backward(_, gradient):
        return gradient * 2  # own backward


class Unusual(nn.Module):
    def __init__(self):
        super().__init__()
        self.old, self.new = Sines(1), Sines(2)

    def forward(self, values):
        values = checkpoint(self.old, values, use_reentrant=True)
        values = checkpoint(self.new, values, use_reentrant=False)
        return Doubling.apply(values)


def unusual_backward():
    gradient = ones(8).detach()
    Unusual()(ones(8)).backward(gradient)
    values = ones(8)
    result = values.tanh()  # twice
    (slope,) = torch.autograd.grad(result, values, gradient, create_graph=True)
    slope.backward(gradient)


class Checkpointed(nn.Module):
    def __init__(self):
        super().__init__()
        self.wave = Sines(1)

    def forward(self, values, is_reentrant):
        def part(values):
            return self.wave(values.tanh())  # recomputed

        return checkpoint(part, values, use_reentrant=is_reentrant)


def checkpoints():
    model = Checkpointed()
    for is_reentrant in (True, False):
        model(ones(8), is_reentrant).backward(ones(8).detach())


def custom_operators():
    @torch.library.custom_op("mine::squash", mutates_args=())
    def squash(values: torch.Tensor) -> torch.Tensor:
        return values.tanh()

    @torch.library.custom_op("mine::slope", mutates_args=())
    def slope(gradient: torch.Tensor) -> torch.Tensor:
        return gradient.cos()

    squash.register_autograd(lambda _, gradient: slope(gradient))
    values = ones(8, 8).detach()
    squash(ones(8, 8)).backward(values)
    torch.ops.mine.squash(values)
    torch.ops.inductor._mm_plus_mm(values, values, values, values, values.clone())  # TORCH_LIBRARY
    torch.ops.aten.sin(values)  # by name


def alike():
    """Each pair has one kernel, but for the second."""
    values = ones(8).detach()
    for function in (torch.add, torch.sub, torch.maximum, torch.minimum, torch.mul, torch.multiply) * 3:
        function(values, values)  # alike


def ranges():
    values, gradient = ones(8), ones(8).detach()
    with nvtx.range("step"):
        with record_function("forward"):
            result = values.tanh()  # in ranges
        with record_function("backward"):
            result.backward(gradient)

    def on_thread(name):
        for _ in range(20):
            result = ones(8).sigmoid()  # on a thread
            with nvtx.range(name):
                result.backward(gradient)

    threads = [threading.Thread(target=on_thread, args=[name]) for name in ("left", "right")]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


def compiled():
    model = torch.compile(Stage(2), options={"triton.autotune_pointwise": False})
    values, gradient = ones(1024), ones(1024).detach()
    for _ in range(3):
        values.grad = None
        model(values).backward(gradient)  # compiled


def graph_before_the_start():
    model, values = Stage(2), ones(8).detach()
    model(values)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        model(values)
    graph.replay()
    with torch.cuda.profiler.profile():
        for _ in range(3):
            graph.replay()
        torch.cuda.synchronize()
    graph.replay()


def short_periods():
    values, seen = ones(8).detach(), []
    for _ in range(20):
        values.sin_()
        with profile() as profiler:
            for _ in range(10):
                values.sin_()  # profiled
            torch.cuda.synchronize()
        seen.append(sum("sin_kernel" in each.name for each in profiler.events()))
    print("seen:", seen)


globals()[sys.argv[1]]()
torch.cuda.synchronize()
