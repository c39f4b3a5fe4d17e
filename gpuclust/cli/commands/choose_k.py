"""`gpuclust choose-k`."""

import re
from functools import partial
from typing import Any

import click

from gpuclust.cli.messages import plain_messages
from gpuclust.cli.options import LINKAGES, kmeans_options, source_options


def _range(_context: click.Context, _option: click.Parameter, text: str | None) -> range | None:
    if text is None:
        return None
    ends = re.fullmatch(r"(?P<first>\d{1,9})-(?P<last>\d{1,9})", text)
    if ends is None or not 1 <= int(ends["first"]) <= int(ends["last"]):
        raise click.BadParameter(f"{text!r} is no range of numbers of clusters, such as 1-20.")
    return range(int(ends["first"]), int(ends["last"]) + 1)


@click.command("choose-k")
@click.option(
    "--ks",
    metavar="FROM-TO",
    callback=_range,
    help="The numbers of clusters to try. [default: 1-10, and more where there are finer groups]",
)
@click.option(
    "--method",
    type=click.Choice(["kmeans", *LINKAGES], case_sensitive=False),
    default="kmeans",
    show_default=True,
    help="K-means or K-medoids, as suits the metric, or the cuts of this linkage's tree.",
)
@click.option("--gap", is_flag=True, help="Add the gap statistic, for K-means. It is slow.")
@kmeans_options
@source_options
@plain_messages()
def command(
    ks: range | None,
    method: str,
    gap: bool,
    restarts: int | None,
    seed: int,
    scheduler: str | None,
    **options: Any,
) -> None:
    """Compare numbers of clusters for the rows of FILE, and recommend one.

    FILE is a text table (CSV, TSV or space-separated, even zipped), a workbook, Parquet or .npy;
    for K-means, also a folder of Parquet or .npy files.
    """
    from gpuclust.cli.in_memory import cluster_in_memory
    from gpuclust.cli.methods import by_linkage
    from gpuclust.cli.request import Request
    from gpuclust.cli.routes import run_kmeans

    request = Request.from_options(options)
    if method == "kmeans":
        run_kmeans(request, None, scheduler, restarts=restarts, seed=seed, ks=ks, gap=gap)
        return
    only_for_kmeans = {
        "--gap": gap,
        "--restarts": restarts,
        "--save": request.save,
        "--scheduler": scheduler,
        "A folder": request.file.is_dir(),
    }
    for what, given in only_for_kmeans.items():
        if given:
            raise click.UsageError(f"{what} is for K-means, not for the cuts of a tree.")
    by_tree = partial(by_linkage, method=method, metric=options["metric"], ks=ks, seed=seed)
    cluster_in_memory(request, by_tree, k=None)
