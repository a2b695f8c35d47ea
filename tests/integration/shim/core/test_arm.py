"""What only `tools/dev arm` runs: PyOpenCL on aarch64, large pages, and logs that change processor."""

import json
import signal

import pytest
from harness import ARM_BUILD, DATA, HOST_BUILD, SCRIPTS
from scenarios import ENDURANCE, POCL, fake
from stack_scenarios import place, python

__test__ = bool(ARM_BUILD)

ARM_TOOL = HOST_BUILD / "tools" / "clprof" / "clprof"
OWN_TOTALS = SCRIPTS / "own_totals.py"


def assert_read_alike(work, log, *views):
    for view in views:
        assert work.run(ARM_TOOL, *view.split(), log).stdout == work.clprof(*view.split(), log).stdout


def test_pyopencl_on_pocl_has_the_programs_own_totals(work):
    assert work.run(python("3.11"), "-c", "import os; print(os.uname().machine)").stdout == "aarch64\n"
    own = json.loads(work.run(ARM_TOOL, "run", "--", python("3.11"), OWN_TOTALS, 20, env=POCL).stdout)
    rows = work.json("summary", "--by", "line")["rows"]
    expected = {place(OWN_TOTALS, f"# {name}"): totals for name, totals in own.items()}
    assert {row["name"]: [row["calls"], row["total_ns"]] for row in rows} == expected
    assert_read_alike(work, *work.logs(), "convert --to csv -o -", "summary", "memory", "explain")


@pytest.mark.parametrize("sample", sorted(DATA.glob("v*.clprof")), ids=lambda sample: sample.stem)
def test_a_log_from_x86_reads_the_same(work, sample):
    assert_read_alike(work, sample, "convert --to csv -o -", "summary")


def test_a_killed_log_that_wraps_on_pages_of_64_kib(work):
    # qemu 7 maps only a part of the loader's last page, and a long path makes it allocate elsewhere.
    large_pages = {"QEMU_PAGESIZE": 1 << 16, "LD_LIBRARY_PATH": "/x" * 35_000}
    env = fake() | large_pages | {"CLPROF_KEEP": "1M"}
    work.record(ENDURANCE, "killed_after_launches", 25_000, 1000, env=env, status=-signal.SIGKILL)
    returned = sum(memoryview((work.folder / "returned").read_bytes()).cast("q"))
    info = work.info()
    assert info["overwritten"] > 0 and returned <= info["launched"] <= returned + 8
    assert_read_alike(work, *work.logs(), "summary")
