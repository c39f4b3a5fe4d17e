"""The top of a dendrogram."""

from typing import Any

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgb

from gpuclust.backend.arrays import to_host
from gpuclust.backend.settings import check_count
from gpuclust.data.checks import as_numbers
from gpuclust.hierarchy.cut import checked_tree, cut_tree, subtree_heights
from gpuclust.kernels import sequential
from gpuclust.plot.style import FAINT, INK, PLAIN, colours, one_panel, tag
from gpuclust.tables.text import count

_LEAVES = 40
_WHOLE = 200  # rows up to which the whole tree is legible
_LEAST_ROOM = 4.5  # points per leaf for a legible name
_TAG_WIDTH = 0.04  # of the picture


def dendrogram(
    Z: Any,
    n_clusters: int | None = None,
    height: float | None = None,
    *,
    leaves: int | None = None,
    names: Any = None,
    ax: Any = None,
) -> Any:
    """Draw a tree, and where it is cut. Branches have the colours of `cut_tree`'s clusters.

    Parameters
    ----------
    Z, n_clusters, height : as for `cut_tree`, with one cut or none
    leaves : int, optional
        Draw the last merges only, down to this many branches, each with its number of rows. By
        default a tree of up to 200 rows is drawn whole, and a larger one to 40 branches.
    names : sequence of length n, optional
        For the rows, in place of their numbers.
    ax : matplotlib axes, optional
    """
    children, heights = checked_tree(Z)
    n = len(children) + 1
    if names is not None and len(names) != n:
        raise ValueError(f"The tree has {n:,} leaves, but {len(names):,} names were given.")
    leaves = (n if n <= _WHOLE else _LEAVES) if leaves is None else check_count("leaves", leaves)
    first = n - min(max(leaves, 2), n)  # the first merge drawn
    cluster_of, level, k = _cut(Z, children, heights, n_clusters, height)
    order = _leaf_order(children, first)
    lines, nodes = _branches(children, heights, order, first)
    ax, codes = one_panel(ax, (8, 4.4)), cluster_of[nodes]
    tints = np.where(codes[:, None] < 0, to_rgb(FAINT if k else INK), colours(codes))
    ax.add_collection(LineCollection(lines, colors=tints, linewidths=1.4 if len(order) < 80 else 1))
    top = max(heights[first:].max(), level or 0) or 1
    ax.set(xlim=(-1, len(order)), ylim=(-0.01 * top, 1.05 * top), ylabel="Height")
    if level is not None:
        ax.axhline(level, color=INK, linestyle="--", linewidth=1)
        _tag_clusters(ax, lines, codes, level)
    ax.set_title(f"{n:,} rows" + f", cut into {count(k, 'cluster')}" * (k > 0))
    _name_leaves(ax, order, to_host(as_numbers(Z, "Z"))[:, 3], names)
    return ax


def _cut(
    Z: Any, children: np.ndarray, heights: np.ndarray, n_clusters: Any, height: Any
) -> tuple[np.ndarray, float | None, int]:
    """Each node's cluster, or -1 above the cut; the cut's height; and the number of clusters."""
    n = len(children) + 1
    cluster_of = np.full(2 * n - 1, -1)
    if n_clusters is None and height is None:
        return cluster_of, None, 0
    if np.ndim(n_clusters) or np.ndim(height):
        raise ValueError("A dendrogram shows one cut: give a single n_clusters or height.")
    cluster_of[:n] = cut_tree(Z, n_clusters, height)[:, 0]
    _pass_up(children, cluster_of)
    k = int(cluster_of.max()) + 1
    if height is None:
        rising = np.sort(subtree_heights(children, heights))
        height = np.r_[0, rising, 1.1 * rising[-1]][n - k : n - k + 2].mean()
    return cluster_of, float(height), k


@sequential
def _pass_up(children: Any, cluster_of: Any) -> None:
    for t in range(len(children)):
        left, right = cluster_of[children[t, 0]], cluster_of[children[t, 1]]
        cluster_of[len(children) + 1 + t] = left if left == right else -1


def _leaf_order(children: np.ndarray, first: int) -> list[int]:
    """The nodes at which the drawing ends, left to right. A tree can be too deep to recurse."""
    n, order = len(children) + 1, []
    waiting = [2 * n - 2]
    while waiting:
        if (node := waiting.pop()) < n + first:
            order.append(node)
        else:
            waiting += children[node - n, ::-1].tolist()
    return order


def _branches(
    children: np.ndarray, heights: np.ndarray, order: list[int], first: int
) -> tuple[list[Any], list[int]]:
    """The line from each drawn node up and across to its parent, and those nodes."""
    n, lines, nodes = len(children) + 1, [], []
    place = {node: (float(x), 0.0) for x, node in enumerate(order)}
    for t, pair in enumerate(children[first:].tolist(), first):
        joint = place[n + t] = (place[pair[0]][0] + place[pair[1]][0]) / 2, heights[t]
        lines += [[place[child], (place[child][0], heights[t]), joint] for child in pair]
        nodes += pair
    return lines, nodes


def _tag_clusters(ax: Any, lines: list[Any], codes: np.ndarray, level: float) -> None:
    """Number each cluster where it crosses the cut, if there is room."""
    tops = {code: line[0][0] for code, line in zip(codes.tolist(), lines, strict=True) if code >= 0}
    room, last = _TAG_WIDTH * ax.get_xlim()[1], np.inf
    for code in sorted(tops, key=lambda code: -tops[code]) if len(tops) > 1 else ():
        if last - tops[code] >= room:
            tag(ax, str(code), (last := tops[code], level), colours(code))


def _name_leaves(ax: Any, order: list[int], sizes: np.ndarray, names: Any) -> None:
    n = len(sizes) + 1
    ax.spines["bottom"].set_visible(False)
    ax.tick_params(axis="x", length=0)
    room = ax.get_position().width * ax.figure.bbox.width / ax.figure.dpi * 72 / len(order)
    if room < _LEAST_ROOM:
        ax.set(xticks=[], xlabel="Rows" if len(order) == n else "Branches")
        return
    rows = range(n) if names is None else np.asarray(names)
    ticks = [str(rows[node]) if node < n else f"({sizes[node - n]:,.0f})" for node in order]
    upright = max(map(len, ticks)) * 6 < room
    size = min(0.9 * room, 9)
    ax.set_xticks(range(len(order)), ticks, rotation=0 if upright else 90, fontsize=size, **PLAIN)
    ax.set_xlabel(
        "Rows" if len(order) == n else "Single rows, and (the number of rows in a branch)"
    )
