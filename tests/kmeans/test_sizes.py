"""Limited sizes, against a linear programme."""

import json
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.optimize import linprog
from scipy.spatial.distance import cdist

import gpuclust
from gpuclust import KMeans, kernels
from gpuclust.backend.arrays import to_host
from gpuclust.data.sources import ArraySource
from gpuclust.kmeans.sizes import flow, paths
from gpuclust.kmeans.sizes.border import Border
from gpuclust.kmeans.space import Space
from tests.clusters import LOOPBACK

pytestmark = pytest.mark.filterwarnings("ignore:.*no direction")

LIMITS = [(30, 30), (25, 34), (27, None), (None, 32)]  # for 240 rows in 8 clusters


def least_cost(costs, least, most):
    """The optimum of the transportation problem. An infinite cost forbids a pair."""
    n, k = costs.shape
    rows, centres = np.nonzero(np.isfinite(costs))
    pairs = np.arange(len(rows))
    of_row = sparse.coo_array((np.ones(len(rows)), (rows, pairs)), (n, len(rows)))
    of_centre = sparse.coo_array((np.ones(len(rows)), (centres, pairs)), (k, len(rows)))
    limits = np.append(np.broadcast_to(most, k), -np.broadcast_to(least, k))
    scale = costs[rows, centres].max() or 1
    solved = linprog(
        costs[rows, centres] / scale,
        A_ub=sparse.vstack([of_centre, -of_centre]),
        b_ub=limits,
        A_eq=of_row,
        b_eq=np.ones(n),
        options={"dual_feasibility_tolerance": 1e-10},
    )
    return solved.fun * scale


def check(model, X, weights=None):
    """The limits hold, no labels are cheaper, and the figures are those of these labels."""
    labels = to_host(model.labels_)
    centres = to_host(model.cluster_centers_).astype("float64")
    weights = np.ones(len(X)) if weights is None else weights
    counted = weights > 0
    metric = "sqeuclidean" if model.metric == "euclidean" else model.metric
    costs = cdist(X[counted], centres, metric) * weights[counted, None]
    least = model.size_min or 1
    most = model.size_max or len(X)
    sizes = np.bincount(labels[counted], minlength=len(centres))
    assert least <= sizes.min() <= sizes.max() <= most
    assert np.array_equal(to_host(model.cluster_sizes_), sizes)
    own = costs[np.arange(len(costs)), labels[counted]]
    assert own.sum() == pytest.approx(least_cost(costs, least, most), rel=1e-10, abs=1e-12)
    assert model.inertia_ == pytest.approx(own.sum(), rel=1e-11, abs=1e-12)
    if model.metric == "euclidean":
        within = np.bincount(labels[counted], own)
        assert to_host(model.withinss_) == pytest.approx(within, rel=1e-11, abs=1e-12)


def uneven(rng, n=240, d=3):
    """Groups of very different sizes, so that limits matter."""
    groups = rng.choice(5, size=n, p=[0.6, 0.2, 0.1, 0.07, 0.03])
    return 4 * rng.normal(size=(5, d))[groups] + rng.normal(size=(n, d))


def limited(k, limits, **options):
    return KMeans(k, size_min=limits[0], size_max=limits[1], **{"random_state": 0} | options)


def test_by_hand(engine):
    X = [[0], [1], [2], [3], [10], [11]]
    model = KMeans(2, init=[[0], [11]], size_max=3).fit(X)
    assert model.labels_.tolist() == [0, 0, 0, 1, 1, 1]
    assert model.cluster_centers_.tolist() == [[1], [8]]
    assert model.withinss_.tolist() == [2, 38]
    assert (model.inertia_, model.converged_) == (40, True)
    assert model.predict(X).tolist() == [0, 0, 0, 0, 1, 1]


