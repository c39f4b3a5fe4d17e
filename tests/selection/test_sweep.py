from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist

from gpuclust.backend.arrays import to_host
from gpuclust.selection.elbows import elbow_strengths
from gpuclust.selection.stability import stability
from gpuclust.selection.sweep import explained, sweep, withinss


@pytest.fixture
def random():
    return np.random.RandomState(0)


def test_withinss_never_rises_even_from_single_plain_runs(engine, rng, random):
    X = rng.normal(size=(80, 2))
    plain = partial(sweep, engine.asarray(X), random=random, restarts=1, quick=True)
    fits = plain(range(2, 41, 2))
    fits = plain(range(1, 40, 2), among=fits)
    assert (np.diff([withinss(fit) for fit in fits]) <= 0).all()
    assert any(len(fit.inertias) == 2 for fit in fits), "no run needed mending"
    for k, fit in enumerate(fits, 1):
        squares = cdist(X, to_host(fit.best.centres), "sqeuclidean")
        assert squares.shape[1] == k
        assert (to_host(fit.labels) == squares.argmin(axis=1)).all()
        assert withinss(fit) == pytest.approx(squares.min(axis=1).sum())


def test_true_clusters_are_stable_and_a_needless_split_is_not(engine, rng, random):
    X = engine.asarray(rng.normal(size=(300, 6)) + 20 * np.eye(3, 6).repeat(100, axis=0))
    fits = sweep(X, [3, 4], random, 2)
    three, four = stability(X, fits, random, resamples=8)
    assert_allclose(three, 1)
    assert np.sort(four)[1] < 0.75


def test_halving_a_gaussian_explains_what_theory_says(engine, rng, random):
    X = engine.asarray(rng.normal(size=(6000, 1)) * [1, 1])
    assert explained(sweep(X, [2], random, 1)) == pytest.approx(2 / np.pi, abs=0.02)


def test_a_power_law_has_no_elbow_and_a_broken_one_has_one():
    ks = np.array([1, 2, 3, 4, 5, 6, 10, 14, 20])
    assert_allclose(elbow_strengths(ks, ks**-0.7), [np.nan, *[1] * 7, np.nan])
    broken = np.maximum((ks / 4) ** -3.0, (ks / 4) ** -0.5)
    strengths = elbow_strengths(ks, broken)
    assert strengths[3] == pytest.approx(6)
    assert (np.delete(strengths, [0, 3, 8]) < 1 + 1e-9).all()
