"""What the scores ask of a labelling, and of a seed."""

from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from gpuclust.backend.arrays import Array
from gpuclust.data.checks import as_labels

RandomStateLike: TypeAlias = int | np.random.RandomState | None


def scored_labels(labels: ArrayLike, n: int) -> tuple[Array, Array]:
    """The labels as codes from 0, and the clusters' sizes. A score needs 2 to n - 1 clusters."""
    codes, k = as_labels(labels, n)
    if not 1 < k < n:
        raise ValueError(
            f"Number of labels is {k}. Valid values are 2 to n_samples - 1 (inclusive), "
            f"and there are {n} rows."
        )
    return codes, np.bincount(codes)


def as_random(seed: RandomStateLike) -> np.random.RandomState:
    """What scikit-learn makes of a `random_state`, without needing scikit-learn."""
    if isinstance(seed, np.random.RandomState):
        return seed
    if seed is None:
        seed = np.random.randint(2**31)  # so that `np.random.seed` still decides
    return np.random.RandomState(seed)
