"""`clustermap`: a heat map between the trees of its rows and its columns."""

from collections.abc import Collection
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Colormap
from matplotlib.image import AxesImage
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import ScaledTranslation
from mpl_toolkits.axes_grid1 import make_axes_locatable
from numpy.typing import ArrayLike

from gpuclust.backend import memory
from gpuclust.backend.arrays import Array, UserArray, to_host
from gpuclust.backend.choice import beside_the_data
from gpuclust.data.checks import as_rows, masked_as_gaps, refuse_non_finite, without_gaps
from gpuclust.data.inputs import column_names
from gpuclust.distance.rows import read_rows
from gpuclust.formulas.gaps import GOWER
from gpuclust.formulas.metrics import EUCLIDEAN, MetricLike, find_metric
from gpuclust.hierarchy.cut import checked_tree
from gpuclust.hierarchy.layout import layout_of
from gpuclust.hierarchy.leaf_order import optimal_leaf_ordering
from gpuclust.hierarchy.linkage import linkage
from gpuclust.plot.margins import Margin, draw_margin, name_leaves, new_margin
from gpuclust.plot.style import one_panel
from gpuclust.plot.tree import MOST_ROWS_IN_FULL, leaves_in_order
from gpuclust.tables.text import count

GivenTree: TypeAlias = ArrayLike | Literal[False] | None

_MOST_ORDERED = 2000  # leaves whose optimal order takes less time than drawing them
_MAP_SHARE = 0.72  # of the length of the axes, that margins and names leave to the map
_INCHES = 9, 8  # of a new figure, unless it needs more for names
_NAMES_PER_INCH = 8
_GAP_COLOUR = "0.6"  # a grey, which neither default scale has
_CLIPPED = 1  # percent of the cells at each end, so that outliers do not take up the colours

# On the key to the colours, by whether some cells lie below the scale and whether some lie above.
_ARROWS = {
    (False, False): "neither",
    (True, False): "min",
    (False, True): "max",
    (True, True): "both",
}


class _Scale(NamedTuple):
    cmap: str | Colormap
    vmin: float
    vmax: float


@beside_the_data
def clustermap(
    X: ArrayLike,
    n_clusters: int | None = None,
    height: float | None = None,
    *,
    method: str | None = None,
    metric: MetricLike = "euclidean",
    row_tree: GivenTree = None,
    column_tree: GivenTree = None,
    column_clusters: int | None = None,
    names: Collection[object] | None = None,
    columns: Collection[object] | None = None,
    cmap: str | Colormap | None = None,
    vmin: float | None = None,
    vmax: float | None = None,
    ax: Axes | None = None,
    backend: str = "auto",
) -> Axes:
    """Draw a table as a heat map, with its rows and columns in the leaf order of their trees.

    Where there are more rows or columns than pixels, each band of the map is the mean of some
    neighbours. All columns share one scale of colours, so standardise those in different units.

    Parameters
    ----------
    X : array_like of shape (n, d)
        The table. Its gaps are grey. Under "gower" it may hold categories and dates too, and each
        column is drawn on a scale from 0 to 1.
    n_clusters : int, optional
        Cut the rows' tree into this many clusters, and show them as a bar of colours. The clusters
        are those of `cut_tree`.
    height : float, optional
        Or cut it at this height.
    method : str, optional
        The linkage of the trees that are built here: by default Ward, or average linkage if the
        metric is not Euclidean. These trees get their optimal leaf order. Past 2,000 leaves, their
        top 2,000 branches are ordered instead, by the Euclidean distances between their means.
    metric : str or callable, default "euclidean"
        The distance in those trees, as for `linkage`.
    row_tree, column_tree : array_like or False, optional
        A linkage matrix of the rows, or of the columns, which is drawn in the order that it has.
        With False there is no tree, and they stay in the order of X.
    column_clusters : int, optional
        Cut the columns' tree into this many clusters.
    names, columns : sequence, optional
        The names of the rows and of the columns, which are written if they fit. By default they
        are those of a data frame, or else their numbers.
    cmap : str or matplotlib.colors.Colormap, optional
        By default blue to red about 0 if the values have both signs, and otherwise viridis.
    vmin, vmax : float, optional
        The values at the ends of the scale. By default, 1% of the cells may lie beyond each.
    ax : matplotlib.axes.Axes, optional
        Where to draw. The trees and bars take some of its room. By default, on a new figure.
    backend : {"auto", "numpy", "cupy"}
        Where to build and order the trees.

    Returns
    -------
    matplotlib.axes.Axes
        The axes of the heat map itself.

    Examples
    --------
    >>> import gpuclust
    >>> X = [[0, 9], [8, 1], [1, 7], [9, 0]]
    >>> ax = gpuclust.plot.clustermap(X, n_clusters=2, names=["a", "b", "c", "d"])
    >>> [label.get_text() for label in ax.get_yticklabels()]
    ['d', 'b', 'c', 'a']
    """
    table = _cells_of(X, metric)
    n, d = table.shape
    method = method or ("ward" if find_metric(metric, {}) is EUCLIDEAN else "average")
    if row_tree is None:
        row_tree = _new_tree(X if _is_mixed(metric) else table, method, metric, backend)
    if column_tree is None:
        column_tree = _tree_of_columns(table, method, metric, backend)
    names = _row_names(X) if names is None else names
    columns = column_names(X) if columns is None else columns
    rows = new_margin("row", n, row_tree, names, n_clusters, height)
    across = new_margin("column", d, column_tree, columns, column_clusters, None)

    ax = one_panel(ax, figure_inches(n, d))
    _draw(ax, table, rows, across, cmap, (vmin, vmax))
    return ax


