"""Build annpg out of tree and install it into a private copy of a PostgreSQL installation.

with private_installation(pg_config) as installation, installation.cluster() as server:
    server.psql("CREATE EXTENSION annpg")

As a program, only builds the flavour that its argument names, against $PG_CONFIG.
"""

from __future__ import annotations

import fcntl
import os
import shutil
import subprocess
import sys
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path

from scripts.cluster import Cluster, Settings

ROOT = Path(__file__).resolve().parent.parent
PG_CONFIG = os.environ.get("PG_CONFIG", "pg_config")

# Compiler flags added to the server's own.
FLAVOURS = {
    "default": "-g",
    "werror": "-Werror",
    "sanitize": "-g -O1 -fsanitize=address,undefined -fno-sanitize-recover=all",
}


def _output(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True).strip()


class Build:
    """The build directory, under build/, of one server installation and one flavour."""

    def __init__(self, pg_config: str | Path, flavour: str = "default") -> None:
        self.flavour = flavour
        self.bindir = Path(_output(pg_config, "--bindir"))
        version = _output(pg_config, "--version").split()[1]
        origin = zlib.crc32(bytes(self.bindir))
        self.directory = ROOT / "build" / f"{version}-{flavour}-{origin:08x}"

    def make(self, *arguments: str, env: dict[str, str] | None = None) -> None:
        """Run the project's Makefile in the build directory."""
        self.directory.mkdir(parents=True, exist_ok=True)
        # Variables given to an outer make, PG_CONFIG above all, must not reach this one.
        env = (env or dict(os.environ)) | {"MAKEFLAGS": ""}
        variables = [f"PG_CONFIG={self.bindir / 'pg_config'}", f"COPT={FLAVOURS[self.flavour]}"]
        with (self.directory / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            self._link_sources()
            command = ["make", "-s", *variables, *arguments]
            subprocess.run(command, cwd=self.directory, env=env, check=True)

    def _link_sources(self) -> None:
        """Mirror the sources by links: VPATH would also find the objects of an in-tree build."""
        for link in [path for path in self.directory.rglob("*") if path.is_symlink()]:
            link.unlink()
        whole = [
            ROOT / name
            for name in ("Makefile", "annpg.control", "compat", "sql", "expected", "test")
        ]
        for source in [*whole, *ROOT.glob("src/**/*.[ch]"), *ROOT.glob("compactor/*.c")]:
            link = self.directory / source.relative_to(ROOT)
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(source)


def _sanitizer_env(scratch: Path) -> dict[str, str]:
    """The environment in which an uninstrumented server can load an instrumented library."""
    runtime = _output("gcc", "-print-file-name=libasan.so")
    # This empty library starts the runtime ahead of all others. Started by their first malloc(),
    # which can come from inside gettext, it leaves the server hanging on gettext's lock.
    starter = scratch / "asan-first.so"
    if not starter.exists():
        link = ["gcc", "-shared", "-fsanitize=address", "-Wl,-z,initfirst", "-xc", os.devnull]
        subprocess.run([*link, "-o", starter], check=True, umask=0o022)
    return {
        "LD_PRELOAD": f"{runtime} {starter}",
        "ASAN_OPTIONS": "detect_leaks=0:abort_on_error=1:detect_stack_use_after_return=0",
        "UBSAN_OPTIONS": "print_stacktrace=1:abort_on_error=1",
    }


@dataclass(frozen=True)
class Installation:
    """A private PostgreSQL installation that has annpg."""

    bindir: Path
    build: Build

    def cluster(self, settings: Settings | None = None, directory: Path | None = None) -> Cluster:
        """A server of this installation, to be entered with `with`."""
        env = _sanitizer_env(self.bindir) if self.build.flavour == "sanitize" else {}
        return Cluster(self.bindir, settings, directory=directory, server_env=env)


def _repoint_conda_server(postgres: Path, old: str, new: str) -> None:
    """Change a compiled-in directory the way conda does, using the padding that it leaves.

    That rewriting is also why conda's servers do not look relative to their executable.
    """
    width = len(os.fsencode(new)) + 1
    padded = os.fsencode(old).ljust(width, b"\0")
    postgres.write_bytes(postgres.read_bytes().replace(padded, os.fsencode(new) + b"\0"))


@contextmanager
def private_installation(
    pg_config: str | Path, flavour: str = "default", compat: bool = False
) -> Iterator[Installation]:
    """A temporary copy of pg_config's installation, with annpg freshly built and installed.

    A server finds its libraries and extensions relative to its executable. So the programs are
    copied, and the rest is linked file by file at the same relative place. With `compat`,
    annpg also takes the names "vector" and "vectorscale" from whatever had them.
    """
    build = Build(pg_config, flavour)
    replaced = ["annpg*", "vector*"] if compat else ["annpg*"]
    with tempfile.TemporaryDirectory(prefix="annpg-") as name:
        destdir = Path(name)
        bindir = destdir / build.bindir.relative_to("/")
        for option in ("--bindir", "--pkglibdir", "--sharedir"):
            source = _output(pg_config, option)
            shutil.copytree(
                source,
                name + source,
                copy_function=shutil.copy if option == "--bindir" else os.symlink,
                ignore=shutil.ignore_patterns(*replaced, "bitcode", "man", "terminfo"),
                dirs_exist_ok=True,
            )
            if (build.bindir.parent / "conda-meta").is_dir():
                _repoint_conda_server(bindir / "postgres", source, name + source)
        goal = "install-compat" if compat else "install"
        build.make(f"-j{os.cpu_count()}", goal, f"DESTDIR={destdir}")
        # The server may run as another user, whatever our umask is.
        for directory, _, _ in os.walk(destdir):
            Path(directory).chmod(0o755)
        yield Installation(bindir, build)


def configured_installation(compat: bool = False) -> AbstractContextManager[Installation]:
    """The private installation that $PG_CONFIG and $ANNPG_FLAVOUR ask for."""
    return private_installation(PG_CONFIG, os.environ.get("ANNPG_FLAVOUR", "default"), compat)


if __name__ == "__main__":
    Build(PG_CONFIG, sys.argv[1]).make("all")
