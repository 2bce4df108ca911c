"""The one server that both extensions run in. Its data directory is kept between runs."""

import fcntl
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager

from bench.cache import progress
from bench.client import compile_client
from scripts import servers
from scripts.cluster import Cluster
from scripts.install import private_installation

DIRECTORY = servers.CACHE / "bench-server"
MEMORY_MB = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") >> 20

SETTINGS = {
    "shared_buffers": f"{min(MEMORY_MB // 4, 8192)}MB",
    "max_parallel_maintenance_workers": 1,  # with the leader, two processes
    "jit": "off",
    # Nothing runs in the background of a timing.
    "autovacuum": "off",
    "checkpoint_timeout": "1d",
    "max_wal_size": "16GB",
    # WAL is flushed, but single inserts do not measure the disk's latency.
    "fsync": "on",
    "synchronous_commit": "off",
    # Page images depend on the spacing of checkpoints, and would hide the WAL that a row costs.
    "full_page_writes": "off",
}


@contextmanager
def running_server(fresh: bool) -> Iterator[Cluster]:
    """Start conda-forge's PostgreSQL 18 with its pgvector, and annpg built from this checkout."""
    progress("installing PostgreSQL 18, pgvector and annpg")
    pg_config = servers.conda_postgres(18, pgvector=True)
    compile_client(pg_config)
    with DIRECTORY.with_suffix(".lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise SystemExit(f"another benchmark is using {DIRECTORY}") from None
        if fresh:
            shutil.rmtree(DIRECTORY, ignore_errors=True)
        with (
            private_installation(pg_config) as installation,
            installation.cluster(SETTINGS, DIRECTORY) as server,
        ):
            yield server