def _is_mixed(metric: MetricLike) -> bool:
    return find_metric(metric, {}) is GOWER


def _cells_of(X: UserArray, metric: MetricLike) -> Array:
    """The numbers to draw, on the host. Each column of a mixed table is spread from 0 to 1."""
    if _is_mixed(metric):
        encoded = to_host(read_rows([X], metric, {}).X)
        encoded = np.maximum(encoded, 0)  # for a boolean that is false
        return encoded / np.fmax.reduce(encoded, initial=1)
    table = to_host(as_rows(masked_as_gaps(X)))
    if np.isinf(table).any():
        refuse_non_finite(without_gaps(table), "X")
    return table


def figure_inches(n: int, d: int) -> tuple[float, float]:
    """The width and height of a figure that has room to name a small table's rows and columns."""
    width, height = _INCHES
    for_columns = d / _NAMES_PER_INCH if d <= MOST_ROWS_IN_FULL else 0
    for_rows = n / _NAMES_PER_INCH if n <= MOST_ROWS_IN_FULL else 0
    return max(width, for_columns), max(height, for_rows)


def _row_names(X: object) -> Collection[object] | None:
    """The index of a pandas frame. That of a list is a method."""
    index = getattr(X, "index", None)
    return index if isinstance(index, Collection) else None


def _new_tree(X: UserArray, method: str, metric: MetricLike, backend: str) -> GivenTree:
    if len(X) == 1:
        return False
    return in_picture_order(linkage(X, method, metric, backend=backend), X, metric, backend)


def _tree_of_columns(X: Array, method: str, metric: MetricLike, backend: str) -> GivenTree:
    if _is_mixed(metric):  # its columns are compared as they are drawn
        metric = "nan_euclidean"
    try:
        return _new_tree(np.ascontiguousarray(X.T), method, metric, backend)
    except ValueError as error:
        raise ValueError(
            f"The columns cannot be clustered as the rows of X.T: {error} Pass a tree of your own "
            "as column_tree, or False for none."
        ) from None


def in_picture_order(Z: Array, X: UserArray, metric: MetricLike, backend: str = "auto") -> Array:
    """A tree of host rows in its optimal leaf order, or a large one in that of its top branches."""
    n = len(X)
    if n <= _MOST_ORDERED or metric == "precomputed":
        return optimal_leaf_ordering(Z, X, metric, backend=backend)
    children, _ = checked_tree(Z)
    layout = layout_of(children)
    first_merge = n - _MOST_ORDERED
    branches = leaves_in_order(children, first_merge)
    means = _band_means(_cells_of(X, metric), layout.order, np.append(layout.start[branches], n))
    overall = _band_means(means, np.arange(len(means)), np.array([0, len(means)]))
    means = np.where(np.isnan(means), without_gaps(overall), means)

    # The top of the tree, as a tree of its own with the branches as its leaves.
    nodes = np.concatenate([branches, np.arange(n + first_merge, 2 * n - 1)])
    number_in_top = np.empty(2 * n - 1, "int64")
    number_in_top[nodes] = np.arange(len(nodes))
    top = Z[first_merge:].copy()
    top[:, :2] = number_in_top[children[first_merge:]]
    turned = optimal_leaf_ordering(top, means, backend=backend)
    ordered = Z.copy()
    ordered[first_merge:, :2] = nodes[turned[:, :2].astype("int64")]
    return ordered


