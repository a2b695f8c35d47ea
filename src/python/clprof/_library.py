"""libclprof.so in this process. shim/api/python.cpp is the other end."""

import ctypes
import os
from functools import cache
from typing import NamedTuple

from ._places import installation


class Edge(ctypes.Structure):
    _fields_ = (
        ("time", ctypes.c_uint64),
        ("commands", ctypes.c_uint64),
        ("log", ctypes.c_char_p),
        ("problem", ctypes.c_char_p),
    )


class Library(NamedTuple):
    # The second keeps the GIL, which is cheaper for a short call.
    functions: ctypes.CDLL | None
    quick_functions: ctypes.PyDLL | None
    # Why nothing can be recorded, and what to do about it.
    problem: str | None


TOO_LATE = (
    "clprof was imported after this process first used OpenCL, so it cannot see the calls. Put "
    "`import clprof` (in a notebook, `%load_ext clprof`) before the first OpenCL call and start again "
    "(restart the kernel), or start the program with `clprof run --start api -- python ...`"
)


def already_loaded() -> ctypes.CDLL | None:
    try:
        return ctypes.CDLL("libclprof.so", os.RTLD_NOLOAD)
    except OSError:
        return None


@cache
def load_library() -> Library:
    """It sleeps until `record` wakes it. If it cannot be had, logs can still be read."""
    functions = already_loaded()
    is_ours_to_load = functions is None
    if functions is None:
        # Not in os.environ, which does not have the library's own variables either.
        os.putenv("CLPROF_ON_DEMAND", "1")
        try:
            functions = ctypes.CDLL(str(installation().library), os.RTLD_GLOBAL)
        except OSError as error:
            return Library(
                None, None, f"{error}. Start the program with `clprof run --start api -- python ...`"
            )
    if not hasattr(functions, "clprof_begin_block"):
        return Library(None, None, f"an older libclprof.so is preloaded; preload {installation().library}")
    quick = ctypes.PyDLL("libclprof.so", handle=functions._handle)
    quick.clprof_begin_range.argtypes = [ctypes.c_char_p]
    quick.clprof_begin_range.restype = ctypes.c_uint64
    quick.clprof_end_range.argtypes = [ctypes.c_uint64]
    functions.clprof_has_opencl_started.restype = ctypes.c_bool
    is_late = is_ours_to_load and functions.clprof_has_opencl_started()
    return Library(functions, quick, TOO_LATE if is_late else None)
