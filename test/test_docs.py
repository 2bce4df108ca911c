"""The manual's SQL runs, its links lead somewhere, and its reference leaves nothing out."""

import re

import pytest
from manual import PAGES, sql_of

from scripts.install import ROOT


def named(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: str(page.relative_to(ROOT)))


@named([page for page in PAGES if sql_of(page)])
def test_sql_runs(db, page):
    """Each page starts from an empty database, with the extension unless it creates that."""
    script = sql_of(page)
    if re.search(r"CREATE EXTENSION annpg\b", script):
        db.execute("DROP EXTENSION annpg")
    db.cluster.psql(script, db.dbname)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@named(PAGES)
def test_links_resolve(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text(), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_reference_is_complete(db):
    db.execute("LOAD 'annpg'")
    names = db.column(r"""
        SELECT name FROM pg_settings WHERE name ~ '^(annpg|hnsw|ivfflat|diskann)\.'
        UNION SELECT unnest(proname::text || proargnames) FROM pg_proc
            WHERE proname ~ '^annpg_' AND prorettype <> 'internal'::regtype
        UNION SELECT amname FROM pg_am WHERE oid >= 16384
        UNION SELECT opcname FROM pg_opclass WHERE oid >= 16384 AND NOT opcdefault""")
    reference = (ROOT / "docs/reference.md").read_text()
    assert len(names) > 40
    assert [name for name in names if not re.search(rf"`{re.escape(name)}\b", reference)] == []
