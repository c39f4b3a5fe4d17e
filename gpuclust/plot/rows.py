"""The rows, coloured by cluster."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from gpuclust.backend.arrays import Array
from gpuclust.plot.plane import MOST_DRAWN, Plane, draw_dots
from gpuclust.plot.style import (
    MOST_NAMED,
    VERBATIM,
    NamedLabels,
    SeveralAxes,
    colour,
    colours,
    named_labels,
    one_panel,
    panels,
    tag,
)
from gpuclust.scores.matching import matched
from gpuclust.scores.silhouette import sample_by_cluster
from gpuclust.tables.text import count, drawable

# The name of a cluster of fewer dots would hide it, and so goes some points above it.
_FEW_DOTS = 10
_LIFT = 11


def clusters(
    X: ArrayLike, labels: ArrayLike, *, columns: Sequence[str] | None = None, ax: Axes | None = None
) -> Axes:
    """Draw the rows by cluster, on the first two principal axes if there are over two columns.

    Parameters
    ----------
    X : array_like of shape (n, d)
        The rows. Past 20,000, a sample is drawn that has some of every cluster.
    labels : array_like of shape (n,)
        Each row's cluster, as numbers or text.
    columns : sequence of str, optional
        The columns' names; by default those of a data frame.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    See Also
    --------
    comparison : Two clusterings side by side.

    Examples
    --------
    >>> from gpuclust import plot
    >>> X = [[0, 0], [0, 1], [1, 0], [9, 9], [9, 8], [8, 9]]
    >>> ax = plot.clusters(X, [0, 0, 0, 1, 1, 1], columns=["width", "height"])
    >>> ax.get_title()
    '2 clusters'
    """
    plane = Plane(X, columns)
    n = len(plane.X)
    clustering = named_labels(labels, n)
    k = len(clustering.names)
    drawn = sample_by_cluster(clustering.codes, MOST_DRAWN, random_state=0)
    ax = one_panel(ax)
    _draw(ax, plane, drawn, clustering, colour_codes=np.arange(k))
    sampled = f", {len(drawn):,} of {n:,} rows" if len(drawn) < n else ""
    ax.set_title(f"{count(k, 'cluster')}{sampled}")
    return ax


def comparison(
    X: ArrayLike,
    first: ArrayLike,
    second: ArrayLike,
    *,
    titles: Sequence[str] = ("First", "Second"),
    columns: Sequence[str] | None = None,
    axes: SeveralAxes | None = None,
) -> Array:
    """Draw two clusterings of the same rows side by side. Clusters that match share a colour.

    Parameters
    ----------
    X : array_like of shape (n, d)
        The rows, as for `clusters`.
    first, second : array_like of shape (n,)
        Each row's cluster in the two clusterings, as numbers or text.
    titles : pair of str, default ("First", "Second")
        The titles of the two panels.
    columns : sequence of str, optional
        The columns' names; by default those of a data frame.
    axes : pair of matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    array of two matplotlib.axes.Axes
        The left and the right panel.

    Examples
    --------
    >>> from gpuclust import plot
    >>> X = [[0, 0], [0, 1], [5, 5], [9, 9], [9, 8]]
    >>> left, right = plot.comparison(X, [0, 0, 0, 1, 1], [1, 1, 0, 0, 0])
    >>> right.get_title()
    'Second: 80.0% of rows agree'
    """
    plane = Plane(X, columns)
    on_left = named_labels(first, len(plane.X))
    on_right = named_labels(second, len(plane.X))
    partner_on_left = matched(on_left.codes, on_right.codes)
    agreement = (partner_on_left[on_right.codes] == on_left.codes).mean()
    # Both panels show the same rows, with some of every cluster of either.
    drawn = np.union1d(
        sample_by_cluster(on_left.codes, MOST_DRAWN // 2, random_state=0),
        sample_by_cluster(on_right.codes, MOST_DRAWN // 2, random_state=0),
    )

    both = panels(axes, rows=1, columns=2, inches=(5.2, 4.4))
    left, right = both
    _draw(left, plane, drawn, on_left, colour_codes=np.arange(len(on_left.names)))
    _draw(right, plane, drawn, on_right, colour_codes=partner_on_left)
    left.set_title(drawable(titles[0]), **VERBATIM)
    right.set_title(f"{drawable(titles[1])}: {agreement:.1%} of rows agree", **VERBATIM)
    return both


def _draw(
    ax: Axes, plane: Plane, drawn: Array, clustering: NamedLabels, colour_codes: Array
) -> None:
    """Draw the listed rows. `colour_codes` has the number of each cluster's colour."""
    places = plane.of_rows(drawn)
    codes = clustering.codes[drawn]
    draw_dots(ax, places, colours(colour_codes[codes]))
    plane.name_axes(ax)
    if 1 < len(clustering.names) <= MOST_NAMED:
        for code, name in enumerate(clustering.names):
            dots = places[codes == code]
            x, y = dots.mean(axis=0)
            lift = _LIFT if len(dots) < _FEW_DOTS else 0
            tag(ax, name, (x, y), colour(colour_codes[code]), lift)
