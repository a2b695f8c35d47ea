"""Which line is named, for programs that are laid out in the ways that people lay them out."""

import shutil
import sys
from pathlib import Path
from textwrap import dedent

import pyopencl
import pytest
from harness import SCRIPTS, TOOL
from outputs import summary
from scenarios import POCL, fake

GPU = "from bare_opencl import *\n"
SOLVER = (
    GPU
    + """other = launcher("add_one")
def step():
    launch(*sized(1))
    other(*sized(1))
def main():
    step()
"""
)


def record(work, files, *command, path=(), **env):
    for name, text in files.items():
        (work.folder / name).parent.mkdir(parents=True, exist_ok=True)
        work.save(name, dedent(text))
    search = ":".join(map(str, [*(work.folder / each for each in path), SCRIPTS]))
    work.record(sys.executable, *(command or ["main.py"]), env=fake() | {"PYTHONPATH": search} | env)


def lines(work, *flags, column="source"):
    rows = sorted(work.rows(*work.logs(), *flags), key=lambda row: int(row["id"]))
    return [row[column].removeprefix(f"{work.folder}/") for row in rows]


@pytest.mark.parametrize("root", ["env/site-packages", "target"])
def test_a_script_that_calls_a_library_has_both_lines(work, root):
    files = {
        f"{root}/solver/__init__.py": SOLVER,
        f"{root}/solver-1.0.dist-info/RECORD": "",
        "main.py": "import solver\nsolver.step()\n",
    }
    record(work, files, path=[root])
    assert lines(work) == ["main.py:2"] * 2
    assert lines(work, column="library_source") == [f"{root}/solver/__init__.py:{line}" for line in (4, 5)]
    table = work.clprof("summary").stdout
    assert "main.py:2" in table and "__init__.py:5" in table


def test_a_package_that_is_not_installed_is_the_users_own(work):
    record(
        work,
        {"lib/python3-tools/solver/__init__.py": SOLVER, "main.py": "import solver\nsolver.step()\n"},
        path=["lib/python3-tools"],
    )
    assert lines(work) == [f"lib/python3-tools/solver/__init__.py:{line}" for line in (4, 5)]


@pytest.mark.parametrize(
    "command", [["bin/solve"], ["start.py"], ["-m", "solver"], ["bin/through_parser"]], ids=str
)
def test_an_installed_program_has_its_own_lines(work, command):
    files = {
        "site-packages/solver/__init__.py": SOLVER,
        "site-packages/solver/__main__.py": "from solver import main\nmain()\n",
        "site-packages/parser_kit.py": "def run(function):\n    function()\n",
        "bin/solve": "import sys\nfrom solver import step\nsys.exit(step())\n",
        "bin/through_parser": "import parser_kit, solver\nparser_kit.run(solver.step)\n",
        "start.py": "import solver\nsolver.main()\n",
    }
    record(work, files, *command, path=["site-packages"])
    assert lines(work) == [f"site-packages/solver/__init__.py:{line}" for line in (4, 5)]


def test_a_framework_outside_site_packages_is_still_one(work):
    package = Path(pyopencl.__file__).parent
    for each in package.parent.glob("pyopencl*"):
        if each.is_dir() and each.suffix != ".dist-info":
            shutil.copytree(each, work.folder / "checkout" / each.name)
    work.save(
        "main.py",
        "import pyopencl as cl, pyopencl.array as a\nassert 'checkout' in cl.__file__\n"
        "a.zeros(cl.CommandQueue(cl.create_some_context(False)), 8, 'f4').finish()\n",
    )
    work.record(sys.executable, "main.py", env=POCL | {"PYTHONPATH": work.folder / "checkout"})
    assert (lines(work), lines(work, column="library_source")) == (["main.py:3"], [""])


WRAPPED = (
    GPU
    + """other = launcher("add_one")
def call(kernel):
    kernel(*sized(1))
def checked(kernel):
    call(kernel)
def both():
    launch(*sized(1))
"""
)


