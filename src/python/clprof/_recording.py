"""Recording a block of the program, and naming its parts."""

import contextlib
import ctypes
import functools
import os
import warnings
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from pathlib import Path
from typing import Any, TypeVar, cast

from ._library import Edge, load_library
from ._run import Run
from ._tool import Error, Notice

Function = TypeVar("Function", bound=Callable[..., Any])

NO_COMMANDS = (
    "the block gave no work to an OpenCL or CUDA device. Work that child processes did is not part of it. "
    "If there should have been some, `clprof doctor` says what can be recorded here"
)


class EmptyRunWarning(Notice):
    """A recorded block had no commands."""


def edge_from(function: Callable[[object], object]) -> Edge:
    edge = Edge()
    function(ctypes.byref(edge))
    if edge.problem:
        raise Error(f"cannot record: {edge.problem.decode()}")
    return edge


@contextlib.contextmanager
def record() -> Iterator[Run]:
    """Gives the run of this block alone. Each end of the block waits for the work on the devices."""
    functions, _, problem = load_library()
    if problem or not functions:
        raise Error(problem)
    run = Run()
    first = edge_from(functions.clprof_begin_block)
    try:
        yield run
    finally:
        last = edge_from(functions.clprof_end_block)
        if last.log:  # not in a child that was forked inside the block
            run.paths = [Path(os.fsdecode(last.log))]
            run.filters = {"from_": f"{first.time}ns", "until": f"{last.time}ns", "launched": True}
    if run.paths and last.commands == first.commands and not has_commands(run):
        warnings.warn(NO_COMMANDS, EmptyRunWarning, stacklevel=3)


def has_commands(run: Run) -> bool:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "no command matches")
        return bool(run.info()["launched"])


# The ids of the ranges that this thread or task is in, innermost last.
open_ranges: ContextVar[tuple[tuple["Range", int], ...]] = ContextVar("clprof ranges", default=())


class Range:
    """Names the work inside a `with` block, or inside each call of a function."""

    def __init__(self, name: str) -> None:
        if not isinstance(name, str):
            raise TypeError('a range needs a name, as in clprof.range("assemble")')
        self._name = name.replace("\0", "\\0").encode(errors="backslashreplace")
        self._functions = load_library().quick_functions

    def __enter__(self) -> None:
        if self._functions:
            open_ranges.set((*open_ranges.get(), (self, self._functions.clprof_begin_range(self._name))))

    def __exit__(self, *exception: object) -> None:
        # Generators may leave their ranges in any order.
        ranges = open_ranges.get()
        for place in reversed(range(len(ranges))):
            if ranges[place][0] is self and self._functions:
                self._functions.clprof_end_range(ranges[place][1])
                open_ranges.set(ranges[:place] + ranges[place + 1 :])
                return

    def __call__(self, function: Function) -> Function:
        import inspect

        def call(*arguments: Any, **keywords: Any) -> Any:
            with self:
                return function(*arguments, **keywords)

        def generate(*arguments: Any, **keywords: Any) -> Any:
            with self:
                return (yield from function(*arguments, **keywords))

        async def await_call(*arguments: Any, **keywords: Any) -> Any:
            with self:
                return await function(*arguments, **keywords)

        wrapper: Callable[..., Any] = call
        if inspect.isgeneratorfunction(function):
            wrapper = generate
        elif inspect.iscoroutinefunction(function):
            wrapper = await_call
        return cast(Function, functools.wraps(function)(wrapper))
