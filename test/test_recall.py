"""Recall at default settings, which a walk has to earn: these tables are too small to need one."""

import numpy as np
import pytest
from exact import MODES, OPERATOR_CLASSES, TARGET_RECALL, create_index, settings
from helpers import clustered_vectors, literal, nearest, recall

ROWS = 3000
QUERIES = 100
LIMITS = (1, 10, 100, 1000)


def make_vectors(dimensions, operator):
    """Like real embeddings, they vary in fewer directions than they have dimensions."""
    rng = np.random.default_rng(1)
    latent = clustered_vectors(ROWS + QUERIES, min(dimensions, 20))
    vectors = latent @ rng.normal(size=(latent.shape[1], dimensions))
    vectors += rng.normal(scale=0.3, size=vectors.shape)
    if operator in ("<#>", "<=>"):
        vectors *= rng.lognormal(sigma=0.5, size=(len(vectors), 1))
    return np.split(vectors.astype(np.float32), [ROWS])


@pytest.mark.parametrize("filled_by", ["build", "insert"])
@pytest.mark.parametrize("dimensions", [4, 160])
@pytest.mark.parametrize("operator", OPERATOR_CLASSES, ids=OPERATOR_CLASSES.get)
def test_default_recall(db, method, operator, dimensions, filled_by):
    vectors, queries = make_vectors(dimensions, operator)
    db.execute(f"CREATE UNLOGGED TABLE items (id int, embedding vector({dimensions}))")
    if filled_by == "build":
        db.copy_vectors("items", vectors)
    create_index(db, method, operator, ["(id % 20)"], quantizer="auto")
    if filled_by == "insert":
        db.copy_vectors("items", vectors)

    truths = [nearest(operator, vectors, query, max(LIMITS)) for query in queries]
    sql = f"SELECT array(SELECT id FROM items ORDER BY embedding {operator} %s LIMIT %s)"
    for mode in ("default", "walk"):
        with settings(db, MODES[mode]):
            for k in LIMITS:
                asked = queries[: max(5, min(QUERIES, 1000 // k))]
                answers = [db.value(sql, literal(query), k) for query in asked]
                assert {len(ids) for ids in answers} == {k}
                shares = [
                    recall(ids, truth[:k]) for ids, truth in zip(answers, truths, strict=False)
                ]
                assert np.mean(shares) >= TARGET_RECALL, f"{mode}, k = {k}"

    sql = sql.replace("ORDER BY", "WHERE id %% 20 = 0 ORDER BY")
    truths = [[20 * n for n in nearest(operator, vectors[::20], query, 10)] for query in queries]
    for mode in ("walk", "acorn"):
        with settings(db, MODES[mode]):
            answers = [db.value(sql, literal(query), 10) for query in queries[:40]]
        shares = [recall(ids, truth) for ids, truth in zip(answers, truths, strict=False)]
        assert np.mean(shares) >= TARGET_RECALL, f"{mode}, filtered"


def test_recall_on_data_without_structure(db, method):
    """Every dimension is a true one, so distances give no sign of how much a walk has missed."""
    rows, dimensions = 100_000, 48
    points = np.random.default_rng(2).normal(size=(rows + 200, dimensions)).astype(np.float32)
    vectors, queries = np.split(points, [rows])
    db.execute(f"CREATE UNLOGGED TABLE items (id int, embedding vector({dimensions}))")
    db.copy_vectors("items", vectors)
    create_index(db, method, "<->", ["(id % 10)"], quantizer="auto")
    db.execute("SET work_mem = '64MB'")

    keys = (vectors**2).sum(axis=1) - 2 * queries @ vectors.T
    for mode, where, step in [("walk", "true", 1), ("acorn", "id %% 10 = 0", 10)]:
        sql = f"SELECT array(SELECT id FROM items WHERE {where} ORDER BY embedding <-> %s LIMIT 10)"
        truths = step * np.argpartition(keys[:, ::step], 10)[:, :10]
        with settings(db, MODES[mode]):
            answers = [db.value(sql, literal(query)) for query in queries]
        assert np.mean(list(map(recall, answers, truths))) >= TARGET_RECALL, mode
