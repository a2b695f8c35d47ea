"""Profile OpenCL and CUDA code from Python. Import this before the program's first GPU call."""

from ._library import load_library
from ._recording import EmptyRunWarning, Range, record
from ._recording import Range as range
from ._run import Answer, Run, load
from ._tool import Error, Notice

__all__ = ["Answer", "EmptyRunWarning", "Error", "Notice", "Range", "Run", "load", "range", "record"]

load_library()


def load_ipython_extension(shell: object) -> None:
    from ._magic import register

    register(shell)
