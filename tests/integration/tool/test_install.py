"""What `meson install` or pip leaves works by itself, wherever it is put."""

import json
import os
import shlex
import sys
from pathlib import Path
from types import SimpleNamespace

import pyarrow.parquet as pq
import pytest
from harness import BUILD, ROOT, SCRIPTS, Workspace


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
    assert wheel.name.endswith("-py3-none-linux_x86_64.whl")
    assert "InitializeInjection\n" in work.run("nm", "--dynamic", "--defined-only", by_pip.library).stdout


def test_the_wheel_brings_its_own_arrow(work, by_pip, sample):
    if sys.version_info < (3, 11):  # noqa: UP036
        pytest.skip("pyarrow has no wheel for this Python")
    work.run(by_pip.tool, "convert", sample.log, "-o", "run.parquet")
    assert pq.read_table(work.folder / "run.parquet").num_rows == len(sample.rows)
    headers = work.run("readelf", "--dynamic", by_pip.tool.with_name("clprof-parquet")).stdout
    assert "Library runpath: [$ORIGIN/../lib/clprof]" in headers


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
