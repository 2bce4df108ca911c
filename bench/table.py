"""A data set loaded for one engine, as the table "items" in a database of its own."""

from __future__ import annotations

import json
import time
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import psycopg
from psycopg import sql

from bench import filters, wire
from bench.cache import Array, Figures, progress
from bench.client import Client
from bench.datasets import Dataset
from scripts.cluster import Cluster
from scripts.install import ROOT

Connection: TypeAlias = psycopg.Connection[tuple[Any, ...]]

EXTENSIONS = {"annpg": "annpg", "pgvector": "vector"}
# pgvector's planner can prefer a far slower sort, and sizes a parallel build by heap pages,
# which TOAST keeps few. annpg gets no such help.
SESSION_OPTIONS = {
    "annpg": "",
    "pgvector": "-c enable_seqscan=off -c min_parallel_table_scan_size=0",
}
ROWS_PER_COPY = 20_000


def copy_in(connection: Connection, columns: Mapping[str, Array]) -> None:
    names = sql.SQL(", ").join(map(sql.Identifier, columns))
    statement = sql.SQL("COPY items ({}) FROM STDIN (FORMAT binary)").format(names)
    with connection.cursor().copy(statement) as copy:
        copy.write(wire.COPY_HEADER)
        for at in range(0, len(columns["id"]), ROWS_PER_COPY):
            part = {name: values[at : at + ROWS_PER_COPY] for name, values in columns.items()}
            copy.write(wire.copy_rows(part))
        copy.write(wire.COPY_TRAILER)


def scalar(connection: Connection, query: str, *parameters: object) -> Any:
    row = connection.execute(query, parameters).fetchone()
    return row and row[0]


def timed(connection: Connection, statement: str | sql.Composed) -> float:
    start = time.perf_counter()
    connection.execute(statement)
    return time.perf_counter() - start


def _with_clause(options: Mapping[str, object] | None) -> sql.Composable:
    if not options:
        return sql.SQL("")
    pairs = (sql.SQL("{} = {}").format(sql.Identifier(n), value) for n, value in options.items())
    return sql.SQL(" WITH ({})").format(sql.SQL(", ").join(pairs))


