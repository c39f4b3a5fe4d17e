"""`gpuclust assign`."""

from pathlib import Path
from typing import Any

import click

from gpuclust.cli.messages import counted_from_one, file_rows, plain_messages, tell
from gpuclust.cli.options import as_of_option, backend_option, date_order_option, reading_options
from gpuclust.tables.text import count, grid, printable

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_FOR_SEGMENTS = ("previous", "history", "as_of", "allow_missing", "date_order")
_FOR_KMEANS = ("columns", "skip_incomplete")


@click.command("assign")
@click.argument("model", type=_FILE)
@click.argument("file", type=click.Path(exists=True, path_type=Path))
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write the rows with their segments (.csv, .tsv, .parquet or .xlsx).",
)
@click.option("--previous", type=_FILE, help="An earlier output of this model: shows who moved.")
@click.option("--history", type=_FILE, help="Transactions: earlier ones, to fill the window.")
@as_of_option
@click.option("--allow-missing", is_flag=True, help="Go on without features that FILE lacks.")
@click.option("--columns", metavar="LIST", help="K-means model: the columns, in the model's order.")
@click.option("--skip-incomplete", is_flag=True, help="K-means model: leave out rows with gaps.")
@backend_option
@reading_options
@date_order_option
@plain_messages()
def command(
    model: Path, file: Path, output: Path | None, backend: str | None, **given: Any
) -> None:
    """Put the rows of FILE in the segments of a saved MODEL.

    MODEL is the model.json of `gpuclust segment`, or a file from KMeans.save. For the second,
    FILE may also be a folder of Parquet or .npy files.
    """
    from gpuclust.cli.methods import settings
    from gpuclust.segmentation.load import load_model
    from gpuclust.segmentation.model import SegmentModel
    from gpuclust.tables import check_output

    if output:
        check_output(output, *filter(None, (model, file, given["previous"], given["history"])))
    loaded = load_model(model)
    segments = isinstance(loaded, SegmentModel)
    if segments and file.is_dir():
        raise click.UsageError("A segmentation model takes one table, not a folder.")
    for name in _FOR_KMEANS if segments else _FOR_SEGMENTS:
        if given.pop(name):
            kind = "a segmentation" if segments else "a K-means"
            raise click.UsageError(f"--{name.replace('_', '-')} does not apply to {kind} model.")
    with settings(backend):
        (_to_segments if segments else _to_clusters)(loaded, file, output, **given)
    click.echo(f"\nWrote {output}" if output else "\nTo write the rows, pass -o FILE.")


def _to_segments(model: Any, file: Path, output: Path | None, **options: Any) -> None:
    from gpuclust.segmentation.summary import assignment_summary

    assignment = model.assign(file, **options)
    tell("Note", assignment.notes)
    tell("Warning", assignment.warnings)
    if output:
        assignment.save(output)
    click.echo(assignment_summary(model, assignment))


def _to_clusters(
    model: Any, file: Path, output: Path | None, columns: str | None, **options: Any
) -> None:
    from copy import copy

    import numpy as np

    from gpuclust.cli.large import in_blocks

    # The columns are matched here, so the estimator need not look for their names.
    model = copy(model).set_params(backend="auto")
    names = list(vars(model).pop("feature_names_in_", []))
    listed = columns or names or None
    others = [name for name, value in options.items() if value and name != "encoding"]
    if in_blocks(file, listed, output, others):
        labels = _label_blocks(model, file, output, listed)
    else:
        labels = _label_table(model, file, output, listed, **options)
    sizes = np.bincount(labels, minlength=len(model.cluster_centers_))
    click.echo()
    click.echo(grid([["Cluster", "Size"], *([str(j), f"{n:,}"] for j, n in enumerate(sizes))]))


def _label_blocks(model: Any, file: Path, output: Path | None, columns: Any) -> Any:
    from gpuclust.cli.large import open_rows, write_results

    rows = open_rows(file, columns, output)
    _check_width(model, rows.shape[1], "")
    with counted_from_one(rows.names):
        rows.names = None
        labels = model.predict(rows)
        if output:
            write_results(output, rows, labels, lambda: model.distances(rows))
    return labels


def _label_table(model: Any, file: Path, output: Path | None, columns: Any, **options: Any) -> Any:
    from gpuclust.cli.job import read_features
    from gpuclust.tables import write_labels

    table, features = read_features(file, columns, **options)
    used = printable(", ".join(features.columns))
    _check_width(model, len(features.columns), f" ({used[:200]})")
    with file_rows(table.row_numbers[features.used_rows]):
        labels = model.predict(features.values)
    if output:
        write_labels(output, table, labels, features.used_rows)
    click.echo(f"Rows used: {len(labels):,} of {table.cells.height:,}\nColumns used: {used}")
    return labels


def _check_width(model: Any, width: int, names: str) -> None:
    if width != model.n_features_in_:
        raise ValueError(
            f"The model takes {count(model.n_features_in_, 'column')}, not {width}{names}. "
            "Choose with --columns."
        )