@pytest.mark.parametrize("limits", LIMITS)
def test_the_labels_are_the_cheapest_at_a_fixed_point(engine, rng, limits):
    X = uneven(rng)
    model = limited(8, limits, init=X[:8]).fit(engine.asarray(X))
    check(model, X)
    labels = to_host(model.labels_)
    means = [X[labels == cluster].mean(axis=0) for cluster in range(8)]
    assert model.converged_
    assert to_host(model.cluster_centers_) == pytest.approx(np.array(means), rel=1e-12)


@pytest.mark.parametrize("stop", [{"max_iter": 1}, {"max_iter": 3}, {"tol": 0.1}])
@pytest.mark.parametrize("limits", LIMITS)
def test_and_where_a_run_stops_short(rng, limits, stop):
    X = uneven(rng)
    check(limited(8, limits, init=X[:8], **stop).fit(X), X)


@given(
    seed=st.integers(0, 10_000),
    n=st.integers(2, 150),
    k=st.integers(1, 24),
    values=st.sampled_from([1, 2, 3, 10, 1000]),
    d=st.integers(1, 3),
    below=st.sampled_from([0, 1, 4, None]),
    above=st.sampled_from([0, 1, 4, None]),
    metric=st.sampled_from(["euclidean", "cityblock"]),
    algorithm=st.sampled_from(["auto", "lloyd"]),
    weighted=st.booleans(),
)
def test_with_ties_and_repeated_rows(
    seed, n, k, values, d, below, above, metric, algorithm, weighted
):
    rng = np.random.default_rng(seed)
    k = min(k, n)
    X = rng.integers(values, size=(n, d)).astype("float64")
    weights = rng.integers(1, 4, size=n).astype("float64") if weighted else None
    least = 1 if below is None else max(n // k - below, 1)
    most = None if above is None else -(-n // k) + above
    model = limited(k, (least, most), metric=metric, algorithm=algorithm)
    model.fit(X, sample_weight=weights)
    check(model, X, weights)
    assert model.converged_


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "correlation", "cityblock"])
@pytest.mark.parametrize("weighted", [False, True])
def test_metrics_and_weights_give_one_result_everywhere(engine, rng, metric, weighted):
    X = uneven(rng).round()  # which makes ties
    X[np.ptp(X, axis=1) == 0, 0] += 1  # or it would have no direction
    weights = rng.integers(4, size=len(X)).astype("float64") if weighted else None
    size = len(X) if weights is None else np.count_nonzero(weights)
    model = limited(8, (size // 8, size // 8 + 1), metric=metric, init=X[:8], max_iter=4)
    found = to_host(model.fit(engine.asarray(X), sample_weight=weights).labels_)
    check(model, X, weights)
    if weights is not None:
        assert np.array_equal(found[weights == 0], model.predict(X[weights == 0]))
    with gpuclust.config(backend="numpy", kernels="tuned"):
        assert np.array_equal(model.fit(X, sample_weight=weights).labels_, found)


@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_narrow_rows(engine, rng, dtype):
    X = uneven(rng).astype(dtype)
    model = limited(8, (30, 30), init=X[:8], max_iter=2).fit(engine.asarray(X))
    check(model, X.astype("float64"))


def test_rows_of_zeros_count_for_no_cluster(rng):
    X = uneven(rng, 250)
    X[::25] = 0
    model = limited(8, (30, 30), metric="cosine").fit(X)
    assert (model.labels_[::25] == -1).all()
    check(model, X, weights=X.any(axis=1).astype("float64"))


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "correlation"])
def test_sparse_rows(engine, rng, metric):
    X = uneven(rng, d=12)
    X[np.abs(X) < 3] = 0
    X[:, 0] = 1
    check(limited(8, (28, 31), metric=metric, init=X[:8], max_iter=3).fit(sparse.csr_array(X)), X)


@pytest.mark.parametrize("engine", ["tuned", "gpu"], indirect=True)
def test_files_and_small_memory_give_the_same_labels(engine, rng, tmp_path):
    X = uneven(rng)
    for number, part in enumerate(np.split(X, [1, 100])):
        np.save(tmp_path / f"{number}.npy", part)
    expected = limited(8, (28, 31), init=X[:8], backend="numpy").fit(X)
    with gpuclust.config(memory_limit=8192):
        model = limited(8, (28, 31), init=X[:8]).fit(tmp_path)
    assert np.array_equal(model.labels_, expected.labels_)
    assert np.array_equal(model.cluster_centers_, expected.cluster_centers_)


