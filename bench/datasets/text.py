"""Sentence embeddings of dictionary passages."""

import itertools
import os
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer, Truncation

from bench.cache import Array, progress, save_array
from bench.datasets.encoder import Encoder

Tokens = tuple[int, ...]

MAX_TOKENS = 20
BATCH_TOKENS = 512
CHUNK_PASSAGES = 2000
MIN_COSINE_WITH_FLOAT_MODEL = 0.98


def _tokenize(model: str, passages: Iterable[tuple[str, int]], count: int) -> dict[Tokens, int]:
    """Map the first `count` passages that the model can tell apart to their categories."""
    tokenizer = Tokenizer.from_file(hf_hub_download(model, "tokenizer.json"))
    tokenizer.padding = None
    tokenizer.truncation = Truncation(max_length=MAX_TOKENS)
    compiled = tokenizer.compile()
    distinct: dict[Tokens, int] = {}
    for passage, category in passages:
        distinct.setdefault(tuple(compiled.encode(passage).ids), category)
        if len(distinct) == count:
            return distinct
    raise SystemExit(f"found {len(distinct)} distinct passages, but {count} are needed")


def _encode(encoder: Encoder, by_length: list[Tokens]) -> Array:
    parts = []
    for length, group in itertools.groupby(by_length, len):
        tokens = np.array(list(group))
        step = BATCH_TOKENS // length
        parts += [encoder(tokens[at : at + step]) for at in range(0, len(tokens), step)]
    return np.concatenate(parts)


def _checked_encoder(model: str, sample: list[Tokens]) -> Encoder:
    """Return the quantized encoder if it agrees with the float one, else the float one."""
    quantized, exact = Encoder(model, quantize=True), Encoder(model, quantize=False)
    cosine = (_encode(quantized, sample) * _encode(exact, sample)).sum(axis=1).mean()
    progress(f"{model}: mean cosine between the 8-bit and the float model is {cosine:.4f}")
    return quantized if cosine > MIN_COSINE_WITH_FLOAT_MODEL else exact


def embed(
    model: str, passages: Iterable[tuple[str, int]], count: int, chunks: Path
) -> tuple[Array, Array]:
    """Return the vectors and categories of `count` distinct passages."""
    categories = _tokenize(model, passages, count)
    by_length = sorted(categories, key=len)
    encoder = _checked_encoder(model, by_length[:: count // 200])

    def chunk(start: int) -> Array:
        file = chunks / f"{start}.npy"
        if not file.exists():
            progress(f"{model}: passage {start:,} of {count:,}")
            save_array(file, _encode(encoder, by_length[start : start + CHUNK_PASSAGES]))
        return np.asarray(np.load(file))

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        vectors = np.concatenate(list(pool.map(chunk, range(0, count, CHUNK_PASSAGES))))
    return vectors, np.array([categories[tokens] for tokens in by_length])
