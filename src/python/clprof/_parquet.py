"""clprof-parquet on pyarrow. src/export/rows/parquet_writer.hpp has the protocol."""

import contextlib
import io
import signal
import sys
from typing import Any

from ._batches import NULL, Batch, Heading, TableStream


def arrays_of(batch: Batch, headings: list[Heading]) -> list[Any]:
    import pyarrow as pa
    import pyarrow.compute as pc

    texts = pa.array(batch.texts, pa.large_string())
    arrays = []
    for heading, data in zip(headings, batch.columns, strict=True):
        cells = pa.Array.from_buffers(pa.int64(), batch.rows, [None, pa.py_buffer(data)])
        cells = pc.if_else(pc.equal(cells, NULL), None, cells)
        arrays.append(texts.take(cells) if heading.is_text else cells)
    return arrays


def write_file(table: TableStream) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    path, headings = table.sized_bytes(), table.headings()
    schema = pa.schema((name, pa.large_string() if is_text else pa.int64()) for name, is_text in headings)
    # Times and ids never repeat, so a dictionary would only add to them.
    of_text = [name for name, is_text in headings if is_text]
    with (
        open(path, "wb") as file,
        pq.ParquetWriter(
            file, schema, compression="zstd", use_dictionary=of_text, store_schema=False
        ) as writer,
    ):
        for batch in table.batches(headings):
            writer.write_table(pa.table(arrays_of(batch, headings), schema=schema))


def answer(line: str = "") -> None:
    with contextlib.suppress(BrokenPipeError):
        print(line, flush=True)


def main() -> int:
    if sys.argv[1:] != ["--serve"]:
        print("clprof-parquet is run by: clprof convert INPUT --to parquet -o OUT", file=sys.stderr)
        return 2
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        import pyarrow.parquet  # noqa: F401
    except ImportError:
        mend = "pip install 'clprof[parquet]', or if Meson installed clprof, pip install pyarrow"
        answer(f"{sys.executable} lacks pyarrow: {mend}")
        return 1
    answer()
    stream = io.BufferedReader(io.FileIO(sys.stdin.fileno(), closefd=False))
    try:
        while stream.peek(1):
            write_file(TableStream(stream))
            answer()
    except (OSError, EOFError) as error:
        answer(getattr(error, "strerror", None) or str(error))
        return 1
    return 0
