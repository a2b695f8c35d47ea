"""What `meson install` or pip leaves works by itself, wherever it is put."""

import json
import os
import shlex
import sqlite3
import sys
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pyarrow.parquet as pq
import pytest
from harness import BUILD, EXAMPLE, ROOT, SCRIPTS, Workspace, table


def files_in(folder):
    (tool,) = folder.rglob("bin/clprof")
    (library,) = {path.resolve() for path in folder.rglob("libclprof.so")}
    return SimpleNamespace(tool=tool, library=library, prefix=tool.parents[1])


@pytest.fixture(scope="module")
def by_meson(tmp_path_factory):
    # DESTDIR, since another prefix would mean another build.
    folder = tmp_path_factory.mktemp("installed")
    result = Workspace(folder).run("meson", "install", "-C", BUILD, "--no-rebuild", env={"DESTDIR": folder})
    return SimpleNamespace(**vars(files_in(folder)), advice=result.stdout)


@pytest.fixture(scope="module")
def wheel():
    if not os.environ.get("TEST_WHEEL"):
        pytest.skip("TEST_WHEEL names no wheel; tools/dev wheel builds one")
    return Path(os.environ["TEST_WHEEL"]).resolve()


def pip(folder, *arguments):
    Workspace(folder).run(sys.executable, "-m", "pip", "--python", folder / "bin" / "python", *arguments)


def fresh_environment(folder, wheel):
    Workspace(folder).run(sys.executable, "-m", "venv", "--without-pip", folder)
    pip(folder, "install", "--no-index", wheel)
    return files_in(folder)


@pytest.fixture(scope="module")
def by_pip(tmp_path_factory, wheel):
    return fresh_environment(tmp_path_factory.mktemp("venv"), wheel)


@pytest.fixture(params=["by_meson", "by_pip"])
def installed(request):
    return request.getfixturevalue(request.param)


def advised_folder(advice):
    (line,) = (line for line in advice.splitlines() if "export LD_LIBRARY_PATH=" in line)
    return shlex.split(line)[1].removeprefix("LD_LIBRARY_PATH=")


def test_the_installed_tool_preloads_the_installed_library(work, installed):
    maps = work.run(installed.tool, "run", "--", "cat", "/proc/self/maps").stdout
    loaded = {line.split()[-1] for line in maps.splitlines() if "libclprof" in line}
    assert loaded == {str(installed.library)}


def test_the_installed_tool_records_when_found_through_a_link_on_the_path(work, installed):
    (work.folder / "clprof").symlink_to(installed.tool)
    env = {"PATH": f"{work.folder}:{os.environ['PATH']}"}
    result = work.run("clprof", "run", "--", sys.executable, SCRIPTS / "launch.py", 3, env=env)
    assert "tick" in result.stderr
    assert len(work.kernels()) == 3


def test_the_library_that_doctor_names_records_and_finds_the_tool(work, installed):
    findings = json.loads(work.run(installed.tool, "doctor", "--format", "json").stdout)["findings"]
    (library,) = (finding["text"] for finding in findings if finding["topic"] == "Library")
    assert library == str(installed.library)
    env = {"LD_PRELOAD": library, "COMPUTE_PROFILE": 1, "COMPUTE_PROFILE_LOG": "old.log", "PATH": os.defpath}
    work.run(sys.executable, SCRIPTS / "launch.py", 3, env=env)
    assert (work.folder / "old.log").read_text().count("tick") == 3


def test_man_and_bash_find_their_files(work, installed):
    env = {"PATH": f"{installed.tool.parent}:{os.defpath}", "MANPATH": ""}
    assert Path(work.run("man", "-w", "clprof", env=env).stdout.strip()).is_relative_to(installed.prefix)
    script = "source /usr/share/bash-completion/bash_completion; __load_completion clprof; complete -p clprof"
    env |= {"XDG_DATA_DIRS": installed.prefix / "share"}
    assert work.run("bash", "-c", script, env=env).stdout == "complete -F _clprof clprof\n"


def test_the_wheel_suits_any_python_and_records_cuda(work, wheel, by_pip):
    assert wheel.name.endswith("-py3-none-manylinux_2_28_x86_64.whl") and wheel.stat().st_size < 10e6
    assert "InitializeInjection\n" in work.run("nm", "--dynamic", "--defined-only", by_pip.library).stdout


def test_the_wheel_writes_parquet_with_its_extra_and_names_it_without(work, by_pip, sample):
    refusal = work.run(by_pip.tool, "convert", sample.log, "-o", "run.parquet", status=1).stderr
    assert "pip install 'clprof[parquet]'" in refusal and work.files() == []
    with_pyarrow = {"PYTHONPATH": Path(pq.__file__).parents[2]}
    work.run(by_pip.tool, "convert", sample.log, "-o", "run.parquet", env=with_pyarrow)
    work.clprof("convert", sample.log, "-o", "expected.parquet")
    assert pq.read_table(work.folder / "run.parquet") == pq.read_table(work.folder / "expected.parquet")
    assert (
        "No space left"
        in work.run(
            by_pip.tool,
            "convert",
            sample.log,
            "--to",
            "parquet",
            "-o",
            "/dev/full",
            env=with_pyarrow,
            status=1,
        ).stderr
    )


