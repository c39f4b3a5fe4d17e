"""`gpuclust dedupe`."""

from pathlib import Path
from typing import Any

import click

from gpuclust.cli.messages import plain_messages
from gpuclust.cli.options import backend_option, columns_option, reading_options


@click.command("dedupe")
@click.argument("file", type=click.Path(exists=True, path_type=Path))
@click.option(
    "--radius",
    type=click.FloatRange(min=0),
    metavar="DISTANCE",
    required=True,
    help="Rows that are at most this far apart are duplicates. With 0, only copies are.",
)
@click.option(
    "--metric",
    default="euclidean",
    metavar="NAME",
    show_default=True,
    help="The distance between two rows. For embeddings it is usually cosine.",
)
@columns_option(
    "--columns",
    "Names, positions from 1 and ranges of the columns to compare. It may be repeated. "
    "[default: the one list column, or else the measurements]",
)
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write the rows, each with the row that is kept for it (.csv, .tsv, .xlsx, .parquet), or "
    "those row numbers alone (.npy).",
)
@click.option("--drop", is_flag=True, help="Write only the kept rows, with all their columns.")
@click.option(
    "--skip-incomplete",
    is_flag=True,
    help="Do not compare rows with a missing or non-numeric cell in a used column.",
)
@backend_option
@reading_options
@plain_messages()
def command(
    file: Path,
    radius: float,
    metric: str,
    columns: str | None,
    output: Path | None,
    drop: bool,
    backend: str | None,
    **reading: Any,
) -> None:
    """Find the rows of FILE that are near copies of earlier ones.

    Rows are taken in order, and a row is kept unless an earlier kept row lies within the radius.
    FILE is a text table, a workbook, Parquet or .npy, or a folder of Parquet or .npy files.
    """
    from gpuclust.cli.duplicates import DedupeRequest, dedupe
    from gpuclust.cli.request import TableReader

    if drop and not output:
        raise click.UsageError("--drop needs -o FILE, to write the kept rows to.")
    reader = TableReader(**reading)
    dedupe(DedupeRequest(file, radius, metric.lower(), columns, output, drop, backend, reader))
