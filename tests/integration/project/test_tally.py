"""The closing line of a test run hides no failure."""

import sys

import pytest
from harness import ROOT

PASSED, SKIPPED = "<testcase/>", "<testcase><skipped/></testcase>"


@pytest.mark.parametrize(
    ("status", "cases", "line"),
    [
        ("0", PASSED * 2 + SKIPPED + '<testcase status="notrun"/>', "3 passed, 0 failed, 2 skipped"),
        (
            "1",
            "<testcase><failure/></testcase><testcase><error/></testcase>",
            "1 passed, 2 failed, 0 skipped",
        ),
        ("139", PASSED, "2 passed, 1 failed, 0 skipped"),
        ("0", "", "1 passed, 1 failed, 0 skipped"),
        ("0", "<testcase", "1 passed, 1 failed, 0 skipped"),
        ("unfinished", None, "1 passed, 1 failed, 0 skipped"),
    ],
    ids=["good", "failures", "crash at exit", "no cases", "cut report", "no report"],
)
def test_a_step_is_counted_beside_a_good_one(work, status, cases, line):
    for step, (its_status, its_cases) in {"good": ("0", PASSED), "other": (status, cases)}.items():
        (work.folder / f"{step}.status").write_text(its_status)
        if its_cases is not None:
            (work.folder / f"{step}.xml").write_text(f"<testsuite>{its_cases}</testsuite>")
    result = work.run(sys.executable, ROOT / "tools" / "setup" / "tally.py", ".", status=None)
    assert result.stdout.splitlines()[-1] == line
    assert result.returncode == (0 if " 0 failed" in line else 1)
