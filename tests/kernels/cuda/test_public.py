"""Through the public calls, the Triton kernels give the CPU's answers with little traffic."""

import ml_dtypes
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster import hierarchy

import gpuclust
from tests.kernels.cuda import runs

LLOYD = {"n_clusters": 5, "n_init": 2, "random_state": 0, "algorithm": "lloyd"}


@pytest.mark.parametrize("dtype", ["float16", ml_dtypes.bfloat16, "float32", "float64"])
def test_kmeans_has_the_cpus_bits(run, rng, dtype):
    X = (50 + rng.normal(size=(130, 3))).astype(dtype)
    found = run(runs.public, runs.fitted, X, LLOYD)
    with gpuclust.config(backend="numpy"):
        labels, centres, figures = runs.fitted(X, LLOYD)
    assert_array_equal(found[0], labels)
    assert_array_equal(found[1], centres, strict=True)
    assert_allclose(found[2], figures, rtol=1e-12)


@pytest.mark.parametrize(
    ("method", "metric"),
    [(method, "euclidean") for method in ("single", "complete", "ward", "weighted")]
    + [("average", "cityblock")],
)
def test_trees_are_scipys(run, rng, method, metric):
    X = rng.normal(size=(60, 6))
    found = run(runs.public, runs.tree, X, method, metric)
    assert_allclose(found, hierarchy.linkage(X, method, metric), rtol=1e-12)


def test_neighbours_are_the_cpus(run, rng):
    X = rng.integers(4, size=(80, 5)).astype("float32")
    found = run(runs.public, gpuclust.nearest, X, None, 3)
    assert_array_equal(found, gpuclust.nearest(X, k=3, backend="numpy"))


@pytest.mark.parametrize("restarts", [1, 3])
def test_an_iteration_is_seven_kernels_and_one_wait(interpreted, rng, restarts):
    X = rng.normal(size=(128, 8))
    (launches, counts), (more_launches, more) = (
        interpreted(runs.traffic, runs.fitted, X, LLOYD | {"n_init": restarts, "max_iter": most})
        for most in (1, 2)
    )
    labelling, centres = (
        ["_split", "_screen", "_shortlist", "_settle"],
        ["_divide_sums", "_headway"],
    )
    assert more_launches - launches == dict.fromkeys([*labelling, "_move_rows", *centres], 1)
    assert more.launches - counts.launches <= 5
    assert more.synchronisations - counts.synchronisations == 1
    assert more.uploads == counts.uploads


def test_seeding_gives_the_cpus_rows(run, rng):
    X = rng.normal(size=(600, 3))
    assert_array_equal(run(runs.public, runs.seeded, X, 4, 3), runs.seeded(X, 4, 3))


@pytest.mark.parametrize("restarts", [1, 5])
def test_a_seed_is_three_kernels_and_no_wait(interpreted, rng, restarts):
    X = rng.normal(size=(100, 3))
    (launches, counts), (more_launches, more) = (
        interpreted(runs.traffic, runs.seeded, X, k, restarts) for k in (3, 4)
    )
    assert more_launches - launches == {"_add_seeds": 1, "_draw_rows": 1, "_seed_costs": 1}
    assert (more.synchronisations, more.uploads) == (counts.synchronisations, counts.uploads)


def test_a_matrix_is_merged_by_three_kernels_a_round(interpreted, rng):
    launches, _ = interpreted(runs.traffic, runs.tree, rng.random((64, 2)), "weighted", "l1")
    assert launches["_merge"] == 2 * launches["_row_minima"] < 2 * 16
