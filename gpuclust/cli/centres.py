"""The clusters' centres in the file's own units, as text."""

from collections.abc import Iterator, Sequence

import numpy as np

from gpuclust.backend.arrays import Array
from gpuclust.tables.text import figure, grid, printable, width_on_screen

_MOST_COLUMNS_IN_FULL = 100
_COLUMNS_OF_WIDE_ROWS = 6  # that are shown of more, such as an embedding's
_LINE_WIDTH = 100
_GAP = 2  # between the columns of a `grid`


def shown_columns(width: int) -> int:
    """How many of the first columns the centres are shown for."""
    return width if width <= _MOST_COLUMNS_IN_FULL else _COLUMNS_OF_WIDE_ROWS


def cluster_means(values: Array, labels: Array) -> Array:
    """Each cluster's mean in the columns that are shown. No cluster may be empty."""
    columns = values.T[: shown_columns(values.shape[1])]
    sums = np.column_stack([np.bincount(labels, weights=column) for column in columns])
    return sums / np.bincount(labels)[:, None]


def describe_centres(centres: Array, names: Sequence[str]) -> str:
    """A line for each cluster, in several blocks where the columns do not fit side by side.

    `names` are those of all the columns. `centres` needs only the columns that are shown.
    """
    shown = shown_columns(len(names))
    clusters = ["Cluster", *map(str, range(len(centres)))]
    columns = [
        [printable(name), *map(figure, centres[:, position])]
        for position, name in enumerate(names[:shown])
    ]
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
