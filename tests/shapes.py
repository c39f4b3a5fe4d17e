"""Inputs that are hard on rounding, ties or the depth of a tree."""

import numpy as np
from hypothesis import strategies as st
from scipy import sparse


def _grid(rng, n, d):
    return rng.integers(max(2, round(n ** (1 / d))), size=(n, d)).astype("float64")


def _hub(rng, n, d):
    X = rng.normal(size=(n, d))
    X *= rng.uniform(1, 3, (n, 1)) / np.linalg.norm(X, axis=1, keepdims=True)
    X[0] = 1e-3
    return X


SHAPES = {
    "noise": lambda rng, n, d: rng.normal(size=(n, d)),
    "equal rows": lambda rng, n, d: rng.normal(size=(5, d))[rng.integers(5, size=n)],
    "grid": _grid,
    "line": lambda rng, n, d: np.outer(np.arange(1.0, n + 1), np.ones(d)),
    "growing gaps": lambda rng, n, d: np.outer(np.arange(1.0, n + 1) ** 2, np.ones(d)),
    "hub": _hub,
    "heavy tails": lambda rng, n, d: rng.standard_cauchy((n, d)),
    "tight groups": lambda rng, n, d: (
        1e9 * rng.normal(size=(4, d))[rng.integers(4, size=n)] + rng.normal(size=(n, d))
    ),
    "outlier": lambda rng, n, d: np.vstack([np.full(d, 1e12), rng.normal(size=(n - 1, d))]),
    "offset": lambda rng, n, d: 1.7e9 + rng.normal(size=(n, d)),
}


@st.composite
def tables(draw, least_rows=1, most_rows=80, dtypes=("float64", "float32")):
    """Rows of any shape and scale, with sizes on both sides of the tile borders."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    n = draw(st.integers(least_rows, most_rows))
    d = draw(st.sampled_from([1, 2, 3, 7, 8, 9, 17, 130]))
    X = SHAPES[draw(st.sampled_from(list(SHAPES)))](rng, n, d)
    return (X * draw(st.sampled_from([1, 1, 1e-14, 1e6]))).astype(draw(st.sampled_from(dtypes)))


def column(values, dtype="float64"):
    return np.array(values, dtype=dtype).reshape(-1, 1)


def term_counts(rng, n, d, words=6):
    """Sparse counts of words that follow Zipf's law, in which many distances tie."""
    lengths = rng.integers(1, 2 * words, size=n)
    frequencies = 1 / np.arange(1, d + 1)
    columns = rng.choice(d, lengths.sum(), p=frequencies / frequencies.sum())
    return sparse.csr_array(
        (np.ones(len(columns)), (np.arange(n).repeat(lengths), columns)), (n, d)
    )
