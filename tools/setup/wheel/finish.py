"""Adds to a wheel the libraries that it needs and their licences, and has auditwheel confirm its tag.

`auditwheel repair` would put a Python script in the tool's place, and would miss libunwind, which is only
loaded by name.
"""

import json
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

PLATFORM = "manylinux_2_28_x86_64"
# By the conda-forge package that has them.
BUNDLED = {
    "bzip2": ["libbz2.so.1.0"],
    "elfutils": ["libdw.so.1", "libelf.so.1"],
    "liblzma": ["liblzma.so.5"],
    "libsqlite": ["libsqlite3.so.0"],
    "libunwind": ["libunwind.so.8"],
    "libzlib": ["libz.so.1"],
    "zstd": ["libzstd.so.1"],
}
# Debian's packages whose code is compiled in. Boost's licence asks for no notice with a binary.
COMPILED_IN = [
    "libcli11-dev",
    "libfmt-dev",
    "libiberty-dev",
    "libminizip-dev",
    "libprotozero-dev",
    "libspdlog-dev",
    "nlohmann-json3-dev",
    "opencl-c-headers",
    "rapidjson-dev",
    "robin-map-dev",
]
COMMON_LICENCES = ["Apache-2.0", "GPL-2", "GPL-3", "LGPL-2.1", "LGPL-3"]
INDEX = """The libraries in lib/clprof are conda-forge's builds of those below. Only their search paths are
changed, and their symbol tables removed. Each is a file of its own, which you may replace. The recipe of
each, with the address of its source, is at https://github.com/conda-forge. The source of elfutils, whose
libraries are used under the LGPL, is at https://sourceware.org/elfutils/ftp/.

"""


def run(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


# As DT_RPATH, which an older library on LD_LIBRARY_PATH does not come before.
def set_search_path(binary: Path, path: str) -> None:
    run("strip", "--strip-unneeded", binary)
    run("patchelf", "--remove-rpath", binary)
    if path:
        run("patchelf", "--force-rpath", "--set-rpath", path, binary)


def bundle(prefix: Path, libraries: Path, licences: Path) -> None:
    libraries.mkdir()
    index = INDEX
    for package, names in BUNDLED.items():
        (receipt,) = (prefix / "conda-meta").glob(f"{package}-[0-9]*.json")
        facts = json.loads(receipt.read_text())
        index += f"{package} {facts['version']}: {facts['license']}\n"
        texts = Path(facts["extracted_package_dir"]) / "info/licenses"
        if facts["license"] != "blessing":  # SQLite is in the public domain
            shutil.copytree(texts, licences / package)
        for name in names:
            set_search_path(Path(shutil.copy(prefix / "lib" / name, libraries)), "$ORIGIN")
    for package in COMPILED_IN:
        shutil.copy(f"/usr/share/doc/{package}/copyright", licences / f"{package.removesuffix('-dev')}.txt")
    for name in COMMON_LICENCES:
        shutil.copy(f"/usr/share/common-licenses/{name}", licences)
    (licences / "README.txt").write_text(index)


def check_tag(wheel: Path) -> None:
    report = " ".join(run(sys.executable, "-m", "auditwheel", "show", wheel).split())
    fits = re.search(r'consistent with the following platform tag: "manylinux_2_(\d+)_', report)
    if not fits or int(fits[1]) > 28:
        wheel.unlink()
        sys.exit(f"{wheel.name} is not {PLATFORM}: {report}")


def main(bare: Path, prefix: Path, folder: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        run(sys.executable, "-m", "wheel", "unpack", "--dest", scratch, bare)
        (tree,) = Path(scratch).iterdir()
        (data,), (info,) = tree.glob("*.data"), tree.glob("*.dist-info")
        bundle(prefix, data / "data/lib/clprof", info / "licenses/third-party")
        # The second is where they are before the wheel is installed, for auditwheel.
        set_search_path(data / "scripts/clprof", "$ORIGIN/../lib/clprof:$ORIGIN/../data/lib/clprof")
        set_search_path(data / "data/lib/libclprof.so", "")
        (info / "WHEEL").write_text((info / "WHEEL").read_text().replace("linux_x86_64", PLATFORM))
        run(sys.executable, "-m", "wheel", "pack", "--dest-dir", folder, tree)
    (wheel,) = folder.glob("*.whl")
    check_tag(wheel)
    print(f"{wheel}: {wheel.stat().st_size / 1e6:.1f} MB")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
