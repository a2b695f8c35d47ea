"""Reads a log's sites as docs/log-format.md describes them, for the flags that no table shows."""

import struct
from types import SimpleNamespace

UNTIMED, SAMPLED = 2, 32
SLOT, FILE_HEADER, CHUNK_HEADER = 65536, 128, 32
STRING, SITE = 2, 5


def varint(stream):
    value = shift = 0
    while (byte := next(stream)) >= 0x80:
        value, shift = value | (byte & 0x7F) << shift, shift + 7
    return value | byte << shift


def sized(stream):
    return bytes(next(stream) for _ in range(varint(stream)))


def fields(body):
    stream, found = iter(body), {}
    for key in stream:
        found[key >> 1] = sized(stream) if key & 1 else varint(stream)
    return found


def definitions(data):
    for start in (FILE_HEADER, *range(SLOT, len(data), SLOT)):
        writer, size = struct.unpack_from("<4xI16xI", data, start)
        stream = iter(data[start + CHUNK_HEADER :][: size if writer == 0 else 0])
        for _ in stream:
            yield varint(stream), fields(sized(stream))


def command_sites(log):
    """In the order of their first use."""
    records = list(definitions(log.read_bytes()))
    strings = {each[1]: each.get(3, b"").decode() for tag, each in records if tag == STRING}
    return [
        SimpleNamespace(call=strings[each[4]], name=strings.get(each.get(5)), flags=each.get(7, 0))
        for tag, each in records
        if tag == SITE and each.get(3, 0) < 32
    ]