@pytest.mark.parametrize(
    ("calls", "expected"),
    [
        ("checked(launch)\nchecked(other)\n", [9, 10]),
        ("call(launch)\ncall(launch)\n", [9, 10]),
        ("both()\nboth()\ncall(launch)\ncall(other)\n", [8, 8, 11, 12]),
        ("for each in (launch, other):\n    call(each)\nboth()\n", [4, 4, 8]),
    ],
    ids=[
        "callers choose the kernel",
        "all goes through it",
        "beside a plain function",
        "no caller tells more",
    ],
)
def test_a_wrapper_is_known_by_what_goes_through_it(work, calls, expected):
    record(work, {"main.py": WRAPPED + calls})
    assert lines(work) == [f"main.py:{line}" for line in expected]


def test_a_stub_of_a_compiled_module_is_looked_past(work):
    stub = "import bare_opencl as _engine\ndef step(arguments):\n    return _engine.launch(*arguments)\n"
    record(work, {"engine.py": stub, "main.py": GPU + "import engine\nengine.step(sized(1))\n"})
    assert lines(work) == ["main.py:3"]


def test_skipping_changes_only_labels(work):
    program = (
        GPU
        + """import time
def step():
    launch(*sized(1))
    time.sleep(0.002)
    launch(*sized(1))
    finish()
for _ in range(20):
    step()
"""
    )
    record(work, {"main.py": program})
    assert summary(work, "line", "--skip", "step") == {f"{work.folder}/main.py:9": 40}

    def figures(*flags):
        found = work.json("explain", *flags)
        return (
            found["steps"],
            found["devices"][0]["phases"],
            [(each["rule"], each["saves_ns"]) for each in found["advice"]],
        )

    assert figures("--skip", "step") == figures() and figures()[0]["count"] == 20
    assert "--skip" not in work.clprof("summary", "--skip", "step").stderr
    assert "function named 'tep'" in work.clprof("summary", "--skip", "step,tep").stderr


@pytest.mark.parametrize("is_kept", [True, False])
def test_a_log_keeps_its_lines_text_unless_told_not_to(work, is_kept):
    record(
        work,
        {"main.py": "\ufeff" + GPU + "pass\rlaunch(*sized(0x1))\r\n"},
        CLPROF_SOURCE_TEXT=int(is_kept),
    )
    assert "sized(0x1)" in work.clprof("summary", "--by", "line").stdout
    work.save("main.py", "\n# edited\n")
    shown = work.clprof("summary", "--by", "line").stdout
    assert ("launch(*sized(0x1))" in shown) == is_kept and "edited" not in shown
    assert (b"sized(0x1)" in work.logs()[0].read_bytes()) == is_kept


def test_reading_the_source_leaves_the_programs_lock_on_it(work):
    program = (
        GPU
        + """import fcntl, os, time
itself = open(__file__, "r+")
fcntl.lockf(itself, fcntl.LOCK_EX)
launch(*sized(0x1))
while b"sized(0x1)" not in open(os.environ["CLPROF_OUTPUT"], "rb").read():
    time.sleep(0.02)
assert f":{os.fstat(itself.fileno()).st_ino} " in open("/proc/locks").read()
"""
    )
    record(work, {"main.py": program}, CLPROF_OUTPUT="a.clprof")
    assert lines(work) == ["main.py:5"]


def test_a_native_librarys_headers_are_not_the_programs_lines(work):
    files = {
        "include/kit/kit.hpp": 'extern "C" void kit_fill();\n'
        "namespace kit { inline void fill() { kit_fill(); } }\n",
        "kit.cpp": """
            #include <CL/cl.h>
            extern "C" void kit_fill() {
              cl_platform_id platform; cl_device_id device; int value = 0;
              clGetPlatformIDs(1, &platform, 0); clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, 0);
              cl_context context = clCreateContext(0, 1, &device, 0, 0, 0);
              cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, 0, 0);
              clEnqueueFillBuffer(queue, clCreateBuffer(context, 0, 64, 0, 0), &value, 4, 0, 64, 0, 0, 0);
              clFinish(queue);
            }""",
        "mine.cpp": "#include <kit/kit.hpp>\nint main() {\n  kit::fill();\n}\n",
    }
    (work.folder / "include/kit").mkdir(parents=True)
    for name, text in files.items():
        work.save(name, text)
    work.run("g++", "-shared", "-fPIC", "kit.cpp", "-o", "libkit.so", "-lOpenCL")
    work.run("g++", "-g", "-Iinclude", "mine.cpp", "-o", "mine", "./libkit.so")
    work.record("./mine", env=POCL)
    assert lines(work) == ["mine.cpp:3"]


