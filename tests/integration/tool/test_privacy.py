"""A log, or a file made from it, shows no more than its owner would expect, and to nobody else."""

import gzip
import os
import shlex
import shutil
import stat
import sys
import tempfile
from pathlib import Path

import made_up_traces
import pytest
from harness import HOST_CC, SCRIPTS, Workspace
from scenarios import fake

ENV = fake() | {"PYTHONPATH": SCRIPTS, "CLPROF_OUTPUT": "run.clprof"}
SCRIPT = '''import time
from bare_opencl import *
def train(token, query=""):
    launch(*sized(1))  # SECRET_in_comment
def pause(address): return 0.1
for step in range(3):
    train(f"SECRET_{step}", """
SECRET_in_long_text""")
    time.sleep(pause("postgres://me:SECRET_in_sample@host"))
'''
ARGUMENTS = ["--api-key=SECRET_1", "--password", "SECRET_2", "https://me:SECRET_3@host/", "--steps", "3"]
SHOWN_ARGUMENTS = "main.py --api-key=… --password … https://…@host/ --steps 3"
EXPORTS = ["out.csv", "out.nvvp", "out.json", "out.pftrace", "out.folded"]


@pytest.fixture
def public():
    """A workspace that everyone may enter, which pytest's are not."""
    mask = os.umask(0o022)
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        os.chmod(folder, 0o755)
        yield Workspace(Path(folder).resolve())
    os.umask(mask)


def mode_of(work, name):
    return stat.S_IMODE((work.folder / name).stat().st_mode)


def record(work, **env):
    work.save("main.py", SCRIPT)
    work.record(sys.executable, "main.py", *ARGUMENTS, env=ENV | env)


def all_that_is_shown(work, **options):
    """Each view of the log, and each file that can be made from it."""
    views = ["info", "explain", "summary --by line", "summary --host --by line", "summary --format json"]
    shown = [work.clprof(*view.split(), "run.clprof", **options).stdout for view in [*views, "report -o -"]]
    for name in EXPORTS:
        work.clprof("convert", "run.clprof", "-o", name, **options)
        data = (work.folder / name).read_bytes()
        shown.append(
            (gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data).decode(errors="replace")
        )
    return "\n".join(shown)


def test_neither_the_log_nor_anything_made_from_it_has_a_secret(work):
    record(work)
    log = (work.folder / "run.clprof").read_bytes()
    assert b"SECRET" not in log and b"launch(*sized(1))" in log
    shown = all_that_is_shown(work)
    assert "SECRET" not in shown and SHOWN_ARGUMENTS in shown and 'time.sleep(pause("…"))' in shown


def test_the_tool_redacts_a_log_that_has_secrets_unless_told_not_to(work):
    record(work, CLPROF_REDACT=0)
    assert b"# SECRET_in_comment" in (work.folder / "run.clprof").read_bytes()
    shown = all_that_is_shown(work)
    assert "SECRET" not in shown and SHOWN_ARGUMENTS in shown
    shown = all_that_is_shown(work, env={"CLPROF_REDACT": 0})
    assert "# SECRET_in_comment" in shown and " ".join(ARGUMENTS) in shown


def text_of_lines(work, log="run.clprof"):
    return [row["source_text"] for row in work.json("summary", log, "--by", "line")["rows"]]


def test_text_that_the_tool_reads_from_the_file_is_redacted_too(work):
    record(work, CLPROF_SOURCE_TEXT=0)
    assert text_of_lines(work) == ["launch(*sized(1))"]
    assert "SECRET" not in all_that_is_shown(work)


@pytest.mark.parametrize("how", ["file", "folder"])
def test_an_older_file_that_took_the_scripts_place_is_not_read(work, how):
    for folder, text in [("app", SCRIPT), ("other", "OTHER\n" * 20)]:
        (work.folder / folder).mkdir()
        work.save(f"{folder}/main.py", text)
    work.record(sys.executable, "app/main.py", env=ENV | {"CLPROF_SOURCE_TEXT": 0})
    assert text_of_lines(work) == ["launch(*sized(1))"]
    name = "/main.py" if how == "file" else ""
    os.rename(work.folder / f"app{name}", work.folder / "gone")
    os.rename(work.folder / f"other{name}", work.folder / f"app{name}")
    assert text_of_lines(work) == [""]


def test_no_local_file_is_read_for_another_machines_log(work):
    if work.run("unshare", "--uts", "--map-root-user", "true", status=None).returncode != 0:
        pytest.skip("a process cannot have a host name of its own here")
    work.save("main.py", SCRIPT)
    rename = "import os, socket, sys; socket.sethostname('elsewhere'); os.execv(sys.argv[1], sys.argv[1:])"
    elsewhere = ["unshare", "--uts", "--map-root-user", sys.executable, "-c", rename]
    work.record(*elsewhere, sys.executable, "main.py", env=ENV | {"CLPROF_SOURCE_TEXT": 0})
    assert work.info()["logs"][0]["host"] == "elsewhere" and text_of_lines(work) == [""]


