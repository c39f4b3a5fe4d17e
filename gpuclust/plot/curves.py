"""The evidence for a number of clusters."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter
from numpy.typing import ArrayLike

from gpuclust.backend.arrays import Array, to_host
from gpuclust.backend.settings import check_count
from gpuclust.distance.rows import read_rows
from gpuclust.formulas.metrics import MetricLike
from gpuclust.plot.style import (
    FAINT,
    INK,
    MOST_NAMED,
    VERBATIM,
    colour,
    colours,
    named_labels,
    one_panel,
)
from gpuclust.scores.labelling import scored_labels
from gpuclust.scores.silhouette import mean_width, sample_by_cluster, widths
from gpuclust.selection.choice import Choice


def elbow(choice: Choice, *, log: bool = False, ax: Axes | None = None) -> Axes:
    """Draw WithinSS and BetweenSS against k, and mark the recommended k.

    Under a metric that has no mean, it draws the sum of the distances.

    Parameters
    ----------
    choice : Choice
        The result of `choose_k`.
    log : bool, default False
        Draw WithinSS alone, on the logarithmic axes where `choose_k` looks for the elbow. Data
        without clusters gives a straight line there, and an elbow at a large k stays visible.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import gpuclust
    >>> import numpy as np
    >>> X = np.random.default_rng(0).normal(size=(60, 2))
    >>> X[:30] += 20
    >>> gpuclust.plot.elbow(gpuclust.choose_k(X)).get_title()
    'Recommended: k=2'
    """
    ax = one_panel(ax)
    name = "WithinSS" if choice.inertia is None else "Sum of distances"
    within = choice.withinss if choice.inertia is None else choice.inertia
    ax.plot(choice.ks, within, "o-", markersize=4, color=colour(0), label=name)
    if log and within[0] > 0:  # equal rows leave nothing to take the logarithm of
        ax.set_xscale("log")
        ax.set_yscale("log", nonpositive="mask")
        ax.xaxis.set(major_locator=LogLocator(subs=(1, 2, 3, 5)), major_formatter="{x:g}")
        ax.xaxis.set_minor_formatter(NullFormatter())
        ax.set_ylabel(f"{name} (both axes logarithmic)")
    else:
        if choice.inertia is None:
            _draw_other_squares(choice, ax)
        ax.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
        ax.set(ylabel="Sum of squares" if choice.inertia is None else name, ylim=(0, None))
    if choice.best_k > 1:
        ax.axvline(choice.best_k, color=INK, linestyle="--", linewidth=1)
    title = f"Recommended: k={choice.best_k}" if choice.best_k > 1 else "No clear clusters"
    ax.set(xlabel="Number of clusters, k", title=title)
    return ax


def _draw_other_squares(choice: Choice, ax: Axes) -> None:
    ax.plot(choice.ks, choice.betweenss, "s-", markersize=4, color=colour(1), label="BetweenSS")
    ax.axhline(choice.totss, color=FAINT, linewidth=1, label="TotalSS")
    ax.legend(frameon=False)


def silhouettes(
    X: ArrayLike,
    labels: ArrayLike,
    *,
    metric: MetricLike = "euclidean",
    sample_size: int | None = 5000,
    ax: Axes | None = None,
    **options: object,
) -> Axes:
    """Draw each cluster's silhouettes, widest first, and their mean.

    Parameters
    ----------
    X : array_like of shape (n, d)
        The rows; or if `metric` is "precomputed", their distances (n, n).
    labels : array_like of shape (n,)
        Each row's cluster, as numbers or text, with 2 to n - 1 different values.
    metric : str or callable, default "euclidean"
        As for `silhouette_score`.
    sample_size : int or None, default 5000
        The most rows to use, with some of every cluster. None uses every row.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.
    **options
        The metric's options, as for `cdist`.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> from gpuclust import plot
    >>> plot.silhouettes([[0], [1], [10], [11]], [0, 0, 1, 1]).get_title()
    'Mean silhouette 0.90'
    """
    rows = read_rows([X], metric, options)
    n = len(rows.X)
    codes, sizes = scored_labels(labels, n)
    most_rows = n if sample_size is None else check_count("sample_size", sample_size)
    sample = sample_by_cluster(codes, most_rows, random_state=0)
    sample_widths = to_host(widths(rows, codes, sample, "auto"))
    mean = mean_width(sample_widths, codes[sample], sizes)

    ax = one_panel(ax)
    _draw_bands(ax, sample_widths, codes[sample], sizes, named_labels(labels, n).names)
    ax.axvline(mean, color=INK, linestyle="--", linewidth=1)
    ax.set_xlim(min(sample_widths.min(), 0) - 0.03, 1)
    sampled = f", from {len(sample):,} of {n:,} rows" if len(sample) < n else ""
    title = f"Mean silhouette {mean:.2f}{sampled}"
    ax.set(xlabel="Silhouette", ylabel="Cluster (rows)", title=title)
    return ax


def _draw_bands(
    ax: Axes, sample_widths: Array, sample_codes: Array, sizes: Array, names: list[str]
) -> None:
    """A band for each cluster, from the top down, as tall as the whole cluster has rows."""
    k = len(sizes)
    are_named = k <= MOST_NAMED
    gap = sizes.sum() / max(40, 2 * k) if are_named else 0.0  # leaves room for a small one's name
    tops = (sizes + gap).cumsum() - sizes

    widest_first = sample_widths[np.lexsort((-sample_widths, sample_codes))]
    by_cluster = np.split(widest_first, np.bincount(sample_codes).cumsum()[:-1])
    outlines = [_outline(by_cluster[code], tops[code], sizes[code]) for code in range(k)]
    fills = colours(np.arange(k))
    ax.add_collection(PolyCollection(outlines, facecolors=fills, edgecolors=fills, linewidths=0.6))

    if are_named:
        ticks = [f"{name} ({size:,})" for name, size in zip(names, sizes, strict=True)]
        ax.set_yticks(tops + sizes / 2, ticks, fontsize=9 if k < 20 else 6, **VERBATIM)
    else:
        ax.set_yticks([])
    ax.set_ylim(tops[-1] + sizes[-1] + gap, 0)


def _outline(bar_lengths: Array, top: float, height: int) -> Array:
    """The corners of a stack of horizontal bars that start at 0."""
    edges = np.linspace(top, top + height, len(bar_lengths) + 1)
    xs = np.concatenate([[0], bar_lengths.repeat(2), [0]])
    return np.column_stack([xs, edges.repeat(2)])
