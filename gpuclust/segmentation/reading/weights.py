"""Sampling weights: how many people each row of a survey stands for."""

import numpy as np

from gpuclust.backend.arrays import Array
from gpuclust.segmentation.reading.columns import Categories
from gpuclust.segmentation.reading.reader import ColumnReader
from gpuclust.tables.text import count

_FINE_SAMPLE = 100_000  # rows, in which a share is within 0.001% of the weighted one


def scaled_weights(reader: ColumnReader, name: str, numbers: Array) -> Array:
    """The numbers of the column `name`, scaled to a mean of 1, with 0 for a row without one."""
    row_numbers = reader.table.row_numbers
    negative = np.flatnonzero(numbers < 0)
    if len(negative):
        raise ValueError(
            f"Sampling weights cannot be negative, but {name!r} has {numbers[negative[0]]:g} in "
            f"row {row_numbers[negative[0]]}."
        )
    weights = np.nan_to_num(numbers)
    weightless = np.flatnonzero(weights == 0)
    if len(weightless) == len(weights):
        raise ValueError(f"The sampling weight {name!r} is not above zero in any row.")
    if len(weightless):
        reader.notes.append(
            f"{name}: no weight in {count(len(weightless), 'row')}, from row "
            f"{row_numbers[weightless[0]]}. Such a row gets a segment, but counts in no share."
        )
    weights /= weights.max()  # so that their sum cannot overflow
    return weights / weights.mean()


def rows_by_weight(weights: Array, size: int) -> Array:
    """A systematic sample: `size` row numbers in order, each as often as its weight says, ±1."""
    running_total = np.cumsum(weights)
    steps = (np.arange(size) + 0.5) * (running_total[-1] / size)
    return np.searchsorted(running_total, steps)


def rising_values(numbers: Array, weights: Array | None) -> Array:
    """The numbers in order, without gaps. With weights, a sample in which each counts that much."""
    is_kept = ~np.isnan(numbers)
    if weights is None or not weights[is_kept].any():
        return np.sort(numbers[is_kept])
    values = numbers[is_kept]
    order = np.argsort(values)
    return values[order[rows_by_weight(weights[is_kept][order], max(len(values), _FINE_SAMPLE))]]


def weighted_counts(categories: Categories, weights: Array | None) -> Array:
    """The rows in each category, each counting as its weight."""
    if weights is None:
        return categories.counts
    totals = np.bincount(categories.codes + 1, weights, len(categories.names) + 1)[1:]
    return totals if totals.any() else categories.counts
