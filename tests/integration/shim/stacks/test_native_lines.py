"""Native frames: addresses in the log, and lines from the binaries."""

import re
import shutil
import sys

import pytest
from harness import HOST_TOOLS, SCRIPTS, table
from outputs import folded, functions, in_call_order, summary
from scenarios import POCL, fake
from stack_scenarios import CALL_SITES, EXTENSION, STACK_SOURCES, STACKS, tag

SOURCE = STACK_SOURCES / "call_sites.cpp"
LIBRARY_SOURCE = STACK_SOURCES / "step_library.cpp"
each_build = pytest.mark.parametrize("program", ["call_sites", "call_sites_optimized"])
each_mode = pytest.mark.parametrize("stacks", ["auto", "full"])


def assert_tagged_lines(work, file, count):
    rows = in_call_order(work.rows())
    assert [row["source"] for row in rows] == [f"{file}:{tag(row)}" for row in rows]
    assert len({row["source"] for row in rows}) == count


@each_build
@each_mode
def test_lines_and_functions_are_right_when_inlined_too(work, program, stacks):
    work.record(STACKS / program, "functions", env=fake() | {"CLPROF_STACKS": stacks})
    assert_tagged_lines(work, SOURCE, 3)
    names = summary(work, "function")
    for function in ("functions", "separate_step", "inlined_step"):
        assert [calls for name, calls in names.items() if function in name] == [1]


@each_build
@each_mode
def test_the_cpp_bindings_are_not_the_users_code(work, program, stacks):
    work.record(STACKS / program, "bindings", env=POCL | {"CLPROF_STACKS": stacks})
    assert_tagged_lines(work, SOURCE, 2)


@each_build
@each_mode
def test_a_stack_has_every_caller_in_order(work, program, stacks):
    work.record(STACKS / program, "functions", env=fake() | {"CLPROF_STACKS": stacks})
    (stack,) = (stack for stack in folded(work) if "inlined_step" in str(stack))
    found = [re.search(r"(\w+)(\(|$)", frame)[1] for frame in functions(stack)[-6:]]
    assert found == ["main", "run_scenario", "functions", "separate_step", "inlined_step", "first"]
    assert "@" not in str(stack)


@each_build
@pytest.mark.parametrize("scenario", ["moving_frames", "small_stack"])
def test_a_launch_through_a_helper_has_its_callers_line_every_time(work, program, scenario):
    work.record(STACKS / program, scenario, env=fake())
    assert_callers_lines(work, 2)


@pytest.mark.skipif(HOST_TOOLS != "", reason="it is built for this machine")
@pytest.mark.parametrize("optimization", ["-O0", "-O2"])
def test_a_helper_that_hundreds_of_lines_call_in_changing_order(work, optimization):
    cases = "".join(f"case {n}: launch_for(device, __LINE__); count += {n}; break;\n" for n in range(300))
    program = f"""#include "tagged.hpp"
volatile int count;
[[gnu::noinline]] void launch_for(const Device& device, size_t line) {{
  CL(clEnqueueNDRangeKernel(device.queue, device.first, 1, nullptr, &line, nullptr, 0, nullptr, nullptr));
}}
int main() {{
  const Device device;
  for (int pass = 0; pass < 3000; ++pass) switch (pass * (pass / 300 + 1) % 300) {{
{cases}}}
  device.finish();
}}
"""
    flags = ["-std=c++20", "-g", optimization, "-I", STACK_SOURCES, "-I", STACK_SOURCES.parent]
    work.run(
        "g++", *flags, "-DCL_TARGET_OPENCL_VERSION=300", work.save("p.cpp", program), "-o", "p", "-lOpenCL"
    )
    work.record("./p", env=fake())
    assert_callers_lines(work, 300)


def assert_callers_lines(work, lines):
    rows = in_call_order(work.rows("--skip", "launch_for", *work.logs()))
    assert [row["source"].split(":")[-1] for row in rows] == [tag(row) for row in rows]
    assert len({row["source"] for row in rows}) == lines < len(rows)


def test_a_full_stack_joins_python_and_native_frames(work):
    script = SCRIPTS / "python_lines.py"
    work.record(sys.executable, script, "unwinding", EXTENSION, env=fake() | {"CLPROF_STACKS": "full"})
    (stack,) = (";".join(stack) for stack in folded(work) if "exception_through_once" in str(stack))
    order = [stack.index(name) for name in ("<module>", "unwinding", "exception_through_once", "launch_on")]
    assert order == sorted(order)


@each_mode
def test_a_library_loaded_where_another_was_has_its_own_lines(work, stacks):
    libraries = [STACKS / "libstep.so", STACKS / "libother_step.so"] * 2
    work.record(CALL_SITES, "libraries", *libraries, env=fake() | {"CLPROF_STACKS": stacks})
    assert_tagged_lines(work, LIBRARY_SOURCE, 2)


@pytest.mark.parametrize("library", ["libstep.so", "libstep_without_id.so"])
@pytest.mark.parametrize("change", ["replaced", "removed", "garbled"])
def test_a_binary_that_changed_or_went_is_reported_and_not_misread(work, library, change):
    copy = work.folder / "libsolver.so"
    shutil.copy(STACKS / library, copy)
    work.record(CALL_SITES, "libraries", copy, env=fake())
    assert_tagged_lines(work, LIBRARY_SOURCE, 1)
    copy.unlink()
    if change == "replaced":
        shutil.copy(STACKS / "libother_step.so", copy)
    elif change == "garbled":
        copy.write_text("no ELF file")
    result = work.clprof("convert", *work.logs(), "--to", "csv", "-o", "-")
    assert result.stderr.count("libsolver.so") == 1
    (row,) = table(result.stdout)
    assert "step_library.cpp" not in row["source"] and row["status"] == "ok"


def test_a_binary_that_was_only_copied_again_is_still_read(work):
    shutil.copy(CALL_SITES, work.folder / "solver")
    work.record("./solver", "functions", env=fake())
    shutil.copy(CALL_SITES, work.folder / "solver")
    assert_tagged_lines(work, SOURCE, 3)


def test_a_program_with_no_lines_still_has_functions(work):
    work.run(f"{HOST_TOOLS}strip", "--strip-debug", CALL_SITES, "-o", "solver")
    work.record("./solver", "functions", env=fake())
    assert [calls for name, calls in summary(work, "function").items() if "separate_step" in name] == [2]
