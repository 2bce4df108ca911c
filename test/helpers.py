"""Sessions, test data and reference answers for the pytest suite."""

import io
from contextlib import contextmanager

import numpy as np
import psycopg2
import pytest
from psycopg2.sql import SQL, Identifier


class Session:
    """An autocommit connection. Say BEGIN for a transaction."""

    def __init__(self, cluster, dbname="postgres"):
        self.cluster = cluster
        self.dbname = dbname
        self.connection = psycopg2.connect(cluster.dsn(dbname))
        self.connection.autocommit = True

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.connection.close()

    def another(self):
        """A second session in the same database."""
        return Session(self.cluster, self.dbname)

    def execute(self, sql, *parameters):
        """Run SQL with %s placeholders and return its rows, if it has any."""
        with self.connection.cursor() as cursor:
            cursor.execute(sql, parameters or None)
            return cursor.fetchall() if cursor.description else None

    def column(self, sql, *parameters):
        return [row[0] for row in self.execute(sql, *parameters)]

    def value(self, sql, *parameters):
        ((value,),) = self.execute(sql, *parameters)
        return value

    def plan(self, sql, *parameters):
        return "\n".join(self.column("EXPLAIN (COSTS OFF) " + sql, *parameters))

    def copy_vectors(self, table, vectors, first_id=0):
        """Append to a table's (id, embedding) columns, numbering the rows from first_id."""
        lines = (f"{id}\t{literal(vector)}\n" for id, vector in enumerate(vectors, first_id))
        copy = SQL("COPY {} (id, embedding) FROM STDIN").format(Identifier(table))
        with self.connection.cursor() as cursor:
            cursor.copy_expert(copy, io.StringIO("".join(lines)))


@contextmanager
def raises_sqlstate(sqlstate, match=None):
    with pytest.raises(psycopg2.Error, match=match) as caught:
        yield
    assert caught.value.pgcode == sqlstate


def literal(vector):
    """The text form of a vector, with enough digits to keep every float32 exactly."""
    return "[" + ",".join(f"{x:.9g}" for x in np.asarray(vector).tolist()) + "]"


def clustered_vectors(count, dimensions, seed=0, clusters=16):
    """Overlapping Gaussian clusters. Slice one result to get queries that resemble the data."""
    rng = np.random.default_rng(seed)
    centres = rng.normal(size=(clusters, dimensions))
    noise = rng.normal(scale=0.5, size=(count, dimensions))
    return (centres[rng.integers(clusters, size=count)] + noise).astype(np.float32)


def distances(operator, vectors, query):
    """What a distance operator gives for each of the vectors, in float64."""
    vectors, query = np.asarray(vectors, np.float64), np.asarray(query, np.float64)
    match operator:
        case "<->":
            return np.linalg.norm(vectors - query, axis=1)
        case "<+>":
            return np.abs(vectors - query).sum(axis=1)
        case "<#>":
            return -(vectors @ query)
        case "<=>":
            return 1 - vectors @ query / (np.linalg.norm(vectors, axis=1) * np.linalg.norm(query))
    raise ValueError(f"unknown operator {operator}")


def nearest(operator, vectors, query, k):
    """The positions of the k nearest vectors, nearest first."""
    return np.argsort(distances(operator, vectors, query), kind="stable")[:k].tolist()


def recall(found, truth):
    return len(set(found) & set(truth)) / len(truth)
