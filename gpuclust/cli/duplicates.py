"""`gpuclust dedupe`, for a table or for files that are read in blocks."""

from dataclasses import dataclass, replace
from pathlib import Path

import click
import numpy as np
import polars as pl

from gpuclust.backend import memory
from gpuclust.backend.arrays import Array, UserArray
from gpuclust.cli.in_blocks import open_files
from gpuclust.cli.messages import counted_from_one, rows_numbered_as_in_file
from gpuclust.cli.methods import configured
from gpuclust.cli.report import describe_rows
from gpuclust.cli.request import TableReader
from gpuclust.cli.routes import reads_in_blocks
from gpuclust.data.checks import refuse_non_finite
from gpuclust.data.files import Files, Scan
from gpuclust.data.folders import is_parquet
from gpuclust.data.writing import write_chosen_rows
from gpuclust.distance.duplicates import deduplicate
from gpuclust.formulas.metrics import NAMES, Metric, find_metric
from gpuclust.tables.npy import write_npy
from gpuclust.tables.parquet import arrow
from gpuclust.tables.table import Table, unused_names
from gpuclust.tables.text import count
from gpuclust.tables.write import check_output, write_table

_ADDED_COLUMNS = ["kept", "kept_row"]
_NOT_COMPARED = -1  # in place of the kept row of one that was skipped


@dataclass(frozen=True)
class DedupeRequest:
    """The command's file and options."""

    file: Path
    radius: float
    metric: str
    columns: str | None
    output: Path | None
    drop: bool
    backend: str | None
    reader: TableReader


def dedupe(request: DedupeRequest) -> None:
    """Read the file, find each row's kept row, write, and report."""
    _metric(request)
    given = request.reader.given_options()
    if reads_in_blocks(request.file, request.columns, request.output, given):
        first = _dedupe_files(request)
    else:
        first = _dedupe_table(request)
    click.echo(_describe(first, request))


def _metric(request: DedupeRequest) -> Metric:
    metric = find_metric(request.metric, {})
    if metric is None:
        raise ValueError(f"--metric must be one of {', '.join(NAMES)}; got {request.metric!r}.")
    return metric


def _first_rows(X: UserArray, row_numbers: Array, request: DedupeRequest) -> Array:
    with configured(request.backend), rows_numbered_as_in_file(row_numbers):
        return deduplicate(X, radius=request.radius, metric=request.metric)


def _is_kept(first: Array) -> Array:
    """A row that was not compared is not known to be a duplicate, so it stays."""
    return (first == np.arange(len(first))) | (first == _NOT_COMPARED)


def _dedupe_table(request: DedupeRequest) -> Array:
    output = request.output
    if output:
        check_output(output, request.file)
    table, features = request.reader.read(request.file, request.columns, metric=request.metric)
    click.echo(describe_rows(table, features))
    (used,) = np.nonzero(features.used_rows)
    X = features.values if features.mixed is None else features.mixed
    found = _first_rows(X, table.row_numbers[used], request)
    first = np.full(table.cells.height, _NOT_COMPARED)
    first[used] = used[found]
    if output and output.suffix.lower() == ".npy":
        write_npy(output, features.values[_is_kept(found)] if request.drop else first)
    elif output:
        _write_table(output, table, first, request.drop)
    return found


def _write_table(output: Path, table: Table, first: Array, drop: bool) -> None:
    is_kept = _is_kept(first)
    if drop:
        cells = table.cells.filter(is_kept)
        source = "frame" if table.source == "array" else table.source  # so that its numbers stay
        write_table(output, replace(table, cells=cells, source=source))
        return
    kept, kept_row = map(pl.Series, _ADDED_COLUMNS, (is_kept, first))
    write_table(output, table, [kept, kept_row.replace(_NOT_COMPARED, None)])


def _dedupe_files(request: DedupeRequest) -> Array:
    output = request.output
    files = open_files(request.file, request.columns, output)
    dataset = Files.find([request.file]).dataset
    with counted_from_one(files.names):
        X = _loaded(files, allows_gaps=_metric(request).least_common > 0)
    first = _first_rows(X, np.arange(1, len(X) + 1), request)
    if not output:
        return first
    is_kept = _is_kept(first)
    if not is_parquet(output):
        write_npy(output, X[is_kept] if request.drop else first)
    elif not request.drop:
        names = unused_names(files.kept(output, None, ()), _ADDED_COLUMNS)
        files.write(output, dict(zip(names, (is_kept, first), strict=True)))
    elif dataset is not None:
        write_chosen_rows(output, dataset.tables(dataset.names), is_kept)
    else:
        lists = arrow().FixedSizeListArray.from_arrays(X.ravel(), X.shape[1])
        write_chosen_rows(output, [arrow().table({"vector": lists})], is_kept)
    return first


def _loaded(files: Scan, allows_gaps: bool) -> Array:
    """All the rows, since each may be compared with every other."""
    nbytes = len(files) * files.shape[1] * files.dtype.itemsize
    memory.check_free(np, nbytes, "Comparing these rows", "Deduplicate fewer files at once.")
    X = np.empty(files.shape, files.dtype)
    done = 0
    for reader in files.readers:
        first_of_file = done
        for batch in reader.batches():
            if not allows_gaps:
                refuse_non_finite(batch, str(reader.path), done - first_of_file)
            X[done : done + len(batch)] = batch
            done += len(batch)
    return X


def _describe(first: Array, request: DedupeRequest) -> str:
    sizes = np.bincount(first)
    kept = np.count_nonzero(sizes)
    duplicates = len(first) - kept
    lines = [
        "",
        f"Within a {request.metric} distance of {request.radius:g}",
        f"Kept        {kept:,}",
        f"Duplicates  {duplicates:,} ({duplicates / len(first):.1%})",
    ]
    if duplicates:
        originals = count(int(np.count_nonzero(sizes > 1)), "kept row")
        lines.append(f"They repeat {originals}, and the largest group has {sizes.max():,} rows.")
    lines += [
        "",
        f"Wrote {request.output}" if request.output else "To write the rows, pass -o FILE.",
    ]
    return "\n".join(lines)
