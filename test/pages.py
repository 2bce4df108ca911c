"""The pages of items and items_index: saved, edited, followed through WAL, and put back."""

import struct
from contextlib import contextmanager
from pathlib import Path

import numpy as np

PAGE_SIZE = 8192
SEGMENT_SIZE = 16 << 20
RELATIONS = {"items": "TABLE", "items_index": "INDEX"}

# As in src/storage/format.h.
LABEL = 24
PAYLOAD = 64
ROWS, OVERFLOW, CODES, CENTRES, TIDMAP, STEERING, CODEBOOKS, LINKS = 0, 1, 2, 3, 4, 5, 6, 8
META, DIRECTORY = 0x100, 0x101
WRITING, LIVE, RETIRED, FREE = 1, 2, 3, 4
COUNTERS = """nodes entry first_free free_nodes centres codebooks overflow_pages
    directory directory_height vacuum_cycle unchecked_changes"""
META_FIELDS = [
    ("magic", "u4"),
    ("before_capacity", "V30"),
    ("link_capacity", "u2"),
    ("before_subvectors", "V6"),
    ("subvectors", "u2"),
    ("column_widths", "u1", 36),
    ("base_extents", "V128"),
    ("counters", [(name, "u4") for name in COUNTERS.split()]),
]


class IndexFile:
    """A copy of an index's bytes. The arrays that it hands out are views that can be written."""

    def __init__(self, data):
        self.data = bytearray(data)

    def array(self, block, offset, dtype, count=1):
        return np.frombuffer(self.data, dtype, count, block * PAGE_SIZE + offset)

    def blocks(self):
        """The block of each (family, number)."""
        return {
            struct.unpack_from("=HI", self.data, block * PAGE_SIZE + LABEL + 2): block
            for block in range(len(self.data) // PAGE_SIZE)
        }

    @property
    def meta(self):
        return self.array(0, PAYLOAD, META_FIELDS)[0]

    @property
    def counters(self):
        return self.meta["counters"]

    def rows(self, family, number):
        """The columns of a row page or an overflow page."""
        key_size = int(self.meta["column_widths"].sum())
        slots = (PAGE_SIZE - PAYLOAD) // (19 + key_size) // 8 * 8
        columns = [("hashes", "u8", slots), ("twins", "u4", slots), ("tids", "u2", (slots, 3))]
        columns += [("states", "u1", slots), ("keys", "u1", (slots * key_size,))]
        return self.array(self.blocks()[family, number], PAYLOAD, columns)[0]

    def chain(self, family, number):
        label = [("next", "u4"), ("fill", "u4")]
        return self.array(self.blocks()[family, number], LABEL + 8, label)[0]

    def lists(self, layer, number=0):
        """The lists of a page that has no codes."""
        capacity = int(self.meta["link_capacity"])
        record = np.dtype([("count", "u2"), ("flags", "u2"), ("targets", "u4", capacity)])
        count = (PAGE_SIZE - PAYLOAD) // record.itemsize
        return self.array(self.blocks()[LINKS + layer, number], PAYLOAD, record, count)

    def payload(self, family, number, dtype):
        count = (PAGE_SIZE - PAYLOAD) // np.dtype(dtype).itemsize
        return self.array(self.blocks()[family, number], PAYLOAD, dtype, count)


class Files:
    """Swaps the files of the table and its index under a running server."""

    def __init__(self, db):
        self.db = db
        db.execute("SET allow_in_place_tablespaces = on; SET ignore_checksum_failure = on")
        db.execute("SET client_min_messages = error")
        self.spaces = [f"{db.dbname}_spare", "pg_default"]
        db.execute(f"CREATE TABLESPACE {self.spaces[0]} LOCATION ''")
        self.frozen_xid = db.value("SELECT relfrozenxid FROM pg_class WHERE relname = 'items'")

    def path(self, relation):
        return self.db.cluster.datadir / self.db.value("SELECT pg_relation_filepath(%s)", relation)

    def save(self):
        self.db.execute("CHECKPOINT")
        return {relation: self.path(relation).read_bytes() for relation in RELATIONS}

    def restore(self, files):
        """A relation that has just moved to another tablespace has no page in shared buffers."""
        self.db.execute("TRUNCATE items")
        for relation, kind in RELATIONS.items():
            self.db.execute(f"ALTER {kind} {relation} SET TABLESPACE {self.spaces[0]}")
            self.path(relation).write_bytes(files[relation])
        self.spaces.reverse()
        self.db.execute(
            "UPDATE pg_class SET relfrozenxid = %s WHERE relname = 'items'", self.frozen_xid
        )

    @contextmanager
    def history(self, keep=lambda number: True):
        """Give the files as a crash would leave them after each change to the index.

        Under wal_consistency_checking, a record holds its pages as replay must leave them.
        """
        db = self.db
        states = [self.save()]
        names = {db.value("SELECT pg_relation_filenode(%s)", name): name for name in RELATIONS}
        position = "SELECT (pg_current_wal_insert_lsn() - '0/0')::bigint"
        start = db.value(position)
        db.execute("SET wal_consistency_checking = 'all'")
        yield states
        db.execute("RESET wal_consistency_checking")
        end = db.value(position)
        db.execute("SELECT pg_logical_emit_message(true, 'flush', '')")

        state, changes = states[0], 0
        for record in _records(_read_wal(db.cluster.datadir / "pg_wal", start, end)):
            before, state = state, dict(state)
            for filenode, block, page in _images(record):
                if name := names.get(filenode):
                    data = state[name].ljust(block * PAGE_SIZE, b"\0")
                    state[name] = data[: block * PAGE_SIZE] + page + data[(block + 1) * PAGE_SIZE :]
            if state["items_index"] != before["items_index"]:
                changes += 1
                if keep(changes):
                    states.append(state)
            elif states[-1] is before:
                states[-1] = state


def _read_wal(directory: Path, start, end):
    """The WAL between two positions, without its page headers."""
    pieces = []
    for page in range(start - start % PAGE_SIZE, end, PAGE_SIZE):
        header = 24 if page % SEGMENT_SIZE else 40
        first = max(start, page + header)
        name = f"{1:08X}{page >> 32:08X}{page % (1 << 32) // SEGMENT_SIZE:08X}"
        with (directory / name).open("rb") as segment:
            segment.seek(first % SEGMENT_SIZE)
            pieces.append(segment.read(min(end, page + PAGE_SIZE) - first))
    return b"".join(pieces)


def _records(wal):
    position = 0
    while position < len(wal):
        (length,) = struct.unpack_from("=I", wal, position)
        yield wal[position : position + length]
        position += (length + 7) // 8 * 8


def _images(record):
    """The (filenode, block, page) of a record's images of main forks: see xlogrecord.h."""
    has_image, same_relation, last_block_id = 0x10, 0x80, 32
    position, payload = 24, 0
    blocks = []

    def take(layout):
        nonlocal position
        position += struct.calcsize(layout)
        return struct.unpack_from(layout, record, position - struct.calcsize(layout))

    while position + payload < len(record):
        (block_id,) = take("=B")
        if block_id > last_block_id:
            (value,) = take({255: "=B", 254: "=I", 253: "=H", 252: "=I"}[block_id])
            payload += value if block_id >= 254 else 0
            continue
        flags, data_size = take("=BH")
        size, hole, _ = take("=HHB") if flags & has_image else (0, 0, 0)
        if not flags & same_relation:
            *_, filenode = take("=III")
        (block,) = take("=I")
        if size and flags & 0x0F == 0:
            blocks.append((filenode, block, payload, size, hole))
        payload += size + data_size

    for filenode, block, offset, size, hole in blocks:
        image = record[position + offset :][:size]
        yield filenode, block, image[:hole] + bytes(PAGE_SIZE - size) + image[hole:]
