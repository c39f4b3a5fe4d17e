"""The haversine distance."""

from decimal import Decimal, localcontext
from math import pi

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import metrics

import gpuclust
from gpuclust.backend.arrays import to_host
from gpuclust.distance.order import prunes
from gpuclust.formulas.places import HAVERSINE, prepared_places
from gpuclust.kernels.portable.terms import ranks
from gpuclust.kernels.records import Points
from tests import naive, shrunk


def places(rng, n):
    """All over the globe, with crowds at a pole and on both sides of the date line."""
    X = np.column_stack([np.arcsin(rng.uniform(-1, 1, n)), rng.uniform(-pi, pi, n)])
    X[::4, 0] = pi / 2 - 1e-3 * rng.random(len(X[::4]))
    X[1::4] = 1e-3 * rng.normal(size=X[1::4].shape)
    X[1::4, 1] -= pi * np.sign(X[1::4, 1])
    return X


def decimal_sin_cos(angle):
    terms = [Decimal(1)]
    for k in range(1, 100):
        terms.append(terms[-1] * Decimal(angle) / k)
    return sum(terms[1::4]) - sum(terms[3::4]), sum(terms[0::4]) - sum(terms[2::4])


def exact_angle(a, b):
    """From unit vectors of 60 digits."""
    with localcontext(prec=60):
        units = []
        for latitude, longitude in a, b:
            sine, cosine = decimal_sin_cos(latitude)
            units.append([cosine * value for value in decimal_sin_cos(longitude)] + [sine])
        apart = sum((x - y) ** 2 for x, y in zip(*units, strict=True)).sqrt()
        together = sum((x + y) ** 2 for x, y in zip(*units, strict=True)).sqrt()
    return 2 * np.arctan2(float(apart), float(together))


def test_a_case_worked_by_hand():
    X = np.radians([[0, 0], [0, 90], [90, 10], [0, -180], [0, 330]])
    assert_allclose(np.degrees(gpuclust.cdist(X[:1], X, "haversine")), [[0, 90, 90, 180, 30]])


def test_matrices_agree_with_scikit_learn(engine, rng):
    X = places(rng, 70)
    found = to_host(gpuclust.pairwise_distances(engine.asarray(X), metric="haversine"))
    assert_allclose(found, metrics.pairwise.haversine_distances(X), rtol=1e-11)
    assert_array_equal(found, found.T)
    assert not found.diagonal().any()
    with gpuclust.config(backend="numpy", kernels="portable"):
        assert_array_equal(found, gpuclust.cdist(X, X, "haversine"))


@given(
    latitude=st.sampled_from([0, pi / 2, -pi / 2, 1.5707]) | st.floats(-1.5, 1.5),
    longitude=st.sampled_from([0, pi, -pi]) | st.floats(-pi, pi),
    exponent=st.integers(-15, 0),
    seed=st.integers(0, 9),
)
def test_near_and_antipodal_places_keep_their_digits(latitude, longitude, exponent, seed):
    here = np.array([latitude, longitude], dtype=float)
    opposite = np.array([-latitude, longitude - np.copysign(pi, longitude)])
    others = np.repeat([here, opposite], 4, axis=0)
    others += 10.0**exponent * np.random.default_rng(seed).uniform(-1, 1, others.shape)
    others[:, 0] = others[:, 0].clip(-pi / 2, pi / 2)
    others[::2, 1] -= np.copysign(2 * pi, others[::2, 1])  # the other way round the globe
    expected = [exact_angle(here, other) for other in others]
    assert_allclose(gpuclust.cdist([here], others, "haversine")[0], expected, 4e-15, atol=1e-30)


@given(exponent=st.integers(-16, 0), seed=st.integers(0))
def test_the_floor_is_never_above_the_rank(exponent, seed):
    rng = np.random.default_rng(seed)
    X = places(rng, 400)
    x, y = (prepared_places(side) for side in (X, X + 10.0**exponent * rng.normal(size=X.shape)))
    for other in y, y[::-1]:
        floors = ranks(x[:, :3], other[:, :3], HAVERSINE.floor)
        assert (floors <= ranks(x, other, HAVERSINE)).all()