@dataclass
class Table:
    server: Cluster
    engine: str
    dataset: Dataset
    scratch: bool = False
    _opened: bool = False

    @property
    def database(self) -> str:
        return "scratch" if self.scratch else f"{self.engine}_{self.dataset.name}"

    @property
    def conninfo(self) -> str:
        return f"{self.server.dsn(self.database)} options='{SESSION_OPTIONS[self.engine]}'"

    def connect(self) -> Connection:
        return psycopg.connect(self.conninfo, autocommit=True, prepare_threshold=None)

    def client(self, core: int = -1) -> Client:
        return Client(self.conninfo, self.server.client_env, core)

    def execute(self, statement: str) -> None:
        with self.connect() as connection:
            connection.execute(statement)

    def scalar(self, query: str) -> Any:
        with self.connect() as connection:
            return scalar(connection, query)

    def index(self) -> Figures:
        """Build the default index unless it exists, and return the figures of its build."""
        self._open()
        recorded = self.scalar("SELECT obj_description(to_regclass('ann'), 'pg_class')")
        return json.loads(recorded) if recorded else self.build_index()

    def build_index(
        self,
        keys: Sequence[str] = (),
        settings: Mapping[str, object] | None = None,
        method: str = "hnsw",
        options: Mapping[str, object] | None = None,
    ) -> Figures:
        """Replace the vector index, which is named "ann"."""
        progress(f"{self.engine}, {self.dataset.name}: CREATE INDEX")
        opclass = f"{self.dataset.sql_type}_{self.dataset.metric.name}_ops"
        columns = sql.SQL(", ").join([sql.SQL(f"embedding {opclass}"), *map(sql.Identifier, keys)])
        rows, dimensions = self.dataset.base.shape
        # pgvector needs its whole graph to fit, but also spends time on memory that it leaves.
        ample_mb = (
            64 + (rows * (4 * dimensions + 1000) >> 20) if self.engine == "pgvector" else 1024
        )
        defaults = {"maintenance_work_mem": f"{ample_mb}MB", "synchronous_commit": "on"}
        with self.connect() as connection:
            connection.execute("DROP INDEX IF EXISTS ann")
            self.prewarm()
            for name, value in {**defaults, **(settings or {})}.items():
                scalar(connection, "SELECT set_config(%s, %s, false)", name, str(value))
            create = sql.SQL("CREATE INDEX ann ON items USING {} ({})")
            create_index = create.format(sql.Identifier(method), columns) + _with_clause(options)
            figures = {"seconds": timed(connection, create_index), "bytes": self.index_bytes()}
            connection.execute(sql.SQL("COMMENT ON INDEX ann IS {}").format(json.dumps(figures)))
            connection.execute("CHECKPOINT")
        return figures

    def index_bytes(self) -> int:
        return int(self.scalar("SELECT pg_relation_size('ann')"))

    def drop_btrees(self) -> None:
        """Leave the vector index as the only one that a write has to maintain."""
        self.execute(f"DROP INDEX {', '.join(filters.BTREE_COLUMNS)}")

    def prewarm(self) -> None:
        self.execute(
            "SELECT pg_prewarm(oid) FROM pg_class WHERE relkind IN ('r', 'i', 't')"
            " AND oid >= 'items'::regclass"
        )

    @contextmanager
    def copy(self) -> Iterator[Table]:
        """A copy of the database, index and all, that may be changed."""
        self._open()
        with self._scratch(self.dataset, self.database) as table:
            yield table

    @contextmanager
    def empty(self, dataset: Dataset) -> Iterator[Table]:
        """A temporary table with no rows and only the id and vector columns."""
        with self._scratch(dataset, "template0") as table:
            table._create_table()
            yield table

    @contextmanager
    def _scratch(self, dataset: Dataset, template: str) -> Iterator[Table]:
        table = Table(self.server, self.engine, dataset, scratch=True)
        with self._administer() as admin:
            table._create(admin, template)
        yield table
        with self._administer() as admin:
            admin.execute("DROP DATABASE scratch (FORCE)")

    def _administer(self) -> Connection:
        return psycopg.connect(self.server.dsn(), autocommit=True)

    def _open(self) -> None:
        """Load the rows unless an earlier run did. Only pgvector's index outlives a run."""
        if self.scratch or self._opened:
            return
        stamp = self._stamp()
        with self._administer() as admin:
            comment = "SELECT shobj_description(oid, 'pg_database') FROM pg_database"
            if scalar(admin, f"{comment} WHERE datname = %s", self.database) != stamp:
                self._create(admin)
                self._load()
                name = sql.Identifier(self.database)
                admin.execute(sql.SQL("COMMENT ON DATABASE {} IS {}").format(name, stamp))
        if self.engine == "annpg":
            self.execute("DROP INDEX IF EXISTS ann")
        self._opened = True

    def _stamp(self) -> str:
        """Changes when the stored database no longer matches the rows or the extension."""
        content = self.dataset.base[:100].tobytes() + filters.COLUMNS.encode()
        if self.engine == "annpg":
            content += b"".join(part.read_bytes() for part in sorted(ROOT.glob("sql/parts/*.sql")))
        return f"{zlib.crc32(content):08x}"

    def _create(self, admin: Connection, template: str = "template0") -> None:
        names = sql.Identifier(self.database), sql.Identifier(template)
        admin.execute(sql.SQL("DROP DATABASE IF EXISTS {} (FORCE)").format(names[0]))
        admin.execute(sql.SQL("CREATE DATABASE {} TEMPLATE {} STRATEGY file_copy").format(*names))

    def _create_table(self, *columns: str) -> None:
        vector = f"embedding {self.dataset.sql_type}({self.dataset.base.shape[1]})"
        self.execute(f"CREATE EXTENSION pg_prewarm; CREATE EXTENSION {EXTENSIONS[self.engine]}")
        self.execute(f"CREATE TABLE items ({', '.join(['id int', *columns, vector])})")

    def _load(self) -> None:
        progress(f"{self.engine}, {self.dataset.name}: loading {len(self.dataset.base):,} rows")
        self._create_table(filters.COLUMNS)
        rows = {"id": np.arange(len(self.dataset.base)), "embedding": self.dataset.base}
        with self.connect() as connection:
            copy_in(connection, rows | filters.attributes(self.dataset))
            for column in filters.BTREE_COLUMNS:
                connection.execute(f"CREATE INDEX {column} ON items ({column})")
            connection.execute("VACUUM (FREEZE, ANALYZE) items")
            connection.execute("CHECKPOINT")
