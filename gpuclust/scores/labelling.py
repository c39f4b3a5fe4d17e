"""What the scores ask of a labelling."""

from typing import Any

import numpy as np

from gpuclust.data.checks import as_labels


def scored_labels(labels: Any, n: int) -> tuple[np.ndarray, np.ndarray]:
    """The labels as codes, and the clusters' sizes. A score needs 2 to n - 1 clusters."""
    codes, k = as_labels(labels, n)
    if not 1 < k < n:
        raise ValueError(
            f"Number of labels is {k}. Valid values are 2 to n_samples - 1 (inclusive), "
            f"and there are {n} rows."
        )
    return codes, np.bincount(codes)


def as_random(seed: Any) -> np.random.RandomState:
    """What scikit-learn makes of a `random_state`, without needing it."""
    if isinstance(seed, np.random.RandomState):
        return seed
    return np.random.RandomState(np.random.randint(2**31) if seed is None else seed)
