"""The clusters' centres in the file's own units, as text."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from gpuclust.backend.arrays import Array
from gpuclust.tables.features import Features
from gpuclust.tables.text import figure, grid, printable, width_on_screen

_MOST_COLUMNS_IN_FULL = 100
_COLUMNS_OF_WIDE_ROWS = 6  # that are shown of more, such as an embedding's
_LONGEST_CATEGORY = 30
_LINE_WIDTH = 100
_GAP = 2  # between the columns of a `grid`


def shown_columns(width: int) -> int:
    """How many of the first columns the centres are shown for."""
    return width if width <= _MOST_COLUMNS_IN_FULL else _COLUMNS_OF_WIDE_ROWS


def describe_centres_of(features: Features, labels: Array) -> str:
    """Each cluster's means or commonest categories, but for the gaps. No cluster may be empty."""
    shown = shown_columns(len(features.columns))
    if features.mixed is None:
        frame = pl.DataFrame(features.values[:, :shown], orient="row", nan_to_null=True)
    else:
        frame = features.mixed[:, :shown]
    clusters = frame.with_columns(pl.col(pl.Float32).cast(pl.Float64))[labels.argsort()]
    sizes = np.bincount(labels)
    spans = list(zip(sizes.cumsum() - sizes, sizes, strict=True))
    columns = [[_centre_of(cells.slice(*span)) for span in spans] for cells in clusters]
    return _laid_out(columns, features.columns)


def _centre_of(cells: pl.Series) -> str:
    cells = cells.drop_nulls()
    if cells.is_empty():
        return "-"
    if cells.dtype.is_numeric():
        return figure(cells.to_numpy().mean())
    if cells.dtype.is_temporal():
        return str(cells.sort()[(len(cells) - 1) // 2])
    text = cells.cast(pl.String)
    commonest = text.mode().sort()[0]
    return f"{printable(commonest)[:_LONGEST_CATEGORY]} ({(text == commonest).mean():.0%})"


def describe_centres(centres: Array, names: Sequence[str]) -> str:
    """`names` are those of all the columns. `centres` needs only the columns that are shown."""
    columns = centres.T[: shown_columns(len(names))]
    return _laid_out([list(map(figure, column)) for column in columns], names)


def _laid_out(cells: list[list[str]], names: Sequence[str]) -> str:
    """A line for each cluster, in several blocks where the columns do not fit side by side."""
    shown = len(cells)
    clusters = ["Cluster", *map(str, range(len(cells[0])))]
    columns = [[printable(name), *column] for name, column in zip(names, cells, strict=False)]
    room = _LINE_WIDTH - len(clusters[0])
    blocks = [grid(list(zip(clusters, *block, strict=True))) for block in _blocks(columns, room)]
    title = "Centres, in the file's units"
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
