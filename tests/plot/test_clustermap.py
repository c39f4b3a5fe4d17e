import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster import hierarchy

import gpuclust
from gpuclust import plot
from gpuclust.plot import heatmap
from gpuclust.plot.style import colours


def drawn(X, *cut, **options):
    """The heat map's axes, on a figure that has been laid out."""
    figure = Figure(figsize=(9, 8), dpi=50, layout="constrained")
    ax = plot.clustermap(X, *cut, ax=figure.subplots(), **options)
    figure.draw_without_rendering()
    return ax


def cells(ax):
    return ax.images[0].get_array().data


def names(axis):
    return [label.get_text() for label in axis.get_ticklabels()]


def best_order(X, method="ward", metric="euclidean"):
    Z = gpuclust.optimal_leaf_ordering(hierarchy.linkage(X, method, metric), X, metric)
    return hierarchy.leaves_list(Z)


def test_cells_names_and_clusters_are_in_the_optimal_order(engine, rng):
    X = rng.normal(size=(25, 6))
    frame = pd.DataFrame(X, index=[f"${i}^$" for i in range(25)], columns=list("abcdef"))
    ax = drawn(frame, 3, column_clusters=2)
    rows, columns = best_order(X), best_order(X.T)
    assert_array_equal(cells(ax), X[rows][:, columns])
    assert names(ax.yaxis) == list(frame.index[rows])
    assert names(ax.xaxis) == list(frame.columns[columns])
    _, row_bar, _, column_bar, _ = ax.figure.axes
    labels = hierarchy.cut_tree(hierarchy.ward(X), 3)[rows]
    assert_allclose(cells(row_bar), colours(labels))
    assert_allclose(
        cells(column_bar)[0], colours(hierarchy.cut_tree(hierarchy.ward(X.T), 2))[columns, 0]
    )


def test_a_tree_stands_at_its_leaves_and_all_is_inside_the_figure(rng):
    ax = drawn(1000 * rng.normal(size=(7, 4)), names=["a long name"] * 7)
    _, row_tree, column_tree = ax.figure.axes
    feet = [line[0] for line in row_tree.collections[0].get_segments() if line[0, 0] == 0]
    rows = ax.transData.transform([(0, row + 0.5) for row in range(7)])
    assert_allclose(np.sort(row_tree.transData.transform(feet)[:, 1]), np.sort(rows[:, 1]))
    assert_allclose(column_tree.bbox.intervalx, ax.bbox.intervalx)
    extent = ax.figure.get_tightbbox()
    assert (extent.min >= 0).all()
    assert (extent.max <= (9, 8)).all()


def test_given_trees_keep_their_order(rng):
    X = rng.normal(size=(12, 5))
    Z = hierarchy.single(X)
    ax = drawn(X, height=1, row_tree=Z, column_tree=False)
    assert_array_equal(cells(ax), X[hierarchy.leaves_list(Z)])


def test_another_metric_takes_average_linkage(rng):
    X = rng.normal(size=(12, 5))
    ax = drawn(X, metric="correlation", column_tree=False)
    assert_array_equal(cells(ax), X[best_order(X, "average", "correlation")])


def test_100_000_rows_are_drawn_as_the_means_of_neighbours(rng):
    X = rng.normal(size=(100_000, 2))
    Z = gpuclust.linkage(X[:, :1])
    ax = drawn(X, 4, row_tree=Z, column_tree=False)
    bands = len(cells(ax))
    assert 200 < bands <= ax.bbox.height
    edges = np.arange(1, bands) * len(X) // bands
    means = [band.mean(axis=0) for band in np.split(X[hierarchy.leaves_list(Z)], edges)]
    assert_allclose(cells(ax), means, atol=1e-12)
    assert names(ax.yaxis) == []
    assert ax.get_ylabel() == f"100,000 rows, as the means of {bands} bands"


def test_a_large_tree_has_its_top_branches_ordered(rng, monkeypatch):
    monkeypatch.setattr(heatmap, "_MOST_ORDERED", 20)
    X = (rng.permutation(20).repeat(5) + rng.normal(0, 0.01, 100))[:, None]
    steps = np.diff(cells(drawn(X))[:, 0].round())
    assert abs(steps).sum() == 19


@pytest.mark.parametrize("shape", [(1, 1), (1, 3), (3, 1), (300, 2)])
def test_equal_cells_and_single_lines_are_drawn(shape):
    assert (cells(drawn(np.ones(shape))) == 1).all()


def test_the_colours_leave_out_outliers_and_are_centred_on_zero(rng):
    X = rng.uniform(-1, 2, size=(100, 3))
    X[0, 0] = 1e6
    image = drawn(X).images[0]
    assert_allclose(image.get_clim(), (-2, 2), 0.05)
    assert image.colorbar.extend == "max"
    assert drawn(X, vmin=0, vmax=1).images[0].get_clim() == (0, 1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"names": ["a"]}, "3 rows, but 1 names"),
        ({"columns": ["a"]}, "2 columns, but 1 names"),
        ({"row_tree": [[0, 1, 1, 2]]}, "row_tree has 2 leaves, but X has 3 rows"),
        ({"column_tree": False, "column_clusters": 2}, "columns have no tree to cut"),
        ({"metric": "correlation"}, "columns cannot be clustered .* constant"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        drawn([[0, 5], [1, 5], [3, 5]], **options)


def test_gaps_stay_gaps(rng, monkeypatch):
    X = rng.normal(size=(25, 9))
    X[rng.random(X.shape) < 0.1] = np.nan
    rows, columns = (
        hierarchy.leaves_list(gpuclust.linkage(side, "average", "nan_correlation", True))
        for side in (X, X.T)
    )
    assert_array_equal(cells(drawn(X, metric="nan_correlation")), X[rows][:, columns])
    monkeypatch.setattr(heatmap, "_MOST_ORDERED", 20)  # some of its branches have only a gap
    assert np.isnan(cells(drawn(X, metric="nan_correlation"))).sum() == np.isnan(X).sum()


def test_a_band_is_the_mean_of_the_cells_that_it_has():
    X = np.full((2000, 2), np.nan)
    X[::3, 0] = 5
    bands = cells(drawn(X, row_tree=False, column_tree=False))
    assert_allclose(bands, np.tile([5, np.nan], (len(bands), 1)))


def test_a_mixed_table_is_drawn_from_0_to_1():
    frame = pd.DataFrame(
        {"age": [20, 60, 30], "town": ["a", "b", "c"], "member": [False, True, None]}
    )
    ax = drawn(frame, metric="gower")
    shown = pd.DataFrame(cells(ax), names(ax.yaxis), names(ax.xaxis)).sort_index()
    assert_allclose(shown[frame.columns], [[0, 0, 0], [1, 0.5, 1], [0.25, 1, np.nan]])
