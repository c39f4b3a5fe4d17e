"""`gpuclust assign`."""

from pathlib import Path
from typing import Any

import click

from gpuclust.cli.messages import plain_messages, tell
from gpuclust.cli.options import as_of_option, backend_option, date_order_option, reading_options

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
    from gpuclust.cli.nearest import to_clusters
    from gpuclust.storage.document import read_model
    from gpuclust.tables.write import check_output

    if output:
        check_output(output, *filter(None, (model, file, given["previous"], given["history"])))
    stored = read_model(model)
    segments = stored.kind == "segments"
    if segments and file.is_dir():
        raise click.UsageError("A segmentation model takes one table, not a folder.")
    for name in _FOR_KMEANS if segments else _FOR_SEGMENTS:
        if given.pop(name):
            kind = "a segmentation" if segments else "a K-means"
            raise click.UsageError(f"--{name.replace('_', '-')} does not apply to {kind} model.")
    assign: Any = _to_segments if segments else to_clusters
    with settings(backend):
        assign(stored, file, output, **given)
    click.echo(f"\nWrote {output}" if output else "\nTo write the rows, pass -o FILE.")


def _to_segments(stored: Any, file: Path, output: Path | None, **options: Any) -> None:
    from gpuclust.segmentation.model import SegmentModel
    from gpuclust.segmentation.reporting.summary import assignment_summary

    model = SegmentModel(stored)
    assignment = model.assign(file, **options)
    tell("Note", assignment.notes)
    tell("Warning", assignment.warnings)
    if output:
        assignment.save(output)
    click.echo(assignment_summary(model, assignment))
