"""Usage: pytorch_roles.py SCENARIO. Marks moments, and prints what PyTorch's tensors add up to at each."""

import copy
import json
import sys
import warnings
from contextlib import nullcontext

import torch
from torch import nn
from torch.distributed.fsdp import FullyShardedDataParallel, fully_shard
from torch.distributed.fsdp.wrap import ModuleWrapPolicy
from torch.profiler import profile, record_function
from torch.utils.checkpoint import checkpoint

warnings.simplefilter("ignore")


def blocks():
    """The size of each of the allocator's blocks that is in use, by its address."""
    return {
        block["address"]: block["size"]
        for segment in torch.cuda.memory_snapshot()
        for block in segment["blocks"]
        if block["state"] == "active_allocated"
    }


def addresses(tensors):
    """Of a sharded tensor, that of this rank's shard."""
    local = (
        getattr(each, "_local_tensor", getattr(each, "_local_shard", each))
        for each in tensors
        if torch.is_tensor(each)
    )
    return {each.untyped_storage().data_ptr() for each in local if each.is_cuda}


def moment(name, parameters, optimizer=None, **more):
    """Further roles are given as addresses."""
    states = optimizer.state.values() if optimizer else []
    roles = {
        "parameters": addresses(parameters),
        "gradients": addresses(each.grad for each in parameters),
        "optimizer": addresses(each for state in states for each in state.values()),
    }
    sizes = blocks()
    truth = {role: sum(sizes.get(each, 0) for each in held) for role, held in (roles | more).items()}
    with record_function(name):
        print(f"{name}: {json.dumps(truth | {'all': sum(sizes.values())})}", flush=True)


class Block(nn.Module):
    def __init__(self, device):
        super().__init__()
        self.norm = nn.BatchNorm1d(256, device=device)
        self.up, self.down = nn.Linear(256, 1536, device=device), nn.Linear(1536, 256, device=device)

    def forward(self, values):
        return values + self.down(self.up(self.norm(values)).relu())


class Network(nn.Module):
    def __init__(self, device=None, call=lambda block, values: block(values)):
        super().__init__()
        self.blocks = nn.ModuleList(Block(device) for _ in range(3))
        self.head = nn.Linear(256, 10, device=device)
        self.call = call

    def forward(self, values):
        for block in self.blocks:
            values = self.call(block, values)
        return self.head(values)


def train(
    model,
    optimizer=None,
    parameters=None,
    *,
    steps=4,
    batches=1,
    set_to_none=True,
    around=nullcontext,
    after=None,
):
    optimizer = optimizer or torch.optim.AdamW(model.parameters())
    parameters = parameters or list(model.parameters())
    layers = list(model.modules()) if isinstance(model, nn.Module) else []
    for step in range(steps):
        for batch in range(batches):
            mark = moment if (step, batch) == (min(2, steps - 1), batches - 1) else lambda *_, **__: None
            values, labels = torch.ones(640, 256).cuda(), torch.zeros(640, dtype=torch.long).cuda()
            before = blocks().keys()
            with around():
                loss = nn.functional.cross_entropy(model(values), labels)
            gathered = addresses(getattr(each, name, None) for each in layers for name in ("weight", "bias"))
            mark("after forward", parameters, optimizer, forward=blocks().keys() - before - gathered)
            loss.backward()
            mark("after backward", parameters, optimizer, forward=addresses([loss]))
            del loss
        optimizer.step()
        if after:
            after()
        mark("after step", parameters, optimizer, forward=[])
        optimizer.zero_grad(set_to_none=set_to_none)


def plain():
    train(Network().cuda())
    torch._C._cuda_clearCublasWorkspaces()  # as Lightning does


def one_step():
    train(Network().cuda(), steps=1)


def traced():
    with profile(profile_memory=True, with_stack=True) as profiler:
        train(Network("cuda"))
    profiler.export_chrome_trace("trace.json")


def join_four_ranks():
    from torch.testing._internal.distributed.fake_pg import FakeStore  # noqa: PLC0415

    torch.distributed.init_process_group("fake", rank=0, world_size=4, store=FakeStore())


def data_parallel():
    torch.distributed.init_process_group("nccl", rank=0, world_size=1, store=torch.distributed.HashStore())
    train(nn.parallel.DistributedDataParallel(Network().cuda(), init_sync=False, broadcast_buffers=False))


def fsdp():
    join_four_ranks()
    train(FullyShardedDataParallel(Network(), auto_wrap_policy=ModuleWrapPolicy({Block}), device_id=0))


def fsdp2():
    join_four_ranks()
    model = Network()
    for module in (*model.blocks, model):
        fully_shard(module)
    train(model)


def mixed_precision():
    train(Network().cuda(), around=lambda: torch.autocast("cuda", torch.bfloat16))


def accumulation():
    train(Network().cuda(), batches=3)


def zeroed():
    train(Network("cuda"), set_to_none=False)


def momentum():
    model = Network().cuda()
    train(model, torch.optim.SGD(model.parameters(), 0.1, momentum=0.9))


def checkpoints():
    train(Network(call=lambda block, values: checkpoint(block, values, use_reentrant=False)).cuda())


def reentrant():
    train(
        Network(
            call=lambda block, values: (
                checkpoint(block, values, use_reentrant=True) if values.requires_grad else block(values)
            )
        ).cuda()
    )


def averaged():
    model = Network().cuda()
    average = copy.deepcopy(model).requires_grad_(False)

    @torch.no_grad()
    def update():
        for mean, each in zip(average.parameters(), model.parameters(), strict=True):
            mean.lerp_(each, 0.01)

    train(model, parameters=[*model.parameters(), *average.parameters()], after=update)


def frozen():
    model = Network().cuda()
    model.blocks[:2].requires_grad_(False)
    train(model)


def no_modules():
    weights = [torch.randn(*shape, device="cuda", requires_grad=True) for shape in ((256, 512), (512, 10))]
    train(lambda values: (values @ weights[0]).relu() @ weights[1], torch.optim.Adam(weights), weights)


def inference():
    model = Network().cuda().eval()
    for _ in range(3):
        with torch.inference_mode():
            output = model(torch.ones(640, 256).cuda())
    moment("after forward", list(model.parameters()), forward=addresses([output]))


if __name__ == "__main__":
    globals()[sys.argv[1]]()
