"""The folders show the design: docs/architecture.md names each one, and includes point one way."""

import re
from collections import Counter

from harness import ROOT

ARCHITECTURE = (ROOT / "docs" / "architecture.md").read_text()
FILES = [
    path.relative_to(ROOT)
    for top in ("src", "shim", "tools")
    for path in (ROOT / top).rglob("*")
    if path.is_file() and "__pycache__" not in path.parts
]
# Each may include those before it.
ORDER = [
    "support",
    "log",
    "settings",
    "model",
    "symbols",
    "input",
    "analysis",
    "launch",
    "doctor",
    "export",
    "results",
    "report",
]
SHIM_ORDER = """
    log settings core nvtx unwind python sources torch stacks launch sampler mpi opencl cuda api
""".split()


def included_folders(path):
    return set(re.findall(r'#include "(\w+)/', (ROOT / path).read_text()))


def test_includes_point_one_way():
    backward = []
    for path in FILES:
        if path.suffix in (".cpp", ".hpp") and path.parts[0] != "tools" and len(path.parts) > 2:
            order = ORDER if path.parts[0] == "src" else SHIM_ORDER
            allowed = set(order[: order.index(path.parts[1]) + 1])
            backward += [(str(path), folder) for folder in included_folders(path) - allowed]
    assert backward == []


def test_no_folder_is_crowded():
    sizes = Counter(str(path.parent) for path in FILES)
    assert {folder: size for folder, size in sizes.items() if size > 20} == {}


def test_the_architecture_names_every_folder_and_no_other():
    folders = {"/".join(path.parts[:3]) if len(path.parts) > 3 else str(path.parent) for path in FILES}
    named = set(re.findall(r"^\| `(\w+/[\w/]+)` \|", ARCHITECTURE, re.MULTILINE))
    assert named == folders - {"src", "shim", "tools"}
