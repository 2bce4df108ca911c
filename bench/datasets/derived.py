"""Real vectors in shapes that no model here produces."""

import numpy as np
from huggingface_hub import hf_hub_download
from safetensors import safe_open

from bench.cache import Array

LANGUAGE_MODEL = "distilbert/distilgpt2"
ROWS_AT_ONCE = 10_000


def token_embeddings() -> Array:
    """Rows of very unequal length, which the model itself ranks by inner product."""
    with safe_open(hf_hub_download(LANGUAGE_MODEL, "model.safetensors"), "numpy") as weights:
        return np.asarray(weights.get_tensor("transformer.wte.weight"))


def widened(vectors: Array, dimensions: int, dtype: str) -> Array:
    """Through a random layer, whose nonlinearity makes use of every new dimension."""
    layer = np.random.default_rng(0).standard_normal((vectors.shape[1], dimensions), np.float32)
    layer /= np.linalg.norm(vectors[:ROWS_AT_ONCE], axis=1).mean()
    wide = np.empty((len(vectors), dimensions), dtype)
    for at in range(0, len(vectors), ROWS_AT_ONCE):
        wide[at : at + ROWS_AT_ONCE] = np.tanh(vectors[at : at + ROWS_AT_ONCE] @ layer)
    return wide


def narrowed(vectors: Array, dimensions: int) -> Array:
    """The first principal components."""
    centred = vectors - vectors.mean(axis=0)
    _, axes = np.linalg.eigh(centred.T @ centred)
    return np.asarray(centred @ axes[:, -dimensions:])
