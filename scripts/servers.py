"""PostgreSQL installations other than the system's, fetched once into a cache.

As a program, prints the path of the installation's pg_config:

    python3 -m scripts.servers conda 18 [--pgvector]
    python3 -m scripts.servers cassert
"""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

# Root's servers run as "nobody", who cannot read root's home.
_DEFAULT_CACHE = Path("/var/cache/annpg") if os.geteuid() == 0 else Path.home() / ".cache/annpg"
CACHE = Path(os.environ.get("ANNPG_CACHE", _DEFAULT_CACHE)).absolute()


def _run(*command: str | Path, cwd: Path | None = None) -> None:
    subprocess.run(command, cwd=cwd, stdout=sys.stderr, check=True, umask=0o022)


def conda_postgres(major: int, pgvector: bool = False) -> Path:
    """Install conda-forge's PostgreSQL with micromamba and return its pg_config."""
    prefix = CACHE / (f"conda-{major}-pgvector" if pgvector else f"conda-{major}")
    complete = prefix / ".complete"
    if not complete.exists():
        packages = [f"postgresql={major}", *(["pgvector"] if pgvector else [])]
        channel = ["--override-channels", "--channel", "conda-forge"]
        _run("micromamba", "create", "--yes", "--quiet", "--prefix", prefix, *channel, *packages)
        complete.touch()
    return prefix / "bin/pg_config"


def cassert_postgres() -> Path:
    """Build the distribution's PostgreSQL source with assertions and return its pg_config."""
    prefix = CACHE / "cassert"
    complete = prefix / ".complete"
    if not complete.exists():
        with tempfile.TemporaryDirectory(prefix="annpg-") as name:
            source = _fetch_source(Path(name))
            options = ["--enable-cassert", "--enable-debug", "CFLAGS=-O1"]
            options += ["--with-icu", "--without-readline", "--without-zlib"]
            _run(source / "configure", "--quiet", f"--prefix={prefix}", *options, cwd=source)
            # PostgreSQL generates its headers only in a make that believes it is the outermost.
            make = ["env", "-u", "MAKELEVEL", "-u", "MAKEFLAGS", "make", "-s"]
            _run(*make, f"-j{os.cpu_count()}", "install-world-bin", cwd=source)
        complete.touch()
    return prefix / "bin/pg_config"


def _fetch_source(directory: Path) -> Path:
    """Unpack the upstream tarball of the source package, leaving apt's own state alone."""
    directory.chmod(0o755)  # apt downloads as a user of its own
    (directory / "lists/partial").mkdir(parents=True)
    (directory / "sources").mkdir()
    # The system's repositories, as source repositories.
    index = ["indextargets", "--format", "deb-src $(REPO_URI) $(RELEASE) main"]
    lines = {
        line
        for origin in ("Debian", "Ubuntu")
        for line in subprocess.check_output(
            ["apt-get", *index, f"Origin: {origin}", "Identifier: Packages"], text=True
        ).splitlines()
    }
    (directory / "sources.list").write_text("\n".join(lines) + "\n")
    apt = ["apt-get", "-qq", f"-oDir::State::Lists={directory}/lists", f"-oDir::Cache={directory}"]
    apt += [f"-oDir::Etc::SourceList={directory}/sources.list"]
    apt += [f"-oDir::Etc::SourceParts={directory}/sources"]
    version = subprocess.check_output(["pg_config", "--version"], text=True).split()[1]
    _run(*apt, "update")
    _run(*apt, "source", "--download-only", f"postgresql-{version.split('.')[0]}", cwd=directory)
    (tarball,) = directory.glob("*.orig.tar.bz2")
    source = directory / "postgresql"
    source.mkdir()
    _run("tar", "-xf", tarball, "--strip-components=1", cwd=source)
    return source


def main() -> None:
    parser = argparse.ArgumentParser(description="Fetch a PostgreSQL and print its pg_config.")
    kinds = parser.add_subparsers(dest="kind", required=True)
    conda = kinds.add_parser("conda", help="conda-forge's build")
    conda.add_argument("major", type=int)
    conda.add_argument("--pgvector", action="store_true")
    kinds.add_parser("cassert", help="the distribution's version, built with assertions")
    args = parser.parse_args()
    print(conda_postgres(args.major, args.pgvector) if args.kind == "conda" else cassert_postgres())


if __name__ == "__main__":
    main()
