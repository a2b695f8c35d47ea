"""A run, and the questions that the tool answers about it."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from . import _html
from ._tool import Error, Result, ask, flags, warn_of

if TYPE_CHECKING:
    from pandas import DataFrame

AnyPath = str | os.PathLike[str]


class Answer(dict[str, Any]):
    """The fields of the tool's JSON. It prints as the tool's text."""

    def __init__(self, fields: dict[str, Any], text: Callable[[], str]) -> None:
        super().__init__(fields)
        self._text = text

    def __repr__(self) -> str:
        return self._text().rstrip()

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(repr(self))


class Run:
    """Logs, or a part of them. Each method takes the options of the tool's command as keywords."""

    def __init__(self, paths: Sequence[AnyPath] = (), **filters: object) -> None:
        self.paths = [Path(path).absolute() for path in paths]
        self.filters = filters

    def commands(self, **options: object) -> DataFrame:
        """A row for each kernel, copy and other piece of a device's work, with the CSV's columns."""
        return self._table("commands", options)

    def calls(self, **options: object) -> DataFrame:
        """A row for each of the host's calls that launched, waited, built or allocated."""
        return self._table("calls", options)

    def ranges(self, **options: object) -> DataFrame:
        """A row for each range and mark."""
        return self._table("ranges", options)

    def allocations(self, **options: object) -> DataFrame:
        """A row for each allocation and release of a device's memory."""
        return self._table("allocations", options)

    def summary(self, by: str | None = None, **options: object) -> DataFrame:
        """The rows of `clprof summary`. Its other fields are in the frame's `attrs`."""
        from ._frames import frame_of_rows

        fields = dict(self._answer("summary", {"by": by} | options))
        frame = frame_of_rows(fields.pop("rows"))
        frame.attrs.update(fields)
        return frame

    def explain(self, **options: object) -> Answer:
        """Where the wall time went, and what to change."""
        return self._answer("explain", options)

    def forecast(self, **options: object) -> Answer:
        """How long the run would take after a change, such as speed_up="name:gemm*=2"."""
        return self._answer("forecast", options)

    def memory(self, **options: object) -> Answer:
        """Who held the device's memory: by line, or as in by="role"."""
        return self._answer("memory", options)

    def info(self, **options: object) -> Answer:
        """What was recorded, and whether it is complete."""
        return self._answer("info", options)

    def convert(self, output: AnyPath, **options: object) -> None:
        """Writes a file in the format that its name tells: .csv, .nvvp, .pftrace, .parquet and so on."""
        warn_of(self._text("convert", {"output": os.fspath(output)} | options)[1], depth=2)

    def report(self, output: AnyPath, **options: object) -> None:
        """Writes the whole report as one web page."""
        warn_of(self._text("report", {"output": os.fspath(output)} | options)[1], depth=2)

    def __repr__(self) -> str:
        words = [repr(str(path)) for path in self.paths]
        words += (f"{name}={value!r}" for name, value in self.filters.items())
        return f"clprof.load({', '.join(words)})" if self.paths else "<a run that is being recorded>"

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(self._text("summary", {})[0].rstrip() if self.paths else repr(self))

    def _repr_html_(self) -> str | None:
        if not self.paths:
            return None
        summary, notices = self._text("summary", {"by": "line"})
        explanation = json.loads(self._text("explain", {"format": "json"})[0])
        return _html.overview(summary, explanation, self._text("report", {"output": "-"})[0], notices)

    def _ask(
        self, command: str, options: dict[str, object], read: Callable[[IO[bytes]], Result]
    ) -> tuple[Result, list[str]]:
        if not self.paths:
            raise Error("this run is still being recorded; use it after its `with` block")
        return ask([command, *flags(self.filters | options), *map(str, self.paths)], read)

    def _text(self, command: str, options: dict[str, object]) -> tuple[str, list[str]]:
        return self._ask(command, options, lambda stream: stream.read().decode(errors="replace"))

    def _answer(self, command: str, options: dict[str, object]) -> Answer:
        text, notices = self._text(command, options | {"format": "json"})
        warn_of(notices, depth=3)
        return Answer(json.loads(text), lambda: self._text(command, options)[0])

    def _table(self, table: str, options: dict[str, object]) -> DataFrame:
        from ._frames import frame_of_stream

        frame, notices = self._ask(
            "convert", options | {"table": table, "to": "batches", "output": "-"}, frame_of_stream
        )
        warn_of(notices, depth=3)
        return frame


def load(*inputs: AnyPath, **filters: object) -> Run:
    """Any files or folders that the tool reads, or with none, the newest run in the current folder."""
    paths = [str(Path(each).absolute()) for each in inputs]
    text, _ = ask(["info", "--format=json", *flags(filters), *paths], lambda stream: stream.read())
    return Run(paths or list(dict.fromkeys(log["path"] for log in json.loads(text)["logs"])), **filters)
