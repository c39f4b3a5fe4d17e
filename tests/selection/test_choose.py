import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn import metrics
from sklearn.datasets import load_breast_cancer, load_iris, make_circles
from sklearn.preprocessing import normalize, scale

import gpuclust
from benchmarks import known_k
from gpuclust import choose_k
from gpuclust.backend.arrays import to_host
from tests.shapes import column


def blobs(rng, centres, size=40):
    centres = np.asarray(centres, dtype=float)
    return centres.repeat(size, axis=0) + rng.normal(size=(len(centres) * size, centres.shape[1]))


@pytest.fixture
def three(rng):
    return blobs(rng, [[0, 0], [12, 0], [5, 11]])


def test_the_record_matches_independent_scores(engine, three):
    choice = choose_k(engine.asarray(three), [4, 2, 3, 3], n_init=2)
    assert (choice.ks.tolist(), choice.best_k, choice.sample_size) == ([2, 3, 4], 3, None)
    assert isinstance(choice.labels, engine.ndarray)
    labels = to_host(choice.labels)
    assert metrics.adjusted_rand_score(labels, np.arange(120) // 40) == 1
    assert (choice.best_model.predict(three) == labels).all()
    assert choice.best_model.inertia_ == choice.withinss[1]
    assert_allclose(choice.withinss + choice.betweenss, three.var(axis=0).sum() * 120)
    for name in ("silhouette", "calinski_harabasz", "davies_bouldin"):
        assert_allclose(getattr(choice, name)[1], getattr(metrics, f"{name}_score")(three, labels))


def test_iris_gives_rs_sums_and_its_two_separate_groups():
    X = load_iris(as_frame=True).data
    choice = pickle.loads(pickle.dumps(choose_k(X)))
    assert (choice.best_k, choice.evidence) == (2, "clear")
    assert (choice.totss, choice.betweenss[2]) == pytest.approx((681.3706, 602.5192), abs=1e-4)
    assert choice.best_model.feature_names_in_.tolist() == X.columns.tolist()
    assert str(choice) == str(choose_k(X))


@pytest.mark.parametrize(
    ("name", "k"), [("s1", 15), ("r15", 15), ("d31", 31), ("hepta", 7), ("unbalance", 8)]
)
def test_the_true_k_of_public_data(shared_data, name, k):
    X = np.loadtxt(shared_data / f"points/{name}.data.gz")
    choice = choose_k(X, range(1, 41))
    assert choice.best_k == choose_k(X).best_k == k
    assert (np.diff(choice.withinss) <= 0).all()


@pytest.mark.parametrize("shape", [(300, 1), (1000, 2), (500, 3), (400, 10), (50, 100)])
@pytest.mark.parametrize("kind", ["uniform", "normal", "lognormal", "correlated"])
def test_noise_has_no_structure(rng, kind, shape):
    if kind == "correlated":
        X = rng.normal(size=shape) @ rng.normal(size=(shape[1], shape[1]))
    else:
        X = getattr(rng, kind)(size=shape)
    choice = choose_k(X, range(2, 11))
    assert choice.best_k == choice.best_model.n_clusters == 1
    assert choice.evidence == "none"
    assert not choice.labels.any()
    assert choice.reason.startswith("No clear clusters up to k=10")


@pytest.mark.parametrize(
    "centres",
    [[[0], [9], [20]], [[0, 0, 0], [7, 0, 0]], 8 * np.indices((3, 3)).reshape(2, 9).T],
    ids=["one column", "along an axis", "a grid"],
)
def test_clusters_that_survive_a_shuffle_are_found(rng, centres):
    assert choose_k(blobs(rng, centres, 80)).best_k == len(centres)


def test_an_outlier_is_not_structure_and_does_not_hide_it(rng, three):
    far = [[3000, 0]]
    alone = choose_k(np.vstack([rng.normal(size=(300, 2)), far]))
    assert (alone.best_k, alone.ks[np.nanargmax(alone.silhouette)]) == (1, 2)
    assert np.isnan(alone.score[1])
    beside = choose_k(np.vstack([three, far]))
    assert beside.best_k == 4
    assert "1 only set aside 1 outlying row" in beside.reason


def test_it_goes_further_only_while_the_evidence_does(rng, three):
    X = blobs(rng, rng.normal(scale=12, size=(23, 10)), 25)
    choice = choose_k(X)
    assert choice.best_k == 23
    assert {22, 24} < set(choice.ks)
    assert len(choice.ks) < 23
    assert "try larger" not in choice.reason
    assert "try larger" in choose_k(X, range(1, 9)).reason
    assert choose_k(three).ks.tolist() == list(range(1, 11))


@pytest.mark.parametrize("ks", [[3], [2, 3], [3, 4, 5], [1, 3, 9]])
def test_the_ends_of_a_range_can_win(three, ks):
    choice = choose_k(three, ks)
    assert (choice.best_k, choice.ks.tolist()) == (3, ks)


@pytest.mark.parametrize(("unit", "offset"), [(1e-30, 0), (1e30, 0), (1, 1.7e9)])
def test_units_and_offsets_change_nothing(three, unit, offset):
    choice = choose_k(three * unit + offset, range(1, 5))
    assert choice.best_k == 3
    assert max(map(len, str(choice).splitlines())) <= 100


@pytest.mark.parametrize(
    ("values", "k", "reason"),
    [
        ([5], 1, "all rows are equal"),
        ([5] * 30, 1, "all rows are equal"),
        ([1, 2, 9], 1, "could be judged"),
        ([4, 4, 4, 9, 9, 9], 2, "silhouette of 1.000"),
        ([0, 1, 2, 10, 11, 12], 2, "silhouette of 0.866"),
        ([0, 1, 2, 100, 101, 102] * 20, 2, "2 islands"),
    ],
)
def test_few_and_repeated_rows(engine, values, k, reason):
    choice = choose_k(column(values), n_init=1)
    assert choice.best_k == k
    assert reason in choice.reason


def test_the_cuts_of_a_tree(engine, three):
    Z = gpuclust.linkage(three, "complete")
    choice = choose_k(three, range(1, 6), tree=Z)
    cuts = gpuclust.cut_tree(Z, choice.ks).T
    assert (choice.best_k, choice.best_model) == (3, None)
    assert (choice.labels == cuts[2]).all()
    frame = pd.DataFrame(three)
    within = [((frame - frame.groupby(cut).transform("mean")) ** 2).sum().sum() for cut in cuts]
    assert_allclose(choice.withinss, within)


def test_the_gap_peaks_at_the_true_k_and_is_nil_on_uniform_rows(rng, three):
    assert choose_k(three, range(1, 7), gap=True).gap.argmax() == 2
    flat = choose_k(rng.uniform(size=(400, 2)) * [5, 1], range(1, 5), gap=True)
    assert (abs(flat.gap) < 3 * flat.gap_error).all()
    assert (flat.gap_error < 0.1).all()


def test_it_shows_as_text_and_html_and_admits_to_sampling(three):
    choice = choose_k(three, range(1, 5), sample_size=60)
    lines, page = repr(choice).splitlines(), choice._repr_html_()
    assert lines[0].split()[:3] == ["k", "WithinSS", "BetweenSS"]
    assert [line.endswith("<") for line in lines[1:5]] == [False, False, True, False]
    assert lines[-1] == "Silhouettes are sampled, from 60 rows."
    assert (page.count("<tr"), page.count("bold")) == (5, 1)
    assert choice.reason in page


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ks": 5}, "must list"),
        ({"ks": []}, "empty"),
        ({"ks": [0, 1]}, "at least 1"),
        ({"ks": [2.5]}, "whole number"),
        ({"ks": range(1, 10**12)}, "Cannot make 5 clusters from 4 rows"),
        ({"tree": [[0, 1, 1, 2]]}, "2 leaves, but X has 4 rows"),
        ({"tree": [[0, 1, 1, 2]], "gap": True}, "for K-means"),
        ({"n_init": 0}, "n_init"),
        ({"metric": "cosinus"}, "metric"),
        ({"metric": "cosine", "gap": True}, "Euclidean"),
        ({"sample_size": 0}, "sample_size"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        choose_k(column([0, 1, 5, 6]), **options)


def test_without_a_refit_the_choice_is_the_same_but_for_its_model(rng):
    X = rng.normal(size=(300, 2)) + 9 * rng.integers(3, size=(300, 1))
    full, bare = gpuclust.choose_k(X), gpuclust.choose_k(X, refit=False)
    assert (bare.best_k, bare.reason, bare.best_model) == (3, full.reason, None)
    assert np.array_equal(bare.labels, full.best_model.labels_)


def test_the_reason_can_be_checked_against_the_table(rng):
    choice = choose_k(blobs(rng, [[0, 0], [5, 0], [16, 0], [16, 5]], 150))
    best = choice.best_k - 1
    assert choice.best_k == 4, "the silhouette alone merges the near clusters"
    assert np.nanargmax(choice.silhouette) == 1
    assert np.nanargmax(choice.score) == best
    assert f"{choice.score[best]:.3f}, from a silhouette of {choice.silhouette[best]:.3f}" in (
        choice.reason
    )
    by_the_manual = choice.silhouette * np.fmax(choice.elbow / 1.3, 1) * np.exp(-choice.ks / 200)
    assert_allclose(choice.score, by_the_manual)


def test_overlapping_groups_are_weak_evidence_but_still_get_their_k():
    choice = choose_k(scale(load_breast_cancer().data))
    assert (choice.best_k, choice.evidence) == (2, "weak")
    assert "evidence for groups is weak" in choice.reason


@pytest.mark.parametrize(("name", "k"), [("fourty", 40), ("sizes2", 4), ("cuboids", 4)])
def test_many_uneven_and_long_groups(shared_data, name, k):
    halves = (known_k.public_sets(shared_data / "known-k", half) for half in known_k.HALVES)
    (table,) = (table for half in halves for table in half if table.name == name)
    choice = choose_k(table.X)
    assert (choice.best_k, choice.evidence) == (k, "clear")


def test_islands_that_k_means_cannot_follow_are_counted_and_owned_up_to():
    X, _ = make_circles(600, noise=0.02, factor=0.4, random_state=0)
    choice = choose_k(X)
    assert (choice.best_k, choice.evidence) == (2, "clear")
    assert "single linkage" in choice.reason


def test_hundreds_of_clusters_take_few_fits(rng):
    choice = choose_k(blobs(rng, rng.normal(scale=20, size=(137, 6)), 14))
    assert (choice.best_k, choice.evidence) == (137, "clear")
    assert len(choice.ks) < 35


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, sparse.coo_matrix])
def test_sparse_rows_and_cosine_are_scored_as_by_scikit_learn(rng, form, metric):
    topics = np.arange(240) % 4
    X = rng.poisson(np.where(np.arange(160) % 4 == topics[:, None], 1.0, 0.03)).astype(float)
    choice = choose_k(form(X), metric=metric)
    assert (choice.best_k, choice.evidence, choice.best_model.metric) == (4, "clear", metric)
    assert metrics.adjusted_rand_score(topics, choice.labels) == 1
    assert_allclose(choice.silhouette[3], metrics.silhouette_score(X, topics, metric=metric))
    rows = normalize(X) if metric == "cosine" else X
    assert_allclose(choice.calinski_harabasz[3], metrics.calinski_harabasz_score(rows, topics))
    assert_allclose(choice.davies_bouldin[3], metrics.davies_bouldin_score(rows, topics))


def test_cosine_goes_by_direction_alone(engine, rng):
    X = blobs(rng, 12 * np.eye(3)) * rng.lognormal(sigma=2, size=(120, 1))
    assert choose_k(engine.asarray(X), range(1, 6), metric="cosine").best_k == 3
    Z = gpuclust.linkage(X, "average", "cosine")
    assert choose_k(X, metric="cosine", tree=Z).best_k == 3


@pytest.mark.slow
def test_the_intents_of_banking_queries(shared_data):
    X = np.load(shared_data / "other/banking77_minilm.npy")
    assert 45 <= choose_k(X, metric="cosine", refit=False).best_k <= 130


@pytest.mark.parametrize("seed", range(4))
def test_two_groups_that_scaling_has_stretched_are_not_missed(seed):
    X = scale(blobs(np.random.default_rng(seed), [[0, 0], [6, 0]], 250))
    choice = choose_k(X)
    assert choice.evidence == "clear"
    assert choice.best_k in (2, 3), "the stretch can make halves of a group score as well"
