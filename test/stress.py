"""Clients that keep a table busy until their server dies, and remember what they were promised."""

import os
import signal
import threading
import time
from contextlib import suppress

import numpy as np
import psycopg2
from helpers import Session, literal
from psycopg2.errors import LockNotAvailable, QueryCanceled
from soundness import assert_right, exact, search

from scripts.cluster import wait_until

DIMENSIONS = 200
CATEGORIES = 5


class Client:
    """Repeats step() in a thread of its own. Its state outlasts each server that it talks to."""

    def __init__(self, rng):
        self.rng = np.random.default_rng(rng.integers(2**63))
        self.steps = 0
        self.error = None

    def start(self, *arguments):
        self.steps = 0
        self.thread = threading.Thread(target=self.run, args=arguments, daemon=True)
        self.thread.start()

    def run(self, cluster, dbname, doomed, stop):
        while not stop.is_set():
            try:
                with Session(cluster, dbname) as db:
                    while not stop.is_set():
                        self.step(db)
                        self.steps += 1
            except Exception as error:
                lost = isinstance(error, psycopg2.Error) and error.pgcode is None
                if lost and doomed.is_set():
                    return
                # A standby cancels a query, or ends its session, to replay what removes its rows.
                conflict = cluster.is_standby and (lost or "conflict with recovery" in str(error))
                gave_up = cluster.is_standby and isinstance(error, LockNotAvailable)
                if not (conflict or gave_up or isinstance(error, QueryCanceled)):
                    self.error = error
                    return

    def vector(self):
        """Mostly new points of a few regions, which have centres of their own."""
        kind = self.rng.random()
        rng = np.random.default_rng(self.rng.integers(4)) if kind < 0.2 else self.rng
        point = np.zeros(DIMENSIONS)
        point[:8] = rng.normal(size=8)
        point[8] = 1000 * rng.integers(4)
        return point.astype(np.float32)

    def impatience(self):
        """Now and then a statement is cancelled halfway."""
        return int(self.rng.integers(1, 10)) if self.rng.random() < 0.1 else 0


class Writer(Client):
    """Keeps about "size" rows of its own, so writers never wait for each other's rows."""

    def __init__(self, rng, number, size):
        super().__init__(rng)
        self.first_id = self.next_id = number * 10**8
        self.size = size
        self.present = set()  # committed, as far as we were told
        self.absent = set()  # rolled back, or deleted and committed

    def insert(self, db):
        ids = range(self.next_id, self.next_id + self.rng.integers(1, 2 + self.size // 20))
        self.next_id = ids.stop
        rows = [
            (id, None if self.rng.random() < 0.03 else literal(self.vector()), id % CATEGORIES)
            for id in ids
        ]
        db.execute("INSERT INTO items VALUES " + ", ".join(["%s"] * len(rows)), *rows)
        return set(ids)

    def step(self, db):
        db.execute("BEGIN; SET LOCAL statement_timeout = %s", self.impatience())
        own = f"id BETWEEN {self.first_id} AND {self.next_id}"
        some = f"{own} AND id % 17 = {self.rng.integers(17)}"
        added, removed = self.insert(db), set()

        choice = self.rng.random()
        if choice < 0.15:
            db.execute(f"UPDATE items SET category = (category + 1) % {CATEGORIES} WHERE {some}")
        elif choice < 0.3:
            db.execute(f"UPDATE items SET embedding = '{literal(self.vector())}' WHERE {some}")
        elif choice < 0.4:
            db.execute("SAVEPOINT undone")
            self.absent |= self.insert(db)
            db.execute("ROLLBACK TO undone")
        elif len(self.present) > self.size:
            region = f"{own} AND embedding <-> '{literal(self.vector())}' < 500"
            victims = self.rng.choice([some, region, own], p=[0.5, 0.4, 0.1]) if self.size else own
            removed = set(db.column(f"DELETE FROM items WHERE {victims} RETURNING id"))

        if self.rng.random() < 0.15:
            self.absent |= added
            db.execute("ROLLBACK")
            return
        # Until the server answers, nothing is known of these rows.
        self.present -= removed
        db.execute("COMMIT")
        self.present |= added - removed
        self.absent |= removed


class Cleaner(Client):
    def step(self, db):
        db.execute("SET statement_timeout = %s", self.impatience())
        db.execute("CHECKPOINT" if self.rng.random() < 0.02 else "VACUUM (INDEX_CLEANUP on) items")


class Reader(Client):
    """Holds the index's answers against exact ones from the same snapshot."""

    def step(self, db):
        query = self.vector()
        where = self.rng.choice(["true", "category = 1", "category < 4", "id % 3 = 0"])
        strategy = self.rng.choice(["auto", "walk", "acorn", "exhaustive"])
        limit = self.rng.choice([1, 10, 1000])
        # A plain Index Scan knows no LIMIT, so a walk that is forced on it may skip a row.
        custom = "on" if strategy in ("walk", "acorn") else self.rng.choice(["on", "off"])
        db.execute("BEGIN ISOLATION LEVEL REPEATABLE READ")
        # If the primary dies while VACUUM truncates, a standby keeps that lock until it is back.
        if db.cluster.is_standby:
            db.execute("SET LOCAL lock_timeout = '1s'")
        db.execute("SET LOCAL annpg.enable_custom_scan = %s", custom)
        rows = search(db, query, limit, strategy, where=where)
        truth = exact(db, query, where=where)
        try:
            assert_right(rows, truth, limit, strategy == "exhaustive" or limit > len(truth))
        except AssertionError as error:
            missing = [row for row in truth[:limit] if row not in rows]
            error.add_note(f"{db.dbname} {db.cluster.is_standby=} {strategy=} {custom=} {where=}")
            error.add_note(f"{limit=} {len(truth)=} {missing=} {rows=}")
            raise
        if db.cluster.is_standby and self.rng.random() < 0.2:
            db.execute("SELECT annpg_verify('items_index')")
        db.execute("COMMIT")


class Freezer(Client):
    """Holds a backend still wherever it is, so that others can get a long way past it."""

    def step(self, db):
        pids = db.column("""
            SELECT pid FROM pg_stat_activity WHERE state = 'active' AND pid <> pg_backend_pid()
            AND backend_type = 'client backend'""")
        pause = self.rng.exponential(0.01)
        if not pids:
            time.sleep(pause)
            return
        pid = self.rng.choice(pids)
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGSTOP)
            time.sleep(pause)
            os.kill(pid, signal.SIGCONT)


def run_until_killed(assignments, victims, rng):
    """Run each (client, cluster, database), and kill the victims while they are all at work.

    Every client has to get on first, so one that hangs is noticed and not merely killed.
    """
    doomed, stop = threading.Event(), threading.Event()
    clients = [client for client, *_ in assignments]
    steps = rng.integers(3, 10)
    for client, cluster, dbname in assignments:
        client.start(cluster, dbname, doomed, stop)
    try:
        wait_until(
            lambda: any(c.error for c in clients) or all(c.steps >= steps for c in clients),
            "every client to make progress",
        )
    finally:
        doomed.set()
        for cluster in victims:
            cluster.crash()
        stop.set()
    for client in clients:
        client.thread.join()
        if client.error:
            raise client.error
