"""Repeated searches of packed rows, which skip by bounds, against a naive search."""

import numpy as np
import pytest

pytest.importorskip("numba")

from gpuclust.bench.families import generate
from gpuclust.data.extent import extent_of
from gpuclust.kernels.cpu import centres as kernel
from gpuclust.kernels.cpu import drift, screening
from gpuclust.kernels.cpu.screens import ABOVE_BEST, BELOW_OTHERS

ROWS = 1501

TABLES = {
    "noise": lambda rng, d: rng.normal(size=(ROWS, d)),
    "ties": lambda rng, d: rng.integers(3, size=(ROWS, d)).astype(float),
    "offset": lambda rng, d: rng.normal(size=(ROWS, d)) + 1e9,
    "heavy tails": lambda rng, d: rng.standard_cauchy(size=(ROWS, d)),
    "separated": lambda rng, d: 30 * np.eye(d)[rng.integers(2, size=ROWS)] + rng.random((ROWS, d)),
    "underflow": lambda rng, d: rng.normal(size=(ROWS, d)) * 1e-161,
}


@pytest.fixture(autouse=True)
def _bounds_for_any_size(monkeypatch):
    monkeypatch.setattr(drift, "_LEAST_WORK", 0)
    monkeypatch.setattr(drift, "_LEAST_ROW_WORK", 0)


def deciding_values(X, centres):
    return sum((X[:, j, None] - centres[:, j]) ** 2 for j in range(X.shape[1]))


def wandering(rng, X, k):
    """Centres that creep towards rows, rest, and jump onto rows or onto each other."""
    centres = X[:k].copy()
    for share in (0, 1e-9, 1e-3, 0, 1e-2, 1e-5, 0.3, 1e-3, 1e-3, 0, 1e-2, 1e-3):
        centres += share * (X[rng.integers(len(X), size=k)] - centres)
        yield centres
        jumping = rng.integers(k, size=rng.integers(1, 5))
        centres[jumping] = X[rng.integers(len(X), size=len(jumping))]
        centres[jumping[0]] = centres[rng.integers(k)]
        yield centres


@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize(("d", "k"), [(2, 5), (3, 120), (33, 120)])
def test_labels_and_bounds_stay_right_as_centres_wander(rng, table, d, k):
    X = TABLES[table](rng, d)
    frame = extent_of(X).frame(np)
    packed = kernel.pack(X, frame)
    for centres in wandering(rng, X, k):
        (labels,) = kernel.nearest_centre(X, centres[None], frame, packed)
        np.testing.assert_array_equal(labels, deciding_values(X, centres).argmin(axis=1))

        bounds = packed.last_search.bounds
        bounded = np.arange(bounds.shape[1])
        framed = ((points - frame.origin) * frame.scale for points in (X[bounded], centres))
        distances = np.sqrt(deciding_values(*framed))
        if table != "underflow":  # where the deciding values do not follow the distances
            assert (distances[bounded, labels[bounded]] <= bounds[ABOVE_BEST]).all()
            distances[bounded, labels[bounded]] = np.inf
            assert (distances.min(axis=1) >= bounds[BELOW_OTHERS]).all()
        labels[:] = 0  # they are the caller's own


def test_one_mover_costs_a_fraction_of_a_search(monkeypatch):
    X = generate("blobs", ROWS, 33, groups=120)
    frame = extent_of(X).frame(np)
    packed = kernel.pack(X, frame)
    centres = X[None, :120].copy()
    for _ in range(2):  # the second search sees that bounds will pay
        kernel.nearest_centre(X, centres, frame, packed)
    pairs = []
    screen_rows = screening.screen_rows

    def counting(*arguments):
        _, _, (k,), _, _, _, start, stop, _ = arguments
        pairs.append((stop - start) * k)
        screen_rows(*arguments)

    monkeypatch.setattr(screening, "screen_rows", counting)
    centres[0, 3] = X[100]
    kernel.nearest_centre(X, centres, frame, packed)
    assert ROWS <= sum(pairs) < ROWS * 120 / 5
