"""A server with make install-compat, and data that every client loads in its own way."""

import itertools
from dataclasses import dataclass

import numpy as np
import pytest
from sqlalchemy import URL

from scripts.cluster import PORT, SUPERUSER, Cluster, wait_until
from scripts.install import configured_installation

ROWS = 3000
DIMENSIONS = 48
GROUPS = 10
K = 10

database_numbers = itertools.count()


@dataclass
class Database:
    server: Cluster
    name: str

    @property
    def dsn(self):
        return self.server.dsn(self.name)

    def url(self, driver):
        query = {"host": str(self.server.directory), "port": str(PORT)}
        return URL.create(f"postgresql+{driver}", SUPERUSER, database=self.name, query=query)

    def psql(self, sql):
        return self.server.psql(sql, self.name)

    def assert_index_served(self, searches):
        """Disconnects the clients, since a session hands in its counts when it ends."""
        others = (
            "FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"
        )
        self.psql(f"SELECT pg_terminate_backend(pid) {others}")
        wait_until(lambda: self.psql(f"SELECT count(*) {others}") == "0", "the clients to leave")
        scans = self.psql(
            "SELECT sum(idx_scan) FROM pg_stat_user_indexes JOIN pg_class c ON c.oid = indexrelid"
            " JOIN pg_am a ON a.oid = relam WHERE amname IN ('hnsw', 'ivfflat')"
        )
        assert int(scans) == searches


class Data:
    """Row i has vectors[i] and is in group i % GROUPS. Halves hold every value exactly."""

    def __init__(self):
        rng = np.random.default_rng(0)
        mixed = rng.normal(size=(ROWS + 5, 8)) @ rng.normal(size=(8, DIMENSIONS))
        values = mixed.astype(np.float16).astype(np.float32)
        self.vectors, self.queries = values[:ROWS], values[ROWS:]
        self.rows = [(id, id % GROUPS, vector) for id, vector in enumerate(self.vectors)]

    def check(self, search, metric="cosine"):
        """search(query, group, k) returns ids. Returns how often it was called."""
        hits = 0
        for group, query in enumerate(self.queries):
            if metric == "cosine":
                distances = -self.vectors @ query / np.linalg.norm(self.vectors, axis=1)
            else:
                distances = np.linalg.norm(self.vectors - query, axis=1)
            ranking = [id for id in np.argsort(distances) if id % GROUPS == group]
            ranks = [ranking.index(int(id)) for id in search(query, group, K)]
            assert len(ranks) == K
            assert ranks == sorted(set(ranks))
            hits += sum(rank < K for rank in ranks)
        assert hits >= 0.9 * K * len(self.queries)
        return len(self.queries)


@pytest.fixture(scope="session")
def server():
    with configured_installation(compat=True) as installation, installation.cluster() as cluster:
        yield cluster
        cluster.check_log()


@pytest.fixture
def database(server):
    """An empty database: each client creates the extension as it would for pgvector."""
    name = f"client_{next(database_numbers)}"
    server.psql(f"CREATE DATABASE {name}")
    return Database(server, name)


@pytest.fixture(scope="session")
def data():
    return Data()
