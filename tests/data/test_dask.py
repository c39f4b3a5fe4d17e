import pickle

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import psutil
import pytest
from distributed import Client, LocalCluster

import gpuclust
from gpuclust.data import cluster, worker
from gpuclust.data.opening import opened
from gpuclust.kmeans.fit import KMeansJob, fit
from gpuclust.kmeans.space import Space
from tests.clusters import LOOPBACK

pytestmark = pytest.mark.slow

UNEVEN = (0, 500, 1, 0, 270, 129, 0)


@pytest.fixture(scope="module")
def workers():
    with LocalCluster(n_workers=2, threads_per_worker=1, **LOOPBACK) as started:
        yield started


@pytest.fixture
def client(workers):
    with Client(workers) as connected:
        connected.wait_for_workers(2)
        yield connected


def uneven(X):
    return da.from_array(X, chunks=(UNEVEN, (2, 3)))


def held_blocks():
    return len(worker._held)


@pytest.mark.parametrize(
    "options", [{}, {"algorithm": "lloyd", "n_init": 2, "metric": "cosine", "tol": 1e-3}]
)
def test_uneven_and_empty_blocks(client, rows, same_fit, options):
    model, expected = same_fit(uneven(rows), rows, np.arange(900) % 3, **options)
    assert model.labels_.chunks == (UNEVEN,)
    assert np.array_equal(model.predict(uneven(rows[::-1])).compute(), expected.labels_[::-1])
    distances = model.transform(uneven(rows)).compute()
    np.testing.assert_allclose(distances, expected.transform(rows), rtol=1e-6)
    assert np.array_equal(model.distances(uneven(rows)).compute(), expected.distances(rows))
    assert model.score(uneven(rows)) == pytest.approx(expected.score(rows))
    assert set(client.run(held_blocks).values()) == {0}
    assert not hasattr(pickle.loads(pickle.dumps(model)), "labels_")


@pytest.mark.filterwarnings("ignore:3 rows are")
@pytest.mark.parametrize(("metric", "value"), [("cosine", 0), ("correlation", 0.1)])
def test_rows_with_no_direction(client, rows, same_fit, metric, value):
    rows[[0, 500, 899]] = value  # the second is a whole block
    model, _ = same_fit(uneven(rows), rows, metric=metric)
    assert np.flatnonzero(model.labels_.compute() == -1).tolist() == [0, 500, 899]


def test_a_filtered_data_frame(client, rows, same_fit):
    frame = pd.DataFrame(rows, columns=list("abcde")).sort_values("a").reset_index(drop=True)
    lazy = dd.from_pandas(frame, npartitions=4)
    model, _ = same_fit(lazy[lazy["a"] > 2], frame[frame["a"] > 2], init=rows[:6])
    assert model.labels_.chunks[0][0] == 0
    with pytest.raises(ValueError, match="same order"):
        model.predict(lazy[list("edcba")])


def test_narrow_numbers_mini_batches_and_the_tree(client, rows, same_fit):
    X = (10 * rows).astype("int8")
    same_fit(uneven(X), X, kind=gpuclust.MiniBatchKMeans)
    ours, expected = (gpuclust.approximate_linkage(x, n_centres=30) for x in (uneven(X), X))
    assert np.array_equal(ours.Z, expected.Z)
    assert np.array_equal(ours.cut(4).compute(), expected.cut(4))


def test_bad_input_is_named(client, rows):
    model = gpuclust.KMeans(3, init=rows[:3]).fit(rows)
    rows[898, 4] = np.nan
    with pytest.raises(ValueError, match="NaN at row 898, column 4"):
        gpuclust.KMeans(3).fit(uneven(rows))
    with pytest.raises(ValueError, match="NaN at row 898, column 4"):
        model.predict(uneven(rows)).compute()
    with pytest.raises(ValueError, match="too few rows"):
        model.fit(da.zeros((0, 5)))
    with pytest.raises(ValueError, match="Expected a 2D array"):
        model.fit(da.zeros(9))


