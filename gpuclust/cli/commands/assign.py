"""`gpuclust assign`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from gpuclust.cli.messages import plain_messages, tell
from gpuclust.cli.options import (
    as_of_option,
    backend_option,
    columns_option,
    customers_options,
    date_order_option,
    reading_options,
)
from gpuclust.tables.arguments import argument

if TYPE_CHECKING:
    from gpuclust.storage.schema import KMeansModel, KMedoidsModel, SegmentsModel

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)

# The options that only one kind of model takes.
_FOR_SEGMENTS = (
    "previous",
    "history",
    "as_of",
    "customers",
    "customers_sheet",
    "allow_missing",
    "date_order",
)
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
@customers_options
@click.option("--allow-missing", is_flag=True, help="Go on without features that FILE lacks.")
@columns_option("--columns", "K-means model: the columns, in the model's order.")
@click.option("--skip-incomplete", is_flag=True, help="K-means model: leave out rows with gaps.")
@backend_option
@reading_options
@date_order_option
@plain_messages()
def command(
    model: Path, file: Path, output: Path | None, backend: str | None, **options: Any
) -> None:
    """Put the rows of FILE in the segments or clusters of a saved MODEL.

    MODEL is the model.json of `gpuclust segment`, or a model from `gpuclust kmeans --save`,
    KMeans.save or KMedoids.save. For K-means, FILE may also be a folder of Parquet or .npy files.
    """
    from gpuclust.cli.methods import configured
    from gpuclust.storage.document import read_model
    from gpuclust.tables.write import check_output

    if output:
        inputs = (model, file, options["previous"], options["history"], options["customers"])
        check_output(output, *(path for path in inputs if path))
    stored = read_model(model)
    with configured(backend):
        if stored.kind != "segments":
            _to_clusters(stored, file, output, options)
        else:
            _to_segments(stored, file, output, options)
    click.echo(f"\nWrote {output}" if output else "\nTo write the rows, pass -o FILE.")


def _without(options: dict[str, Any], refused: tuple[str, ...], kind: str) -> dict[str, Any]:
    """The options but those of the other kind of model, which must not have been given."""
    for name in refused:
        if options[name]:
            raise click.UsageError(f"{argument(name)} does not apply to a {kind} model.")
    return {name: value for name, value in options.items() if name not in refused}


def _to_clusters(
    stored: "KMeansModel | KMedoidsModel", file: Path, output: Path | None, options: dict[str, Any]
) -> None:
    from gpuclust.cli.assigning import assign_to_clusters, assign_to_medoids
    from gpuclust.cli.request import TableReader

    reading = _without(options, _FOR_SEGMENTS, "K-means")
    columns = reading.pop("columns")
    if stored.kind == "kmeans":
        assign_to_clusters(stored, file, output, columns, TableReader(**reading))
    else:
        assign_to_medoids(stored, file, output, columns, TableReader(**reading))


def _to_segments(
    stored: "SegmentsModel", file: Path, output: Path | None, options: dict[str, Any]
) -> None:
    from gpuclust.segmentation.model import SegmentModel
    from gpuclust.segmentation.reporting.summary import assignment_summary

    if file.is_dir():
        raise click.UsageError("A segmentation model takes one table, not a folder.")
    model = SegmentModel(stored)
    assignment = model.assign(file, **_without(options, _FOR_KMEANS, "segmentation"))
    tell("Note", assignment.notes)
    tell("Warning", assignment.warnings)
    if output:
        assignment.save(output)
    click.echo(assignment_summary(model, assignment))
