"""Generated inputs. Well-separated blobs would flatter pruning, so none of these is."""

import numpy as np

FAMILIES = ("noise", "blobs", "embeddings")


def generate(
    family: str, n: int, d: int, dtype: str = "float64", groups: int = 32, seed: int = 2027
) -> np.ndarray:
    """Gaussian noise; `groups` overlapping blobs; or such blobs at low rank, with some noise."""
    rng = np.random.default_rng(seed)
    if family == "noise":
        return rng.standard_normal((n, d), dtype=dtype)  # type: ignore[call-overload]
    rank = d if family == "blobs" else max(2, min(d // 4, 32))
    # Typical centres lie about six standard deviations apart, whatever the dimension.
    centres = rng.normal(scale=6 / np.sqrt(2 * min(rank, 16)), size=(groups, rank)).astype(dtype)
    X = centres[rng.integers(groups, size=n)] + generate("noise", n, rank, dtype, seed=seed + 1)
    if family == "blobs":
        return X
    basis = rng.normal(size=(rank, d)) / np.sqrt(d * np.arange(1, rank + 1))[:, None]
    noise = generate("noise", n, d, dtype, seed=seed + 2)
    noise *= 0.5 / np.sqrt(d)
    return np.add(X @ basis.astype(dtype), noise, out=noise)
