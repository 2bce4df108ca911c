"""Key columns: a condition on one loses no row, and spares the heap most of the others."""

import pytest
from exact import (
    MODES,
    Judge,
    ann_scan,
    create_index,
    create_items,
    exact_rows,
    nearest_sql,
    plan_nodes,
    settings,
)

ROWS = 600
COMPARISONS = ["=", "<>", "<", "<=", ">", ">="]
LONG = "a long common prefix "
UUID = "{}0000000-0000-0000-0000-00000000000{}"
FLOATS = ["-Infinity", "-1.5", "-0", "0", "1e-30", "0.1", "3e38", "Infinity", "NaN"]
TIMES = ["-infinity", "1999-12-31 23:59:59.999999", "2000-01-01", "2030-06-01 12:00", "infinity"]
SHORT_TEXTS = ["", "a", "A", "a ", "ab", "B", "b", "é", "fifteen bytes.."]

# The index holds all that there is to know of these values.
WHOLE = {
    "int2": ["-32768", "-1", "0", "1", "256", "32767"],
    "int4": ["-2147483648", "-1", "0", "65536", "2147483647"],
    "int8": ["-9223372036854775808", "-1", "0", "4294967296", "9223372036854775807"],
    "float4": FLOATS,
    "float8": [*FLOATS, "0.10000000000000002", "1e308"],
    "bool": ["false", "true"],
    "date": ["-infinity", "0044-03-15 BC", "1999-12-31", "2000-01-01", "infinity"],
    "timestamp": TIMES,
    "timestamptz": TIMES,
    "uuid": [UUID.format(high, low) for high in "08f" for low in "01"],
    "mood": ["glum", "calm", "merry"],
    "counter": ["1", "2", "70000"],
    "text": SHORT_TEXTS,
    "varchar(20)": SHORT_TEXTS,
    'text COLLATE "en-x-icu"': SHORT_TEXTS,
    "text COLLATE caseless": SHORT_TEXTS,
}
LONG_TEXTS = ["a", "sixteen bytes...", LONG + "a", LONG + "A", LONG + "b", "z" * 3000]
PARTIAL = {
    "numeric": ["-Infinity", "-1e400", "0", "1e-400", "1", "1.0", "1.000000000000000000001", "NaN"],
    "text": LONG_TEXTS,
    "text COLLATE caseless": LONG_TEXTS,
}


def quoted(values):
    return [f"'{value}'" for value in values]


def create_collations(db):
    if not db.value("SELECT count(*) FROM pg_collation WHERE collname = 'en-x-icu'"):
        pytest.skip("the server was built without ICU")
    options = "provider = icu, locale = 'und-u-ks-level2', deterministic = off"
    db.execute(f"CREATE COLLATION caseless ({options})")


def create_keyed(db, method, type, values):
    """Half of the rows are there at the build. Some share a vector, and some have none."""
    db.execute("""
        CREATE TYPE mood AS ENUM ('glum', 'merry');
        ALTER TYPE mood ADD VALUE 'calm' BEFORE 'merry';
        CREATE DOMAIN counter AS int CHECK (VALUE > 0);
    """)
    if "COLLATE" in type:
        create_collations(db)
    cases = " ".join(f"WHEN {n} THEN {value}::{type}" for n, value in enumerate(quoted(values)))
    key = f"CASE id % {len(values) + 1} {cases} END"
    query, *_ = create_items(db, ROWS, [(f"key {type}", key)])
    db.execute("UPDATE items SET embedding = NULL WHERE id < 12")
    db.execute(f"UPDATE items SET embedding = {query} WHERE id BETWEEN 294 AND 305")
    db.execute("CREATE TABLE later AS SELECT * FROM items WHERE id >= 300")
    db.execute("DELETE FROM items WHERE id >= 300")
    create_index(db, method, keys=["id", "key"])
    db.execute("INSERT INTO items TABLE later")
    return query


def check_conditions(db, query, conditions, most_rejected):
    for where in conditions:
        sql = nearest_sql(query, where)
        with settings(db, MODES["exhaustive"]):
            scan = ann_scan(db, sql)
            rows = db.execute(sql)
        assert "key" in scan["Index Cond"], where
        assert scan["Rows Rejected"] <= most_rejected, where
        assert sorted(rows) == sorted(exact_rows(db, sql)), where


def conditions_on(values):
    values = quoted(values)
    return [
        *(f"key {operator} {value}" for operator in COMPARISONS for value in values),
        f"{values[1]} > key",
        f"key BETWEEN {values[0]} AND {values[1]}",
        f"key IN ({values[0]}, {values[-1]}, NULL)",
        f"key IN ({', '.join(values[1:] * 5)})",
        "key IS NULL",
        "key IS NOT NULL",
    ]


# Rows that share a node, or the list of NULL vectors, with one that passes.
SHARERS = 24


@pytest.mark.parametrize(
    ("type", "values", "most_rejected"),
    [pytest.param(type, values, SHARERS, id=type) for type, values in WHOLE.items()]
    + [pytest.param(type, values, ROWS, id=f"long {type}") for type, values in PARTIAL.items()],
)
def test_comparisons(db, method, type, values, most_rejected):
    query = create_keyed(db, method, type, values)
    conditions = conditions_on(values)
    check_conditions(db, query, conditions, most_rejected)
    with Judge(db) as judge:
        for where in conditions[1::11]:
            judge.check(nearest_sql(query, where), 20, modes=["walk", "acorn", "plain"])


