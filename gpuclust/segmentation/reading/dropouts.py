"""Reading the tick boxes of those who never reached them. `roles.dropouts` finds such boxes."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from gpuclust.backend.arrays import Array
from gpuclust.segmentation.reading.answers import BLANK_WORDS, NOT_REACHED
from gpuclust.segmentation.reading.columns import Column


def are_blank(cells: pl.DataFrame, names: Sequence[str]) -> Array:
    """For each row, whether it has nothing in any of these columns."""
    rows = np.arange(cells.height)
    for name in names:
        text = cells[name].gather(rows).cast(pl.String).str.strip_chars().str.to_lowercase()
        rows = rows[text.is_in(["", *BLANK_WORDS]).fill_null(True).to_numpy()]
    return np.isin(np.arange(cells.height), rows)


def marked_as_unreached(box: Column, cells: pl.DataFrame, names: Sequence[str]) -> Column:
    """A tick box that says `NOT_REACHED` in the rows that are blank in all of these columns."""
    marked = box.cells.cast(pl.String).set(pl.Series(are_blank(cells, names)), NOT_REACHED)
    return replace(box, cells=marked, unreached_if_blank=tuple(names))
