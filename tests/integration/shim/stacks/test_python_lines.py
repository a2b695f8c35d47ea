"""Python frames, on real interpreters."""

import re
import sys
from collections import Counter

import pytest
from harness import HOST_CC, ROOT, SCRIPTS, SYSTEM_PYTHON
from outputs import complaints, folded, functions, in_call_order, shown, summary
from scenarios import POCL, fake
from stack_scenarios import EXTENSION, SUPPORTED_PYTHONS, place, python, tag

LINES = SCRIPTS / "python_lines.py"
each_python = pytest.mark.parametrize("version", SUPPORTED_PYTHONS)


def qualified(version, name):
    return name.split(".")[-1] if version in ("3.9", "3.10") else name


@each_python
def test_each_command_has_its_line_and_function_beside_a_busy_thread(work, version):
    result = work.record(python(version), LINES, "everything", env=POCL)
    assert not complaints(result)
    assert int(shown(result.stdout)["addresses"]) < 1500, "the test needs addresses to be reused"
    rows = in_call_order(work.rows())
    own, made = rows[:-3000], rows[-3000:]
    assert [row["source"] for row in own] == [f"{LINES}:{tag(row)}" for row in own]
    assert [row["source"] for row in made] == [f"/made/file_{n}.py:{n % 50 + 1}" for n in range(3000)]
    assert len({row["thread"] for row in own}) == 5

    expected = {f"made_{n} (/made/file_{n}.py:{n % 50 + 1})": 1 for n in range(3000)}
    for definition, calls in {
        "commands()": 300,
        "generator()": 6,
        "coroutine()": 1,
        "größe_核_𠀀()": 1,
        "recursive(depth)": 1,
        "on_thread()": 200,
    }.items():
        expected[f"{definition.split('(')[0]} ({place(LINES, f'def {definition}:')})"] = calls
    constructor = int(place(LINES, "class Constructed:").split(":")[-1]) + 1
    expected[f"{qualified(version, 'Constructed.__init__')} ({LINES}:{constructor})"] = 100
    assert summary(work, "function") == expected


@each_python
def test_the_offsets_are_those_of_the_interpreters_own_headers(work, version):
    question = "import sysconfig; print(sysconfig.get_path('include'))"
    include = work.run(python(version), "-c", question).stdout.strip()
    work.run(
        *HOST_CC, "-I", include, "-I", f"{include}/internal", SCRIPTS / "print_layout.c", "-o", "print_layout"
    )
    row, threads_row, *constants = work.run("./print_layout").stdout.splitlines()
    header = (ROOT / "shim" / "python" / "layout.hpp").read_text()
    assert all("{" + ", ".join(each.split()) + "}" in header for each in (row, threads_row))
    assert constants and set(constants) <= set(re.findall(r"k\w+ = \d+", header))


@pytest.mark.parametrize("version", ["3.8", "3.14t"])
def test_an_interpreter_that_cannot_be_read_gives_one_notice_and_no_frames(work, version):
    result = work.record(python(version), LINES, "everything", env=fake())
    (notice,) = complaints(result)
    assert "no Python lines" in notice and version.rstrip("t") in notice.split("this is")[1]
    rows = work.rows()
    assert Counter(row["status"] for row in rows) == {"ok": 3609}
    assert {row["source"] for row in rows} == {""}


@each_python
def test_the_interpreters_text_of_its_version_is_neither_read_nor_written(work, version):
    """Any of the host's threads may be rewriting that text, or checking it to import an extension."""
    result = work.record(python(version), SCRIPTS / "version_in_use.py", env=fake())
    assert not complaints(result)
    assert result.stdout == "half written\n"
    assert [row["source"] for row in work.rows()] == [place(SCRIPTS / "version_in_use.py", "# launch")]


@each_python
def test_a_launch_needs_no_gil(work, version):
    """It would never end if it did."""
    work.record(python(version), LINES, "gil_held_elsewhere", EXTENSION, env=fake())
    assert [row["source"] for row in work.rows()] == [place(LINES, "releasing.launch_while_held()")]


@each_python
def test_no_reference_is_kept(work, version):
    assert work.record(python(version), LINES, "references", env=fake()).stdout == "unchanged: True\n"
    assert [row["source"] for row in work.rows()] == [f"{LINES}:{tag(row)}" for row in work.rows()] != []


@each_python
def test_launches_while_the_interpreter_ends_are_recorded(work, version):
    work.record(python(version), LINES, "edges_of_life", env=fake())
    sources = {tag(row): row["source"] for row in work.rows()}
    assert sources.keys() == {"2", "3"}
    assert ".py:" not in sources["3"]
    assert ".py:" not in sources["2"] or sources["2"] == place(LINES, "self.launch(*self.arguments)")


@pytest.mark.parametrize("stacks", ["auto", "full"])
@pytest.mark.parametrize("version", ["system", "3.9", "3.11", "3.14"])
def test_exceptions_thread_exit_and_cancellation_still_unwind(work, version, stacks):
    host = SYSTEM_PYTHON if version == "system" else python(version)
    output = work.record(host, LINES, "unwinding", EXTENSION, env=fake() | {"CLPROF_STACKS": stacks}).stdout
    names = ("exception", "exception_through_once", "thread_exit", "cancellation")
    assert shown(output) == dict.fromkeys(names, "1")
    files = Counter(row["source"].split("/")[-1].split(":")[0] for row in work.rows())
    assert files == {"python_lines.py": 5, "program.hpp": 2}


