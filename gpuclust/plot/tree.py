"""The top of a dendrogram.

Nodes are numbered as in SciPy: the rows are 0 to n - 1, and merge t makes node n + t. A leaf is a
node at which the drawing ends: a row, or a branch that is too low to be drawn.
"""

from collections.abc import Collection, Iterable
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis, XAxis
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgb
from numpy.typing import ArrayLike

from gpuclust.backend.arrays import Array, to_host
from gpuclust.backend.settings import check_count
from gpuclust.data.checks import as_numbers
from gpuclust.hierarchy.cut import checked_names, checked_tree, cut_tree, subtree_heights
from gpuclust.kernels import sequential
from gpuclust.plot.style import FAINT, INK, VERBATIM, colour, colours, one_panel, tag
from gpuclust.tables.text import count, drawable

MOST_ROWS_IN_FULL = 200  # up to which the whole tree is legible
_USUAL_LEAVES = 40  # of a larger tree
_TAG_WIDTH = 0.04  # of the picture
_NO_CLUSTER = -1  # for a node above the cut

# In points.
_PER_INCH = 72
_LEAST_LEAF_WIDTH = 4.5  # for a legible name
_LETTER_WIDTH = 6
_LARGEST_FONT = 9


class Cut(NamedTuple):
    """A tree cut into k clusters."""

    cluster_of_node: Array
    height: float
    k: int


class _Point(NamedTuple):
    x: float
    y: float


class Branch(NamedTuple):
    """The line from a node up to its parent's height, and across to the parent."""

    node: int
    line: tuple[_Point, _Point, _Point]


