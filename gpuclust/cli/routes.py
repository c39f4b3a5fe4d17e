"""Whether a file is read into memory as a table, or in blocks of rows."""

from collections.abc import Sequence
from functools import partial
from math import prod
from pathlib import Path
from typing import Any

import click

from gpuclust.cli.by_medoids import by_medoids
from gpuclust.cli.in_blocks import OUTPUT_SUFFIXES, cluster_in_blocks
from gpuclust.cli.in_memory import cluster_in_memory
from gpuclust.cli.messages import counted_from_one
from gpuclust.cli.methods import by_kmeans
from gpuclust.cli.request import Columns, Request
from gpuclust.data.arrow_types import list_columns
from gpuclust.data.folders import is_parquet
from gpuclust.data.npy import npy_header
from gpuclust.formulas.metrics import scipy_name
from gpuclust.kmeans.geometry import GEOMETRIES
from gpuclust.kmeans.sizes.limits import NO_LIMITS, SizeLimits
from gpuclust.tables.arguments import argument
from gpuclust.tables.columns import find_columns
from gpuclust.tables.files import NPY
from gpuclust.tables.parquet import opened_parquet

_MOST_CELLS_IN_MEMORY = 50_000_000  # unless an option or the kind of file leaves no choice


def run_kmeans(
    request: Request,
    k: int | None,
    scheduler: str | None,
    limits: SizeLimits = NO_LIMITS,
    **options: Any,
) -> None:
    """Cluster the file, in memory or in blocks as suits it, and by medoids if the metric needs.

    The `options` are those that `by_kmeans` and `by_medoids` share.
    """
    metric = str(scipy_name(request.metric or "euclidean"))
    if metric not in GEOMETRIES:
        _check_for_medoids(request, scheduler, limits)
        cluster_in_memory(request, partial(by_medoids, metric=metric, **options), k)
        return
    method = partial(by_kmeans, metric=metric, limits=limits, **options)
    in_blocks = reads_in_blocks(
        request.file,
        request.columns,
        request.output,
        request.in_memory_options(),
        on_cluster=bool(scheduler),
    )
    if in_blocks:
        cluster_in_blocks(request, method, k, scheduler)
    else:
        cluster_in_memory(request, method, k)


def _check_for_medoids(request: Request, scheduler: str | None, limits: SizeLimits) -> None:
    """Refuse what only K-means can do."""
    only_for_kmeans = {
        "--size-min or --size-max": limits.are_set,
        "--scheduler": scheduler,
        "A folder": request.file.is_dir(),
        "A column of lists": not request.file.is_dir()
        and _uses_list_column(request.file, request.columns),
    }
    for what, given in only_for_kmeans.items():
        if given:
            raise click.UsageError(
                f"{what} needs K-means, whose metrics are {', '.join(GEOMETRIES)}; got "
                f"--metric {request.metric}."
            )


@counted_from_one()
def reads_in_blocks(
    file: Path,
    columns: Columns,
    output: Path | None,
    in_memory_options: Sequence[str],
    on_cluster: bool = False,
) -> bool:
    """Whether to read in blocks: if nothing else can work, or if the file is large and it can.

    `in_memory_options` names the given options that work only on a table in memory.
    """
    if on_cluster or file.is_dir() or _uses_list_column(file, columns):
        if in_memory_options:
            raise click.UsageError(
                f"{argument(in_memory_options[0])} does not apply to a folder, a list column or "
                "--scheduler."
            )
        return True
    if in_memory_options or (output and output.suffix.lower() not in OUTPUT_SUFFIXES):
        return False
    return _is_large(file, columns)


def _uses_list_column(file: Path, columns: Columns) -> bool:
    """Whether the rows are to come from a Parquet column of lists, as embeddings do."""
    if not is_parquet(file):
        return False
    with opened_parquet(file) as parquet:
        schema = parquet.schema_arrow
    lists = set(list_columns(schema))
    if lists and columns:
        lists &= set(find_columns(schema.names, columns))
    return bool(lists)


def _is_large(file: Path, columns: Columns) -> bool:
    """Whether this is a large file of a kind that can be read in blocks."""
    if is_parquet(file):
        with opened_parquet(file) as parquet:
            cells = parquet.metadata.num_rows * len(parquet.schema_arrow)
        return bool(cells > _MOST_CELLS_IN_MEMORY)
    if file.suffix.lower() not in NPY or columns:  # an array's blocks have all its columns
        return False
    if file.stat().st_size <= _MOST_CELLS_IN_MEMORY:  # a cell takes at least a byte
        return False
    shape = npy_header(file).shape
    is_matrix = len(shape) == 2  # a vector is read as a table of one column
    return is_matrix and prod(shape) > _MOST_CELLS_IN_MEMORY
