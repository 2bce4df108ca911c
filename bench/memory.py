"""The peak memory of an index build, sampled from Linux's /proc."""

from __future__ import annotations

import re
import threading
from contextlib import suppress
from pathlib import Path

from bench.table import Table

INTERVAL_SECONDS = 0.05
BUILDERS = """
    SELECT pid FROM pg_stat_activity
    WHERE coalesce(leader_pid, pid) IN (SELECT pid FROM pg_stat_progress_create_index)
"""


def _bytes_used(pids: list[int]) -> int:
    """Private memory of the processes, plus each dynamic shared memory segment once."""
    private = 0
    segments: dict[str, int] = {}
    for pid in pids:
        with suppress(FileNotFoundError, ProcessLookupError):  # a worker may exit at any time
            status, maps = (Path(f"/proc/{pid}/{name}").read_text() for name in ("status", "maps"))
            private += sum(1024 * int(kb) for kb in re.findall(r"RssAnon:\s+(\d+)", status))
            for start, end, name in re.findall(r"(?m)^(\w+)-(\w+) .*/(PostgreSQL\.\d+)", maps):
                segments[name] = int(end, 16) - int(start, 16)
    return private + sum(segments.values())


class PeakMemory:
    """While entered, follows the backend that is creating an index, and its workers."""

    def __init__(self, table: Table) -> None:
        self.mb: float | None = None
        self._table = table
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._sample)

    def __enter__(self) -> PeakMemory:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self._thread.join()

    def _sample(self) -> None:
        with self._table.connect() as connection:
            while not self._done.wait(INTERVAL_SECONDS):
                if pids := [pid for (pid,) in connection.execute(BUILDERS, prepare=True)]:
                    self.mb = max(self.mb or 0, _bytes_used(pids) / 2**20)