def test_a_worker_killed_in_mid_fit_changes_nothing(client, workers, rows):
    def run(X, watch=None):
        job = KMeansJob((9,), "k-means++", 2, 300, 0.0, np.random.RandomState(0))
        with opened(X, np.arange(900) % 4, "numpy", 1) as (source, _):
            return fit(source, job, watch)[0]

    def kill(step):
        if step.iteration == 6:
            held = client.run(held_blocks)
            (nanny,) = (
                n for n in workers.workers.values() if n.worker_address == max(held, key=held.get)
            )
            killed.append(psutil.Process(nanny.pid))
            killed[0].kill()

    killed = []
    ours, expected = run(da.from_array(rows, chunks=(150, 5)), kill), run(rows)
    assert not killed[0].is_running()
    assert np.array_equal(ours.best.centres, expected.best.centres)
    assert np.array_equal(ours.best.sums.rows, expected.best.sums.rows)
    assert ours.inertias == pytest.approx(expected.inertias, rel=1e-12)


def test_without_a_cluster(rows, same_fit):
    model, _ = same_fit(uneven(rows), rows, algorithm="lloyd")
    assert isinstance(model.labels_, da.Array)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_workers_with_a_gpu(fake_cupy, rows, same_fit, metric):
    options = LOOPBACK | {"processes": False, "threads_per_worker": 1}
    with Client(n_workers=1, **options), gpuclust.config(backend="cupy", kernels="portable"):
        fake_cupy.counts.reset()
        X = da.from_array(rows, chunks=((400, 0, 500), 5))
        same_fit(X, rows, n_clusters=3, algorithm="lloyd", max_iter=4, metric=metric)
        assert fake_cupy.counts.downloads


def test_choose_k(client, rows, monkeypatch):
    monkeypatch.setattr("gpuclust.selection.examined._MOST_ROWS", 300)
    rows[:400] += 20
    ours, whole = (gpuclust.choose_k(x, [1, 2, 3], n_init=1) for x in (uneven(rows), rows))
    assert ours.withinss == pytest.approx(whole.withinss, rel=1e-12)
    assert np.array_equal(ours.labels.compute(), whole.labels)


@pytest.mark.parametrize(("room", "kept"), [(4, False), (6, True)])
def test_unit_rows_are_kept_only_if_the_workers_have_room(client, rows, monkeypatch, room, kept):
    monkeypatch.setattr(cluster, "_memory_of", lambda _: room * 8 * rows.size)
    with opened(uneven(rows.astype("float64")), None, "numpy", 1) as (source, _):
        assert source.resident
        assert Space(source, "cosine").source.resident == kept


def remember(block, values):
    block.state.closest = values.copy()


def recall(block):
    return block.state.closest


def test_a_replay_sees_the_arguments_as_they_were(client, rows):
    values = np.ones(2)
    with opened(uneven(rows), None, "numpy", 1) as (source, _):
        source.each(remember, values)
        values *= 5
        assert source.sum(recall).tolist() == [4, 4]
        client.run(worker.forget, source._job)
        assert source.sum(recall).tolist() == [4, 4]


_computed = []


def large_result(block):
    _computed.append(block.start)
    return np.full(1000, block.start)


def test_the_workers_stay_only_a_few_large_results_ahead(rows, monkeypatch):
    monkeypatch.setattr(cluster, "_PENDING_BYTES", 6 * 8000)
    monkeypatch.setattr(cluster, "_FETCHED_BYTES", 8000)
    _computed.clear()
    options = LOOPBACK | {"processes": False, "threads_per_worker": 1}
    blocks = da.from_array(rows, chunks=(30, 5))
    with Client(n_workers=1, **options), opened(blocks, None, "numpy", 1) as (source, _):
        seen = [(result[0], len(_computed)) for result in source.map(large_result)]
    starts, computed = np.transpose(seen)
    assert starts.tolist() == list(range(0, 900, 30))
    assert (computed - np.arange(30)).max() <= 6
