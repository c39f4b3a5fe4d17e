"""The evidence for a number of clusters."""

from typing import Any

import numpy as np
from matplotlib.collections import PolyCollection
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter

from gpuclust.backend.arrays import to_host
from gpuclust.backend.settings import check_count
from gpuclust.data.checks import as_rows
from gpuclust.plot.style import FAINT, INK, MOST_NAMED, PLAIN, colours, named_labels, one_panel
from gpuclust.scores.labelling import scored_labels
from gpuclust.scores.silhouette import mean_width, sample_by_cluster, widths
from gpuclust.selection.choice import Choice


def elbow(choice: Choice, *, log: bool = False, ax: Any = None) -> Any:
    """Draw WithinSS and BetweenSS against k, from the result of `choose_k`, and mark `best_k`.

    With `log`, draw WithinSS alone on the logarithmic axes where `choose_k` looks for the elbow.
    Data without clusters gives a straight line there, and an elbow at a large k stays visible.
    """
    ax, log = one_panel(ax), log and choice.withinss[0] > 0
    ax.plot(choice.ks, choice.withinss, "o-", markersize=4, color=colours(0), label="WithinSS")
    if log:
        ax.set_xscale("log")
        ax.set_yscale("log", nonpositive="mask")
        ax.xaxis.set(major_locator=LogLocator(subs=(1, 2, 3, 5)), major_formatter="{x:g}")
        ax.xaxis.set_minor_formatter(NullFormatter())
        ax.set_ylabel("WithinSS (both axes logarithmic)")
    else:
        ax.plot(
            choice.ks, choice.betweenss, "s-", markersize=4, color=colours(1), label="BetweenSS"
        )
        ax.axhline(choice.totss, color=FAINT, linewidth=1, label="TotalSS")
        ax.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
        ax.set(ylabel="Sum of squares", ylim=(0, None))
        ax.legend(frameon=False)
    if choice.best_k > 1:
        ax.axvline(choice.best_k, color=INK, linestyle="--", linewidth=1)
    title = f"Recommended: k={choice.best_k}" if choice.best_k > 1 else "No clear clusters"
    ax.set(xlabel="Number of clusters, k", title=title)
    return ax


def silhouettes(
    X: Any,
    labels: Any,
    *,
    metric: Any = "euclidean",
    sample_size: int | None = 5000,
    ax: Any = None,
    **options: Any,
) -> Any:
    """Draw each cluster's silhouettes, widest first, and their mean.

    The parameters are those of `silhouette_score`. None for `sample_size` uses every row.
    """
    rows = as_rows(X)
    (codes, sizes), (_, names) = scored_labels(labels, len(rows)), named_labels(labels, len(rows))
    most = len(rows) if sample_size is None else check_count("sample_size", sample_size)
    chosen = sample_by_cluster(codes, most, 0)
    found, codes = to_host(widths(rows, codes, chosen, metric, options, "auto")), codes[chosen]
    ax, named = one_panel(ax), len(sizes) <= MOST_NAMED
    # Each band is as tall as its cluster is large, with room for a name.
    space = len(rows) / max(40, 2 * len(sizes)) * named
    tops = (sizes + space).cumsum() - sizes
    bands = np.split(found[np.lexsort((-found, codes))], np.bincount(codes).cumsum()[:-1])
    outlines = [_band(*band) for band in zip(bands, tops, sizes, strict=True)]
    tints = colours(np.arange(len(sizes)))
    ax.add_collection(PolyCollection(outlines, facecolors=tints, edgecolors=tints, linewidths=0.6))
    mean = mean_width(found, codes, sizes)
    ax.axvline(mean, color=INK, linestyle="--", linewidth=1)
    ticks = [f"{name} ({size:,})" for name, size in zip(names, sizes, strict=True)] if named else []
    ax.set_yticks(
        (tops + sizes / 2)[: len(ticks)], ticks, fontsize=9 if len(ticks) < 20 else 6, **PLAIN
    )
    sampled = f", from {len(chosen):,} of {len(rows):,} rows" if len(chosen) < len(rows) else ""
    ax.set(xlim=(min(found.min(), 0) - 0.03, 1), ylim=(tops[-1] + sizes[-1] + space, 0))
    ax.set(
        xlabel="Silhouette", ylabel="Cluster (rows)", title=f"Mean silhouette {mean:.2f}{sampled}"
    )
    return ax


def _band(values: np.ndarray, top: float, height: int) -> np.ndarray:
    """The outline of a bar for each value."""
    edges = np.linspace(top, top + height, len(values) + 1)
    return np.column_stack([np.r_[0, values.repeat(2), 0], edges.repeat(2)])
