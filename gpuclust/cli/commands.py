"""The commands. Each imports its work when it runs, so that `--help` is instant."""

from functools import partial
from typing import Any

import click

import gpuclust
from gpuclust.cli.messages import plain_messages
from gpuclust.cli.options import backend_option, clusters_option, table_options


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(gpuclust.__version__, prog_name="gpuclust")
def cli() -> None:
    """Cluster the rows of a table, on the CPU or a GPU.

    Start with `gpuclust demo`, or with `gpuclust kmeans FILE -k 5 --scale`.
    """


@cli.command()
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
def kmeans(clusters: int, restarts: int, seed: int, **options: Any) -> None:
    """Cluster the rows of FILE by K-means.

    FILE is a text table (CSV, TSV or space-separated, plain or .gz), Parquet or .npy.
    """
    from gpuclust.cli.job import Job
    from gpuclust.cli.methods import by_kmeans

    Job(**options).run(partial(by_kmeans, restarts=restarts, seed=seed), clusters)


@cli.command()
@clusters_option
@click.option(
    "--method",
    type=click.Choice(["single", "complete", "average", "ward"], case_sensitive=False),
    default="ward",
    show_default=True,
    help="How the distance between two clusters is measured.",
)
@click.option(
    "--metric",
    default="euclidean",
    metavar="NAME",
    show_default=True,
    help="The distance between two rows, such as cityblock, chebyshev, cosine or correlation. "
    "Ward needs euclidean.",
)
@table_options
@plain_messages()
def linkage(clusters: int, method: str, metric: str, **options: Any) -> None:
    """Cluster the rows of FILE hierarchically, and cut the tree.

    FILE is a text table (CSV, TSV or space-separated, plain or .gz), Parquet or .npy.
    """
    from gpuclust.cli.job import Job
    from gpuclust.cli.methods import by_linkage

    metric = metric.lower()
    if metric == "precomputed":
        raise ValueError("FILE must hold observations. For distances, use gpuclust.linkage.")
    Job(**options).run(partial(by_linkage, method=method, metric=metric), clusters)


@cli.command()
@backend_option
@plain_messages()
def demo(backend: str | None) -> None:
    """Compare K-means and complete linkage on a built-in table."""
    from gpuclust.cli.demo import run_demo

    run_demo(backend)


@cli.command()
@plain_messages()
def info() -> None:
    """Show what will run on this machine, and why."""
    gpuclust.show_config()
