"""Links the CUDA headers among pip's build requirements to where tools/dev would unpack them."""

import shutil
import sys
from importlib import metadata
from pathlib import Path


def main(build: Path) -> None:
    folder = build / "cuda-13"
    shutil.rmtree(folder, ignore_errors=True)
    for distribution in metadata.distributions(name="nvidia-cuda-cupti"):
        folder.mkdir()
        (folder / "include").symlink_to(str(distribution.locate_file("nvidia/cu13/include")))
        return


if __name__ == "__main__":
    main(Path(sys.argv[1]))
