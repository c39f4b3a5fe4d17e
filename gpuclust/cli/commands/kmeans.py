"""`gpuclust kmeans`."""

from functools import partial
from typing import Any

import click

from gpuclust.cli.messages import plain_messages
from gpuclust.cli.options import clusters_option, table_options


@click.command("kmeans")
@clusters_option
@click.option(
    "--restarts",
    type=click.IntRange(min=1),
    default=10,
    show_default=True,
    help="Runs from different starting centres; the best is kept.",
)
@click.option(
    "--seed",
    type=click.IntRange(0, 2**32 - 1),
    default=0,
    show_default=True,
    help="The same seed gives the same clusters.",
)
@table_options
@plain_messages()
def command(clusters: int, restarts: int, seed: int, **options: Any) -> None:
    """Cluster the rows of FILE by K-means.

    FILE is a text table (CSV, TSV or space-separated, plain or .gz), Parquet or .npy.
    """
    from gpuclust.cli.job import Job
    from gpuclust.cli.methods import by_kmeans

    Job(**options).run(partial(by_kmeans, restarts=restarts, seed=seed), clusters)
