"""`gpuclust kmeans`."""

from functools import partial
from typing import Any

import click

from gpuclust.cli.messages import plain_messages
from gpuclust.cli.options import clusters_option, kmeans_options, source_options


@click.command("kmeans")
@clusters_option
@kmeans_options
@source_options
@plain_messages()
def command(
    clusters: int | None, restarts: int | None, seed: int, scheduler: str | None, **options: Any
) -> None:
    """Cluster the rows of FILE by K-means.

    FILE is a text table (CSV, TSV or space-separated, even zipped), a workbook, Parquet or .npy,
    or a folder of Parquet or .npy files.
    """
    from gpuclust.cli.methods import by_kmeans
    from gpuclust.cli.request import Request
    from gpuclust.cli.routes import run_kmeans

    method = partial(by_kmeans, restarts=restarts, seed=seed)
    run_kmeans(Request.from_options(options), method, clusters, scheduler)
