"""Where the tool and the library are that were installed with this package."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

# Under a prefix, and in a build folder.
LAYOUTS = [
    ("bin/clprof", ["lib*/libclprof.so", "lib/*/libclprof.so"]),
    ("tools/clprof/clprof", ["shim/libclprof.so"]),
]
LEVELS_TO_PREFIX = 5


class Installation(NamedTuple):
    tool: Path
    library: Path


@cache
def installation() -> Installation:
    for prefix in list(Path(__file__).absolute().parents)[:LEVELS_TO_PREFIX]:
        for tool, patterns in LAYOUTS:
            for pattern in patterns if (prefix / tool).is_file() else []:
                for library in prefix.glob(pattern):
                    return Installation(prefix / tool, library)
    raise ImportError(f"{Path(__file__).parent}: clprof's tool and library are missing; install clprof again")
