"""Short English passages from two dictionaries, each with a real category."""

import gzip
import re
from collections.abc import Iterator

from bench.datasets import debian

# WordNet's lexicographer files (noun.animal, verb.motion, ...) are 0 to 44.
GCIDE_CATEGORY = 45


def wordnet() -> Iterator[tuple[str, int]]:
    """Yield each definition, without its examples, and its lexicographer file."""
    folder = debian.unpacked("wordnet-base") / "wordnet"
    for part in ("noun", "verb", "adj", "adv"):
        for line in (folder / f"data.{part}").read_text("latin-1").splitlines():
            if not line.startswith(" "):
                fields, gloss = line.split(" | ", 1)
                yield gloss.split('"')[0].strip(" ;:"), int(fields.split()[1])


def gcide() -> Iterator[tuple[str, int]]:
    """Yield the first sentence of each definition, note and quotation."""
    file = debian.unpacked("dict-gcide") / "dictd" / "gcide.dict.dz"
    for paragraph in gzip.decompress(file.read_bytes()).decode("latin-1").split("\n\n"):
        text = re.sub(r"\[[^\[\]]*\]", "", paragraph)  # etymologies and sources
        text = re.sub(r"(?m)^\S.*$", "", text)  # headwords
        text = re.sub(r"\([A-Z][^()]*\)|[{}]|--\S.*", "", text)  # fields, links, authors
        text = re.sub(r"^(\d+\.|\(\w\)|Note:|Syn:|Usage:)\s*", "", " ".join(text.split()))
        sentence = text.split(". ")[0].strip(" .")
        if sentence.count(" ") >= 2 and re.fullmatch(r"[A-Za-z][\w ,;:'\"!?()-]*", sentence):
            yield sentence, GCIDE_CATEGORY
