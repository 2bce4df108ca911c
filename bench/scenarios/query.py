"""Unfiltered queries: speed against recall, default recall, and ways to send a query."""

from collections.abc import Iterator

from bench import ladder, reference
from bench.cache import OUTPUT, Figures
from bench.client import Budget, Mode
from bench.markdown import dig, number, ratio, recall, table, times
from bench.plot import plot_ladders
from bench.search import Search, warm_client
from bench.table import Table

ENGINES = ("annpg", "pgvector", *reference.LIBRARIES)
LIMITS = (1, 10, 100, 1000)
INTERFACES = {
    "prepared, binary": (Mode.PREPARED, False),
    "prepared, text": (Mode.PREPARED, True),
    "unprepared, binary": (Mode.UNPREPARED, False),
    "unprepared, text": (Mode.UNPREPARED, True),
    "first on a connection": (Mode.RECONNECT, False),
}
BRIEF = Budget(count=500, seconds=0.5, minimum=30)
DEFAULTS = Budget(count=1000, seconds=1.5, minimum=100)

SPEED_TARGETS = {
    "fashion": {0.99: 3},
    "sift": {0.95: 4, 0.99: 7},
    "mpnet": {0.95: 4, 0.99: 7},
    "minilm": {0.95: 4, 0.99: 7},
}
SIZE_TARGETS = {"mpnet": 3.5, "sift": 2}


def measure(items: Table) -> Figures:
    search = Search(items)
    with warm_client(items) as client:
        return {
            "build": items.index(),
            "plan": search.strategy(),
            "ladder": ladder.climb(
                lambda beam: search.measure(client, {"hnsw.ef_search": beam}),
                # Below that, pgvector returns fewer than ten rows.
                lowest=10 if items.engine == "pgvector" else 1,
            ),
            "defaults": {str(k): Search(items, k).measure(client, {}, DEFAULTS) for k in LIMITS},
            "interfaces": {
                name: search.measure(client, {}, BRIEF, mode, text)
                for name, (mode, text) in INTERFACES.items()
            },
        }


def _speed_rows(results: Figures) -> Iterator[list[str]]:
    for name, engines in results.items():
        for target in (0.95, 0.99):
            rate = {
                engine: ratio(1000, ladder.cost_at(figures["ladder"], target))
                for engine, figures in engines.items()
            }
            least = SPEED_TARGETS.get(name, {}).get(target)
            yield [
                name,
                str(target),
                *(number(rate.get(engine)) for engine in ENGINES),
                times(ratio(rate.get("annpg"), rate.get("pgvector")), least),
                times(least),
            ]


def _size_rows(results: Figures) -> Iterator[list[str]]:
    for name, engines in results.items():
        ours, theirs = (dig(engines, e, "build", "bytes") for e in ("annpg", "pgvector"))
        yield [
            name,
            *(number(dig(engines, e, "build", "seconds")) for e in ENGINES),
            *(number(ratio(size, 1 << 20)) for size in (ours, theirs)),
            times(ratio(theirs, ours), SIZE_TARGETS.get(name)),
            times(SIZE_TARGETS.get(name)),
        ]


def report(results: Figures) -> Iterator[str]:
    yield table(
        "Queries a second, one client, k = 10",
        ["Data", "Recall", *ENGINES, "Over pgvector", "Target"],
        _speed_rows(results),
    )
    yield table(
        "Build time and index size",
        [
            "Data",
            *(f"{engine} s" for engine in ENGINES),
            "annpg MB",
            "pgvector MB",
            "Smaller",
            "Target",
        ],
        _size_rows(results),
    )
    in_database = [
        (name, engine, figures)
        for name, engines in results.items()
        for engine, figures in engines.items()
        if engine not in reference.LIBRARIES
    ]
    yield table(
        "Recall at default settings (target 0.95), and milliseconds a query",
        ["Data", "Engine", "Scan", *(f"k = {k}" for k in LIMITS)],
        (
            [name, engine, figures["plan"]]
            + [
                f"{recall(run['recall'], 0.95 if engine == 'annpg' else 0)}, {number(run['ms'])}"
                for run in figures["defaults"].values()
            ]
            for name, engine, figures in in_database
        ),
    )
    yield table(
        "Milliseconds a query at default settings, by how it is sent",
        ["Data", "Engine", *INTERFACES],
        (
            [name, engine, *(number(run["ms"]) for run in figures["interfaces"].values())]
            for name, engine, figures in in_database
        ),
    )
    for name, engines in results.items():
        plot_ladders(name, engines, OUTPUT / f"{name}.png")
        yield f"![Recall against throughput on {name}]({name}.png)\n\n"
