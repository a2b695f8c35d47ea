"""clprof-parquet on pyarrow. src/export/rows/parquet_writer.hpp has the protocol."""

import contextlib
import io
import signal
import sys
from array import array
from itertools import accumulate
from typing import Any

from ._batches import NULL, Batch, Heading, TableStream


def arrays_of(batch: Batch, headings: list[Heading]) -> list[Any]:
    import pyarrow as pa
    import pyarrow.compute as pc

    # All is built from buffers. Given a Python value, pyarrow imports pandas, which takes some 50 MB.
    def integers(data: bytes) -> Any:
        return pa.Array.from_buffers(pa.int64(), len(data) // 8, [None, pa.py_buffer(data)])

    encoded = [text.encode() for text in batch.texts]
    offsets = array("q", accumulate(map(len, encoded), initial=0))
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    texts = pa.Array.from_buffers(pa.large_string(), len(encoded), buffers)
    marker, null = integers(array("q", [NULL]).tobytes())[0], pa.nulls(1, pa.int64())[0]
    arrays = []
    for heading, data in zip(headings, batch.columns, strict=True):
        cells = integers(data)
        cells = pc.if_else(pc.equal(cells, marker), null, cells)
        if heading.is_text:  # a long name is not copied for each row
            used = cells.dictionary_encode()
            cells = pa.DictionaryArray.from_arrays(used.indices, texts.take(used.dictionary))
        arrays.append(cells)
    return arrays


def write_file(table: TableStream) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    path, headings = table.sized_bytes(), table.headings()
    text = pa.dictionary(pa.int32(), pa.large_string())
    schema = pa.schema((name, text if is_text else pa.int64()) for name, is_text in headings)
    # Times and ids never repeat, so a dictionary would only add to them.
    of_text = [name for name, is_text in headings if is_text]
    with (
        open(path, "wb") as file,
        pq.ParquetWriter(
            file, schema, compression="zstd", use_dictionary=of_text, store_schema=False
        ) as writer,
    ):
        for batch in table.batches(headings):
            writer.write_batch(pa.RecordBatch.from_arrays(arrays_of(batch, headings), schema=schema))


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
