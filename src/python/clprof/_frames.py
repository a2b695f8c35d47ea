"""DataFrames. Integers stay integers where some are missing, and text is never parsed."""

from typing import IO, Any

from ._batches import NULL, TableStream

try:
    import numpy as np
    import pandas as pd
except ImportError as error:
    raise ImportError("clprof's tables need pandas: pip install 'clprof[pandas]'") from error


def frame_of_stream(stream: IO[bytes]) -> pd.DataFrame:
    table = TableStream(stream)
    headings = table.headings()
    pieces: list[list[Any]] = [[np.empty(0, object if heading.is_text else np.int64)] for heading in headings]
    for batch in table.batches(headings):
        texts = np.array([*batch.texts, None], object)
        for heading, column, data in zip(headings, pieces, batch.columns, strict=True):
            cells = np.frombuffer(data, np.int64)
            column.append(texts[np.maximum(cells, -1)] if heading.is_text else cells)
    columns = {}
    for heading in headings:
        cells = np.concatenate(pieces.pop(0))
        is_text = heading.is_text
        columns[heading.name] = (
            pd.array(cells, "string") if is_text else pd.arrays.IntegerArray(cells, cells == NULL)
        )
    return pd.DataFrame(columns, copy=False)


def frame_of_rows(rows: list[dict[str, Any]]) -> pd.DataFrame:
    def column(values: list[Any]) -> Any:
        is_nested = any(isinstance(value, list | dict) for value in values)
        return pd.Series(values, dtype=object) if is_nested else pd.array(values)

    names = dict.fromkeys(name for row in rows for name in row)
    return pd.DataFrame({name: column([row.get(name) for row in rows]) for name in names})
