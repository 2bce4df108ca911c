"""The SQL in the README and the manual."""

import re

from scripts.install import ROOT

README = ROOT / "README.md"
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("examples/*.md")])

# A block that cannot run by itself says why, in a comment just above it: <!-- not run: why -->
BLOCK = re.compile(r"^(<!-- not run: .+ -->\n)?```sql\n((?s:.*?))^```", re.MULTILINE)


def sql_of(page):
    """The page's SQL blocks, in order, as one script for psql."""
    return "".join(sql for excuse, sql in BLOCK.findall(page.read_text()) if not excuse)
