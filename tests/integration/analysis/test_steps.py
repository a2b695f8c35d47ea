"""The loops and steps of real programs, and of traces."""

import sys

import pytest
from harness import SCRIPTS
from made_up_traces import Kineto
from pytorch_scenarios import each_pytorch, pytorch
from scenarios import POCL, fake

HEAD = 'from bare_opencl import *\nimport time\nother = launcher("add_one")\n'
ONE, OTHER = "launch(*sized(1))", "other(*sized(1))"


def steps(work, text, *flags):
    work.save("p.py", HEAD + text)
    work.record(sys.executable, "p.py", env=fake() | {"PYTHONPATH": SCRIPTS})
    return work.json("explain", *flags)["steps"]


@pytest.mark.parametrize(
    ("body", "beside"),
    [
        ([f"if i == 0: {OTHER}", ONE, "finish()"], ""),
        ([f"if i % 10 == 0: {OTHER}", ONE], ""),
        ([ONE, f"if i % 2: {OTHER}"], ""),
        ([f"for _ in range(1 + i % 5): {ONE}", "finish()"], ""),
        ([OTHER, "for _ in range(20):", f"    {ONE}"], ""),
        ([ONE, ONE], f"if i % 3 == 0: {OTHER}"),
        ([f"{ONE}, {ONE}", OTHER], ""),
        ([ONE, "if i % 10 == 0:", f"    {OTHER}", "    finish()"], ""),
        ([f"for _ in range(3): {ONE}"], OTHER),
        ([f"for _ in range(30): {ONE}"], OTHER),
    ],
    ids=[
        "lazy set-up",
        "rare extra",
        "every other",
        "loop and wait",
        "opener and loop",
        "sometimes more beside it",
        "a statement repeats a launch",
        "more rare statements than usual ones",
        "only a loop",
        "only a long loop",
    ],
)
def test_step_line_finds_each_pass(work, body, beside):
    text = (
        "def frame(i):\n"
        + "".join(f"    {line}\n" for line in body)
        + f"for i in range(50):\n    frame(i)\n    {beside}\n"
    )
    assert steps(work, text, "--step-line", f"p.py:{len(body) + 6}")["count"] == 50


@pytest.mark.parametrize(
    "loop",
    [
        f"for i in range(40):\n    {ONE}\n    if i % 4 == 3:\n        {OTHER}\n",
        f"def check():\n    {OTHER}\n"
        f"for i in range(40):\n    {ONE}\n    if i % 5 == 0:\n        check()\ncheck()\n",
        f"for i in range(40):\n    for stage in range(4):\n        {ONE}\n    {OTHER}\n",
        "for i in range(40):\n    for each in [other] + 4 * [launch]:\n        each(*sized(1))\n",
    ],
    ids=["a rare extra", "that also follows the loop", "the stages of a step", "stages from one line"],
)
def test_the_same_launches_are_counted_as_the_source_has_them(work, loop):
    assert steps(work, loop)["count"] == 40


def test_the_first_step_includes_its_own_build_and_no_other(work):
    build = "cl.clBuildProgram(program, 0, None, None, None, None)"
    text = f"""{build}
time.sleep(0.5)
for i in range(30):
    if i == 0:
        {build}
        time.sleep(0.1)
    {ONE}
"""
    first = steps(work, text)["rows"][0]
    assert first["mark"] == "warm-up" and first["wall_ns"] > 10**8 and first["start_ns"] > 5 * 10**8


def test_step_line_counts_a_launching_line_beside_an_occasional_one(work):
    text = f"""if __name__ == "__main__":
    for i in range(60):
        {ONE}
        if i % 6 == 3:
            {OTHER}
"""
    assert steps(work, text, "--step-line", "p.py:6")["count"] == 60


def loops(found):
    return [
        (each["depth"], each["source"].split("/")[-1], each["passes"], each["role"])
        for each in found["loops"]
    ]


SOLVER = f"""def solve(step):
    for iteration in range(3 + step % 4):
        {ONE}
        finish()
for row in range(12):
    {OTHER}
for step in range(12):
    {OTHER}
    solve(step)
"""


STAGES = f"""for step in range(60):
    for stage in range(STAGES):
        {ONE}
        {OTHER}
    if step % 20 == 19:
        finish()
"""


def test_step_line_says_so_if_a_loops_passes_do_not_show(work):
    found = steps(work, STAGES.replace("STAGES", "2 + 2"), "--step-line", "p.py:4")
    assert found["basis"] == "the launches do not show where the loop at p.py:4 begins a pass"


