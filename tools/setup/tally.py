"""Adds up a folder of results, and prints the closing line of a test run.

Each step leaves NAME.status, with its exit status, and NAME.xml, with its cases as JUnit.
"""

import sys
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree


def outcome(case: ElementTree.Element) -> str:
    if case.find("failure") is not None or case.find("error") is not None:
        return "failed"
    if case.find("skipped") is not None or case.get("status") == "notrun":
        return "skipped"
    return "passed"


def count_step(status_file: Path) -> Counter[str]:
    """A step that went wrong without a failed case, as in a crash, counts as one failure."""
    step, status = status_file.stem, status_file.read_text().strip()
    try:
        cases = list(ElementTree.parse(status_file.with_suffix(".xml")).iter("testcase"))
    except (OSError, ElementTree.ParseError):
        cases = []
    failures = [
        f"{case.get('classname', '')} {case.get('name')}".strip()
        for case in cases
        if outcome(case) == "failed"
    ]
    counts = Counter(map(outcome, cases))
    if not failures and (status != "0" or not cases):
        failures = [f"exit status {status}" if cases else f"no results, and exit status {status}"]
        counts["failed"] = 1
    for failure in failures:
        print(f"FAILED {step}: {failure}")
    return counts


def main(folder: Path) -> int:
    total: Counter[str] = Counter()
    for status_file in sorted(folder.glob("*.status")):
        total += count_step(status_file)
    print(f"{total['passed']} passed, {total['failed']} failed, {total['skipped']} skipped")
    return 0 if total["passed"] and not total["failed"] else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
