"""Reads a table as the tool streams it. src/export/rows/batch.hpp has the layout."""

from collections.abc import Iterator
from typing import IO, NamedTuple

NULL = -(2**63)


class Heading(NamedTuple):
    name: str
    is_text: bool


class Batch(NamedTuple):
    rows: int
    texts: list[str]
    columns: list[bytes]


class TableStream:
    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream

    def _bytes(self, size: int) -> bytes:
        data = self._stream.read(size)
        if len(data) != size:
            raise EOFError("the table is cut short")
        return data

    def _number(self) -> int:
        return int.from_bytes(self._bytes(8), "little")

    def sized_bytes(self) -> bytes:
        return self._bytes(self._number())

    def headings(self) -> list[Heading]:
        return [Heading(self.sized_bytes().decode(), bool(self._number())) for _ in range(self._number())]

    def batches(self, headings: list[Heading]) -> Iterator[Batch]:
        while rows := self._number():
            texts = [self.sized_bytes().decode() for _ in range(self._number())]
            yield Batch(rows, texts, [self._bytes(8 * rows) for _ in headings])
