"""Steps of real Python programs, whose source shows where their loops are."""

import sys

import pytest
from harness import SCRIPTS
from scenarios import fake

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