@pytest.mark.parametrize(
    ("type", "others"),
    [
        ("int2", ["256::int4", "65792::int4", "(-32769)::int4", "4294967552::int8"]),
        ("int4", ["(-1)::int2", "4294967296::int8", "(-2147483649)::int8"]),
        ("int8", ["(-1)::int2", "0::int4"]),
        ("float4", ["0.1::float8", "0.1::float4::float8", "1e300::float8"]),
        ("float8", ["0.1::float4", "'NaN'::float4"]),
    ],
)
def test_comparisons_across_types(db, method, type, others):
    query = create_keyed(db, method, type, WHOLE[type])
    conditions = [f"key {operator} {other}" for operator in COMPARISONS for other in others]
    conditions += [f"key {operator} ANY (ARRAY[{others[0]}, {others[1]}])" for operator in "=<>"]
    conditions += ["key = (SELECT NULL::int2)", "key = ANY ((SELECT '{}')::int8[])"] * (
        "int" in type
    )
    check_conditions(db, query, conditions, SHARERS)


def test_booleans(db, method):
    query = create_keyed(db, method, "bool", WHOLE["bool"])
    check_conditions(db, query, ["key", "NOT key", "key IS TRUE", "key IS FALSE"], SHARERS)
    with Judge(db) as judge:
        for where in ["key IS NOT TRUE", "key IS UNKNOWN", "key OR id = 5"]:
            judge.check(nearest_sql(query, where), 20, indexed=False)


def test_equality_of_long_values_is_selective(db, method):
    query = create_keyed(db, method, "text", LONG_TEXTS)
    check_conditions(db, query, [f"key = {value}" for value in quoted(LONG_TEXTS)], SHARERS)


def test_another_collation_is_left_to_the_heap(db, method):
    create_collations(db)
    query = create_keyed(db, method, "text", SHORT_TEXTS)
    with Judge(db) as judge:
        for where in ["key = 'a' COLLATE caseless", "key < 'B' COLLATE \"en-x-icu\""]:
            sql = nearest_sql(query, where)
            judge.check(sql, 200, indexed=False)
            with settings(db, MODES["walk"]):
                assert "Index Cond" not in ann_scan(db, sql + " LIMIT 5")


def test_labels(db, method):
    many = "{" + ",".join(map(str, range(100, 400))) + "}"
    values = ["{}", "{1}", "{1,2}", "{2,NULL}", "{-5,32767}", "{{3,4},{5,1}}"]
    query = create_keyed(db, method, "int2[]", [*values, many])
    arrays = quoted([*values, "{NULL}", "{9}", "{399,2}"])
    conditions = [f"key {operator} {array}" for operator in ("&&", "@>") for array in arrays]

    # The row with hundreds of labels seems to have them all.
    selective = [where for where in conditions if "NULL" not in where]
    check_conditions(db, query, [*selective, "'{1}' <@ key"], SHARERS + ROWS // 8)
    check_conditions(db, query, conditions, ROWS)
    with Judge(db) as judge:
        judge.check(nearest_sql(query, "key && '{1,32767}'"), 20, indexed=False)


def test_most_columns_that_an_index_can_have(db, method):
    names = [f"c{n}" for n in range(31)]
    types = ["bool", "text", "int2", "numeric"]
    columns = [
        (f"{name} {types[n % 4]}", f"nullif((id / {n + 1} + {n}) % 3, 2)::{types[n % 4]}")
        for n, name in enumerate(names)
    ]
    query, *_ = create_items(db, ROWS, columns)
    create_index(db, method, keys=names)
    with Judge(db) as judge:
        for name in names:
            for where in (f"{name} = '1'", f"{name} IS NULL AND c30 = 0"):
                judge.check(nearest_sql(query, where), None, modes=["exhaustive"])


def test_updated_and_reused_keys(db, method):
    query, *_ = create_items(db, ROWS, [("key int", "id % 10")])
    create_index(db, method, keys=["key", "(id % 7)"])
    with Judge(db) as judge:
        for change in [
            "UPDATE items SET key = 3 WHERE id % 4 = 0",
            "DELETE FROM items WHERE id % 3 > 0",
            "VACUUM items",
            "INSERT INTO items SELECT -id - 1, id % 5, embedding + embedding FROM items",
        ]:
            db.execute(change)
            for where in ("key = 3", "key <> 3 AND id % 7 = 2"):
                judge.check(nearest_sql(query, where), 15, indexed=False)


def test_rows_without_a_vector_cost_a_filtered_search_nothing(db, method):
    query, *_ = create_items(db, ROWS, [("key int", "id % 3")])
    create_index(db, method, keys=["key"])

    def pages_read():
        with settings(db, MODES["walk"]):
            sql = nearest_sql(query, "key = 1") + " LIMIT 5"
            return plan_nodes(db, sql, "ANALYZE, BUFFERS")[0]["Shared Hit Blocks"]

    before = pages_read()
    db.execute("INSERT INTO items SELECT -n, 1, NULL FROM generate_series(1, 20000) n")
    assert pages_read() <= before + 5


def test_overlap_with_any_of_several_arrays(db, method):
    query = create_keyed(db, method, "int2[]", ["{1}", "{2}", "{3,4}"])
    db.execute("CREATE DOMAIN labels AS int2[]")
    check_conditions(db, query, ["key && ANY (ARRAY['{1}', '{4,9}']::labels[])"], SHARERS)
