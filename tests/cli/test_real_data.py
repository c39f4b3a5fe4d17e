"""The commands on real tables, against scikit-learn, SciPy and the values that R prints."""

import re

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster import hierarchy
from scipy.stats import zscore
from sklearn.cluster import KMeans
from sklearn.datasets import load_iris
from sklearn.metrics import adjusted_rand_score

SPENDING = ["--columns", "3-", "--scale"]


def figures(report):
    """The printed sizes and WithinSS by cluster, BetweenSS and TotalSS."""
    report = report.replace(",", "")
    clusters = np.array(re.findall(r"^ +\d+ +(\d+) +(\S+)$", report, re.MULTILINE), dtype=float)
    between, total = re.findall(r"^(?:Between|Total)SS +(\S+)", report, re.MULTILINE)
    return clusters[:, 0], clusters[:, 1], float(between), float(total)


def assert_describes(report, X, labels):
    sizes, within, between, total = figures(report)
    groups = [X[labels == label] for label in range(labels.max() + 1)]
    expected = [len(group) * group.var(axis=0).sum() for group in groups]
    assert_array_equal(sizes, np.bincount(labels))
    assert_allclose(within, expected, rtol=1e-6)
    assert_allclose(total, len(X) * X.var(axis=0).sum(), rtol=1e-6)
    assert_allclose(between, len(X) * X.var(axis=0).sum() - sum(expected), rtol=1e-6)


@pytest.fixture
def wholesale(shared_data):
    path = shared_data / "tables" / "wholesale_customers.csv"
    return path, zscore(np.loadtxt(path, delimiter=",", skiprows=1)[:, 2:], ddof=1)


def test_kmeans_on_wholesale_agrees_with_scikit_learn(run, wholesale, tmp_path):
    path, X = wholesale
    report = run("kmeans", path, "-k", 5, *SPENDING, "-o", tmp_path / "out.csv").stdout
    written = pl.read_csv(tmp_path / "out.csv")
    assert written.drop("cluster").equals(pl.read_csv(path))
    labels = written["cluster"].to_numpy()
    assert_describes(report, X, labels)
    centres = np.array([X[labels == label].mean(axis=0) for label in range(5)])
    assert_array_equal(KMeans(5, init=centres, n_init=1, tol=0).fit(X).labels_, labels)
    # Ten restarts of each end in different local optima, of about the same depth.
    assert figures(report)[1].sum() < 1.02 * KMeans(5, n_init=10, random_state=0).fit(X).inertia_


@pytest.mark.parametrize(
    ("method", "metric"),
    [
        *((method, "euclidean") for method in ["single", "complete", "average", "ward"]),
        ("complete", "cityblock"),
        ("average", "cosine"),
    ],
)
def test_linkage_on_wholesale_agrees_with_scipy(run, wholesale, tmp_path, method, metric):
    path, X = wholesale
    options = ["--method", method, "--metric", metric, "-o", tmp_path / "out.npy"]
    report = run("linkage", path, "-k", 5, *SPENDING, *options).stdout
    labels = np.load(tmp_path / "out.npy")
    expected = hierarchy.fcluster(hierarchy.linkage(X, method, metric), 5, "maxclust")
    assert adjusted_rand_score(labels, expected) == 1
    assert_describes(report, X, labels)


def test_iris_gives_rs_values(run, tmp_path):
    np.savetxt(tmp_path / "iris.txt", load_iris().data, fmt="%.1f")
    sizes, within, between, total = figures(run("kmeans", tmp_path / "iris.txt", "-k", 3).stdout)
    assert sorted(zip(sizes, within, strict=True)) == [(38, 23.87947), (50, 15.151), (62, 39.82097)]
    assert (between, total) == (602.5192, 681.3706)


def test_scaled_usarrests_gives_rs_values(run, shared_data):
    report = run("kmeans", shared_data / "tables" / "USArrests.csv", "-k", 4, "--scale").stdout
    sizes, _, between, total = figures(report)
    assert sorted(sizes) == [8, 13, 13, 16]
    assert "WithinSS   56.40317" in report
    assert (between, total) == (139.5968, 196)


@pytest.mark.parametrize(
    ("name", "delimiter", "width"),
    [("skin_segmentation.data.gz", None, 3), ("mnist_5k.csv.gz", ",", 784)],
)
def test_headerless_points_without_their_label(run, shared_data, tmp_path, name, delimiter, width):
    path = shared_data / "points" / name
    options = ["--columns", f"1-{width}", "--restarts", 1, "-o", tmp_path / "out.npy"]
    report = run("kmeans", path, "-k", 3, *options).stdout
    X = np.loadtxt(path, delimiter=delimiter)[:, :width]
    assert_describes(report, X, np.load(tmp_path / "out.npy"))
