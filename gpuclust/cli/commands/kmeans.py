"""`gpuclust kmeans`."""

from functools import partial
from typing import Any

import click

from gpuclust.cli.messages import plain_messages
from gpuclust.cli.options import clusters_option, kmeans_options, table_options


@click.command("kmeans")
@clusters_option
@kmeans_options
@table_options
@plain_messages()
def command(clusters: int | None, restarts: int | None, seed: int, **options: Any) -> None:
    """Cluster the rows of FILE by K-means.

    FILE is a text table (CSV, TSV or space-separated, plain or .gz), a workbook, Parquet or .npy.
    """
    from gpuclust.cli.job import Job
    from gpuclust.cli.methods import by_kmeans

    Job(**options).run(partial(by_kmeans, restarts=restarts, seed=seed), clusters)