def dendrogram(
    Z: ArrayLike,
    n_clusters: int | None = None,
    height: float | None = None,
    *,
    leaves: int | None = None,
    names: Collection[object] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a tree, and where it is cut. Branches have the colours of `cut_tree`'s clusters.

    Parameters
    ----------
    Z : array_like of shape (n - 1, 4)
        A linkage matrix, as `linkage` or SciPy returns it.
    n_clusters : int, optional
        Cut the tree into this many clusters.
    height : float, optional
        Or cut it at this height. With neither, no cut is drawn.
    leaves : int, optional
        Draw the last merges only, down to this many branches, each with its number of rows. By
        default a tree of up to 200 rows is drawn whole, and a larger one to 40 branches.
    names : sequence of length n, optional
        For the rows, in place of their numbers.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import gpuclust
    >>> Z = gpuclust.linkage([[0], [1], [10], [12]], "average")
    >>> ax = gpuclust.plot.dendrogram(Z, n_clusters=2, names=["a", "b", "c", "d"])
    >>> ax.get_title()
    '4 rows, cut into 2 clusters'
    """
    children, heights = checked_tree(Z)
    n = len(children) + 1
    row_names = None if names is None else checked_names(names, n)
    first_merge = n - _leaves_to_draw(leaves, n)
    cut = find_cut(Z, children, heights, n_clusters, height)
    leaf_nodes = leaves_in_order(children, first_merge)
    x_of_leaf = {node: float(x) for x, node in enumerate(leaf_nodes)}
    branches = branches_above(children, heights, x_of_leaf, first_merge)

    ax = one_panel(ax, inches=(8, 4.4))
    line_width = 1.4 if len(leaf_nodes) < 80 else 1
    lines = list(np.array([branch.line for branch in branches]))
    drawn = LineCollection(lines, colors=branch_colours(branches, cut), linewidths=line_width)
    ax.add_collection(drawn, autolim=False)
    top = max(heights[first_merge:].max(), cut.height if cut else 0) or 1
    ax.set(xlim=(-1, len(leaf_nodes)), ylim=(-0.01 * top, 1.05 * top), ylabel="Height")
    title = f"{n:,} rows"
    if cut is not None:
        ax.axhline(cut.height, color=INK, linestyle="--", linewidth=1)
        _tag_clusters(ax, branches, cut)
        title += f", cut into {count(cut.k, 'cluster')}"
    ax.set_title(title)
    merge_sizes = to_host(as_numbers(Z, "Z"))[:, 3]
    _name_leaves(ax, leaf_nodes, merge_sizes, row_names)
    return ax


def _leaves_to_draw(asked: int | None, n: int) -> int:
    if asked is None:
        return n if n <= MOST_ROWS_IN_FULL else _USUAL_LEAVES
    return min(max(check_count("leaves", asked), 2), n)


def find_cut(
    Z: ArrayLike, children: Array, heights: Array, n_clusters: int | None, height: float | None
) -> Cut | None:
    """The cluster of each node and the height to draw, or None if no cut is asked for."""
    if n_clusters is None and height is None:
        return None
    if any(np.ndim(given) > 0 for given in (n_clusters, height) if given is not None):
        raise ValueError("A dendrogram shows one cut: give a single n_clusters or height.")
    n = len(children) + 1
    cluster_of_node = np.full(2 * n - 1, _NO_CLUSTER)
    cluster_of_node[:n] = cut_tree(Z, n_clusters, height)[:, 0]
    _label_merges(children, cluster_of_node)
    k = int(cluster_of_node.max()) + 1
    if height is None:
        # Halfway between the last merge that is made and the first that is not.
        rising = np.sort(subtree_heights(children, heights))
        levels = np.concatenate([[0], rising, [1.1 * rising[-1]]])
        height = (levels[n - k] + levels[n - k + 1]) / 2
    return Cut(cluster_of_node, float(height), k)


@sequential
def _label_merges(children: Array, cluster_of_node: Array) -> None:
    """A merge is in a cluster if both its children are."""
    n = len(children) + 1
    for merge in range(n - 1):
        left = cluster_of_node[children[merge, 0]]
        right = cluster_of_node[children[merge, 1]]
        cluster_of_node[n + merge] = left if left == right else _NO_CLUSTER


def leaves_in_order(children: Array, first_merge: int) -> list[int]:
    """The leaves from left to right. A tree can be too deep to recurse."""
    n = len(children) + 1
    root = 2 * n - 2
    leaf_nodes = []
    stack = [root]
    while stack:
        node = stack.pop()
        if node < n + first_merge:
            leaf_nodes.append(node)
        else:
            left, right = children[node - n].tolist()
            stack += [right, left]
    return leaf_nodes


def branches_above(
    children: Array, heights: Array, x_of_leaf: dict[int, float], first_merge: int
) -> list[Branch]:
    """Two branches for each merge that is drawn, from the bottom up."""
    n = len(children) + 1
    place_of = {node: _Point(x, 0.0) for node, x in x_of_leaf.items()}
    branches = []
    for merge, (left, right) in enumerate(children[first_merge:].tolist(), start=first_merge):
        parent = _Point((place_of[left].x + place_of[right].x) / 2, heights[merge])
        place_of[n + merge] = parent
        for child in (left, right):
            corner = _Point(place_of[child].x, parent.y)
            branches.append(Branch(child, (place_of[child], corner, parent)))
    return branches


def branch_colours(branches: list[Branch], cut: Cut | None) -> Array:
    """Each branch in its cluster's colour, and faint above the cut."""
    if cut is None:
        return np.tile(to_rgb(INK), (len(branches), 1))
    codes = cut.cluster_of_node[[branch.node for branch in branches]]
    return np.where(codes[:, None] == _NO_CLUSTER, to_rgb(FAINT), colours(codes))


def _tag_clusters(ax: Axes, branches: list[Branch], cut: Cut) -> None:
    """Number each cluster where it crosses the cut, from right to left as far as there is room."""
    # A cluster's last branch is its highest, and so the one that crosses.
    x_of_cluster = {int(cut.cluster_of_node[node]): line[0].x for node, line in branches}
    x_of_cluster.pop(_NO_CLUSTER, None)
    if len(x_of_cluster) < 2:
        return
    tag_width = _TAG_WIDTH * ax.get_xlim()[1]
    last_tagged = np.inf
    for cluster, x in sorted(x_of_cluster.items(), key=lambda item: -item[1]):
        if last_tagged - x >= tag_width:
            tag(ax, str(cluster), (x, cut.height), colour(cluster))
            last_tagged = x


def _name_leaves(
    ax: Axes, leaf_nodes: list[int], merge_sizes: Array, names: list[str] | None
) -> None:
    """A row's name or a branch's size below each leaf, if they fit."""
    n = len(merge_sizes) + 1
    ax.spines["bottom"].set_visible(False)
    ax.tick_params(axis="x", length=0)
    row_names = range(n) if names is None else names
    ticks = (
        str(row_names[node]) if node < n else f"({merge_sizes[node - n]:,.0f})"
        for node in leaf_nodes
    )
    pixels = ax.get_position().width * ax.figure.bbox.width
    have_fitted = write_names(ax.xaxis, np.arange(len(leaf_nodes)), ticks, pixels)
    if len(leaf_nodes) == n:
        ax.set_xlabel("Rows")
    elif have_fitted:
        ax.set_xlabel("Single rows, and (the number of rows in a branch)")
    else:
        ax.set_xlabel("Branches")


def write_names(axis: Axis, places: Array, names: Iterable[str], pixels: float) -> bool:
    """Name even places along an axis of this length, or none if they do not fit. Say which."""
    leaf_width = pixels / axis.axes.figure.dpi * _PER_INCH / len(places)
    if leaf_width < _LEAST_LEAF_WIDTH:
        axis.set_ticks([])
        return False
    ticks = [drawable(name) for name in names]
    is_too_long = max(map(len, ticks)) * _LETTER_WIDTH >= leaf_width
    rotation = 90 if is_too_long and isinstance(axis, XAxis) else 0
    font_size = min(0.9 * leaf_width, _LARGEST_FONT)
    axis.set_ticks(places, ticks, rotation=rotation, fontsize=font_size, **VERBATIM)
    return True