def test_a_step_that_saves_its_result_keeps_the_time_of_that(work):
    text = f"""for i in range(12):
    {ONE}
    {OTHER}
    if i % 4 == 1:
        read(*bytes_here())
        time.sleep(0.02)
"""
    assert all(row["wall_ns"] >= 20_000_000 for row in steps(work, text)["rows"][1::4])


def test_a_loop_over_a_list_of_kernels_lies_inside_the_step(work):
    text = "for step in range(30):\n    for each in (launch, other):\n        each(*sized(1))\n"
    assert loops(steps(work, text)) == [(0, "p.py:4", 30, "step")]


def test_the_nest_has_each_loops_line_and_passes(work):
    found = steps(work, SOLVER)
    assert found["count"] == 12 and found["basis"] == "one for each pass of the loop at p.py:10"
    assert loops(found)[-2:] == [(0, "p.py:10", 12, "step"), (1, "p.py:5", 54, "")]
    assert found["loops"][-1]["name"] == "for iteration in range(3 + step % 4):"
    assert [row["commands"] for row in found["rows"]] == [4, 5, 6, 7] * 3
    inner = work.json("explain", "--step-line", "p.py:5")["steps"]
    assert inner["count"] == 54 and loops(inner)[-1] == (1, "p.py:5", 54, "step")


def test_start_up_is_what_comes_before_the_main_loop(work):
    found = steps(work, f"for trial in range(30):\n    {OTHER}\nfor step in range(60):\n    {ONE}\n")
    steady = work.json("explain")["devices"][0]["phases"][1]
    assert steady["from_ns"] == found["rows"][found["warm_up"]]["start_ns"]
    assert work.json("summary", "--by", "step")["rows"][-1]["launches"] == 30


def test_steps_of_different_kinds_are_shown_apart(work):
    text = f"""for step in range(200):
    if step % 2 == 1:
        {OTHER}
    {ONE}
    if step % 8 == 4:
        {OTHER}
    {ONE}
"""
    found = steps(work, text)
    assert [row["commands"] for row in found["rows"]] == [2, 3, 2, 3, 3, 3, 2, 3] * 25
    assert [kind["difference"] for kind in found["kinds"]] == [
        "",
        "without p.py:6",
        "with p.py:9, and without p.py:6",
    ]
    assert sum(kind["count"] for kind in found["kinds"]) == 200 - found["warm_up"]


@pytest.mark.parametrize(
    ("text", "count"),
    [
        (
            f"for epoch in range(3):\n    for i in range(10):\n        {ONE}\n"
            f"    for i in range(2):\n        {OTHER}\n",
            30,
        ),
        (f"for t in range(4):\n    {OTHER}\n    for i in range(120 + t):\n        {ONE}\n", 4),
        (
            f"def advance():\n    {ONE}\n    {ONE}\n"
            f"def report(i):\n    if i & 1:\n        return\n    finish()\n"
            "for i in range(30):\n    advance()\n    report(i)\n",
            30,
        ),
        (f"def half():\n    {ONE}\n    {ONE}\nfor i in range(30):\n    half(), half()\n    finish()\n", 30),
        (
            "class Timer:\n    def __enter__(self): finish()\n    def __exit__(self, *_): finish()\n"
            f"for i in range(30):\n    with Timer():\n        {ONE}\n    {OTHER}\n",
            30,
        ),
        (f"for i in range(30):\n    if i == 0:\n        {OTHER}\n    else:\n        {ONE}\n    {ONE}\n", 30),
        ("for i in range(30):\n    read(*bytes_here())\n", 30),
        (STAGES.replace("STAGES", "4"), 60),
        (STAGES.replace("STAGES", "2 + 2"), 0),
        (f"for i in range(30):\n    if i % 2 == 0:\n        {ONE}\n    else:\n        {OTHER}\n", 30),
        (
            f"import threading\ndef feed():\n    for i in range(25):\n        {OTHER}\n"
            "        time.sleep(0.001)\n"
            "helper = threading.Thread(target=feed)\nhelper.start()\n"
            f"for i in range(30):\n    {ONE}\n    time.sleep(0.001)\n    {ONE}\nhelper.join()\n",
            30,
        ),
        ("".join(f"for i in range(10):\n    {ONE}\n" for _ in range(5)), 0),
    ],
    ids=[
        "epochs with validation",
        "many iterations in each step",
        "an early return",
        "two calls on a line",
        "a context manager that waits",
        "a prefill",
        "only copies",
        "only stages, of a known number",
        "only stages, of an unknown number",
        "branches that take turns",
        "beside another thread",
        "no main loop",
    ],
)
def test_the_step_is_the_loop_that_the_author_would_name(work, text, count):
    assert steps(work, text)["count"] == count