@pytest.mark.slow
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_dask_with_and_without_a_cluster(rng, metric):
    import dask.array as da
    from distributed import Client, LocalCluster

    X = uneven(rng)
    chunks = (100, 0, 1, 139)
    blocks = da.from_array(X, chunks=(chunks, 3))
    expected = limited(8, (28, 31), metric=metric).fit(X)
    models = [limited(8, (28, 31), metric=metric).fit(blocks)]
    with LocalCluster(n_workers=1, processes=False, **LOOPBACK) as workers, Client(workers):
        models.append(limited(8, (28, 31), metric=metric).fit(blocks))
    for model in models:
        assert model.labels_.chunks == (chunks,)
        assert np.array_equal(model.labels_.compute(), expected.labels_)
        assert model.withinss_ == pytest.approx(expected.withinss_)


def test_a_round_that_moves_no_median_does_not_end_the_fit():
    X = np.random.default_rng(343).normal(size=(180, 2)).round(1)
    assert limited(20, (8, 10), metric="cityblock", init=X[:20]).fit(X).converged_


def test_the_best_restart_is_judged_under_the_limits(rng):
    X = uneven(rng)
    model = limited(8, (30, 30), algorithm="lloyd", n_init=6).fit(X)
    check(model, X)
    assert model.inertia_ == pytest.approx(model.restart_inertias_.min())
    assert model.restart_inertias_.max() > model.inertia_


def test_limits_that_never_bind_change_nothing(rng):
    X = uneven(rng)
    free = KMeans(5, random_state=0).fit(X)
    model = limited(5, (2, 200)).fit(X)
    assert np.array_equal(model.labels_, free.labels_)
    assert np.array_equal(model.cluster_centers_, free.cluster_centers_)


def test_groups_far_apart_are_each_solved_exactly(rng):
    """These seeds first need prices of 1e16, which would drown the costs within a group."""
    X = rng.normal(size=(240, 2))
    X[120:] += 1e8
    model = limited(6, (40, 40), init=X[:6]).fit(X)
    for group in (slice(120), slice(120, None)):
        used, labels = np.unique(model.labels_[group], return_inverse=True)
        costs = cdist(X[group], model.cluster_centers_[used], "sqeuclidean")
        assert len(used) == 3
        assert costs[np.arange(120), labels].sum() == pytest.approx(least_cost(costs, 40, 40))


def test_an_outlier_that_needs_company_leaves_the_others_exact(rng):
    X = np.vstack([rng.normal(size=(239, 2)), [[1e7, 0]]])
    model = limited(5, (2, None)).fit(X)
    others = model.labels_ != model.labels_[-1]
    assert others.sum() == 238
    assert np.array_equal(model.labels_[others], model.predict(X[others]))


@given(seed=st.integers(0, 10_000), k=st.integers(2, 6), slack=st.integers(0, 20))
def test_the_flow_from_any_prices_with_few_options(seed, k, slack):
    """Poor prices make it sample and run out of room."""
    rng = np.random.default_rng(seed)
    n = 400
    labels = rng.integers(k, size=n).astype("int32")
    listed = rng.random((n, k)) < 0.5
    listed[np.arange(n), labels] = True
    costs = np.where(listed, rng.integers(50, size=(n, k)), np.inf)
    starts = np.append(0, listed.sum(axis=1).cumsum())
    centres = listed.nonzero()[1].astype("int32")
    border = Border(np.arange(n), labels, starts, centres, costs[listed])
    may_lose, may_gain = rng.integers(slack + 1, size=(2, k))
    prices = 100 * rng.normal(size=k)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(flow, "_SAMPLED_FROM", 32 if seed % 2 else n)
        found = flow.cheapest_labels(border, may_lose, may_gain, prices)

    counts = np.bincount(labels, minlength=k)
    gained = np.bincount(found, minlength=k) - counts
    assert ((-may_lose <= gained) & (gained <= may_gain)).all()
    own = costs[np.arange(n), found]
    assert own.sum() == pytest.approx(least_cost(costs, counts - may_lose, counts + may_gain))
    assert own + prices[found] == pytest.approx((costs + prices).min(axis=1))


