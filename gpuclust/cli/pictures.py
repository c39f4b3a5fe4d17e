"""The figure that `--plot` writes: rows of panels, drawn without a window system."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from gpuclust import plot
from gpuclust.cli.methods import Clustering, by_kmeans
from gpuclust.tables.files import whole_file

Row = Callable[[Any], None]  # draws on a subfigure


def write_pictures(
    path: Path,
    X: np.ndarray,
    columns: Sequence[str] | None,
    clustering: Clustering,
    row_numbers: np.ndarray | None = None,
) -> None:
    """The clusters, how they came about and, if k was chosen, why. A tree goes beside K-means."""
    labels, k, tree = clustering.labels, len(clustering.within), clustering.tree

    def result(figure: Any) -> None:
        axes = figure.subplots(1, 1 + (1 < k < len(X)), squeeze=False)[0]
        if tree is None:
            plot.clusters(X, labels, columns=columns, ax=axes[0])
        else:
            plot.dendrogram(tree, k, names=row_numbers, ax=axes[0])
        for ax in axes[1:]:
            plot.silhouettes(X, labels, metric=clustering.metric, ax=ax)

    def one_run(figure: Any) -> None:
        figure.suptitle("How K-means works: one plain run, which may end at other clusters")
        plot.steps(X, k, columns=columns, axes=figure.subplots(1, 3))

    def beside_kmeans(figure: Any) -> None:
        other = by_kmeans(X, k).labels
        titles = "The cut", "K-means"
        plot.comparison(
            X, labels, other, titles=titles, columns=columns, axes=figure.subplots(1, 2)
        )

    def evidence(figure: Any) -> None:
        for ax, log in zip(figure.subplots(1, 2), (False, True), strict=True):
            plot.elbow(clustering.choice, log=log, ax=ax)  # type: ignore[arg-type]

    rows = [evidence] * (clustering.choice is not None) + [result]
    _write(path, clustering.title, rows + [one_run if tree is None else beside_kmeans] * (k > 1))


def _write(path: Path, title: str, rows: Sequence[Row]) -> None:
    figure = Figure(figsize=(12, 4.4 * len(rows)), layout="constrained")
    figure.suptitle(title, fontweight="bold", parse_math=False)
    for row, part in zip(rows, figure.subfigures(len(rows), squeeze=False)[:, 0], strict=True):
        row(part)
    with whole_file(path) as file:
        figure.savefig(file, format=path.suffix[1:].lower(), dpi=120)