def test_a_source_file_is_read_once_though_its_lines_alternate_with_a_headers(work):
    work.save(
        "step.h",
        "void use_device(void);\n"
        "static inline __attribute__((always_inline)) void step(void) { use_device(); }\n",
    )
    work.save("main.c", '#include "step.h"\nint main() {\n' + "  step();\n" * 100 + "}\n")
    work.run("gcc", "-g", "-w", "main.c", SCRIPTS / "use_device.c", "-o", "main", "-lOpenCL")
    source = work.folder / "main.c"
    traced = ["strace", "-e", "trace=openat", "-P", source]
    opened = work.run(*traced, TOOL, "run", "./main", env=POCL | {"CLPROF_STACKS": "full"}).stderr
    assert opened.count(f'"{source}"') == 1
    stacks = work.clprof("convert", "--to", "folded", "-o", "-").stdout
    assert all(f"main.c:{line});step (" in stacks for line in range(3, 103))


def test_memory_and_time_go_down_into_a_library_that_has_the_program(work):
    solver = """
        import pyopencl as cl
        context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
        queue = cl.CommandQueue(context)
        def fit():
            small = cl.Buffer(context, cl.mem_flags.READ_WRITE, 1024)
            large = cl.Buffer(context, cl.mem_flags.READ_WRITE, 4096)
            fill = cl.Program(context, "kernel void fill(global int* a) { *a = 1; }").build().fill
            fill(queue, (1,), None, small)
            fill(queue, (1,), None, large)
            queue.finish()
        """
    files = {
        "site-packages/solver/core/fit.py": solver,
        "main.py": "from solver.core.fit import fit\nfit()\n",
    }
    record(work, files, path=["site-packages"], **POCL)

    def names(*command):
        return sorted(row["name"].rpartition("/")[2] for row in work.json(*command, *work.logs())["rows"])

    assert names("summary", "--by", "line") == ["fit.py:10", "fit.py:9"]
    assert names("summary", "--by", "line", "--skip", "solver") == ["main.py:2"]
    assert "solver/.../fit.py:7 (4.10 kB)" in " ".join(work.clprof("memory", *work.logs()).stdout.split())


def test_a_table_by_line_goes_down_to_where_a_header_librarys_launches_part(work):
    (work.folder / "include").mkdir()
    work.save(
        "include/kit.hpp",
        """inline void launch(cl_command_queue queue, cl_kernel kernel, size_t size) {
              if (clEnqueueNDRangeKernel(queue, kernel, 1, 0, &size, 0, 0, 0, 0)) throw 1; }
            inline void iterate(cl_command_queue queue, cl_kernel kernel) {
              launch(queue, kernel, 1);
              launch(queue, kernel, 2); }
            inline void solve(cl_command_queue queue, cl_kernel kernel) { iterate(queue, kernel); }""",
    )
    work.save(
        "mine.cpp",
        """#include <CL/cl.h>
            #include <kit.hpp>
            int main() {
              cl_platform_id platform; cl_device_id device; const char* source = "kernel void k() {}";
              clGetPlatformIDs(1, &platform, 0); clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, 0);
              cl_context context = clCreateContext(0, 1, &device, 0, 0, 0);
              cl_program program = clCreateProgramWithSource(context, 1, &source, 0, 0);
              clBuildProgram(program, 0, 0, 0, 0, 0);
              cl_command_queue queue = clCreateCommandQueue(context, device, 0, 0);
              solve(queue, clCreateKernel(program, "k", 0));
              clFinish(queue);
            }""",
    )
    include = work.folder / "include"
    installed = ["-isystem", include, f"-fdebug-prefix-map={include}=/usr/include"]
    work.run("g++", "-g", "-w", *installed, "mine.cpp", "-o", "mine", "-lOpenCL")
    work.record("./mine", env=POCL)
    assert summary(work, "line") == {"/usr/include/kit.hpp:4": 1, "/usr/include/kit.hpp:5": 1}
    assert lines(work) == ["mine.cpp:10"] * 2
