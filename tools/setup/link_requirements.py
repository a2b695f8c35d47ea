"""Links pip's build requirements into a build folder, where tools/dev would have unpacked them."""

import shutil
import sys
from importlib import metadata
from pathlib import Path


def located(distribution: str, path: str) -> Path | None:
    try:
        found = Path(str(metadata.distribution(distribution).locate_file(path)))
    except metadata.PackageNotFoundError:
        return None
    return found if found.exists() else None


def link(place: Path, target: Path) -> None:
    place.parent.mkdir(parents=True, exist_ok=True)
    place.symlink_to(target)


def link_cuda(folder: Path) -> None:
    if headers := located("nvidia-cuda-cupti", "nvidia/cu13/include"):
        link(folder / "include", headers)


def link_arrow(folder: Path) -> None:
    if not (package := located("pyarrow", "pyarrow")):
        return
    link(folder / "include", package / "include")
    libraries = [path for name in ("arrow", "parquet") for path in package.glob(f"lib{name}.so.*")]
    for library in libraries:
        link(folder / "lib" / library.name, library)
    (folder / "libraries.txt").write_text("".join(f"{library.name}\n" for library in libraries))
    for name in ("LICENSE.txt", "NOTICE.txt"):
        link(folder / name, next(package.parent.glob(f"pyarrow-*.dist-info/**/{name}")))


def main(build: Path) -> None:
    for name, fill in (("cuda-13", link_cuda), ("arrow", link_arrow)):
        shutil.rmtree(build / name, ignore_errors=True)
        fill(build / name)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
