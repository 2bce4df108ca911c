"""Sparse TF-IDF vectors of short documents, each a run of neighbouring dictionary passages."""

import functools
import itertools
import math
import random
import re
from collections import Counter

from bench.datasets import passages

PASSAGES_PER_DOCUMENT = 5

SparseVector = dict[int, float]  # by ascending index, from 0


@functools.cache
def tf_idf() -> tuple[list[SparseVector], int]:
    """Return the documents' vectors, in random order, and the size of the vocabulary."""
    texts = [text for text, _ in itertools.chain(passages.wordnet(), passages.gcide())]
    documents = [
        Counter(re.findall(r"[a-z]+", " ".join(texts[at : at + PASSAGES_PER_DOCUMENT]).lower()))
        for at in range(0, len(texts), PASSAGES_PER_DOCUMENT)
    ]
    random.Random(0).shuffle(documents)
    frequencies = Counter(word for document in documents for word in document)
    indexes = {word: index for index, word in enumerate(sorted(frequencies))}
    vectors = [
        {
            indexes[word]: (1 + math.log(count)) * math.log(1 + len(documents) / frequencies[word])
            for word, count in sorted(document.items())
        }
        for document in documents
    ]
    return vectors, len(indexes)
