"""`gpuclust kmeans`."""

from typing import Any

import click

from gpuclust.cli.messages import plain_messages
from gpuclust.cli.options import clusters_option, kmeans_options, source_options


@click.command("kmeans")
@clusters_option
@click.option(
    "--size-min", type=click.IntRange(min=0), metavar="N", help="The fewest rows in a cluster."
)
@click.option(
    "--size-max", type=click.IntRange(min=1), metavar="N", help="The most rows in a cluster."
)
@kmeans_options
@source_options
@plain_messages()
def command(
    clusters: int | None,
    size_min: int | None,
    size_max: int | None,
    restarts: int | None,
    seed: int,
    scheduler: str | None,
    **options: Any,
) -> None:
    """Cluster the rows of FILE by K-means, or by K-medoids if the metric has no mean.

    FILE is a text table (CSV, TSV or space-separated, even zipped), a workbook, Parquet or .npy,
    or a folder of Parquet or .npy files.
    """
    from gpuclust.cli.request import Request
    from gpuclust.cli.routes import run_kmeans
    from gpuclust.kmeans.sizes.limits import SizeLimits

    limits = SizeLimits(size_min, size_max)
    limits.check()
    if limits.are_set and clusters is None:
        raise click.UsageError("--size-min and --size-max need a number for -k, not auto.")
    request = Request.from_options(options)
    run_kmeans(request, clusters, scheduler, limits, restarts=restarts, seed=seed)