NATIVE = """#include <CL/cl.h>
static cl_command_queue queue;
static cl_mem buffer;
__attribute__((noinline)) static void fill(void) {
  static int value;
  if (clEnqueueFillBuffer(queue, buffer, &value, 4, 0, 64, 0, 0, 0)) __builtin_trap();
}
int main(void) {
  cl_platform_id platform; cl_device_id device;
  clGetPlatformIDs(1, &platform, 0); clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, 0);
  cl_context context = clCreateContext(0, 1, &device, 0, 0, 0);
  queue = clCreateCommandQueue(context, device, 0, 0);
  buffer = clCreateBuffer(context, 0, 64, 0, 0);
  for (int step = 0; step < 20; step++)
  {
    int iteration = 0;
    do {
      fill();
    } while (++iteration < 5 + step % 2);
    clFinish(queue);
  }
}
"""


def test_a_native_programs_loops_stay_in_the_log(work):
    work.run("gcc", "-g", "-O2", "-w", work.save("solver.c", NATIVE), "-o", "solver", "-lOpenCL")
    work.clprof("run", "./solver", env=POCL)
    for name in ("solver", "solver.c"):
        (work.folder / name).unlink()
    found = work.json("explain")["steps"]
    assert loops(found) == [(0, "solver.c:14", 20, "step"), (1, "solver.c:17", 110, "")]
    assert found["loops"][0]["name"] == "for (int step = 0; step < 20; step++)"


MODEL = """import torch
class Block(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.a, self.b = torch.nn.Linear(8, 8), torch.nn.Linear(8, 8)
    def forward(self, x):
        return self.b(self.a(x).relu())
class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.blocks = torch.nn.ModuleList(Block() for _ in range(6))
    def forward(self, x):
        for block in self.blocks:
            x = block(x)
        return x.tanh()
net, x = Net().cuda(), torch.ones(4, 8).cuda()
optimizer = torch.optim.SGD(net.parameters(), lr=0.1)
"""


@each_pytorch
@pytest.mark.parametrize(
    ("text", "count", "layers"),
    [
        (
            "for i in range(24):\n    net(x).sum().backward()\n"
            "    if i % 3 == 2:\n        optimizer.step()\n",
            8,
            144,
        ),
        (
            "for prompt in range(3):\n    y = x + 1\n    for token in range(4 + prompt):\n        net(y)\n",
            15,
            90,
        ),
        ("net.forward(x)\n", 0, 6),
    ],
    ids=["accumulated gradients", "calls of the model", "one pass"],
)
def test_the_optimizer_and_the_model_mark_the_steps(work, release, text, count, layers):
    work.record(pytorch(release), work.save("p.py", MODEL + text))
    found = work.json("explain")["steps"]
    assert found["count"] == count
    assert ("p.py:13", layers, "layers") in [each[1:] for each in loops(found)]


def test_the_layers_of_one_graph_launch_are_no_steps(work):
    trace = Kineto()
    trace.kernel("embed", 10, 50, 20, call="cudaGraphLaunch")
    first = trace.events[-1]
    for number, name in enumerate(["norm", "attention", "up", "down"] * 24):
        trace.events.append(first | {"name": name, "ts": 100 + 50 * number})
    assert work.json("explain", work.save("t.json", trace.text()))["steps"]["count"] == 0


@pytest.mark.parametrize(("name", "count"), [("step", 12), ("blocks.", 0)])
def test_with_no_stacks_a_range_tells_steps_from_layers(work, name, count):
    trace = Kineto()
    for number in range(12):
        at = 1000 * (number + 1)
        trace.span("user_annotation", f"{name}{number}", at, 900)
        for place, kernel in enumerate(["norm", "attention", "up", "down"], start=1):
            trace.kernel(f"at::native::{kernel}", at + 100 * place, at + 100 * place + 10, 50)
    assert work.json("explain", work.save("t.json", trace.text()))["steps"]["count"] == count


def test_work_inside_a_marked_step_is_not_start_up(work):
    trace = Kineto()
    trace.span("user_annotation", "ProfilerStep#6", 100, 100_000)
    trace.kernel("layer", 60_000, 60_010, 39_000)
    found = work.json("explain", work.save("t.json", trace.text()))
    assert found["devices"][0]["phases"][0]["ns"] == 0 and found["advice"][0]["rule"] == "host_work"


def test_a_loop_that_only_dispatches_tasks_is_not_the_step(work):
    text = """kernels = [launch, other, launcher("wild")]
for task in [0, 1, 1, 2, 2] * 15:
    kernels[task](*sized(1))
    finish()
"""
    assert steps(work, text)["count"] == 15
