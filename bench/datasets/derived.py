"""Real vectors in shapes that no model here produces."""

import numpy as np
from huggingface_hub import hf_hub_download
from safetensors import safe_open

from bench.cache import Array

LANGUAGE_MODEL = "distilbert/distilgpt2"


def token_embeddings() -> Array:
    """Rows of very unequal length, which the model itself ranks by inner product."""
    with safe_open(hf_hub_download(LANGUAGE_MODEL, "model.safetensors"), "numpy") as weights:
        return np.asarray(weights.get_tensor("transformer.wte.weight"))


def widened(unit_vectors: Array, dimensions: int) -> Array:
    """Through a random layer, whose nonlinearity makes use of every new dimension."""
    shape = unit_vectors.shape[1], dimensions
    layer = np.random.default_rng(0).standard_normal(shape, np.float32)
    return np.asarray(np.tanh(unit_vectors @ layer))


def narrowed(vectors: Array, dimensions: int) -> Array:
    """The first principal components."""
    centred = vectors - vectors.mean(axis=0)
    _, axes = np.linalg.eigh(centred.T @ centred)
    return np.asarray(centred @ axes[:, -dimensions:])
