"""Runs clprof's GPU tests, from the folder that `tools/dev gpu-bundle` gathers."""

import argparse
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import stack_cases  # noqa: F401, as it adds to CASES
from bundle import LIBRARY, Failed, Skipped, Workspace, has_gpu
from cases import CASES

SECONDS_IN_ALL, SECONDS_PER_CASE = 285, 90


def attempt(name: str, folder: Path, deadline: float) -> tuple[str, str]:
    """Returns the outcome and its reason."""
    try:
        CASES[name](Workspace(folder, min(deadline, time.monotonic() + SECONDS_PER_CASE)))
    except Skipped as reason:
        return "skipped", str(reason)
    except Failed as reason:
        return "failed", str(reason)
    except Exception as error:
        return "failed", repr(error)
    return "passed", ""


def write_junit(path: Path, results: dict[str, tuple[str, str]]) -> None:
    suite = ElementTree.Element("testsuite")
    for name, (outcome, reason) in results.items():
        element = ElementTree.SubElement(suite, "testcase", name=name)
        if outcome != "passed":
            tag = "failure" if outcome == "failed" else "skipped"
            ElementTree.SubElement(element, tag, message=ascii(reason))
    ElementTree.ElementTree(suite).write(path)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"default: all of {', '.join(CASES)}")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="leave logs and output below this folder")
    parser.add_argument("--junitxml", type=Path, metavar="FILE", help="also write the results here")
    options = parser.parse_args()
    if unknown := [name for name in options.cases if name not in CASES]:
        parser.error(f"no such case: {', '.join(unknown)}")
    if not LIBRARY.exists():
        parser.error("run the copy of this script that `tools/dev gpu-bundle` makes")

    deadline = time.monotonic() + SECONDS_IN_ALL
    gpu_is_here = has_gpu()
    results = dict.fromkeys(options.cases or CASES, ("skipped", "there is no NVIDIA GPU"))
    with tempfile.TemporaryDirectory() as scratch:
        parent = (options.keep or Path(scratch)).resolve()
        parent.mkdir(parents=True, exist_ok=True)
        for name in results:
            start = time.monotonic()
            if gpu_is_here:
                results[name] = attempt(name, Path(tempfile.mkdtemp(prefix=f"{name}-", dir=parent)), deadline)
            outcome, reason = results[name]
            print(f"{outcome:8}{name:30}{time.monotonic() - start:5.1f} s  {reason}".rstrip(), flush=True)

    if options.junitxml:
        write_junit(options.junitxml, results)
    total = Counter(outcome for outcome, _ in results.values())
    print(f"{total['passed']} passed, {total['failed']} failed, {total['skipped']} skipped")
    return 1 if total["failed"] else 0


if __name__ == "__main__":
    sys.exit(main())
