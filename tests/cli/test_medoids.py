"""`--metric` of `kmeans` and `choose-k`, and the models that they save."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_array_equal

import gpuclust

PEOPLE = """\
id,name,age,region,has_car
1,Ann,23,north,true
2,Bob,25,north,TRUE
3,Cyd,31,north,
4,Dee,58,south,false
5,Eve,61.0,south,false
6,Fay,64,NA,false
"""


@pytest.fixture
def people(tmp_path):
    path = tmp_path / "people.csv"
    path.write_text(PEOPLE)
    return path


@pytest.fixture
def X(rng):
    return 6 * np.eye(3)[np.arange(60) % 3] + rng.random((60, 3))


def written(X, folder):
    path = folder / "rows.csv"
    pl.DataFrame(X, ["height", "width", "depth"], nan_to_null=True).write_csv(path)
    return path


def lines_of(result):
    return [" ".join(line.split()) for line in result.stdout.splitlines()]


def test_medoids_are_printed_as_rows_of_the_file_and_label_new_rows(run, people, tmp_path):
    model, output = tmp_path / "model.json", tmp_path / "out.csv"
    lines = lines_of(run("kmeans", people, "-k", 2, "--metric", "gower", "--save", model))
    assert "K-medoids, k=2 (metric: gower, restarts: 1, seed: 0)" in lines
    assert "Cluster Row id name age region has_car" in lines
    assert "0 3 2 Bob 25 north TRUE" in lines
    assert "1 6 5 Eve 61.0 south false" in lines

    new = tmp_path / "new.csv"
    new.write_text("has_car,where,age\nfalse,east,70\ntrue,north,\n")
    run("assign", model, new, "--columns", "age,where,has_car", "-o", output)
    assert pl.read_csv(output)["cluster"].to_list() == [1, 0]
    row = pl.DataFrame({"age": [60], "region": ["north"], "has_car": [False]})
    assert gpuclust.load_model(model).transform(row)[0, 1] == pytest.approx((1 / 41 + 1) / 2)


def test_a_medoid_keeps_its_row_number_after_skipped_rows(run, tmp_path):
    path = tmp_path / "rows.csv"
    path.write_text("x,y\n,1\n0,0\n1,1\n3,3\n")
    result = run("kmeans", path, "-k", 1, "--metric", "chebyshev", "--skip-incomplete")
    assert {"0 4 1 1", "Sum of distances 3"} <= set(lines_of(result))


@pytest.mark.parametrize(
    "metric", ["cosine", "correlation", "manhattan", "chebyshev", "mahalanobis", "nan_euclidean"]
)
def test_a_saved_model_gives_the_labels_of_its_fit(run, X, tmp_path, metric):
    if metric == "nan_euclidean":
        X[::7, 1] = np.nan
    path = written(X, tmp_path)
    model, first, again = (tmp_path / name for name in ("model.json", "first.npy", "again.npy"))
    result = run(
        "kmeans", path, "-k", 3, "--metric", metric, "--scale", "--save", model, "-o", first
    )
    run("assign", model, path, "-o", again)
    loaded = gpuclust.load_model(model)
    assert_array_equal(np.load(again), np.load(first))
    assert_array_equal(loaded.predict(pl.read_csv(path)), np.load(first))
    has_centres = metric in ("cosine", "correlation", "manhattan")
    assert isinstance(loaded, gpuclust.KMeans if has_centres else gpuclust.KMedoids)
    assert ("Medoids" in result.stdout) != has_centres


def test_cityblock_prints_medians(run, six_rows):
    six_rows.write_text("x\n0\n1\n8\n100\n101\n120\n")
    lines = lines_of(run("kmeans", six_rows, "-k", 2, "--metric", "cityblock"))
    assert {line.split()[1] for line in lines[-2:]} == {"1", "101"}
    assert "Sum of distances 28" in lines


@pytest.mark.parametrize("k", [3, "auto"])
def test_a_row_of_zeros_is_in_no_cluster_under_cosine(run, X, tmp_path, k):
    X[4] = 0
    options = "-o", tmp_path / "out.npy", "--plot", tmp_path / "plot.svg"
    result = run("kmeans", written(X, tmp_path), "-k", k, "--metric", "cosine", *options)
    assert "zeros" in result.stderr
    assert np.bincount(np.load(tmp_path / "out.npy") + 1).tolist().count(1) == 1


def test_a_folder_is_clustered_by_cosine(run, X, tmp_path):
    np.save(tmp_path / "part.npy", X)
    assert (
        "Centres, of unit length" in run("kmeans", tmp_path, "-k", 3, "--metric", "cosine").stdout
    )


@pytest.mark.parametrize(
    "command",
    [
        ("choose-k", "--ks", "1-5"),
        ("choose-k", "--ks", "1-5", "--method", "average"),
        ("linkage", "-k", "auto"),
    ],
)
def test_k_is_chosen_for_rows_with_gaps(run, X, tmp_path, command):
    X[::7, 1] = np.nan
    picture = ("--plot", tmp_path / "plot.svg") if len(command) == 3 else ()
    result = run(*command, written(X, tmp_path), "--metric", "gower", *picture)
    assert "k=3 is recommended" in result.stdout
    assert "Sum of distances" in result.stdout


def test_more_clusters_than_distinct_rows_are_dropped(run, tmp_path):
    path = written(np.eye(3)[[0, 0, 1, 1, 1]], tmp_path)
    result = run("kmeans", path, "-k", 4, "--metric", "hamming", "--columns", "1-3")
    assert "4 clusters cannot be made from 2 distinct rows" in result.stderr
    assert "K-medoids, k=2" in result.stdout


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        (("--metric", "jaccard", "--size-max", 4), 2, "needs K-means"),
        (("--metric", "precomputed"), 2, "must hold observations"),
        (("--metric", "nearness"), 1, "Unknown metric 'nearness'"),
    ],
)
def test_what_medoids_cannot_do_is_refused(run, six_rows, options, status, message):
    assert message in run("kmeans", six_rows, "-k", 2, *options, status=status).stderr