def _band_means(X: Array, order: Array, edges: Array) -> Array:
    """The mean of each band of rows: those from one of the `edges` to the next, in this order.

    Gaps are passed over, and a band that has only gaps in a column keeps one there.
    """
    means = np.zeros((len(edges) - 1, X.shape[1]))
    counts = np.zeros(means.shape)
    for mean, filled, rows in zip(means, counts, np.split(order, edges[1:-1]), strict=True):
        for part in memory.tiles(np, 8 * X.shape[1], len(rows)):
            cells = X[rows[part]]
            present = cells == cells
            mean += cells.sum(axis=0, dtype="float64", where=present) / len(rows)
            filled += present.sum(axis=0)
    with np.errstate(divide="ignore", invalid="ignore"):
        return means * (np.diff(edges)[:, None] / counts)


def _band_edges(n: int, pixels: float) -> Array:
    """Cut n places into even bands, of which each gets at least a pixel."""
    bands = min(n, max(1, int(_MAP_SHARE * pixels)))
    return np.arange(bands + 1) * n // bands


def _draw(
    ax: Axes,
    X: Array,
    rows: Margin,
    columns: Margin,
    cmap: str | Colormap | None,
    limits: tuple[float | None, float | None],
) -> None:
    n, d = X.shape
    row_edges = _band_edges(n, ax.bbox.height)
    column_edges = _band_edges(d, ax.bbox.width)
    cells = _band_means(X, rows.order, row_edges)
    cells = _band_means(cells.T, columns.order, column_edges).T
    values = cells[~np.isnan(cells)]
    if len(values) == 0:
        raise ValueError("X has only gaps, so there is nothing to draw.")
    scale = _colour_scale(values, cmap, *limits)
    ax.set_facecolor(_GAP_COLOUR)
    image = ax.imshow(
        cells, aspect="auto", interpolation="nearest", extent=(0, d, n, 0), **scale._asdict()
    )
    ax.spines[:].set_visible(False)
    ax.yaxis.tick_right()
    ax.yaxis.set_label_position("right")
    ax.tick_params(length=0)
    ax.set(ylabel=_caption(rows, row_edges), xlabel=_caption(columns, column_edges))
    name_leaves(ax.yaxis, rows, _MAP_SHARE * ax.bbox.height)
    name_leaves(ax.xaxis, columns, _MAP_SHARE * ax.bbox.width)

    unit = min(ax.bbox.width, ax.bbox.height) / ax.figure.dpi / 100  # in inches
    divider = make_axes_locatable(ax)
    draw_margin(divider, rows, row_edges, unit)
    draw_margin(divider, columns, column_edges, unit)
    _draw_key(ax, image, _ARROWS[values.min() < scale.vmin, values.max() > scale.vmax], unit)


def _draw_key(ax: Axes, image: AxesImage, arrows: str, unit: float) -> None:
    """The scale of colours, in the corner that the two trees leave."""
    top_left = ScaledTranslation(0, 1, ax.transAxes)  # type: ignore[arg-type]  # it is affine
    from_top_left = ax.figure.dpi_scale_trans + top_left
    key = ax.inset_axes((-7 * unit, 2 * unit, 2.5 * unit, 15 * unit), transform=from_top_left)
    ticks = MaxNLocator(3)
    ax.figure.colorbar(image, cax=key, extend=arrows, ticks=ticks, ticklocation="left")
    key.yaxis.set_major_formatter("{x:g}")
    key.tick_params(labelsize=8)


def _caption(margin: Margin, edges: Array) -> str:
    n = len(margin.order)
    bands = len(edges) - 1
    return count(n, margin.noun) + (f", as the means of {bands:,} bands" if bands < n else "")


def _colour_scale(
    cells: Array, cmap: str | Colormap | None, vmin: float | None, vmax: float | None
) -> _Scale:
    low = np.percentile(cells, _CLIPPED, method="lower")
    high = np.percentile(cells, 100 - _CLIPPED, method="higher")
    if low == high:  # nearly all are one value, and the others are what there is to see
        low, high = cells.min(), cells.max()
    is_signed = low < 0 < high
    if is_signed:
        high = max(high, -low)
        low = -high
    return _Scale(
        cmap=cmap or ("RdBu_r" if is_signed else "viridis"),
        vmin=low if vmin is None else vmin,
        vmax=high if vmax is None else vmax,
    )
