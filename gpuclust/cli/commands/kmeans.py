"""`gpuclust kmeans`."""

from functools import partial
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
    """Cluster the rows of FILE by K-means.

    FILE is a text table (CSV, TSV or space-separated, even zipped), a workbook, Parquet or .npy,
    or a folder of Parquet or .npy files.
    """
    from gpuclust.cli.methods import by_kmeans
    from gpuclust.cli.request import Request
    from gpuclust.cli.routes import run_kmeans
    from gpuclust.kmeans.sizes.limits import SizeLimits

    limits = SizeLimits(size_min, size_max)
    limits.check()
    if limits.are_set and clusters is None:
        raise click.UsageError("--size-min and --size-max need a number for -k, not auto.")
    method = partial(by_kmeans, restarts=restarts, seed=seed, limits=limits)
    run_kmeans(Request.from_options(options), method, clusters, scheduler)
