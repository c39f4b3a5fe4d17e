"""What a heat map has along its rows or its columns: a tree, a bar of clusters, and names.

Place p of the leaf order covers the coordinates from p to p + 1.
"""

from collections.abc import Collection
from typing import Literal, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.collections import LineCollection
from mpl_toolkits.axes_grid1.axes_divider import AxesDivider
from numpy.typing import ArrayLike

from gpuclust.backend.arrays import Array
from gpuclust.hierarchy.cut import checked_names, checked_tree
from gpuclust.hierarchy.layout import Layout, layout_of
from gpuclust.plot.style import colour, colours, tag
from gpuclust.plot.tree import (
    MOST_ROWS_IN_FULL,
    Cut,
    branch_colours,
    branches_above,
    find_cut,
    leaves_in_order,
    write_names,
)

_TAG_SHARE = 0.03  # of a bar, that a cluster must cover to have room for its number


class _Tree(NamedTuple):
    layout: Layout
    heights: Array
    cut: Cut | None


class Margin(NamedTuple):
    """The rows or the columns of a heat map."""

    noun: Literal["row", "column"]
    order: Array  # the row or column at each place
    names: list[str] | None  # in the order of the table
    tree: _Tree | None


def new_margin(
    noun: Literal["row", "column"],
    n: int,
    Z: ArrayLike | None,
    names: Collection[object] | None,
    n_clusters: int | None,
    height: float | None,
) -> Margin:
    """Check what was given for n rows or columns. Z is False if they have no tree."""
    if names is not None and len(names) != n:
        raise ValueError(f"X has {n:,} {noun}s, but {len(names):,} names were given for them.")
    texts = None if names is None else checked_names(names, n)
    if Z is False or Z is None:
        if n_clusters is not None or height is not None:
            raise ValueError(f"The {noun}s have no tree to cut.")
        return Margin(noun, np.arange(n), texts, tree=None)
    children, heights = checked_tree(Z)
    if len(children) + 1 != n:
        raise ValueError(f"{noun}_tree has {len(children) + 1:,} leaves, but X has {n:,} {noun}s.")
    layout = layout_of(children)
    cut = find_cut(Z, children, heights, n_clusters, height)
    return Margin(noun, layout.order, texts, _Tree(layout, heights, cut))


def name_leaves(axis: Axis, margin: Margin, pixels: float) -> None:
    """Write the names or numbers along an axis of this length, if they fit."""
    n = len(margin.order)
    names = (str(leaf) if margin.names is None else margin.names[leaf] for leaf in margin.order)
    write_names(axis, np.arange(n) + 0.5, names, pixels)


def draw_margin(divider: AxesDivider, margin: Margin, band_edges: Array, unit: float) -> None:
    """Add the bar of clusters, and beyond it the tree: left of the rows, or above the columns.

    `unit` is a hundredth of the picture's size, in inches.
    """
    if margin.tree is None:
        return
    of_rows = margin.noun == "row"
    side = "left" if of_rows else "top"
    if margin.tree.cut is not None:
        bar = divider.append_axes(side, size=4 * unit, pad=unit / 2)
        _draw_clusters(bar, margin.tree.cut.cluster_of_node[margin.order], band_edges, of_rows)
    _draw_tree(divider.append_axes(side, size=17 * unit, pad=unit / 2), margin.tree, of_rows)


def _draw_clusters(ax: Axes, clusters: Array, band_edges: Array, of_rows: bool) -> None:
    """Each band has the colour of the cluster at its middle. A cluster's places are consecutive."""
    n = len(clusters)
    strip = colours(clusters[(band_edges[:-1] + band_edges[1:]) // 2])
    if of_rows:
        ax.imshow(strip[:, None], aspect="auto", interpolation="nearest", extent=(0, 1, n, 0))
    else:
        ax.imshow(strip[None], aspect="auto", interpolation="nearest", extent=(0, n, 0, 1))
    numbers, starts, sizes = np.unique(clusters, return_index=True, return_counts=True)
    for cluster in numbers[sizes >= _TAG_SHARE * n].tolist():
        middle = starts[cluster] + sizes[cluster] / 2
        tag(ax, str(cluster), (0.5, middle) if of_rows else (middle, 0.5), colour(cluster))
    ax.set_axis_off()


def _draw_tree(ax: Axes, tree: _Tree, of_rows: bool) -> None:
    """The top merges. Each branch at which they end stands at the middle of its leaves."""
    layout = tree.layout
    n = len(layout.order)
    first_merge = max(n - MOST_ROWS_IN_FULL, 0)
    ends = leaves_in_order(layout.children, first_merge)
    middles = (layout.start[ends] + layout.stop[ends]) / 2
    x_of_leaf = dict(zip(ends, middles.tolist(), strict=True))
    branches = branches_above(layout.children, tree.heights, x_of_leaf, first_merge)
    lines = np.array([branch.line for branch in branches])
    top = 1.02 * tree.heights[first_merge:].max() or 1
    if of_rows:
        lines = lines[..., ::-1]
        ax.set(xlim=(top, 0), ylim=(n, 0))
    else:
        ax.set(xlim=(0, n), ylim=(0, top))
    tints = branch_colours(branches, tree.cut)
    ax.add_collection(LineCollection(list(lines), colors=tints, linewidths=0.8), autolim=False)
    ax.set_axis_off()
