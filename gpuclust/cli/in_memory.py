"""Clustering a table that is read into memory."""

from dataclasses import replace

import click
import numpy as np
import polars as pl

from gpuclust.backend.arrays import Array
from gpuclust.cli.centres import describe_centres_of, describe_medoids
from gpuclust.cli.messages import rows_numbered_as_in_file
from gpuclust.cli.methods import Clustering, Method, configured, save_model
from gpuclust.cli.report import describe_input, describe_result
from gpuclust.cli.request import Request, check_clusters, check_plot
from gpuclust.models.medoids import FittedKMedoids
from gpuclust.models.scaling import Scaling
from gpuclust.tables.features import Features, currencies_of
from gpuclust.tables.files import atomic_files
from gpuclust.tables.judge.of_table import naming_column
from gpuclust.tables.table import Table
from gpuclust.tables.write import check_output, write_labels

_LONGEST_LEAF_NAME = 30


def cluster_in_memory(request: Request, method: Method, k: int | None) -> None:
    """Read the file, make k clusters or as many as the method chooses, write, and report."""
    if request.output:
        check_output(request.output, request.file)
    for picture in (request.plot, request.heatmap):
        if picture:
            check_plot(picture, request.file)
    table, features = request.reader.read(request.file, request.columns, request.id, request.metric)
    check_clusters(k, features.n_rows)
    click.echo(describe_input(table, features, request.scale))

    scaling = _scaling_of(features.values) if request.scale and features.mixed is None else None
    numbers = features.values if scaling is None else scaling.z_scores(features.values)
    X = numbers if features.mixed is None else features.mixed
    row_numbers = table.row_numbers[features.used_rows]
    with configured(request.backend), rows_numbered_as_in_file(row_numbers):
        clustering = method(X, k)
        # The files come first, so that they are written even if standard output has closed.
        with atomic_files() as draft:
            if request.output:
                write_labels(draft(request.output), table, clustering.labels, features.used_rows)
            if request.save:
                assert clustering.model is not None
                columns = _columns_of_model(table, features)
                model = replace(clustering.model, columns=columns, scaling=scaling)
                currencies = currencies_of(table, features)
                save_model(draft(request.save), model, clustering.parameters, currencies)
            if request.plot or request.heatmap:
                from gpuclust.cli import pictures  # Matplotlib is slow to import

                names = [f"{name} (z-score)" if scaling else name for name in features.columns]
                leaves = None if clustering.tree is None else _leaf_names(table, features)
                if request.plot:
                    pictures.write_pictures(draft(request.plot), X, names, clustering, leaves)
                if request.heatmap:
                    pictures.write_heatmap(draft(request.heatmap), X, names, clustering, leaves)
    centres = _describe_centres(clustering, table, features)
    click.echo(describe_result(clustering, centres, request.files_written()))


def _describe_centres(clustering: Clustering, table: Table, features: Features) -> str:
    model = clustering.model
    if isinstance(model, FittedKMedoids):
        return describe_medoids(table, np.flatnonzero(features.used_rows)[model.indices])
    medians = model is not None and model.metric == "cityblock"
    return describe_centres_of(features, clustering.labels, medians)


def _scaling_of(values: Array) -> Scaling:
    """Each column's mean and deviation are those of the cells that are no gaps."""
    present = ~np.isnan(values)
    if present.all():
        return Scaling.of(values)
    columns = [
        Scaling.of(cells[is_present, None] if is_present.any() else np.zeros((1, 1)))
        for cells, is_present in zip(values.T, present.T, strict=True)
    ]
    means = np.concatenate([column.means for column in columns])
    return Scaling(means, np.concatenate([column.deviations for column in columns]), values.dtype)


def _columns_of_model(table: Table, features: Features) -> tuple[str, ...] | None:
    """The names by which `assign` finds the columns. A bare matrix that is used whole has none."""
    if table.header is None and features.columns == table.cells.columns:
        return None
    return tuple(features.columns)


def _leaf_names(table: Table, features: Features) -> list[str]:
    """For each used row its identifier, or else its number in the file."""
    row_numbers = table.row_numbers[features.used_rows]
    identifier = features.identifier or naming_column(table, apart_from=features.columns)
    if identifier is None:
        return list(map(str, row_numbers))
    cells = table.cells[identifier].filter(features.used_rows).cast(pl.String)
    names = [" ".join(cell.split()).removesuffix(".0") for cell in cells.fill_null("")]
    return [_shortened(name) or f"row {row}" for name, row in zip(names, row_numbers, strict=True)]


def _shortened(name: str) -> str:
    """Without its middle, since long identifiers often differ only at one end."""
    if len(name) <= _LONGEST_LEAF_NAME:
        return name
    half = _LONGEST_LEAF_NAME // 2
    return f"{name[:half]}\u2026{name[1 - half :]}"
