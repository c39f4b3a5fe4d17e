"""`gpuclust assign` for a saved model of K-means or K-medoids."""

from pathlib import Path
from typing import TypeAlias

import click
import numpy as np

from gpuclust.backend.arrays import Array, UserArray
from gpuclust.cli.in_blocks import open_files, write_results
from gpuclust.cli.messages import counted_from_one, rows_numbered_as_in_file
from gpuclust.cli.report import list_names
from gpuclust.cli.request import Columns, TableReader
from gpuclust.cli.routes import reads_in_blocks
from gpuclust.kmeans.zero_rows import NO_CLUSTER
from gpuclust.models.fitted import FittedKMeans
from gpuclust.models.medoids import FittedKMedoids
from gpuclust.storage import medoids
from gpuclust.storage.kmeans import from_stored
from gpuclust.storage.schema import KMeansModel, KMedoidsModel
from gpuclust.tables.currencies import check_same_currency
from gpuclust.tables.features import Features, currencies_of
from gpuclust.tables.table import Table
from gpuclust.tables.text import count, grid
from gpuclust.tables.write import write_labels

_Model: TypeAlias = FittedKMeans | FittedKMedoids


def assign_to_clusters(
    stored: KMeansModel, file: Path, output: Path | None, columns: Columns, reader: TableReader
) -> None:
    """Label the file's rows by their nearest centres, and print the clusters' sizes."""
    model = from_stored(stored)
    if not columns and model.columns is not None:
        columns = list(model.columns)
    if reads_in_blocks(file, columns, output, reader.given_options()):
        labels = _label_in_blocks(model, file, output, columns)
    else:
        labels = _label_in_memory(model, stored.currencies, file, output, columns, reader)
    model.warn_of_unlabelled(labels)
    _report(model, labels)


def assign_to_medoids(
    stored: KMedoidsModel, file: Path, output: Path | None, columns: Columns, reader: TableReader
) -> None:
    """Label the rows of one table by their nearest medoids, and print the clusters' sizes."""
    if file.is_dir():
        raise click.UsageError("A model of medoids takes one table, not a folder.")
    model = medoids.from_stored(stored)
    if not columns and model.columns is not None:
        columns = list(model.columns)
    _report(model, _label_in_memory(model, stored.currencies, file, output, columns, reader))


def _report(model: _Model, labels: Array) -> None:
    if model.scaling is not None:
        click.echo("Scaling: z-scores, by the model's means and deviations")
    sizes = np.bincount(labels[labels != NO_CLUSTER], minlength=model.n_clusters)
    lines = [[str(label), f"{size:,}"] for label, size in enumerate(sizes)]
    click.echo()
    click.echo(grid([["Cluster", "Size"], *lines]))


def _label_in_blocks(
    model: FittedKMeans, file: Path, output: Path | None, columns: Columns
) -> Array:
    files = open_files(file, columns, output)
    _check_width(model, files.shape[1])
    with counted_from_one(files.names):
        with model.opened(files) as rows:
            labels = model.predict(rows)
        if output:
            write_results(output, files, files, model, labels)
    return labels


def _label_in_memory(
    model: _Model,
    currencies: list[str | None],
    file: Path,
    output: Path | None,
    columns: Columns,
    reader: TableReader,
) -> Array:
    metric = str(model.metric) if isinstance(model, FittedKMedoids) else None
    table, features = reader.read(file, columns, metric=metric)
    _check_width(model, len(features.columns), list_names(features.columns))
    _check_currencies(currencies, table, features)
    with rows_numbered_as_in_file(table.row_numbers[features.used_rows]):
        labels = _predicted(model, features)
    if output:
        write_labels(output, table, labels, features.used_rows)
    click.echo(f"Rows used: {len(labels):,} of {table.cells.height:,}")
    click.echo(f"Columns used: {list_names(features.columns)}")
    return labels


def _predicted(model: _Model, features: Features) -> Array:
    if isinstance(model, FittedKMeans):
        with model.opened(features.values) as rows:
            return model.predict(rows)
    X: UserArray = features.values
    if features.mixed is not None and model.encoding is not None:
        # The columns are in the model's order by now, but --columns may give them other names.
        names = [str(coding.name) for coding in model.encoding.codings]
        X = features.mixed.rename(dict(zip(features.columns, names, strict=True)))
    labels, _ = model.nearest(model.beside_medoids(X), "auto")
    return labels


def _check_width(model: _Model, width: int, names: str | None = None) -> None:
    if width != model.width:
        found = f"{width} ({names})" if names else f"{width}"
        raise ValueError(
            f"The model takes {count(model.width, 'column')}, not {found}. Choose with --columns."
        )


def _check_currencies(fitted: list[str | None], table: Table, features: Features) -> None:
    if fitted:
        found = currencies_of(table, features)
        for name, in_model, in_table in zip(features.columns, fitted, found, strict=True):
            check_same_currency(name, in_model, in_table)
