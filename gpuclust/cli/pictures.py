"""The figures that `--plot` and `--heatmap` write, drawn without a window system."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from io import BytesIO
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.ticker import MaxNLocator

from gpuclust import plot
from gpuclust.backend.arrays import UserArray
from gpuclust.cli.methods import Clustering, by_kmeans, labelled_rows
from gpuclust.plot.fonts import use_installed_fonts
from gpuclust.plot.heatmap import figure_inches, in_picture_order
from gpuclust.plot.style import colour
from gpuclust.plot.tree import MOST_ROWS_IN_FULL
from gpuclust.selection.choice import Choice
from gpuclust.tables.files import atomic_file

_WIDTH = 12  # inches
_ROW_HEIGHT = 4.4
_DOTS_PER_INCH = 120

# The names of more leaves need a row of their own, which widens with them. The dendrogram of a
# still larger table shows only its branches.
_MOST_LEAVES_IN_HALF_ROW = 60
_LEAVES_PER_INCH = 12

Names = Sequence[str] | None  # of the columns, or of the rows


def write_pictures(
    path: Path, X: UserArray, columns: Names, clustering: Clustering, leaves: Names = None
) -> None:
    """Why k was chosen, if it was; the clusters; and a run of K-means, or K-means beside a cut."""
    X, labels = labelled_rows(X, clustering.labels)
    clustering = replace(clustering, labels=labels)
    rows: list[Callable[[SubFigure], None]] = []
    if clustering.choice is not None:
        rows.append(partial(_draw_evidence, clustering.choice))
    width: float = _WIDTH
    if clustering.tree is not None and _MOST_LEAVES_IN_HALF_ROW < len(X) <= MOST_ROWS_IN_FULL:
        width = max(width, len(X) / _LEAVES_PER_INCH)
        rows.append(partial(_draw_tree, clustering, leaves))
        if _has_silhouettes(X, clustering):
            rows.append(partial(_draw_silhouettes, X, clustering))
    else:
        rows.append(partial(_draw_clusters, X, columns, clustering, leaves))
    if clustering.n_clusters > 1 and clustering.squares is not None:  # or K-means is no guide
        draw = _draw_one_run if clustering.tree is None else _draw_beside_kmeans
        rows.append(partial(draw, X, columns, clustering))

    figure = Figure(figsize=(width, _ROW_HEIGHT * len(rows)), layout="constrained")
    strips = figure.subfigures(len(rows), squeeze=False)[:, 0]
    for draw_row, strip in zip(rows, strips, strict=True):
        draw_row(strip)
    _save(figure, clustering.title, path)


def write_heatmap(
    path: Path, X: UserArray, columns: Names, clustering: Clustering, leaves: Names
) -> None:
    """The table between the tree that was cut and a Euclidean tree of its columns.

    The rows' metric may be undefined for a column, as a correlation is for a constant one.
    """
    assert clustering.tree is not None
    metric = "euclidean"
    if clustering.squares is None:
        metric = "gower" if clustering.metric == "gower" else "nan_euclidean"
    figure = Figure(figsize=figure_inches(*X.shape), layout="constrained")
    plot.clustermap(
        X,
        clustering.n_clusters,
        metric=metric,
        row_tree=in_picture_order(clustering.tree, X, clustering.metric),
        names=leaves,
        columns=columns,
        ax=figure.subplots(),
    )
    _save(figure, clustering.title, path)


def _save(figure: Figure, title: str, path: Path) -> None:
    figure.suptitle(title, fontweight="bold", parse_math=False)
    use_installed_fonts(figure)
    picture = BytesIO()  # Matplotlib would bury a failed write of a PDF under errors of its own
    figure.savefig(picture, format=path.suffix[1:].lower(), dpi=_DOTS_PER_INCH)
    with atomic_file(path) as file:
        file.write(picture.getbuffer())


def _draw_evidence(choice: Choice, strip: SubFigure) -> None:
    linear, logarithmic = strip.subplots(1, 2)
    plot.elbow(choice, log=False, ax=linear)
    plot.elbow(choice, log=True, ax=logarithmic)


def _draw_tree(clustering: Clustering, leaves: Names, strip: SubFigure) -> None:
    assert clustering.tree is not None
    plot.dendrogram(clustering.tree, clustering.n_clusters, names=leaves, ax=strip.subplots())


def _has_silhouettes(X: UserArray, clustering: Clustering) -> bool:
    return 1 < clustering.n_clusters < len(X)


def _draw_silhouettes(X: UserArray, clustering: Clustering, strip: SubFigure) -> None:
    plot.silhouettes(X, clustering.labels, metric=clustering.metric, ax=strip.subplots())


def _draw_clusters(
    X: UserArray, columns: Names, clustering: Clustering, leaves: Names, strip: SubFigure
) -> None:
    has_silhouettes = _has_silhouettes(X, clustering)
    axes = strip.subplots(1, 2 if has_silhouettes else 1, squeeze=False)[0]
    if clustering.tree is not None:
        plot.dendrogram(clustering.tree, clustering.n_clusters, names=leaves, ax=axes[0])
    elif isinstance(X, np.ndarray) and not np.isnan(X).any():
        plot.clusters(X, clustering.labels, columns=columns, ax=axes[0])
    else:  # rows with gaps or categories have no place on a plane
        _draw_sizes(clustering, axes[0])
    if has_silhouettes:
        plot.silhouettes(X, clustering.labels, metric=clustering.metric, ax=axes[1])


def _draw_sizes(clustering: Clustering, ax: Axes) -> None:
    numbers = range(clustering.n_clusters)
    ax.bar(numbers, np.bincount(clustering.labels), color=[colour(label) for label in numbers])
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.set(xlabel="Cluster", ylabel="Rows", title="The clusters' sizes")


def _draw_one_run(X: UserArray, columns: Names, clustering: Clustering, strip: SubFigure) -> None:
    strip.suptitle("How K-means works: one plain run, which may end at other clusters")
    plot.steps(X, clustering.n_clusters, columns=columns, axes=strip.subplots(1, 3))


def _draw_beside_kmeans(
    X: UserArray, columns: Names, clustering: Clustering, strip: SubFigure
) -> None:
    kmeans = by_kmeans(X, clustering.n_clusters)
    plot.comparison(
        X,
        clustering.labels,
        kmeans.labels,
        titles=("The cut", "K-means"),
        columns=columns,
        axes=strip.subplots(1, 2),
    )
