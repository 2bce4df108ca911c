"""Drives client.c, which holds one connection and does the timing."""

from __future__ import annotations

import enum
import os
import select
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bench.cache import OUTPUT, Array

PROGRAM = OUTPUT / "client"

# Bytes are sent in binary format, strings in text format.
Parameters = Sequence[bytes | str]


class Mode(enum.Enum):
    PREPARED = "p"
    UNPREPARED = "u"
    RECONNECT = "r"


@dataclass(frozen=True)
class Budget:
    """Run a statement `count` times, or at least `minimum` times if `seconds` run out."""

    count: int
    seconds: float
    minimum: int = 1


@dataclass(frozen=True)
class Runs:
    latencies: Array  # in seconds
    ids: list[list[int]]


def compile_client(pg_config: Path) -> None:
    include, lib = subprocess.check_output(
        [pg_config, "--includedir", "--libdir"], text=True
    ).splitlines()
    flags = ["-O2", "-Wall", f"-I{include}", f"-L{lib}", f"-Wl,-rpath,{lib}", "-lpq"]
    OUTPUT.mkdir(parents=True, exist_ok=True)
    subprocess.run(["cc", Path(__file__).with_suffix(".c"), "-o", PROGRAM, *flags], check=True)


def _frame(value: bytes | str) -> bytes:
    content = value if isinstance(value, bytes) else value.encode()
    return b"%d %d\n%s" % (isinstance(value, bytes), len(content), content)


class Client:
    """One connection, to be entered with `with`.

    The client and its backend take turns, so they are pinned to one core. Left to the scheduler,
    a round trip may or may not include waking an idle core, which doubles its cost.
    """

    def __init__(self, conninfo: str, env: Mapping[str, str], core: int) -> None:
        self._process = subprocess.Popen(
            [PROGRAM, conninfo], stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=env
        )
        cores = sorted(os.sched_getaffinity(0))
        ((backend,),) = self.execute("SELECT pg_backend_pid()").ids
        for pid in (self._process.pid, backend):
            os.sched_setaffinity(pid, [cores[core % len(cores)]])

    def __enter__(self) -> Client:
        return self

    def __exit__(self, *_: object) -> None:
        self._process.communicate()

    def execute(self, statement: str) -> Runs:
        return self.run(statement, [()], Budget(1, 0), Mode.UNPREPARED)

    def configure(self, settings: Mapping[str, object]) -> None:
        """Return to the connection's own settings, then apply these."""
        self.execute("RESET ALL")
        pairs = [(name, str(value)) for name, value in settings.items()]
        statement = "SELECT 1 FROM set_config($1, $2, false)"
        self.run(statement, pairs, Budget(len(pairs), 0, len(pairs)), Mode.UNPREPARED)

    def prepare(self, statement: str) -> str:
        """Return the name to run it by. This replaces the previous statement and its plan."""
        self.execute("DEALLOCATE ALL")
        self.execute(f"PREPARE timed AS {statement}")
        return "timed"

    def send(
        self, statement: str, runs: Sequence[Parameters], budget: Budget, mode: Mode = Mode.PREPARED
    ) -> None:
        """Hand over a statement, to be run once for each set of parameters after go()."""
        assert self._process.stdin
        runs = runs[: budget.count]
        width = len(runs[0]) if runs else 0
        header = f"{mode.value} {budget.seconds} {budget.minimum} {len(runs)} {width}\n"
        values = [statement, *(value for run in runs for value in run)]
        self._process.stdin.write(header.encode() + b"".join(map(_frame, values)))
        self._process.stdin.flush()

    def go(self) -> None:
        assert self._process.stdin
        self._process.stdin.write(b"\n")
        self._process.stdin.flush()

    def wait(self) -> None:
        """Return when the last run is over."""
        assert self._process.stdout
        select.select([self._process.stdout], [], [])

    def finish(self) -> Runs:
        assert self._process.stdout
        latencies: list[float] = []
        ids: list[list[int]] = []
        for line in self._process.stdout:
            if line == b"\n":
                return Runs(np.array(latencies), ids)
            latency, *rows = line.split()
            latencies.append(float(latency))
            ids.append([int(row) for row in rows])
        raise RuntimeError("the client stopped with the error shown above")

    def run(
        self, statement: str, runs: Sequence[Parameters], budget: Budget, mode: Mode = Mode.PREPARED
    ) -> Runs:
        self.send(statement, runs, budget, mode)
        self.go()
        return self.finish()
