"""The Triton searches against the portable ones."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from gpuclust.formulas.metrics import CITYBLOCK, SQEUCLIDEAN
from gpuclust.formulas.rounding import Frame
from gpuclust.kernels.cuda import for_this_device, halves, nearby
from gpuclust.kernels.cuda.self_checks import EXAMPLES
from gpuclust.kernels.portable import search
from gpuclust.kernels.portable.nearby import boxes
from gpuclust.kernels.records import Points
from tests.kernels.cuda import runs
from tests.kernels.cuda.test_centres import frame_of

pytestmark = pytest.mark.usefixtures("arithmetic")


def clusters(rng, rows):
    """Points with all their fields, and few enough values in each to make ties."""
    n = len(rows)
    return Points(
        rows,
        group=rng.integers(4, size=n, dtype="int32"),
        spread=rng.integers(1, 3, n) / 2,
        inverse_weight=rng.integers(1, 3, n) / 2,
    )


def assert_as_on_the_host(*args):
    found, _ = runs.kernel("best_columns", args)
    for ours, theirs in zip(found, search.best_columns(*args), strict=True):
        assert_array_equal(ours, theirs, strict=True)


@pytest.mark.parametrize(("q", "m", "count"), [(3, 1100, 5), (40, 50, 1), (2, 3, 6), (2, 90, 40)])
def test_ties_are_broken_as_on_the_host(rng, q, m, count):
    queries = clusters(rng, 1.0 * rng.integers(5, size=(q, 2)))
    columns = clusters(rng, 1.0 * rng.integers(5, size=(m, 2)))
    assert_as_on_the_host(queries, columns, SQEUCLIDEAN, count)


@pytest.mark.parametrize("metric", [SQEUCLIDEAN, CITYBLOCK], ids=lambda metric: metric.name)
@pytest.mark.parametrize(("offset", "size"), [(1e7, 1), (0, 1e-22), (0, 1e-100), (0, 1e100)])
def test_rows_that_float32_cannot_tell_apart(rng, metric, offset, size):
    rows = offset + size * rng.normal(size=(200, 3))
    assert_as_on_the_host(Points(rows[:1]), Points(rows), metric, 4)


def test_a_pruned_search_widens_until_it_is_exact(rng):
    """The third query's group fills the leaves around it, but for one row in each."""
    group = np.arange(1300, dtype="int32")
    group[400:1100] = np.where(np.arange(700) % 128, 0, group[400:1100])
    columns = Points(np.sort(rng.random((1300, 1)), axis=0), group)
    places = np.array([5, 6, 750, 1299])
    queries = columns.take(places)
    found, _ = runs.kernel("best_nearby", (queries, places, columns, SQEUCLIDEAN, 8))
    assert_array_equal(found, search.best_columns(queries, columns, SQEUCLIDEAN, 8))


@pytest.mark.parametrize("of_queries", [False, True])
def test_boxes_are_those_of_the_host(gpu, rng, of_queries):
    points = clusters(rng, rng.normal(size=(400, 3)).astype("float32"))
    points.group[1:130] = 2**24 + 1  # which float32 cannot hold
    bounds = np.array([0, 1, 129, 131, 400])
    found = nearby.boxes(Points(*map(gpu.asarray, points)), gpu.asarray(bounds), of_queries)
    for ours, theirs in zip(found, boxes(points, bounds, of_queries), strict=True):
        assert_array_equal(ours.get(), theirs, strict=True)


def test_a_pruned_search_takes_few_calls(softgpu, gpu):
    columns = Points(gpu.asarray(np.arange(2000.0)[:, None]))
    places = gpu.asarray(np.arange(0, 2000, 100))
    queries = columns.take(places)
    with softgpu.counting() as counts:
        nearby.best_nearby(queries, places, columns, SQEUCLIDEAN, 8)
    assert counts.calls <= 45


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("d", "size", "far"), [(5, 1, 0), (70, 1e-100, 0), (5, 1e100, 1e7)])
def test_the_screen_bounds_every_column_that_it_has_not_listed(rng, weighted, d, size, far):
    rows = rng.normal(size=(1100 if d == 5 else 100, d))
    rows[-1] = far
    rows[5] = rows[0] * (1 + 1e-9)
    rows *= size
    columns = Points(rows)
    if weighted:
        columns = clusters(rng, rows)
        columns.spread[:] *= size * size
        columns.inverse_weight[:] = 10.0 ** rng.integers(-3, 4, len(rows))
    searched = columns.take(slice(9)), columns, SQEUCLIDEAN
    (index, bounds), _ = runs.kernel("best_columns", (*searched, 6, frame_of(rows, rows)))
    order, costs = search.best_columns(*searched, len(rows))
    for place in range(6):
        listed = (order[:, :, None] == index[:, None, :place]).any(axis=2)
        assert (bounds[:, place] <= np.where(listed, np.inf, costs).min(axis=1)).all()
    if not far:
        assert (bounds[:, -1] >= 0.99 * costs[:, 5]).all()


def test_the_self_check_fails_without_the_error_bound(monkeypatch):
    monkeypatch.setattr(halves, "score_error", lambda *_: halves.FlooredError(*np.zeros(4, "f4")))
    guarded = for_this_device()["best_columns"]
    assert "self-check values wrong" in guarded.check(*EXAMPLES["best_columns screened"])


def test_the_self_check_passes_for_columns_narrower_than_their_queries():
    queries = Points(np.zeros((1, 5)))
    columns = Points(np.zeros((1, 5), "float16"))
    guarded = for_this_device()["best_columns"]
    assert guarded.check(queries, columns, SQEUCLIDEAN, 6, Frame(np.zeros(5), 1.0)) == ""