def test_the_wheel_has_a_licence_for_each_library_that_it_carries(by_pip):
    (licences,) = by_pip.prefix.glob("lib/*/site-packages/clprof-*.dist-info/licenses/third-party")
    assert len(list((by_pip.prefix / "lib" / "clprof").iterdir())) == 8
    for name in ("bzip2", "elfutils", "liblzma", "libunwind", "libzlib", "zstd"):
        assert any(path.is_file() for path in (licences / name).rglob("*"))


def test_the_installed_package_finds_its_own_tool_and_library(work, installed):
    (package,) = {path.resolve() for path in installed.prefix.glob("*/**/clprof/py.typed")}
    script = "import clprof._places as places; print(*places.installation())"
    result = work.run(sys.executable, "-c", script, env={"PYTHONPATH": package.parents[1]})
    assert [Path(each).resolve() for each in result.stdout.split()] == [installed.tool, installed.library]
    assert sorted(path.name for path in (installed.prefix / "include").glob("clprof*")) == [
        "clprof.f90",
        "clprof.h",
    ]


def test_the_wheel_works_where_there_is_only_glibc_2_28(work, wheel):
    if not os.environ.get("TEST_OLDEST_ROOT"):
        pytest.skip("TEST_OLDEST_ROOT names no system; see docs/testing.md")
    root, python = Path(os.environ["TEST_OLDEST_ROOT"]), Path(os.environ["TEST_OLDEST_PYTHON"])
    mounts = [
        "--ro-bind",
        root / "lib64",
        "/lib64",
        "--proc",
        "/proc",
        "--dev",
        "/dev",
        "--ro-bind",
        "/sys",
        "/sys",
        "--tmpfs",
        "/tmp",
    ]
    mounts += ["--ro-bind", python / "lib/libgcc_s.so.1", "/usr/lib64/libgcc_s.so.1"]  # every system has it
    for path in (python, wheel, EXAMPLE.parent, SCRIPTS):
        mounts += ["--ro-bind", path, path]
    mounts += ["--bind", work.folder, work.folder, "--clearenv", "--setenv", "HOME", work.folder]

    def inside(*command):
        return work.run("bwrap", *mounts, "--setenv", "PYOPENCL_CTX", "0", *command)

    inside(python / "bin/python", "-m", "venv", "--system-site-packages", "env")
    assert (
        inside("env/bin/python", "-c", "import os; print(os.confstr('CS_GNU_LIBC_VERSION'))").stdout
        == "glibc 2.28\n"
    )
    inside("env/bin/python", "-m", "pip", "install", "--no-index", wheel)
    assert (
        "warning"
        not in inside("env/bin/clprof", "run", "--stacks", "full", "--", "env/bin/python", EXAMPLE).stderr
    )
    inside("env/bin/clprof", "convert", "-o", "run.csv")
    inside("env/bin/clprof", "convert", "-o", "run.nvvp")
    rows = table((work.folder / "run.csv").read_text())
    assert rows == work.rows() and {row["status"] for row in rows} == {"ok"}
    kernels = [row for row in rows if row["kind"] == "kernel"]
    assert kernels and all(row["source"].startswith(str(EXAMPLE)) for row in kernels)
    with closing(sqlite3.connect(work.folder / "run.nvvp")) as database:
        assert database.execute("select count(*) from CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL").fetchone() == (
            len(kernels),
        )
    runs = json.loads(inside("env/bin/python", SCRIPTS / "package_scenarios.py", "blocks", "OpenCL").stdout)
    assert runs["second"]["info"]["timed"] == 11


def test_pip_uninstalls_everything(work, wheel):
    fresh_environment(work.folder, wheel)
    pip(work.folder, "uninstall", "--yes", "clprof")
    assert list(work.folder.rglob("*clprof*")) == []


def test_the_bare_name_works_with_the_advised_path(work, by_meson):
    folder = advised_folder(by_meson.advice)
    assert by_meson.library.parent.samefile(folder)
    env = {"LD_LIBRARY_PATH": folder, "LD_PRELOAD": "libclprof.so"}
    work.run(sys.executable, SCRIPTS / "launch.py", 3, env=env)
    assert len(work.kernels()) == 3


def test_a_folder_that_the_loader_does_not_search_gets_advice(work):
    folder = work.folder / "my lib"
    folder.mkdir()
    result = work.run(ROOT / "tools" / "setup" / "after_install.sh", folder, env={"DESTDIR": ""})
    assert advised_folder(result.stdout) == str(folder)
