"""Runs the tool, and turns what it says into exceptions and warnings."""

import os
import subprocess
import tempfile
import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import IO, TypeVar

from ._places import installation

Result = TypeVar("Result")


class Error(RuntimeError):
    """clprof could not do what was asked. The message says why."""


class Notice(UserWarning):
    """Something that the reader of a result should know, such as that a log has gaps."""


def flags(options: Mapping[str, object]) -> list[str]:
    """`step_range="a"` is --step-range=a, True is a bare flag, and a list repeats its flag."""
    words = []
    for name, given in options.items():
        flag = "--" + name.rstrip("_").replace("_", "-")
        for value in given if isinstance(given, list | tuple) else [given]:
            if value is not None and value is not False:
                words.append(flag if value is True else f"{flag}={value}")
    return words


def ask(arguments: Iterable[str], read: Callable[[IO[bytes]], Result]) -> tuple[Result, list[str]]:
    """What `read` makes of the tool's output, and the tool's notices."""
    command = [str(installation().tool), *arguments]
    with (
        tempfile.TemporaryFile() as errors,
        subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=errors, env=os.environ
        ) as tool,
    ):
        assert tool.stdout
        try:
            results = [read(tool.stdout)]
        except EOFError:
            results = []
        except BaseException:
            tool.terminate()
            raise
        status = tool.wait()
        errors.seek(0)
        said = [line.removeprefix("clprof: ") for line in errors.read().decode(errors="replace").splitlines()]
    if status != 0 or not results:
        raise Error("\n".join(said) or f"the tool ended with status {status}")
    return results[0], said


def warn_of(notices: Iterable[str], depth: int) -> None:
    for notice in notices:
        warnings.warn(notice, Notice, stacklevel=depth + 1)
