"""Tables whose number of clusters is known, and tables of noise, by which `choose_k` is judged.

Each kind comes in two halves. The rule's constants were set on the first, and never on the second.
"""

import gzip
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.io import arff

HALVES = ("tuning", "held out")
NOISES = ("uniform", "Gaussian", "correlated", "log-normal", "correlated log-normal")

_STANDARDISED = ("thy", "wisc")  # real tables, whose columns have different units


class Labelled(NamedTuple):
    """Rows, and the cluster that each belongs to."""

    name: str
    X: np.ndarray
    labels: np.ndarray

    @property
    def k(self) -> int:
        return len(np.unique(self.labels))


def public_sets(folder: Path, half: str) -> Iterator[Labelled]:
    """Every second set of T. Barton's collection, by name."""
    for path in sorted(folder.glob("*.arff.gz"))[HALVES.index(half) :: 2]:
        name = path.name.removesuffix(".arff.gz")
        with gzip.open(path, "rt") as file:
            rows, _ = arff.loadarff(file)
        *columns, label = rows.dtype.names
        X = np.column_stack([rows[column] for column in columns])
        if name in _STANDARDISED:
            X = (X - X.mean(axis=0)) / X.std(axis=0)
        yield Labelled(name, X, np.unique(rows[label], return_inverse=True)[1])


def mixtures(count: int, half: str) -> Iterator[Labelled]:
    """Gaussian mixtures of many dimensions, sizes, shapes and overlaps."""
    for number in range(count):
        yield _mixture(np.random.default_rng([HALVES.index(half), number]))


def _mixture(rng: np.random.Generator) -> Labelled:
    d = int(rng.choice([2, 2, 3, 5, 10, 30, 100]))
    k = int(rng.choice([2, 3, 4, 5, 6, 8, 10, 14, 20, 30]))
    n = int(_log_uniform(rng, max(150, 30 * k), 3000))
    shares = rng.uniform(1, rng.choice([1, 3, 10]), k)
    labels = rng.choice(k, n, p=shares / shares.sum())

    # The nearest two centres are `gap` apart, in standard deviations of a typical cluster.
    gap = _log_uniform(rng, 3, 9)
    centres = rng.normal(size=(1, d))
    while len(centres) < k:
        new = rng.normal(size=d) * k ** (1 / d)
        if np.linalg.norm(centres - new, axis=1).min() > 1:
            centres = np.vstack([centres, new])
    between = np.linalg.norm(centres[:, None] - centres, axis=2)
    centres *= gap / between[between > 0].min()

    X = centres[labels]
    for label in range(k):
        rotation, _ = np.linalg.qr(rng.normal(size=(d, d)))
        spreads = _log_uniform(rng, 0.7, 1.3) * rng.uniform(0.6, 1.4, d)
        members = labels == label
        X[members] += rng.normal(size=(members.sum(), d)) * spreads @ rotation
    return Labelled(f"{n} x {d}, k={k}, gap {gap:.1f}", X, labels)


def noise(kind: str, count: int, half: str, most_rows: int = 100_000) -> Iterator[np.ndarray]:
    """Tables without clusters, of 100 rows or more and of 2 to 100 columns."""
    for number in range(count):
        rng = np.random.default_rng([HALVES.index(half), NOISES.index(kind), number])
        n = round(_log_uniform(rng, 100, most_rows))
        d = round(_log_uniform(rng, 2, 100))
        X = rng.uniform(size=(n, d)) if kind == "uniform" else rng.normal(size=(n, d))
        if "correlated" in kind:
            mixing = rng.normal(size=(d, d)) * rng.uniform(0.1, 1, (d, 1)) ** rng.uniform(0, 8)
            X = X @ (mixing / np.linalg.norm(mixing, axis=0))
        yield np.exp(X) if "log-normal" in kind else X


def _log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))
