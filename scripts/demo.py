"""Index Fashion-MNIST on a throwaway server, and compare searches with an exact scan."""

from __future__ import annotations

import gzip
import io
import itertools
import statistics
import struct
import time
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
import psycopg2
from numpy.typing import NDArray

from scripts.install import configured_installation

Cursor = Any
Bytes = NDArray[np.uint8]
Neighbour = tuple[int, str, float]

DATA = Path("/usr/share/datasets/fashion-mnist")
LABELS = [
    "T-shirt",
    "Trouser",
    "Pullover",
    "Dress",
    "Coat",
    "Sandal",
    "Shirt",
    "Sneaker",
    "Bag",
    "Boot",
]
DIMENSIONS = 28 * 28
QUERIES = 20
SETTINGS = {"shared_buffers": "512MB", "maintenance_work_mem": "1GB", "max_wal_size": "4GB"}

SEARCH = "SELECT id, label, embedding <-> $1 FROM images {}ORDER BY embedding <-> $1 LIMIT 10"


def read_images(part: str) -> tuple[Bytes, Bytes]:
    """The images and label numbers of the "train" or "t10k" part."""
    images = gzip.decompress((DATA / f"{part}-images-idx3-ubyte.gz").read_bytes())
    labels = gzip.decompress((DATA / f"{part}-labels-idx1-ubyte.gz").read_bytes())
    pixels = np.frombuffer(images, np.uint8, offset=16).reshape(-1, DIMENSIONS)
    return pixels, np.frombuffer(labels, np.uint8, offset=8)


def binary_copy_data(images: Bytes, labels: Bytes) -> io.BytesIO:
    data = io.BytesIO()
    data.write(b"PGCOPY\n\xff\r\n\0" + bytes(8))
    for number, (image, label) in enumerate(zip(images, labels, strict=True)):
        vector = struct.pack(">hh", DIMENSIONS, 0) + image.astype(">f4").tobytes()
        data.write(struct.pack(">h", 3))
        for field in (struct.pack(">i", number), LABELS[label].encode(), vector):
            data.write(struct.pack(">i", len(field)) + field)
    data.write(struct.pack(">h", -1))
    data.seek(0)
    return data


def show_and_run(cursor: Cursor, sql: str, copy_data: io.BytesIO | None = None) -> None:
    print(f"{sql};", end="", flush=True)
    start = time.perf_counter()
    if copy_data:
        cursor.copy_expert(sql, copy_data)
    else:
        cursor.execute(sql)
    print(f"  -- {time.perf_counter() - start:.1f} s")


def load(cursor: Cursor) -> None:
    images, labels = read_images("train")
    print(f"-- {len(images):,} photographs of clothes, each a vector of {DIMENSIONS} pixels")
    show_and_run(cursor, "CREATE EXTENSION annpg")
    show_and_run(cursor, "CREATE TABLE images (id integer, label text, embedding vector(784))")
    show_and_run(cursor, "COPY images FROM STDIN (FORMAT binary)", binary_copy_data(images, labels))
    show_and_run(cursor, "CREATE INDEX ON images USING hnsw (embedding vector_l2_ops, label)")
    show_and_run(cursor, "VACUUM ANALYZE images")


def search(cursor: Cursor, sql: str, queries: Bytes) -> tuple[list[list[Neighbour]], float]:
    """Each query's rows, and the median round trip in milliseconds."""
    cursor.execute(f"PREPARE search (vector) AS {sql}")
    answers, seconds = [], []
    for query in queries:
        vector = str(query.tolist())
        start = time.perf_counter()
        cursor.execute("EXECUTE search (%s)", [vector])
        answers.append(cursor.fetchall())
        seconds.append(time.perf_counter() - start)
    cursor.execute("DEALLOCATE search")
    return answers, 1000 * statistics.median(seconds)


def describe(row: Neighbour | None) -> str:
    return f"{row[0]:>6} {row[1]:<9}{row[2]:>8.1f}" if row else " " * 24


def compare(cursor: Cursor, sql: str, queries: Bytes, first_label: str) -> None:
    print(f"{sql};\n")
    cursor.execute("EXPLAIN (COSTS OFF) " + sql.replace("$1", f"'{queries[0].tolist()}'"))
    scan = next(line for (line,) in cursor.fetchall() if "Scan" in line)
    print(f"  Plan: {scan.lstrip(' ->')}\n")
    found, index_ms = search(cursor, sql, queries)
    cursor.execute("SET enable_indexscan = off")
    truth, exact_ms = search(cursor, sql, queries)
    cursor.execute("RESET enable_indexscan")

    print(f"  Nearest to the first test image ({first_label}): id, label, distance")
    print(f"  {'with the index':>24}    {'enable_indexscan = off':>24}")
    for row, exact_row in itertools.zip_longest(found[0], truth[0]):
        print(f"  {describe(row)}    {describe(exact_row)}")

    recall = statistics.mean(
        len({row[0] for row in rows} & {row[0] for row in exact_rows}) / len(exact_rows)
        for rows, exact_rows in zip(found, truth, strict=True)
    )
    print(f"\n  Over {len(queries)} test images:  recall@10  median latency")
    print(f"  {'with the index':<22}{recall:>9.3f}{index_ms:>13.2f} ms")
    print(f"  {'exact scan':<22}{1:>9.3f}{exact_ms:>13.2f} ms")


def main() -> None:
    images, labels = read_images("t10k")
    queries, first_label = images[:QUERIES], LABELS[labels[0]]
    print("Building annpg and starting a throwaway server...\n", flush=True)
    with (
        configured_installation() as installation,
        installation.cluster(SETTINGS) as server,
        closing(psycopg2.connect(server.dsn())) as connection,
    ):
        connection.autocommit = True
        cursor = connection.cursor()
        load(cursor)
        print("\n-- The ten most similar photographs")
        compare(cursor, SEARCH.format(""), queries, first_label)
        print("\n-- The ten most similar sandals, whatever the query shows")
        compare(cursor, SEARCH.format("WHERE label = 'Sandal' "), queries, first_label)


if __name__ == "__main__":
    main()
