"""Vectors and rows in PostgreSQL's wire formats."""

import struct
from collections.abc import Mapping

import numpy as np

from bench.cache import Array

COPY_HEADER = b"PGCOPY\n\xff\r\n\0" + bytes(8)
COPY_TRAILER = b"\xff\xff"


def _big_endian(floats: Array) -> Array:
    return floats.astype(">f2" if floats.dtype == np.float16 else ">f4")


def binary_vector(vector: Array) -> bytes:
    """Half-precision floats make a halfvec."""
    return struct.pack(">hh", len(vector), 0) + _big_endian(vector).tobytes()


def binary_bits(bits: Array) -> bytes:
    return struct.pack(">i", len(bits)) + np.packbits(bits).tobytes()


def binary_sparsevec(entries: Mapping[int, float], dimensions: int) -> bytes:
    count = len(entries)
    return struct.pack(f">3i{count}i{count}f", dimensions, count, 0, *entries, *entries.values())


def text_vector(vector: Array) -> str:
    return "[" + ",".join(vector.astype(str)) + "]"


def _field_bytes(column: Array) -> Array:
    """One row of bytes for each value: an integer, boolean, vector or ready-made string."""
    if column.ndim == 2:
        header = np.tile(np.array([column.shape[1], 0], ">i2"), (len(column), 1))
        return np.hstack([header.view(np.uint8), _big_endian(column).view(np.uint8)])
    if column.dtype.kind == "i":
        column = column.astype(">i4")
    return np.ascontiguousarray(column).view(np.uint8).reshape(len(column), -1)


def copy_rows(columns: Mapping[str, Array]) -> bytes:
    """Encode rows for a binary COPY, without its header and trailer."""
    fields = [_field_bytes(column) for column in columns.values()]

    def repeated(constant: bytes) -> Array:
        return np.tile(np.frombuffer(constant, np.uint8), (len(fields[0]), 1))

    parts = [repeated(struct.pack(">h", len(fields)))]
    for field in fields:
        parts += [repeated(struct.pack(">i", field.shape[1])), field]
    return np.hstack(parts).tobytes()
