"""`gpuclust assign` for a saved K-means model.

It needs only the centres, and so spares the estimator's import of scikit-learn.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
import numpy as np

from gpuclust.backend.arrays import to_host
from gpuclust.backend.settings import check_choice
from gpuclust.cli.job import read_features
from gpuclust.cli.large import in_blocks, open_rows, write_results
from gpuclust.cli.messages import counted_from_one, file_rows
from gpuclust.cli.report import list_names
from gpuclust.data.checks import as_rows
from gpuclust.data.opening import opened
from gpuclust.kmeans.fit import assign
from gpuclust.kmeans.measures import own_distances
from gpuclust.kmeans.space import GEOMETRIES
from gpuclust.storage.schema import KMeansModel
from gpuclust.tables.text import count, grid
from gpuclust.tables.write import write_labels


def to_clusters(
    model: KMeansModel, file: Path, output: Path | None, columns: str | None, **options: Any
) -> None:
    """Label the file's rows by their nearest centres, and print the clusters' sizes."""
    listed = columns or model.columns
    others = [name for name, value in options.items() if value and name != "encoding"]
    if in_blocks(file, listed, output, others):
        labels = _label_blocks(model, file, output, listed)
    else:
        labels = _label_table(model, file, output, listed, **options)
    sizes = np.bincount(labels, minlength=len(model.centres))
    click.echo()
    click.echo(grid([["Cluster", "Size"], *([str(j), f"{n:,}"] for j, n in enumerate(sizes))]))


def _label_blocks(model: KMeansModel, file: Path, output: Path | None, columns: Any) -> np.ndarray:
    rows = open_rows(file, columns, output)
    _check_width(model, rows.shape[1], "")
    with counted_from_one(rows.names):
        labels = _measured(assign, model, rows)
        if output:
            write_results(output, rows, labels, lambda: _measured(own_distances, model, rows))
    return labels


def _label_table(
    model: KMeansModel, file: Path, output: Path | None, columns: Any, **options: Any
) -> np.ndarray:
    table, features = read_features(file, columns, **options)
    used = list_names(features.columns)
    _check_width(model, len(features.columns), f" ({used})")
    with file_rows(table.row_numbers[features.used_rows]):
        labels = _measured(assign, model, features.values)
    if output:
        write_labels(output, table, labels, features.used_rows)
    click.echo(f"Rows used: {len(labels):,} of {table.cells.height:,}\nColumns used: {used}")
    return labels


def _measured(measure: Callable[..., Any], model: KMeansModel, X: Any) -> np.ndarray:
    metric = check_choice("metric", str(model.parameters.get("metric", "euclidean")), GEOMETRIES)
    centres = as_rows(np.array(model.centres, model.dtype), "centres").astype("float64")
    with opened(X, None, "auto", len(centres)) as (source, _):
        return to_host(measure(source, centres, metric))


def _check_width(model: KMeansModel, width: int, names: str) -> None:
    if width != (taken := len(model.centres[0])):
        raise ValueError(
            f"The model takes {count(taken, 'column')}, not {width}{names}. Choose with --columns."
        )
