"""Generated vectors, for sizes that no real set here reaches."""

import numpy as np

from bench.cache import Array

CLUSTERS = 100
DIMENSIONS = 128
# Like real data, the points lie near a subspace of far fewer dimensions.
LATENT_DIMENSIONS = 16
NOISE = 0.1


def clustered(count: int) -> tuple[Array, Array]:
    """Return points from overlapping Gaussian clusters, and the cluster of each."""
    random = np.random.default_rng(0)

    def normal(*shape: int) -> Array:
        return random.standard_normal(shape, np.float32)

    clusters = random.integers(CLUSTERS, size=count)
    latent = normal(CLUSTERS, LATENT_DIMENSIONS)[clusters] + normal(count, LATENT_DIMENSIONS)
    vectors = latent @ normal(LATENT_DIMENSIONS, DIMENSIONS)
    vectors += NOISE * normal(count, DIMENSIONS)
    return vectors, clusters
