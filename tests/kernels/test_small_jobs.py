"""Small jobs run uncompiled until compiling pays, and their answers do not show which they did."""

import os
import subprocess
import sys
from math import inf

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster import hierarchy
from sklearn.neighbors import kneighbors_graph

import gpuclust
from gpuclust.backend import jobs
from gpuclust.kernels import accounts, sequential
from gpuclust.kernels.accounts import Account

SMALL_WORK = 1e8  # which `conftest` takes away from all other tests


@pytest.fixture
def as_for_users(monkeypatch, tmp_path):
    """The defaults, and accounts that start empty."""
    monkeypatch.delenv("GPUCLUST_COMPILE")
    monkeypatch.setattr(jobs, "SMALL_WORK", SMALL_WORK)
    monkeypatch.setattr(accounts, "_accounts_folder", lambda: tmp_path / "accounts")
    monkeypatch.setattr(Account, "spent_by_all", 0.0)


@pytest.fixture
def both_ways(as_for_users, monkeypatch):
    """Gives the results of a call as a new machine would make it, and with all of it compiled."""

    def run(call):
        with monkeypatch.context() as patch, gpuclust.config(backend="numpy"):
            patch.setattr(Account, "is_paid", property(lambda _: jobs.must_compile()))
            patch.setattr(Account, "is_due", lambda *_: jobs.must_compile())
            uncompiled = call()
            spent = Account.spent_by_all
            with jobs.always_compiling():
                compiled = call()
        assert 0 < spent == Account.spent_by_all
        return uncompiled, compiled

    return run


def tied_rows(n, d=4):
    """Tenths tie in exact arithmetic, and so are told apart by the last bits of their distances."""
    return np.random.default_rng(n).integers(1, 7, size=(n, d)) / 10


@pytest.mark.parametrize("method", ["single", "complete", "average", "weighted", "ward"])
@pytest.mark.parametrize("n", [2, 150, 1300])
def test_tied_merges_do_not_depend_on_what_is_compiled(both_ways, method, n):
    X = tied_rows(n)
    assert_array_equal(*both_ways(lambda: gpuclust.linkage(X, method)))


@pytest.mark.parametrize("metric", ["cosine", "cityblock", "jaccard", "minkowski", "nan_euclidean"])
def test_nor_do_they_under_other_metrics(both_ways, metric):
    X = tied_rows(200) - 0.1
    X[:, 0] += 1
    options = {"p": 2.5} if metric == "minkowski" else {}
    assert_array_equal(*both_ways(lambda: gpuclust.linkage(X, "average", metric, **options)))


CALLS = {
    "weights": lambda X: gpuclust.linkage(X, "ward", sample_weight=1 + np.arange(len(X)) % 3),
    "given distances": lambda X: gpuclust.linkage(gpuclust.pdist(X), "average"),
    "float32 distances": lambda X: gpuclust.cdist(X.astype("float32"), X[:9].astype("float32")),
    "SciPy's method": lambda X: gpuclust.linkage(X, "centroid"),
    "leaf order": lambda X: gpuclust.linkage(X, "average", optimal_ordering=True),
    "batch": lambda X: gpuclust.linkage(X.reshape(6, -1, 4), "ward"),
    "graph, Ward": lambda X: gpuclust.linkage(X, "ward", connectivity=np.eye(len(X), k=1)),
    "graph": lambda X: gpuclust.linkage(X, "average", connectivity=kneighbors_graph(X, 30)),
    "threshold": lambda X: gpuclust.AgglomerativeClustering(
        None, distance_threshold=0.5
    ).fit_predict(X),
    "K-means": lambda X: gpuclust.KMeans(7, random_state=0).fit_predict(X),
    "one column": lambda X: gpuclust.KMeans(5).fit_predict(X @ X[:1].T),
    "sizes": lambda X: gpuclust.KMeans(7, size_max=45, random_state=0).fit_predict(X),
    "medoids": lambda X: gpuclust.KMedoids(5, random_state=0).fit_predict(X),
    "batch of K-means": lambda X: (
        gpuclust.batch_kmeans(X.reshape(6, -1, 4), 3, random_state=0).labels
    ),
    "choose_k": lambda X: gpuclust.choose_k(X, range(2, 6), random_state=0).labels,
}


@pytest.mark.parametrize("name", CALLS)
def test_nor_do_other_answers(both_ways, name):
    assert_array_equal(*both_ways(lambda: CALLS[name](tied_rows(300))))


def test_a_tree_that_goes_by_rounds_is_always_compiled(both_ways):
    X = tied_rows(400)
    with gpuclust.config(memory_limit=200_000):
        assert_array_equal(*both_ways(lambda: gpuclust.cut_tree(gpuclust.linkage(X, "ward"), 9)))


