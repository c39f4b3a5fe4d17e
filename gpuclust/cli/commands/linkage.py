"""`gpuclust linkage`."""

from functools import partial
from pathlib import Path
from typing import Any

import click

from gpuclust.cli.messages import plain_messages
from gpuclust.cli.options import LINKAGES, clusters_option, table_options


@click.command("linkage")
@clusters_option
@click.option(
    "--method",
    type=click.Choice(LINKAGES, case_sensitive=False),
    help="How the distance between two clusters is measured. "
    "[default: ward, or average if the metric is not euclidean]",
)
@click.option(
    "--metric",
    default="euclidean",
    metavar="NAME",
    show_default=True,
    help="The distance between two rows, such as cityblock, chebyshev, cosine or correlation. "
    "nan_euclidean and nan_correlation allow empty cells, and gower uses categories too. "
    "Ward needs euclidean.",
)
@click.option(
    "--id",
    metavar="COLUMN",
    help="The column that names the rows in the pictures. [default: found]",
)
@click.option(
    "--heatmap",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write the table as a heat map, with its trees and the clusters (.png, .svg or .pdf).",
)
@table_options
@plain_messages()
def command(clusters: int | None, method: str | None, metric: str, **options: Any) -> None:
    """Cluster the rows of FILE hierarchically, and cut the tree.

    FILE is a text table (CSV, TSV or space-separated, even zipped), a workbook, Parquet or .npy.
    """
    from gpuclust.cli.in_memory import cluster_in_memory
    from gpuclust.cli.methods import by_linkage
    from gpuclust.cli.request import Request
    from gpuclust.formulas.metrics import scipy_name

    metric = metric.lower()
    if metric == "precomputed":
        raise ValueError("FILE must hold observations. For distances, use gpuclust.linkage.")
    method = method or ("ward" if scipy_name(metric) == "euclidean" else "average")
    by_tree = partial(by_linkage, method=method, metric=metric)
    cluster_in_memory(Request.from_options(options | {"metric": metric}), by_tree, clusters)
