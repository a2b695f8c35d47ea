"""Runs clprof's GPU tests, from the folder that `tools/dev gpu-bundle` gathers."""

import argparse
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import advice_cases  # noqa: F401, as it adds to CASES
import stack_cases  # noqa: F401, as it adds to CASES
from bundle import LIBRARY, Failed, Skipped, Workspace, has_gpu, use_stand_in
from cases import CASES

SECONDS_PER_PART, SECONDS_PER_CASE = 540, 180
PARTS = ("cuda", "pytorch", "others", "advice")


def attempt(name: str, folder: Path, deadline: float) -> tuple[str, str]:
    """Returns the outcome and its reason."""
    try:
        CASES[name].check(Workspace(folder, min(deadline, time.monotonic() + SECONDS_PER_CASE)))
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
    parser.add_argument(
        "cases",
        nargs="*",
        metavar="CASE",
        help=f"or a part, of under ten minutes: {', '.join(PARTS)}. Default: all of {', '.join(CASES)}",
    )
    parser.add_argument(
        "--stand-in",
        type=Path,
        metavar="FOLDER",
        help="run the cases that need no hardware, on this stand-in for CUDA",
    )
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="leave logs and output below this folder")
    parser.add_argument("--junitxml", type=Path, metavar="FILE", help="also write the results here")
    options = parser.parse_args()
    if unknown := [name for name in options.cases if name not in (*CASES, *PARTS)]:
        parser.error(f"no such case: {', '.join(unknown)}")
    if not LIBRARY.exists():
        parser.error("run the copy of this script that `tools/dev gpu-bundle` makes")

    chosen = [name for name, case in CASES.items() if {name, case.part} & set(options.cases or PARTS)]
    if options.stand_in:
        use_stand_in(options.stand_in)
        chosen = [name for name in chosen if not CASES[name].needs_hardware]
        print("On a stand-in, whose times are made up.")
    can_run = options.stand_in or has_gpu()
    results = dict.fromkeys(chosen, ("skipped", "there is no NVIDIA GPU"))
    seconds_left = dict.fromkeys(PARTS, float(SECONDS_PER_PART))
    with tempfile.TemporaryDirectory() as scratch:
        parent = (options.keep or Path(scratch)).resolve()
        parent.mkdir(parents=True, exist_ok=True)
        for name in results:
            start, part = time.monotonic(), CASES[name].part
            if can_run:
                folder = Path(tempfile.mkdtemp(prefix=f"{name}-", dir=parent))
                results[name] = attempt(name, folder, start + seconds_left[part])
                seconds_left[part] -= time.monotonic() - start
            outcome, reason = results[name]
            print(f"{outcome:8}{name:34}{time.monotonic() - start:5.1f} s  {reason}".rstrip(), flush=True)

    if options.junitxml:
        write_junit(options.junitxml, results)
    total = Counter(outcome for outcome, _ in results.values())
    print(f"{total['passed']} passed, {total['failed']} failed, {total['skipped']} skipped")
    return 1 if total["failed"] else 0


if __name__ == "__main__":
    sys.exit(main())
