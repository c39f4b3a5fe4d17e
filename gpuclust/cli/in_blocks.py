"""K-means on files that are read in blocks of rows, here or on a Dask cluster."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import click
import numpy as np

from gpuclust.backend.arrays import Array
from gpuclust.backend.optional import require
from gpuclust.cli.centres import describe_centres
from gpuclust.cli.messages import counted_from_one
from gpuclust.cli.methods import Method, configured, save_model
from gpuclust.cli.report import describe_result, left_out_lines, list_names
from gpuclust.cli.request import Columns, Request, check_clusters
from gpuclust.data.files import Files, Scan
from gpuclust.data.folders import is_parquet
from gpuclust.data.inputs import RowsLike
from gpuclust.kmeans.sizes.limits import SizeLimits
from gpuclust.models.fitted import FittedKMeans
from gpuclust.tables.columns import find_columns
from gpuclust.tables.files import atomic_files
from gpuclust.tables.npy import write_npy
from gpuclust.tables.table import unique_names, unused_names
from gpuclust.tables.text import count
from gpuclust.tables.write import check_output

OUTPUT_SUFFIXES = (".parquet", ".npy")


def cluster_in_blocks(
    request: Request, method: Method, k: int | None, scheduler: str | None
) -> None:
    """Scan the files, make k clusters or as many as the method chooses, write, and report."""
    files = open_files(request.file, request.columns, request.output)
    check_clusters(k, len(files))
    with (
        configured(request.backend),
        counted_from_one(files.names),
        _here_or_on_cluster(files, scheduler) as X,
    ):
        clustering = method(X, k)
        assert isinstance(clustering.model, FittedKMeans)
        with atomic_files() as draft:
            if request.output:
                # Workers know only the nearest centres, which limited labels need not be.
                is_limited = any(name in clustering.parameters for name in SizeLimits._fields)
                rows = files if is_limited else X
                write_results(
                    draft(request.output), files, rows, clustering.model, clustering.labels
                )
            if request.save:
                columns = None if files.names is None else tuple(files.names)
                model = replace(clustering.model, columns=columns)
                save_model(draft(request.save), model, clustering.parameters)
    names = files.names or unique_names([""] * files.shape[1])
    centres = describe_centres(clustering.model.centres, names, clustering.metric)
    click.echo(describe_result(clustering, centres, request.files_written()))


@counted_from_one()
def open_files(path: Path, columns: Columns, output: Path | None) -> Scan:
    """Choose the columns, check the output, and say what will be read."""
    found = Files.find([path])
    if output:
        check_output(output, *found.paths, suffixes=OUTPUT_SUFFIXES)
        _check_outside(output, path, found.paths)
    if columns and found.dataset is not None:
        columns = find_columns(found.dataset.names, columns)
    files = Scan(found, columns)

    click.echo(f"Rows used: {len(files):,}, from {count(len(found.paths), 'file')}")
    columns_used = f"Columns used ({count(files.shape[1], 'number')})"
    if found.dataset is not None:
        columns_used += f": {list_names(files.readers[0].columns)}"
    for line in (columns_used, *left_out_lines(files.left_out)):
        click.echo(line)
    if output and is_parquet(output):
        files.kept(output, None, ())  # refuses now, not after the fit, what cannot be copied
    return files


def _check_outside(output: Path, source: Path, files: list[Path]) -> None:
    """Refuse an output that the next run would read, also by way of a linked subfolder."""
    folders = {source, *(file.parent for file in files)} if source.is_dir() else set()
    if any(output.resolve().is_relative_to(folder.resolve()) for folder in folders):
        raise ValueError(f"The output {output} would join the input. Put it outside {source}.")


def write_results(
    output: Path, files: Scan, X: RowsLike, model: FittedKMeans, labels: Array
) -> None:
    """The labels as `.npy`; or as Parquet, with the distances and the unused columns.

    X is `files`, or their copy on a cluster.
    """
    if not is_parquet(output):
        write_npy(output, np.asarray(labels, "int64"))
        return
    with model.opened(X) as rows:
        distances = model.distances(rows, labels if X is files else None)
    kept = files.kept(output, None, ())
    label_column, distance_column = unused_names(kept, ["cluster", "distance"])
    files.write(output, {label_column: labels, distance_column: distances})


@contextmanager
def _here_or_on_cluster(files: Scan, scheduler: str | None) -> Iterator[RowsLike]:
    """The files themselves, or their rows loaded on the workers of a Dask scheduler."""
    if scheduler is None:
        yield files
        return
    distributed = require("distributed", "'gpuclust[dask]'", "--scheduler")
    with distributed.Client(scheduler) as client:
        if not client.nthreads():
            click.echo(f"Note: waiting for workers to join {scheduler}.", err=True)
        try:
            yield client.persist(files.to_dask())
        except distributed.KilledWorker as error:
            raise RuntimeError(
                f"Workers keep dying, perhaps for lack of memory: {error}"
            ) from error
