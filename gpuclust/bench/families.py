"""Generated inputs, in families that stress an algorithm in different ways."""

import numpy as np
from numpy.typing import NDArray

FAMILIES = ("noise", "blobs", "embeddings", "separated")

_APART = 6  # standard deviations between typical centres of overlapping blobs
_SEPARATING_COLUMNS = 16  # columns beyond these move such blobs further apart
_LARGEST_RANK = 32  # of embeddings
_BOX = 10  # the centres of separated blobs lie within this of 0, as in scikit-learn's `make_blobs`


def generate(
    family: str, n: int, d: int, dtype: str = "float64", groups: int = 32, seed: int = 2027
) -> NDArray[np.floating]:
    """Random rows of one family, which are the same for the same arguments.

    Parameters
    ----------
    family : {"noise", "blobs", "embeddings", "separated"}
        "noise" is standard Gaussian. "blobs" are Gaussian groups that overlap. "embeddings" are
        such blobs in a few of the dimensions, with a little noise in all. "separated" are blobs far
        apart. These flatter a method that skips far rows, but are hard for a screen in low
        precision: beside a blob's distance from the origin, the gaps within it are tiny.
    n, d : int
        Rows and columns.
    dtype : {"float64", "float32"}
    groups : int
        The number of blobs.
    seed : int

    Returns
    -------
    ndarray of shape (n, d)

    Examples
    --------
    >>> from gpuclust.bench.families import generate
    >>> X = generate("separated", 1000, 768, "float32", groups=10)
    >>> X.shape, X.dtype.name
    ((1000, 768), 'float32')
    """
    if family not in FAMILIES:
        raise ValueError(f"family must be one of {', '.join(FAMILIES)}, not {family!r}.")
    if family == "noise":
        return _noise(n, d, dtype, seed)

    random = np.random.default_rng(seed)
    rank = max(2, min(d // 4, _LARGEST_RANK)) if family == "embeddings" else d
    if family == "separated":
        centres = random.uniform(-_BOX, _BOX, size=(groups, rank))
    else:
        scale = _APART / np.sqrt(2 * min(rank, _SEPARATING_COLUMNS))
        centres = random.normal(scale=scale, size=(groups, rank))
    blobs = centres.astype(dtype)[random.integers(groups, size=n)]
    blobs += _noise(n, rank, dtype, seed + 1)
    if family != "embeddings":
        return blobs

    # The variance along the i-th direction falls as 1 / i.
    basis = random.normal(size=(rank, d)) / np.sqrt(d * np.arange(1, rank + 1))[:, None]
    rows = _noise(n, d, dtype, seed + 2)
    rows *= 0.5 / np.sqrt(d)
    rows += blobs @ basis.astype(dtype)
    return rows


def _noise(n: int, d: int, dtype: str, seed: int) -> NDArray[np.floating]:
    rows = np.empty((n, d), dtype)
    np.random.default_rng(seed).standard_normal(dtype=rows.dtype, out=rows)
    return rows
