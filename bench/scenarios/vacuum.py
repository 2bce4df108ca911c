"""Deleting rows: the time VACUUM takes, and the state of an index after long churn."""

from collections.abc import Iterator

import numpy as np
from psycopg.errors import QueryCanceled

from bench.cache import Figures, progress
from bench.markdown import MISSED, dig, number, ratio, recall, table, times
from bench.scenarios.write import writable
from bench.search import default_recall
from bench.table import Table, copy_in, timed

VACUUM = "VACUUM (INDEX_CLEANUP on) items"
PATIENCE_SECONDS = 120
ROUNDS = 20


def measure(items: Table) -> Figures:
    with writable(items) as copy, copy.connect() as connection:
        connection.execute("DELETE FROM items WHERE id % 10 = 0")
        connection.execute(f"SET statement_timeout = '{PATIENCE_SECONDS}s'")
        connection.execute("CHECKPOINT")
        try:
            return {"seconds": timed(connection, VACUUM), "finished": True}
        except QueryCanceled:
            return {"seconds": PATIENCE_SECONDS, "finished": False}


def measure_churn(items: Table) -> Figures:
    """Each round removes a random tenth for good, then inserts the same vectors anew."""
    fresh = {"bytes": items.index()["bytes"], "recall": default_recall(items)}
    random, base = np.random.default_rng(4), items.dataset.base
    with writable(items) as copy, copy.connect() as connection:
        for done in range(ROUNDS):
            progress(f"  round {done + 1} of {ROUNDS}")
            ids = random.choice(len(base), len(base) // 10, replace=False)
            connection.execute("DELETE FROM items WHERE id = ANY (%s::int[])", [ids.tolist()])
            connection.execute(VACUUM)
            copy_in(connection, {"id": ids, "embedding": base[ids]})
        connection.execute(VACUUM)
        churned = {"bytes": copy.index_bytes(), "recall": default_recall(copy)}
        unreachable = copy.scalar("SELECT annpg_verify('ann')")
    return {"fresh": fresh, "churned": churned, "unreachable": unreachable}


def _time_rows(results: Figures) -> Iterator[list[str]]:
    for name, engines in results.items():
        runs = [engines.get(engine) for engine in ("annpg", "pgvector")]
        ours, theirs = (dig(run, "seconds") for run in runs)
        marks = ["over " if run and not run["finished"] else "" for run in runs]
        faster = None if marks[0] else ratio(theirs, ours)
        yield [
            name,
            marks[0] + number(ours),
            marks[1] + number(theirs),
            marks[1] + times(faster, 10),
        ]


def report(results: Figures) -> Iterator[str]:
    yield table(
        "VACUUM after deleting a tenth of the rows, in seconds",
        ["Data", "annpg", "pgvector", "Faster (target 10x)"],
        _time_rows(results),
    )


def _churn_rows(results: Figures) -> Iterator[list[str]]:
    for name, engines in results.items():
        fresh, churned, unreachable = (
            engines["annpg"][key] for key in ("fresh", "churned", "unreachable")
        )
        yield [
            *(name, recall(fresh["recall"]), recall(churned["recall"], fresh["recall"] - 0.01)),
            times(churned["bytes"] / fresh["bytes"], most=1.25),
            str(unreachable) + MISSED * (unreachable > 0),
        ]


def report_churn(results: Figures) -> Iterator[str]:
    yield table(
        f"annpg after {ROUNDS} rounds of replacing a tenth of the rows",
        ["Data", "Fresh recall", "Recall (within 0.01)", "Size (1.25x at most)", "Unreachable"],
        _churn_rows(results),
    )
