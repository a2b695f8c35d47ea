"""What `meson install` leaves works by itself, wherever it is put."""

import os
import shlex
import sys
from types import SimpleNamespace

import pytest
from harness import BUILD, ROOT, SCRIPTS, Workspace


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    # DESTDIR, since another prefix would mean another build.
    folder = tmp_path_factory.mktemp("installed")
    result = Workspace(folder).run("meson", "install", "-C", BUILD, "--no-rebuild", env={"DESTDIR": folder})
    (tool,) = folder.rglob("bin/clprof")
    (library,) = folder.rglob("libclprof.so")
    return SimpleNamespace(tool=tool, library=library, advice=result.stdout)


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


def test_the_bare_name_works_with_the_advised_path(work, installed):
    folder = advised_folder(installed.advice)
    assert installed.library.parent.samefile(folder)
    env = {"LD_LIBRARY_PATH": folder, "LD_PRELOAD": "libclprof.so"}
    work.run(sys.executable, SCRIPTS / "launch.py", 3, env=env)
    assert len(work.kernels()) == 3


def test_a_folder_that_the_loader_does_not_search_gets_advice(work):
    folder = work.folder / "my lib"
    folder.mkdir()
    result = work.run(ROOT / "tools" / "setup" / "after_install.sh", folder, env={"DESTDIR": ""})
    assert advised_folder(result.stdout) == str(folder)