def test_the_angle_never_falls_as_the_rank_rises():
    around_half = 0.5 + 2.0**-54 * np.arange(-50, 50)
    rising = np.sort([*np.linspace(0, 1, 999), *around_half, 1e-300, 2, 1e308, np.inf])
    angles = HAVERSINE.finish(np, rising, 6, 0.0)
    assert (np.diff(angles) >= 0).all()
    assert angles[-1] == np.inf


def test_searches_prune(engine, rng, monkeypatch):
    shrunk.take_route(monkeypatch, "search")
    X = places(rng, 120)
    rows = Points(engine.asarray(prepared_places(X)))
    assert prunes(rows, rows, HAVERSINE, 3)
    matrix = naive.distances(X, X, "haversine")
    np.fill_diagonal(matrix, np.inf)

    indices, distances = map(to_host, gpuclust.nearest(X, k=3, metric="haversine"))
    assert_array_equal(indices, matrix.argsort(axis=1)[:, :3])
    assert_allclose(distances, np.sort(matrix, axis=1)[:, :3], rtol=1e-11)
    for radius in 1e-3, 2.5:
        i, j, _ = map(to_host, gpuclust.pairs_within(X, radius=radius, metric="haversine"))
        assert_array_equal([i, j], np.nonzero(np.triu(matrix <= radius)))


@pytest.mark.parametrize("method", ["single", "complete", "average"])
def test_trees_with_no_matrix(engine, rng, monkeypatch, method):
    shrunk.take_route(monkeypatch, "search")
    X = places(rng, 40)
    naive.check_tree(to_host(gpuclust.linkage(X, method, "haversine")), X, method, "haversine")


@pytest.mark.parametrize("method", ["complete", "average"])
@pytest.mark.parametrize("spread", [1e-15, 1e-9, 1e-3, 1, "grid"])
@pytest.mark.parametrize("kernels", ["tuned", "portable"])
def test_bounds_by_chords_hold_at_any_scale(rng, monkeypatch, kernels, spread, method):
    shrunk.take_route(monkeypatch, "search to the end")
    if spread == "grid":  # which is full of ties
        X = np.radians(np.mgrid[-80:81:20, -180:180:30].reshape(2, -1).T)
    else:
        X = [0.5, 3] + spread * rng.uniform(-1, 1, (150, 2))
    with gpuclust.config(kernels=kernels):
        Z = gpuclust.linkage(X, method, "haversine")
    matrix = gpuclust.pairwise_distances(X, metric="haversine")
    monkeypatch.setattr(naive, "distances", lambda *_: matrix)  # as it has too few digits for these
    naive.check_tree(Z, X, method, "haversine")


def test_silhouettes(engine, rng):
    X = places(rng, 45)
    labels = np.arange(45) % 4
    expected = metrics.silhouette_samples(X, labels, metric="haversine")
    found = gpuclust.silhouette_samples(X, labels, metric="haversine")
    assert_allclose(to_host(found), expected, atol=1e-12)


def test_batches_in_float32(rng):
    X = places(rng, 20).astype("float32").reshape(2, 10, 2)
    X[0, 0, 0] = pi / 2  # which rounds to just past the pole
    found = gpuclust.cdist(X, X[1], "haversine")
    assert found.dtype == "float32"
    expected = [naive.distances(table, X[1], "haversine") for table in X]
    assert_allclose(found, expected, rtol=1e-6, atol=1e-7)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([[0.8, 0], [-48.9, 2.4]], r"latitude of -48.9 at row 1, column 0.*np.radians\(Y\)"),
        ([[1.35, 103.8]], "longitude of 103.8 at row 0, column 1"),
        ([[2.4, 0.6]], "latitude first"),
        ([[0, np.nan]], "NaN at row 0, column 1"),
    ],
)
def test_what_is_no_place_in_radians_is_refused(engine, rows, message):
    with pytest.raises(ValueError, match=message):
        gpuclust.cdist([[0, 0]], rows, "haversine")


def test_options_and_other_widths_are_refused():
    with pytest.raises(ValueError, match="takes no option; got 'radius'"):
        gpuclust.pdist(np.zeros((4, 2)), "haversine", radius=6371)
    with pytest.raises(ValueError, match=r"needs 2 columns, .* X has 3"):
        gpuclust.nearest(np.zeros((4, 3)), metric="haversine")