def test_options_that_cannot_meet_the_limits_end_the_flow():
    border = Border(
        np.arange(1), np.zeros(1, "int32"), np.arange(2), np.zeros(1, "int32"), np.ones(1)
    )
    market = paths.new_market(np.array([1, 0]), np.array([0, 1]), np.array([0, 1]), np.zeros(2))
    with pytest.raises(RuntimeError, match="size limits"):
        flow._balance(border, border.labels.copy(), market)


@pytest.mark.parametrize(("d", "k"), [(3, 9), (48, 60)])  # the second is screened in integers
@pytest.mark.parametrize("lead", [0, 0.5])
def test_the_priced_screen_settles_most_rows_and_only_clear_ones(engine, rng, d, k, lead):
    X = 1000 + rng.normal(size=(600, d))
    centres = X[:k] + 0.1
    prices = 3 * rng.random(k)
    space = Space(ArraySource(engine.asarray(X)), "euclidean", centres)
    on_side = map(engine.asarray, (X, centres, prices))
    found = to_host(kernels.screen_priced(*on_side, lead, space.frame))
    priced = cdist(X, centres, "sqeuclidean") + prices
    best, second = np.sort(priced, axis=1)[:, :2].T
    settled = found >= 0
    assert np.array_equal(found[settled], priced.argmin(axis=1)[settled])
    assert (second - best > lead)[settled].all()
    assert settled[second - best > lead + 1].all()


@pytest.mark.parametrize(
    ("limits", "message"),
    [
        ((4, None), r"3 clusters of at least 4 need 12 rows, and there are 10\. Lower .* to 3"),
        ((None, 3), r"3 clusters of at most 3 hold 9 rows, and there are 10\. Raise .* to 4"),
        ((3, 2), "size_min=3` is above `size_max=2"),
        ((-1, None), "size_min must be a whole number"),
        ((0.5, None), "size_min must be a whole number"),
        ((None, 0), "size_max must be a whole number"),
    ],
)
def test_impossible_limits_are_refused(limits, message):
    with pytest.raises(ValueError, match=message):
        limited(3, limits).fit(np.arange(10.0)[:, None])


def test_limits_count_only_rows_of_some_weight():
    with pytest.raises(ValueError, match="need 4 rows that count, and there are 3"):
        KMeans(2, size_min=2).fit([[0], [1], [2], [3]], sample_weight=[5, 0, 5, 5])


def test_memory_holds_no_matrix_of_rows_by_centres(rng):
    X = rng.uniform(size=(20_000, 8))
    model = limited(1000, (20, 20), init=X[:1000], max_iter=1)
    limited(8, (30, 30), init=X[:8]).fit(X[:240])  # compiling has its own needs
    tracemalloc.start()
    model.fit(X)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert (model.cluster_sizes_ == 20).all()
    assert peak < 2 * len(X) * 1000  # a quarter of that matrix


@pytest.mark.parametrize(("limits", "version"), [((None, None), 1), ((None, 3), 2), ((3, 3), 2)])
def test_a_saved_model_carries_its_limits(tmp_path, limits, version):
    path = tmp_path / "model.json"
    limited(2, limits).fit([[0], [1], [2], [3], [10], [11]]).save(path)
    saved = json.loads(path.read_text())
    assert saved["version"] == version
    assert ("size_max" in saved["parameters"]) == (version == 2)  # older releases lack the name
    loaded = gpuclust.load_model(path)
    assert (loaded.size_min, loaded.size_max) == limits
