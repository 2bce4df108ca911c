"""Four throwaway local servers: two shards, their coordinator, and a read replica of one shard.

python3 -m examples.scale_out
"""

import subprocess
from contextlib import ExitStack
from pathlib import Path

from scripts.cluster import Cluster
from scripts.install import configured_installation

HERE = Path(__file__).parent

LOAD = """
SELECT setseed(0);
INSERT INTO items
SELECT id, id % 10, ARRAY(SELECT sin(id % 100 * i) + random() FROM generate_series(1, 32) i)
FROM generate_series(1, 20000) id;
ANALYZE items;
"""
SEARCH = """
SELECT id FROM items WHERE category < 8
ORDER BY (embedding <-> array_fill(0.5, '{32}')::vector) LIMIT 10
"""


def run_file(server: Cluster, name: str, *options: str) -> None:
    psql = [str(server.bindir / "psql"), "-Xq", "-v", "ON_ERROR_STOP=1", *options]
    subprocess.run([*psql, "-f", str(HERE / name)], env=server.client_env, check=True)


def set_up(coordinator: Cluster, shards: list[Cluster]) -> None:
    for shard in shards:
        run_file(shard, "shard.sql")
    hosts = (f"--set=host{number}={shard.directory}" for number, shard in enumerate(shards))
    run_file(coordinator, "coordinator.sql", *hosts)


def show(title: str, server: Cluster, query: str) -> None:
    print(f"{title:24}", *server.psql(query).split())


def main() -> None:
    with configured_installation() as installation, ExitStack() as stack:
        coordinator, *shards = (stack.enter_context(installation.cluster()) for _ in range(3))
        set_up(coordinator, shards)
        coordinator.psql(LOAD)
        for shard in shards:
            shard.psql("ANALYZE items")

        print(coordinator.psql(f"EXPLAIN (COSTS OFF) {SEARCH}"), end="\n\n")
        show("Both shards:", coordinator, SEARCH)
        show("Exact:", coordinator, SEARCH.replace("LIMIT", "+ 0 LIMIT"))

        replica = stack.enter_context(shards[0].standby())
        show("Shard 0:", shards[0], SEARCH)
        show("Its replica:", replica, SEARCH)


if __name__ == "__main__":
    main()
