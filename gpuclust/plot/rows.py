"""The rows, coloured by cluster."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gpuclust.plot.plane import MOST_DRAWN, Plane, draw_dots
from gpuclust.plot.style import MOST_NAMED, PLAIN, colours, named_labels, one_panel, panels, tag
from gpuclust.scores.matching import matched
from gpuclust.scores.silhouette import sample_by_cluster
from gpuclust.tables.text import count


def clusters(X: Any, labels: Any, *, columns: Sequence[str] | None = None, ax: Any = None) -> Any:
    """Draw the rows by cluster, on the first two principal axes if there are over two columns.

    Parameters
    ----------
    X : array of shape (n, d)
        Past 20,000 rows, a sample is drawn that has some of every cluster.
    labels : array of shape (n,)
    columns : sequence of str, optional
        The columns' names; by default those of a data frame.
    ax : matplotlib axes, optional
    """
    plane = Plane(X, columns)
    codes, names = named_labels(labels, len(plane.X))
    ax, drawn = one_panel(ax), sample_by_cluster(codes, MOST_DRAWN, 0)
    _draw(ax, plane, drawn, codes, names, np.arange(len(names)))
    sampled = f", {len(drawn):,} of {len(codes):,} rows" if len(drawn) < len(codes) else ""
    ax.set_title(f"{count(len(names), 'cluster')}{sampled}")
    return ax


def comparison(
    X: Any,
    first: Any,
    second: Any,
    *,
    titles: Sequence[str] = ("First", "Second"),
    columns: Sequence[str] | None = None,
    axes: Any = None,
) -> np.ndarray:
    """Draw two clusterings of the same rows on two axes. Clusters that match share a colour.

    The other parameters are those of `clusters`.
    """
    plane = Plane(X, columns)
    (a, a_names), (b, b_names) = (named_labels(given, len(plane.X)) for given in (first, second))
    partners = matched(a, b)
    drawn = np.union1d(*(sample_by_cluster(codes, MOST_DRAWN // 2, 0) for codes in (a, b)))
    left, right = axes = panels(axes, 1, 2, (5.2, 4.4))
    _draw(left, plane, drawn, a, a_names, np.arange(len(a_names)))
    _draw(right, plane, drawn, b, b_names, partners)
    left.set_title(titles[0], **PLAIN)
    right.set_title(f"{titles[1]}: {(partners[b] == a).mean():.1%} of rows agree", **PLAIN)
    return axes


def _draw(
    ax: Any, plane: Plane, drawn: np.ndarray, codes: np.ndarray, names: list[str], tint: np.ndarray
) -> None:
    places, codes = plane.of_rows(drawn), codes[drawn]
    draw_dots(ax, places, colours(tint[codes]))
    plane.name_axes(ax)
    for code, name in enumerate(names if 1 < len(names) <= MOST_NAMED else []):
        own = places[codes == code]
        # The name of a small cluster goes above it, so as not to hide it.
        tag(ax, name, own.mean(axis=0), colours(tint[code]), 11 if len(own) < 10 else 0)