def test_stacks_can_be_turned_off(work):
    work.record(sys.executable, LINES, "commands", env=fake() | {"CLPROF_STACKS": "off"})
    assert [row["source"] for row in work.rows()] == [""] * 3
    assert list(summary(work, "line").values()) == [3]


def test_a_bad_mode_gives_one_warning_and_the_default(work):
    result = work.record(sys.executable, LINES, "commands", env=fake() | {"CLPROF_STACKS": "deep"})
    (warning,) = complaints(result)
    assert "CLPROF_STACKS" in warning
    assert [row["source"] for row in work.rows()] == [f"{LINES}:{tag(row)}" for row in work.rows()] != []


def test_pyopencls_own_frames_are_not_the_users(work):
    script = SCRIPTS / "pyopencl_lines.py"
    work.record(sys.executable, script, env=POCL)
    endings = ("# upload", "# generated invoker", "# elementwise", "# download")
    assert summary(work, "line") == {place(script, ending): 1 for ending in endings}


@pytest.mark.parametrize("stacks", ["auto", "full"])
def test_a_repeated_stack_is_written_once(work, stacks):
    launches, sizes = 20_000, {}
    for mode in ("off", stacks):
        variables = fake(zero_cost=1) | {"CLPROF_STACKS": mode, "CLPROF_OUTPUT": f"{mode}.clprof"}
        program = f"from bare_opencl import *\nfor _ in range({launches}): launch(*sized(1))\nfinish()"
        work.record(sys.executable, "-c", program, env=variables | {"PYTHONPATH": SCRIPTS})
        sizes[mode] = (work.folder / f"{mode}.clprof").stat().st_size
    assert (work.folder / f"{stacks}.clprof").read_bytes().count(b"<module>") == 1
    # The length of a time varies by a byte or two with the machine's load.
    assert sizes[stacks] - sizes["off"] < 4 * launches


@each_python
def test_native_and_python_frames_are_in_call_order(work, version):
    work.save(
        "compiled.c",
        "void* PyObject_CallNoArgs(void*);\n"
        + "".join(
            f"int {name}(void* f) {{ return PyObject_CallNoArgs(f) != 0; }}\n"
            for name in ("native_a", "native_b")
        ),
    )
    work.run(*HOST_CC, "-g", "-shared", "-fPIC", "compiled.c", "-o", "compiled.so")
    program = """from bare_opencl import *
from ctypes import py_object
compiled = PyDLL("./compiled.so")
def python_a(): python_b()
def python_b(): compiled.native_a(py_object(python_c))
def python_c(): python_d()
def python_d(): compiled.native_b(py_object(partial(launch, *sized(1))))
python_a()
"""
    work.record(
        python(version),
        work.save("p.py", program),
        env=fake() | {"CLPROF_STACKS": "full", "PYTHONPATH": SCRIPTS},
    )
    (stack,) = work.clprof("convert", "--to", "folded", "-o", "-").stdout.splitlines()
    assert (
        re.findall(r";((?:python|native)_[a-d])\b", stack)
        == "python_a python_b native_a python_c python_d native_b".split()
    )


def stacks_of(work, version, program):
    """The functions of the one command's stack, and of the sampled stack with the most time."""
    start = "from bare_opencl import *\nimport sys, time\nsys.setrecursionlimit(9000)\n"
    # Its one line both launches and sleeps.
    start += "def leaf(): launch(*sized(1)); time.sleep(1)\n"
    work.record(python(version), work.save("p.py", start + program), env=fake() | {"PYTHONPATH": SCRIPTS})
    (of_call,) = folded(work)
    sampled = {stack: time for stack, time in folded(work, "--host").items() if "leaf" in stack[-1]}
    return list(functions(of_call))[:-1], list(functions(max(sampled, key=sampled.get)))


@each_python
def test_a_function_is_named_with_its_class_and_the_function_around_it(work, version):
    program = """class Encoder:
    def forward(self):
        def inner(): (lambda: leaf())()
        inner()
Encoder().forward()
"""
    names = ["<module>", "Encoder.forward", "Encoder.forward.inner", "<lambda>", "leaf"]
    expected = [qualified(version, name) for name in names]
    assert stacks_of(work, version, program) == (expected, expected)


@each_python
def test_a_very_deep_stack_loses_its_middle_and_says_so(work, version):
    program = "def down(n): down(n - 1) if n else leaf()\ndef outer(): down(3000)\nouter()\n"
    for stack in stacks_of(work, version, program):
        assert [name for name in stack if name != "down"] == [
            "<module>",
            "outer",
            "(frames left out)",
            "leaf",
        ]
        assert len(stack) < 1100


def test_deep_stacks_that_differ_only_in_their_outer_frames_are_told_apart(work):
    program = """from bare_opencl import *
def down(n): down(n - 1) if n else launch(*sized(1))
def first(): down(500)
def second(): down(500)
for _ in range(3): first(); second()
"""
    work.record(sys.executable, work.save("p.py", program), env=fake() | {"PYTHONPATH": SCRIPTS})
    assert sorted(functions(stack)[1] for stack in folded(work)) == ["first", "second"]
