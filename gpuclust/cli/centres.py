"""The clusters' centres in the file's own units, as text."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from gpuclust.backend.arrays import Array
from gpuclust.cli.methods import labelled_rows
from gpuclust.tables.features import Features
from gpuclust.tables.table import Table
from gpuclust.tables.text import figure, grid, printable, width_on_screen

_MEANS = "Centres, in the file's units"
_MEDIANS = "Medians, in the file's units"
_MOST_COLUMNS_IN_FULL = 100
_COLUMNS_OF_WIDE_ROWS = 6  # that are shown of more, such as an embedding's
_LONGEST_CATEGORY = 30
_NO_VALUE = "-"
_LINE_WIDTH = 100
_GAP = 2  # between the columns of a `grid`


def shown_columns(width: int) -> int:
    """How many of the first columns the centres are shown for."""
    return width if width <= _MOST_COLUMNS_IN_FULL else _COLUMNS_OF_WIDE_ROWS


def describe_medoids(table: Table, rows: Array) -> str:
    """These rows of the table, with their numbers in the file, and all their cells as given."""
    names = table.cells.columns
    shown = table.cells[:, : shown_columns(len(names))][rows]
    columns = [[_as_given(cell) for cell in cells] for cells in shown]
    numbers = [str(number) for number in table.row_numbers[rows]]
    title = "Medoids: the row at the centre of each cluster"
    if shown.width < len(names):
        title += f" (the first {shown.width} of {len(names):,} columns)"
    return _laid_out([numbers, *columns], ["Row", *shown.columns], title)


def _as_given(cell: object) -> str:
    if isinstance(cell, float):
        return _NO_VALUE if np.isnan(cell) else figure(cell)
    text = "" if cell is None else " ".join(str(cell).split())
    return printable(text)[:_LONGEST_CATEGORY] or _NO_VALUE


def describe_centres_of(features: Features, labels: Array, medians: bool = False) -> str:
    """Each cluster's means or commonest categories, but for the gaps. No cluster may be empty."""
    shown = shown_columns(len(features.columns))
    if features.mixed is None:
        values, labels = labelled_rows(features.values[:, :shown], labels)
        columns = [(_medians if medians else _means)(column, labels) for column in values.T]
    else:
        columns = [_centres_in(cells, labels) for cells in features.mixed[:, :shown]]
    return _laid_out(columns, features.columns, _MEDIANS if medians else _MEANS)


def _medians(values: Array, labels: Array) -> list[str]:
    clusters = np.split(values[labels.argsort()], np.bincount(labels).cumsum()[:-1])
    return [figure(np.median(cluster)) for cluster in clusters]


def _means(values: Array, labels: Array) -> list[str]:
    k = labels.max() + 1
    present = ~np.isnan(values)
    if not present.all():
        values, labels = values[present], labels[present]
    totals = zip(np.bincount(labels, values, k), np.bincount(labels, minlength=k), strict=True)
    return [figure(total / size) if size else _NO_VALUE for total, size in totals]


def _centres_in(cells: pl.Series, labels: Array) -> list[str]:
    if cells.dtype.is_numeric():
        return _means(cells.to_numpy(), labels)
    clusters = np.split(labels.argsort(), np.bincount(labels).cumsum()[:-1])
    return [_typical(cells.gather(rows).drop_nulls()) for rows in clusters]


def _typical(cells: pl.Series) -> str:
    """The middle date, or the commonest category with its share."""
    if cells.is_empty():
        return _NO_VALUE
    if cells.dtype.is_temporal():
        return str(cells.sort()[(len(cells) - 1) // 2])
    text = cells.cast(pl.String)
    commonest = text.mode().sort()[0]
    share = (text == commonest).sum() / len(text)
    return f"{printable(commonest)[:_LONGEST_CATEGORY]} ({share:.0%})"


def describe_centres(centres: Array, names: Sequence[str], metric: str = "euclidean") -> str:
    """`names` are those of all the columns. `centres` needs only the columns that are shown."""
    columns = centres.T[: shown_columns(len(names))]
    title = {"euclidean": _MEANS, "cityblock": _MEDIANS}.get(metric, "Centres, of unit length")
    return _laid_out([list(map(figure, column)) for column in columns], names, title)


def _laid_out(cells: list[list[str]], names: Sequence[str], title: str) -> str:
    """A line for each cluster, in several blocks where the columns do not fit side by side."""
    shown = len(cells)
    clusters = ["Cluster", *map(str, range(len(cells[0])))]
    columns = [[printable(name), *column] for name, column in zip(names, cells, strict=False)]
    room = _LINE_WIDTH - len(clusters[0])
    blocks = [grid(list(zip(clusters, *block, strict=True))) for block in _blocks(columns, room)]
    if shown < len(names):
        title += f" (the first {shown} of {len(names):,} columns)"
    return title + "\n" + "\n\n".join(blocks)


def _blocks(columns: Sequence[list[str]], room: int) -> Iterator[list[list[str]]]:
    """The columns in groups that are no wider than `room`, unless one alone is."""
    block: list[list[str]] = []
    used = 0
    for column in columns:
        width = _GAP + max(map(width_on_screen, column))
        if block and used + width > room:
            yield block
            block = []
            used = 0
        block.append(column)
        used += width
    yield block
