"""Judging an index's answers by those of the exact plan, and seeing what the scan did."""

from contextlib import contextmanager

from helpers import clustered_vectors, literal
from psycopg2.sql import SQL, Identifier

OPERATOR_CLASSES = {
    "<->": "vector_l2_ops",
    "<#>": "vector_ip_ops",
    "<=>": "vector_cosine_ops",
    "<+>": "vector_l1_ops",
}
QUANTIZERS = ["none", "sq8", "sq4", "binary", "pq"]
TARGET_RECALL = 0.95

# Left to itself, a small table would never touch the graph, or be scanned through amgettuple.
INDEXED = {"enable_seqscan": "off", "enable_sort": "off"}
PLAIN = {**INDEXED, "annpg.enable_custom_scan": "off"}
MODES = {
    "default": {},
    "exhaustive": {**INDEXED, "annpg.strategy": "exhaustive"},
    "walk": {**INDEXED, "annpg.strategy": "walk"},
    "acorn": {**INDEXED, "annpg.strategy": "acorn"},
    "plain": PLAIN,
    "plain walk": {**PLAIN, "annpg.strategy": "walk"},
}
CUSTOM_MODES = [mode for mode in MODES if "plain" not in mode]


def operators_for(quantizer):
    return [op for op in OPERATOR_CLASSES if op != "<+>" or quantizer in ("none", "sq8")]


@contextmanager
def settings(db, values):
    before = {name: db.value("SELECT current_setting(%s, true)", name) for name in values}
    for name, value in values.items():
        db.execute("SELECT set_config(%s, %s, false)", name, str(value))
    yield
    for name, value in before.items():
        db.execute("SELECT set_config(%s, %s, false)", name, value)


def create_items(db, rows, columns=(), dimensions=12, seed=0, table="items"):
    """Fill a table (id, *columns, embedding), and return five query vectors as SQL literals.

    Each column is a definition and the expression of "id" that gives its values.
    """
    vectors = clustered_vectors(rows + 5, dimensions, seed)
    definitions = "".join(f"{definition}, " for definition, _ in columns)
    values = "".join(f"{value}, " for _, value in columns)
    name = Identifier(table).as_string(db.connection)
    db.execute("CREATE TEMP TABLE staged (id int, embedding vector)")
    db.copy_vectors("staged", vectors[:rows])
    db.execute(f"CREATE TABLE {name} (id int, {definitions} embedding vector({dimensions}))")
    db.execute(f"ALTER TABLE {name} SET (autovacuum_enabled = off)")
    db.execute(f"INSERT INTO {name} SELECT id, {values} embedding FROM staged")
    db.execute("DROP TABLE staged")
    return [f"'{literal(vector)}'" for vector in vectors[rows:]]


def create_index(db, method, operator="<->", keys=(), quantizer="sq8", table="items"):
    """Make the index "ann", or "ann_TABLE"."""
    columns = ", ".join([f"embedding {OPERATOR_CLASSES[operator]}", *keys])
    name = "ann" if table == "items" else f"ann_{table}"
    create = SQL("CREATE INDEX {} ON {} USING {} ({}) WITH (quantizer = {})")
    names = Identifier(name), Identifier(table), Identifier(method)
    db.execute(create.format(*names, SQL(columns), Identifier(quantizer)))
    db.execute(SQL("ANALYZE {}").format(Identifier(table)))


def plan_nodes(db, sql, options="ANALYZE, TIMING OFF"):
    """Every node of a plan, from the top down."""
    nodes = [db.value(f"EXPLAIN ({options}, FORMAT json) {sql}")[0]["Plan"]]
    for node in nodes:
        nodes.extend(node.get("Plans", []))
    return nodes


def ann_scans(db, sql):
    nodes = plan_nodes(db, sql)
    return [node for node in nodes if node.get("Custom Plan Provider") == "ANN Index Scan"]


def ann_scan(db, sql):
    """Run a query whose plan has one ANN Index Scan, and return what EXPLAIN says of that."""
    (scan,) = ann_scans(db, sql)
    return scan


def indexes_ordered_by(db, sql):
    """The indexes that a plan searches by distance, through either kind of scan."""
    return [node["Index Name"] for node in plan_nodes(db, sql, "COSTS OFF") if "Order By" in node]


def buffers(db, sql):
    top = plan_nodes(db, sql, "ANALYZE, BUFFERS, TIMING OFF")[0]
    return top["Shared Hit Blocks"] + top["Shared Read Blocks"]


def exact_rows(db, sql):
    with settings(db, {"enable_indexscan": "off", "enable_seqscan": "on", "enable_sort": "on"}):
        assert not indexes_ordered_by(db, sql)
        return db.execute(sql)


class Judge:
    """Checks answers, and at the end of its "with" block their recall, mode by mode.

    A query has an ORDER BY and no LIMIT. Its rows are a unique id and then its sort keys.
    """

    def __init__(self, db):
        self.db = db
        self.counts = {}

    def __enter__(self):
        return self

    def __exit__(self, error, *_):
        if error is None:
            assert self.counts
            for group, (hits, wanted) in self.counts.items():
                assert hits >= TARGET_RECALL * wanted, f"{group}: recall {hits} of {wanted}"

    def check(self, sql, limit=10, offset=0, modes=MODES, indexed=True):
        """Run the query in each mode. If "indexed", no mode may do without the index."""
        truth = exact_rows(self.db, sql)
        limited = f"{sql} LIMIT {'ALL' if limit is None else limit} OFFSET {offset}"
        for mode in modes:
            with settings(self.db, MODES[mode]):
                assert not indexed or indexes_ordered_by(self.db, limited), f"{mode}: {sql}"
                rows = self.db.execute(limited)
            exact = mode in ("exhaustive", "plain") or (limit is None and mode in CUSTOM_MODES)
            self.compare(rows, truth, limit, offset, mode, exact, limited)
        return truth

    def compare(self, rows, truth, limit, offset=0, group="all", exact=False, label=""):
        """ "truth" is the exact answer without LIMIT and OFFSET."""
        label = f"{group}: {label}"
        # As text, NaN equals itself.
        keys = {id: repr(key) for id, *key in truth}
        places = {}
        for place, (id, *_) in enumerate(truth):
            places.setdefault(keys[id], place)
        end = len(truth) if limit is None else min(offset + limit, len(truth))
        due = max(end - offset, 0)

        # A walk that is told of no LIMIT cannot go back for a row that it missed.
        assert len(rows) == due or (group == "plain walk" and len(rows) < due), label
        assert len({id for id, *_ in rows}) == len(rows), label
        assert [repr(key) for _, *key in rows] == [keys.get(id) for id, *_ in rows], label
        found = [places[keys[id]] for id, *_ in rows]
        assert found == sorted(found), label
        if exact:
            assert found == [places[keys[id]] for id, *_ in truth[offset:end]], label

        hits, wanted = self.counts.get(group, (0, 0))
        self.counts[group] = hits + sum(place < end for place in found), wanted + due


def nearest_sql(query, where="true", operator="<->", source="items"):
    return f"SELECT id, embedding {operator} {query} AS d FROM {source} WHERE {where} ORDER BY d"