@pytest.mark.parametrize("method", ["single", "average", "ward"])
def test_an_uncompiled_tree_is_scipys(both_ways, rng, method):
    X = rng.normal(size=(300, 5))
    uncompiled, _ = both_ways(lambda: gpuclust.linkage(X, method))
    assert_allclose(uncompiled, hierarchy.linkage(X, method), rtol=1e-12)


def imports_numba(code, cache):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(cache), "GPUCLUST_COMPILE": ""}
    script = f"import sys, numpy, gpuclust\n{code}\nprint('numba' in sys.modules)"
    return (
        subprocess.check_output([sys.executable, "-c", script], env=environment).strip() == b"True"
    )


def test_a_script_of_small_jobs_does_not_even_import_numba(tmp_path):
    code = """
X = numpy.random.default_rng(0).normal(size=(300, 5))
labels = gpuclust.KMeans(3).fit_predict(X)
gpuclust.silhouette_score(X, labels), gpuclust.cdist(X, X), gpuclust.nearest(X)
gpuclust.cut_tree(gpuclust.linkage(X, "ward"), 3), gpuclust.choose_k(X, range(1, 4))
"""
    assert not imports_numba(code, tmp_path)


@pytest.fixture
def clock(as_for_users, monkeypatch):
    """Makes each uncompiled call seem to take 0.125 s."""
    ticks = iter(np.arange(0, 100, 0.125))
    monkeypatch.setattr(accounts, "thread_time", lambda: next(ticks))


def calls_until_due(account, most=50):
    for count in range(most):
        if account.is_due():
            return count
        account.charge(int)
    return inf


def new_process(monkeypatch, has_numba_loaded=False):
    monkeypatch.setattr(Account, "spent_by_all", 0.0)
    monkeypatch.setattr(accounts, "_is_numba_loaded", lambda: has_numba_loaded)
    return Account("kernel")


def test_compiling_is_due_once_it_would_have_paid(clock, monkeypatch):
    assert calls_until_due(new_process(monkeypatch)) == 12


def test_repeated_commands_add_up_unless_each_is_quicker_than_loading_numba(clock, monkeypatch):
    for _ in range(10):
        assert calls_until_due(new_process(monkeypatch), most=3) == inf
    assert calls_until_due(new_process(monkeypatch), most=8) == inf
    assert calls_until_due(new_process(monkeypatch), most=8) == 4


def test_what_was_compiled_earlier_costs_only_the_loading(clock, monkeypatch):
    new_process(monkeypatch).pay()
    assert calls_until_due(new_process(monkeypatch)) == 4
    assert calls_until_due(new_process(monkeypatch, has_numba_loaded=True)) == 0


@pytest.mark.parametrize("content", [b"", b"nan", b"-3", b"\xff\x00"])
def test_a_damaged_account_is_empty(clock, monkeypatch, tmp_path, content):
    (tmp_path / "accounts").mkdir()
    (tmp_path / "accounts" / "kernel").write_bytes(content)
    assert calls_until_due(new_process(monkeypatch)) == 12


def test_accounts_need_no_writable_folder(clock, monkeypatch, tmp_path):
    (tmp_path / "accounts").write_text("a file in its place")
    assert calls_until_due(new_process(monkeypatch)) == 12


def _first(values):
    return values[0]


def runs_compiled(loop, length=1):
    """Numba returns Python's floats, where plain code returns NumPy's."""
    return type(loop(np.zeros(length))) is float


def test_a_loop_of_small_calls_becomes_compiled(clock, monkeypatch):
    new_process(monkeypatch, has_numba_loaded=True)
    loop = sequential(_first)
    assert [runs_compiled(loop) for _ in range(7)] == 5 * [False] + 2 * [True]


def test_a_large_job_or_a_long_array_compiles_at_once(as_for_users, monkeypatch):
    new_process(monkeypatch)
    with jobs.job_of(2 * SMALL_WORK), jobs.job_of(1):
        assert not jobs.in_small_job()
        assert runs_compiled(sequential(_first))
    with jobs.job_of(1):
        assert not runs_compiled(sequential(_first))
        assert runs_compiled(sequential(_first), length=100_000)
        assert jobs.must_compile()
    assert not jobs.must_compile()


def test_a_misspelt_variable_is_refused(monkeypatch):
    monkeypatch.setenv("GPUCLUST_COMPILE", "yes")
    with pytest.raises(ValueError, match="GPUCLUST_COMPILE must be one of 'auto', 'always'"):
        Account("kernel").is_due()
