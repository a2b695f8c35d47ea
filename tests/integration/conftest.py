import json
import os
import sys
from types import SimpleNamespace

import pytest
from cuda_scenarios import replayed
from harness import BUILD, PROGRAMS, SCRIPTS, TIMEOUT, Workspace
from scenarios import Driver


@pytest.fixture
def work(tmp_path):
    return Workspace(tmp_path)


@pytest.fixture(params=["PoCL", "rusticl", "Intel"])
def driver(request):
    return Driver(request.param)


@pytest.fixture
def start(work):
    """Starts recorded programs, and kills any that the test leaves running."""
    processes = []

    def start_one(*command, **options):
        processes.append(work.start(*command, **options))
        return processes[-1]

    yield start_one
    for process in processes:
        process.kill()
        process.communicate(timeout=TIMEOUT)


@pytest.fixture(scope="session", autouse=True)
def kernel_cache():
    """PoCL compiles each kernel once for the whole run, and not into the user's own cache."""
    os.environ.setdefault("POCL_CACHE_DIR", str(BUILD / "pocl-cache"))


def recorded(folder, *command):
    work = Workspace(folder)
    output = work.record(sys.executable, *command).stdout
    (log,) = work.logs()
    return SimpleNamespace(log=log, rows=work.rows(), output=output)


@pytest.fixture(scope="session")
def sample(tmp_path_factory):
    """A log of mixed commands, its CSV rows, and what the program itself saw of them. Only to be read."""
    result = recorded(tmp_path_factory.mktemp("sample"), SCRIPTS / "mixed_commands.py")
    result.own = json.loads(result.output)
    return result


@pytest.fixture(scope="session")
def long_sample(tmp_path_factory):
    """A log of several chunks. Only to be read."""
    return recorded(tmp_path_factory.mktemp("long_sample"), SCRIPTS / "launch.py", 20_000)


@pytest.fixture(scope="session")
def fixed_sample(tmp_path_factory):
    """The same, but made up, so that each byte is always in the same place."""
    work = Workspace(tmp_path_factory.mktemp("fixed_sample"))
    work.run(PROGRAMS / "made_up_training", "steps=2000", "kernels=10")
    (log,) = work.logs()
    return SimpleNamespace(log=log, rows=work.rows())


@pytest.fixture(scope="session")
def resnet(tmp_path_factory):
    """A real training run's capture, replayed. Tests may add exports to its folder, but no log."""
    return replayed(tmp_path_factory, "resnet18.tsv.xz")


@pytest.fixture(scope="module")
def chromium():
    from browser import launched  # only these tests need Playwright

    with launched() as browser:
        yield browser


@pytest.fixture
def open_report(chromium):
    """Opens pages, and fails the test if any has logged a message or made a request by its end."""
    from browser import Report

    reports = []

    def opened(path, **options):
        reports.append(Report(chromium, path, **options))
        return reports[-1]

    yield opened
    for report in reports:
        report.painted()
        report.context.close()
    assert [fault for report in reports for fault in report.faults] == []