def test_an_imported_trace_gets_no_local_text_and_its_command_is_redacted(work):
    os.utime(work.folder / work.save("local.py", "LOCAL\n" * 9), (1, 1))
    trace = made_up_traces.Kineto(baseTimeNanoseconds=4_000_000_000 * 10**9)
    trace.span("python_function", f"{work.folder}/local.py(3): main", 1000, 1000)
    trace.kernel("step", 1100, 1200, 50)
    name = {"labels": "CPU", "name": "python --token=SECRET"}
    trace.events.append({"ph": "M", "name": "process_name", "pid": made_up_traces.MAIN, "args": name})
    page = work.clprof("report", work.save("trace.json", trace.text()), "-o", "-").stdout
    assert "local.py:3" in page and "LOCAL" not in page
    assert work.info("trace.json")["logs"][0]["command"] == "python --token=…"


NATIVE = """#include <CL/cl.h>
int main(void) {
  cl_platform_id platform; cl_device_id device;
  clGetPlatformIDs(1, &platform, 0); clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, 0);
  cl_context context = clCreateContext(0, 1, &device, 0, 0, 0);
  cl_command_queue queue = clCreateCommandQueue(context, device, 0, 0);
  cl_mem buffer = clCreateBuffer(context, 0, 4, 0, 0); /* the key is
  SECRET */ clEnqueueWriteBuffer(queue, buffer, 1, 0, 4, "SECRET", 0, 0, 0); // SECRET
  return 0;
}
"""
NATIVE_LINE = 'clEnqueueWriteBuffer(queue, buffer, 1, 0, 4, "…", 0, 0, 0);'


def build_native(work):
    work.run(*HOST_CC, "-g", "-w", work.save("main.c", NATIVE), "-o", "main", "-l:libOpenCL.so.1")


def test_the_native_lines_that_run_adds_are_redacted(work):
    build_native(work)
    work.clprof("run", "./main", env=ENV)
    (work.folder / "main.c").unlink()
    assert b"SECRET" not in (work.folder / "run.clprof").read_bytes()
    assert text_of_lines(work) == [NATIVE_LINE]


def test_a_source_that_was_edited_after_the_build_is_not_quoted(work):
    build_native(work)
    os.utime(work.folder / "main", (1, 1))
    work.clprof("run", "./main", env=ENV)
    assert work.rows()[0]["source"].endswith("main.c:8") and text_of_lines(work) == [""]


@pytest.mark.parametrize(
    ("narrowed", "mode", "expected"),
    [
        ("app/main", 0o755, 0o644),
        ("app/main", 0o750, 0o640),
        ("app/main", 0o700, 0o600),
        ("app/script", 0o600, 0o600),
        ("app", 0o750, 0o640),
        ("app", 0o700, 0o600),
    ],
)
def test_a_log_and_its_exports_are_no_more_readable_than_the_program(public, narrowed, mode, expected):
    build_native(public)
    (public.folder / "app").mkdir()
    shutil.move(public.folder / "main", public.folder / "app")
    public.save("app/script", "")
    (public.folder / narrowed).chmod(mode)
    public.record("app/main", "-u", "app/script", env=ENV)
    public.save("old.html", "")
    made = [("convert", "new.csv"), ("convert", "new.nvvp"), ("report", "old.html")]
    for command, name in made:
        public.clprof(command, "run.clprof", "-o", name)
    public.clprof("diff", "run.clprof", "run.clprof", "-o", "new.md")
    assert {mode_of(public, name) for name in ["run.clprof", "new.md", *(name for _, name in made)]} == {
        expected
    }


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file to any group")
def test_a_log_is_not_opened_to_another_group_than_the_programs(public):
    build_native(public)
    os.chown(public.folder / "main", -1, os.getegid() + 1)
    (public.folder / "main").chmod(0o750)
    public.record("./main", env=ENV)
    assert mode_of(public, "run.clprof") == 0o600


def test_a_public_log_has_no_text_from_a_private_source(public):
    build_native(public)
    (public.folder / "main.c").chmod(0o600)
    public.clprof("run", "./main", env=ENV)
    assert mode_of(public, "run.clprof") == 0o644 and text_of_lines(public) == [""]
    (public.folder / "run.clprof").chmod(0o600)
    assert text_of_lines(public) == [NATIVE_LINE]


def test_a_public_log_has_no_text_from_a_private_module(public):
    shutil.copy(SCRIPTS / "bare_opencl.py", public.folder)
    public.save("main.py", "import private; 'in main'; import time\n")
    (public.folder / public.save("private.py", SCRIPT)).chmod(0o600)
    public.record("/usr/bin/python3", "main.py", env=ENV)
    log = (public.folder / "run.clprof").read_bytes()
    assert mode_of(public, "run.clprof") == 0o644 and b"import private" in log and b"sized(1)" not in log


def test_compare_names_its_commands_without_their_secrets(work):
    work.save("main.py", "from bare_opencl import *\nlaunch(*sized(1))\n")
    command = f"HF_TOKEN=SECRET {shlex.quote(sys.executable)} main.py --password 'a SECRET'"
    result = work.clprof("compare", command, command, "--runs", 2, "--format", "markdown", env=ENV)
    assert "SECRET" not in result.stdout + result.stderr and "main.py --password …" in result.stdout
