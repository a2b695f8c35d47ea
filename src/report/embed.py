#!/usr/bin/env python3
"""Usage: embed.py OUT.cpp REPORT.html CHANGE.html [FILE...]. Writes the two pages as C++ strings.

The parts, style sheets and scripts that a page names are put inside it, and its Content-Security-Policy gets
their digests, so that nothing else can run. The other files are named only for the build to depend on.
"""

import base64
import hashlib
import re
import sys
from pathlib import Path

LINKS = {
    "style": re.compile(r'<link rel="stylesheet" href="([^"]+)">'),
    "script": re.compile(r'<script src="([^"]+)"></script>'),
}
PART = re.compile(r"@(\w+\.html)@\n")
BYTES_PER_LINE = 64


def with_files_inside(page: str, tag: str, folder: Path) -> str:
    digests = []

    def inline(link: re.Match[str]) -> str:
        text = "\n" + (folder / link[1]).read_text(encoding="utf-8")
        if re.search(rf"</{tag}|<!--", text, re.IGNORECASE):
            sys.exit(f"{link[1]}: has text that would end its <{tag}> element")
        digests.append(f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'")
        return f"<{tag}>{text}</{tag}>"

    return LINKS[tag].sub(inline, page).replace(f"@{tag}-digests@", " ".join(digests))


def definition(name: str, text: str) -> str:
    data = text.encode()
    lines = (data[at : at + BYTES_PER_LINE] for at in range(0, len(data), BYTES_PER_LINE))
    literal = "\n".join('"' + "".join(f"\\{byte:03o}" for byte in line) + '"' for line in lines)
    return f"const std::string_view clprof::report::{name}(\n{literal}, {len(data)});\n"


def assembled(template: Path) -> str:
    folder = template.parent
    page = PART.sub(
        lambda part: (folder / part[1]).read_text(encoding="utf-8"), template.read_text(encoding="utf-8")
    )
    for tag in LINKS:
        page = with_files_inside(page, tag, folder)
    return page


def main() -> None:
    output, report, change, *_ = map(Path, sys.argv[1:])
    definitions = ""
    for name, template in ("kPage", report), ("kChangePage", change):
        before, after = assembled(template).split("@data@")
        definitions += definition(f"{name}BeforeData", before) + definition(f"{name}AfterData", after)
    output.write_text('#include "report/page.hpp"\n' + definitions, encoding="ascii")


if __name__ == "__main__":
    main()
