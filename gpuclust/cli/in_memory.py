"""Clustering a table that is read into memory."""

import click

from gpuclust.cli.messages import rows_numbered_as_in_file
from gpuclust.cli.methods import Method, configured
from gpuclust.cli.report import describe_input, describe_result
from gpuclust.cli.request import Request, check_clusters, check_plot
from gpuclust.tables.features import standardize
from gpuclust.tables.files import atomic_files
from gpuclust.tables.write import check_output, write_labels


def cluster_in_memory(request: Request, method: Method, k: int | None) -> None:
    """Read the file, make k clusters or as many as the method chooses, write, and report."""
    if request.output:
        check_output(request.output, request.file)
    if request.plot:
        check_plot(request.plot, request.file)
    table, features = request.reader.read(request.file, request.columns)
    check_clusters(k, len(features.values))
    click.echo(describe_input(table, features, request.scale))

    X = features.values
    names = features.columns
    if request.scale:
        X = standardize(X)
        names = [f"{name} (z-score)" for name in names]
    row_numbers = table.row_numbers[features.used_rows]
    with configured(request.backend), rows_numbered_as_in_file(row_numbers):
        clustering = method(X, k)
        # The files come first, so that they are written even if standard output has closed.
        with atomic_files() as draft:
            if request.output:
                write_labels(draft(request.output), table, clustering.labels, features.used_rows)
            if request.plot:
                from gpuclust.cli.pictures import write_pictures  # Matplotlib is slow to import

                write_pictures(draft(request.plot), X, names, clustering, row_numbers)
    click.echo(describe_result(clustering, request.files_written()))
