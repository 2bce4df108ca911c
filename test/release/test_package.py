"""What make deb has built from the source archive. Run by make test-package."""

import json
import re
import subprocess
import zipfile
from pathlib import Path

import pytest
from manual import README, sql_of

from scripts.install import ROOT

VERSION = re.search(r"default_version = '(.*)'", (ROOT / "annpg.control").read_text())[1]
PACKAGES = ROOT / "build/deb"


def test_archive_has_one_version_throughout():
    archive = zipfile.Path(ROOT / f"build/annpg-{VERSION}.zip", f"annpg-{VERSION}/")
    meta = json.loads((archive / "META.json").read_text())
    provided = meta["provides"]["annpg"]
    assert meta["version"] == provided["version"] == VERSION
    assert (archive / provided["file"]).exists() and (archive / provided["docfile"]).exists()
    assert (archive / "debian/changelog").read_text().startswith(f"annpg ({VERSION}) ")
    assert f"\n## {VERSION}" in (archive / "CHANGELOG.md").read_text()


def test_lintian_finds_nothing():
    command = ["lintian", "--allow-root", "--fail-on=error,warning"]
    subprocess.run([*command, *PACKAGES.glob("*.deb")], check=True)


@pytest.fixture(scope="module")
def packaged(installation):
    """A server whose only annpg files are those of the packages."""
    root = Path(str(installation.bindir).removesuffix(str(installation.build.bindir)))
    for path in list(root.rglob("annpg*")):
        path.unlink()
    for name in ("annpg", "annpg-compat"):
        (package,) = PACKAGES.glob(f"postgresql-{installation.bindir.parent.name}-{name}_*.deb")
        subprocess.run(["dpkg-deb", "--extract", package, root], check=True)
    with installation.cluster({"shared_preload_libraries": "annpg_compactor"}) as server:
        yield server
        server.check_log()


def test_database_owner_runs_the_readme(packaged):
    packaged.psql("CREATE ROLE app; CREATE DATABASE app OWNER app")
    packaged.psql("SET SESSION AUTHORIZATION app;\n" + sql_of(README), "app")
    assert (
        packaged.psql("SELECT extversion FROM pg_extension WHERE extname = 'annpg'", "app")
        == VERSION
    )


def test_compat_package_gives_the_name_vector(packaged):
    assert packaged.psql("CREATE EXTENSION vector; SELECT annpg_simd() IS NOT NULL") == "t"
