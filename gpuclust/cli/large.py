"""K-means on files that are not read whole: large ones, folders, list columns, and on a cluster."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import fields
from math import prod
from pathlib import Path
from typing import Any

import click
import numpy as np
import polars as pl

from gpuclust.backend.optional import require
from gpuclust.cli.job import Job, check_clusters
from gpuclust.cli.messages import counted_from_one
from gpuclust.cli.methods import Clustering, settings
from gpuclust.cli.report import left_out_lines, list_names
from gpuclust.data.files import Scan, files_in, scan
from gpuclust.data.npy import npy_header
from gpuclust.data.parquet import list_columns, opened_parquet
from gpuclust.tables.columns import find_columns
from gpuclust.tables.features import select_features
from gpuclust.tables.files import NPY, PARQUET, whole_file
from gpuclust.tables.table import Table, unique_names
from gpuclust.tables.text import count
from gpuclust.tables.write import check_output

_LARGE = 50_000_000  # cells
_JUDGED_ROWS = 10_000  # from which identifiers are told from measurements
_OUTPUTS = (".parquet", ".npy")
_SHARED = ("file", "columns", "output", "backend", "encoding")

Method = Callable[[Any, int | None], Clustering]


def run_kmeans(job: Job, method: Method, k: int | None, scheduler: str | None) -> None:
    """Run the job, reading its file whole or in blocks as suits it."""
    others = [f.name for f in fields(job) if f.name not in _SHARED and getattr(job, f.name)]
    if not in_blocks(job.file, job.columns, job.output, others, must=bool(scheduler)):
        job.run(method, k)
        return
    rows = open_rows(job.file, job.columns, job.output)
    check_clusters(k, len(rows))
    with settings(job.backend), counted_from_one(rows.names), _where(rows, scheduler) as X:
        clustering = method(X, k)
        if job.output:
            write_results(
                job.output, rows, clustering.labels, lambda: clustering.model.distances(X)
            )
    job.report(clustering)


@counted_from_one()
def in_blocks(
    file: Path,
    columns: str | list[str] | None,
    output: Path | None,
    others: list[str],
    must: bool = False,
) -> bool:
    """Whether to read in blocks. `others` names the given options that need the whole table."""
    suffix, cells = file.suffix.lower(), 0
    must = must or file.is_dir()
    if not must and suffix in PARQUET:
        with opened_parquet(file) as opened:
            schema, cells = opened.schema_arrow, opened.metadata.num_rows * len(opened.schema_arrow)
        lists = list_columns(schema)
        must = bool(lists) and not set(lists).isdisjoint(
            find_columns(schema.names, columns) if columns else lists
        )
    elif not must and suffix in NPY and not columns and file.stat().st_size > _LARGE:
        shape = npy_header(file)[0]
        cells = prod(shape) if len(shape) == 2 else 0  # a vector is one column of a table
    if must and others:
        raise click.UsageError(
            f"--{others[0].replace('_', '-')} does not apply to a folder, a list column or "
            "--scheduler."
        )
    return must or (
        cells > _LARGE and not others and (output is None or output.suffix.lower() in _OUTPUTS)
    )


@counted_from_one()
def open_rows(file: Path, columns: str | list[str] | None, output: Path | None) -> Scan:
    """Choose the columns, check the output, and say what will be read."""
    files = files_in(file)
    if output:
        check_output(output, *files, suffixes=_OUTPUTS)
        if output.resolve().is_relative_to(file.resolve()):
            raise ValueError(f"The output {output} would join the input. Put it outside {file}.")
    parquet = files[0].suffix.lower() in PARQUET
    chosen, left_out = _chosen(files, columns) if parquet else (columns, {})
    rows = scan(files, chosen)
    click.echo(f"Rows used: {len(rows):,}, from {count(len(files), 'file')}")
    names = f": {list_names(rows.readers[0].columns)}" if parquet else ""
    click.echo(f"Columns used ({count(rows.shape[1], 'number')}){names}")
    for line in left_out_lines(left_out):
        click.echo(line)
    if output and output.suffix.lower() in PARQUET:
        rows.kept(output, None, ())
    return rows


def _chosen(
    files: list[Path], columns: str | list[str] | None
) -> tuple[list[str] | None, dict[str, str]]:
    """The columns, judged from the first rows, and why not the others. None leaves it to `scan`."""
    for file in files:
        with opened_parquet(file) as opened:
            names = opened.schema_arrow.names
            if columns or list_columns(opened.schema_arrow):
                return (find_columns(names, columns) if columns else None), {}
            for batch in opened.iter_batches(_JUDGED_ROWS):
                cells = pl.DataFrame(batch.rename_columns(unique_names(names)))
                table = Table(cells, np.arange(cells.height), tuple(names), "parquet")
                found = select_features(table, skip_incomplete=True)
                return [names[cells.columns.index(name)] for name in found.columns], found.left_out
    return None, {}


def write_results(output: Path, rows: Scan, labels: Any, distances: Callable[[], Any]) -> None:
    """The labels as `.npy`; or as Parquet, with the distances and the unused columns."""
    if output.suffix.lower() in NPY:
        with whole_file(output) as file:
            np.save(file, np.asarray(labels, "int64"))
        return
    names = unique_names([*rows.kept(output, None, ()), "cluster", "distance"])[-2:]
    rows.write(output, dict(zip(names, (labels, distances()), strict=True)))


@contextmanager
def _where(rows: Scan, scheduler: str | None) -> Iterator[Any]:
    if scheduler is None:
        yield rows
        return
    distributed = require("distributed", "'gpuclust[dask]'", "--scheduler")
    with distributed.Client(scheduler) as client:
        if not client.nthreads():
            click.echo(f"Note: waiting for workers to join {scheduler}.", err=True)
        try:
            yield client.persist(rows.to_dask())
        except distributed.KilledWorker as error:
            raise RuntimeError(
                f"Workers keep dying, perhaps for lack of memory: {error}"
            ) from error
