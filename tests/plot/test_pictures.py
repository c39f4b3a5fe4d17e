import io

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist
from sklearn import metrics

import gpuclust
from gpuclust import plot
from gpuclust.plot.style import colours
from tests.shapes import column

SIX = column([0, 1, 2, 10, 11, 12])


@pytest.fixture(autouse=True)
def rendered():
    """Every figure that a test makes must also draw."""
    matplotlib.use("agg")
    yield
    try:
        for number in pyplot.get_fignums():
            pyplot.figure(number).savefig(io.BytesIO(), dpi=20)
    finally:
        pyplot.close("all")


def dots(ax):
    """The places and colours of the rows, from left to right."""
    places, tints = ax.collections[0].get_offsets().data, ax.collections[0].get_facecolors()
    order = places[:, 0].argsort()
    return places[order], tints[order, :3]


def texts(artists):
    return [artist.get_text() for artist in artists]


def test_steps_worked_by_hand(engine):
    axes = plot.steps(SIX, 2, init=[[0], [1]])
    assert [ax.get_title() for ax in axes] == [
        "Seeds\nWithinSS 303",
        "Step 1: 2 rows moved\nWithinSS 50.32",
        "Step 2: converged\nWithinSS 4",
    ]
    assert_allclose(axes[2].lines[1].get_xdata(), [1, 7.2, 11])
    assert_allclose(dots(axes[0])[1], colours([0, 1, 1, 1, 1, 1]))


@pytest.mark.parametrize("room", [1, 2, 4])
def test_a_long_run_ends_in_the_last_panel(rng, room):
    _, given = pyplot.subplots(1, room)
    axes = plot.steps(rng.normal(size=(500, 3)), 5, init="random", axes=given)
    assert len({ax.get_title() for ax in axes}) == room
    assert "converged" in axes[-1].get_title()
    assert len(pyplot.get_fignums()) == 1


def test_the_elbow_draws_the_record(rng):
    choice = gpuclust.choose_k(rng.normal(size=(60, 2)) + 20 * (np.arange(60) % 2)[:, None])
    within, between, _, best = plot.elbow(choice).lines
    assert (within.get_ydata() == choice.withinss).all()
    assert (between.get_ydata() == choice.betweenss).all()
    assert best.get_xdata()[0] == 2
    assert plot.elbow(choice, log=True).get_yscale() == "log"
    assert plot.elbow(gpuclust.choose_k(SIX * 0), log=True).get_title() == "No clear clusters"


def test_flat_data_in_many_columns_keeps_its_distances(engine, rng):
    X = rng.normal(size=(30, 2)) @ rng.normal(size=(2, 7)) + 1e6
    places, _ = dots(plot.clusters(engine.asarray(X), np.arange(30) % 3))
    assert_allclose(np.sort(pdist(places)), np.sort(pdist(X)), atol=1e-7)


def test_names_stay_text():
    X = pd.DataFrame({"$a_$": SIX[:, 0], r"$\nonsense$": 1.0})
    labels = ["$^$"] * 3 + ["b"] * 3
    ax = plot.clusters(X, labels)
    assert (ax.get_xlabel(), texts(ax.texts)) == ("$a_$", ["$^$", "b"])
    plot.silhouettes(X, labels)
    plot.comparison(X, labels, labels, titles=["$^$", "$^$"])
    plot.dendrogram(gpuclust.linkage(X), names=labels)


def test_a_sample_of_many_rows_keeps_a_tiny_cluster(rng):
    labels = np.arange(200_000) == 77
    ax = plot.clusters(rng.normal(size=(200_000, 2)) + 50 * labels[:, None], labels)
    assert len(dots(ax)[0]) < 20_100
    assert dots(ax)[0][-1, 0] > 40


def test_silhouettes_are_scikit_learns(engine, rng):
    X, labels = rng.normal(size=(40, 3)), np.arange(40) % 3
    ax, expected = plot.silhouettes(X, labels), metrics.silhouette_samples(X, labels)
    for code, band in enumerate(ax.collections[0].get_paths()):
        assert_allclose(band.vertices[1:-2:2, 0], np.sort(expected[labels == code])[::-1])
    assert ax.lines[0].get_xdata()[0] == pytest.approx(expected.mean())


def test_matching_clusters_share_a_colour_and_a_new_one_has_its_own():
    left, right = plot.comparison(SIX, [0, 0, 0, 1, 1, 1], [2, 2, 2, 0, 0, 1])
    assert_allclose(dots(left)[1], colours([0, 0, 0, 1, 1, 1]))
    assert_allclose(dots(right)[1], colours([0, 0, 0, 1, 1, 2]))
    assert "83.3% of rows agree" in right.get_title()


@pytest.mark.parametrize("method", ["complete", "centroid"])
def test_the_dendrogram_is_scipys_in_the_colours_of_the_cut(rng, method):
    Z = hierarchy.linkage(rng.normal(size=(25, 2)), method)
    ax, expected = plot.dendrogram(Z, 3), hierarchy.dendrogram(Z, no_plot=True)
    assert texts(ax.get_xticklabels()) == expected["ivl"]
    lines, tints = np.array(ax.collections[0].get_segments()), ax.collections[0].get_colors()
    corners = np.stack([(np.array(expected["icoord"]) - 5) / 10, expected["dcoord"]], axis=-1)
    assert_allclose(sorted(lines[:, 1].tolist()), sorted(corners[:, 1:3].reshape(-1, 2).tolist()))
    (feet,) = np.nonzero(lines[:, 0, 1] == 0)
    rows = np.array(expected["leaves"])[lines[feet, 0, 0].astype(int)]
    assert_allclose(tints[feet, :3], colours(gpuclust.cut_tree(Z, 3)[rows, 0]))
    assert (hierarchy.fcluster(Z, ax.lines[0].get_ydata()[0], "distance")).max() == 3


def test_ward_on_equal_rows_gives_a_picture():
    ax = plot.dendrogram(gpuclust.linkage(np.ones((1200, 2)), "ward"), 2, leaves=1200)
    assert len(ax.collections[0].get_segments()) == 2 * 1199


def test_a_chain_of_a_million_leaves_is_drawn_to_forty_branches():
    n, t = 1_000_000, np.arange(999_999.0)
    ax = plot.dendrogram(np.column_stack([t + 1, (n + t - 1) * (t > 0), t, t + 2]), height=n - 3.5)
    ticks = texts(ax.get_xticklabels())
    assert (len(ticks), ticks[-1]) == (40, "(999,961)")
    assert ax.get_title() == "1,000,000 rows, cut into 3 clusters"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: plot.clusters(column([0, np.nan]), [0, 1]), "NaN at row 1"),
        (lambda: plot.clusters(SIX, [0, 1]), "one value per row"),
        (lambda: plot.clusters(SIX, range(6), columns="ab"), "2 names"),
        (lambda: plot.steps(SIX, 7), "7 clusters from 6 rows"),
        (lambda: plot.steps(SIX, 2, init=[[0]]), "shape"),
        (lambda: plot.dendrogram(gpuclust.linkage(SIX), [2, 3]), "one cut"),
        (lambda: plot.dendrogram(gpuclust.linkage(SIX), names=["a", "b"]), "2 names"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
