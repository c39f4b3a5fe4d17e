"""How new rows differ from those that a model was fitted on."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike

from gpuclust.backend.arrays import Array
from gpuclust.segmentation.fitting.placement import FAR_SHARE, Placement
from gpuclust.segmentation.fitting.preparation import bin_shares
from gpuclust.segmentation.reading.columns import (
    NO_CODE,
    Column,
    positions_among,
    without_nan,
)
from gpuclust.segmentation.reading.weights import rising_values, weighted_counts
from gpuclust.segmentation.wording import percent, short_number
from gpuclust.storage.schema import (
    CategoryFeature,
    Feature,
    NumberFeature,
    ScaleFeature,
    SegmentsModel,
)
from gpuclust.tables.dates import day_of
from gpuclust.tables.text import count

_SHIFTED = 0.25  # the usual threshold of the population stability index
_MORE_GAPS = 0.05  # the rise in the share of missing cells that is worth a warning
_MANY_FAR = 5 * FAR_SHARE
_MOST_LISTED = 5


def category_warnings(
    feature: CategoryFeature | ScaleFeature, column: Column, weights: Array | None
) -> Iterator[str]:
    """Unseen categories, a changed mix, and more missing cells than before."""
    own = column.categories()
    positions = positions_among(own.names, feature.categories)
    is_known = positions != NO_CODE
    unseen = {own.names[code]: int(own.counts[code]) for code in np.flatnonzero(~is_known)}
    unseen_rows = sum(unseen.values())
    if unseen:
        listed = [repr(name[:40]) for name in list(unseen)[:_MOST_LISTED]]
        if len(unseen) > _MOST_LISTED:
            listed.append("...")
        yield (
            f"{feature.column} has unseen categories in {count(unseen_rows, 'row')}, which count "
            f"as missing: {', '.join(listed)}."
        )
    totals = weighted_counts(own, weights)[is_known]
    totals = np.bincount(positions[is_known], totals, len(feature.categories))
    answered = int(own.counts[is_known].sum())
    if change := _largest_change(feature.categories, feature.shares, totals, answered):
        yield f"Drift in {feature.column}: {change}."
    yield from _gap_warnings(feature, filled=answered + unseen_rows, rows=len(own.codes))


def number_warnings(feature: NumberFeature, numbers: Array, weights: Array | None) -> Iterator[str]:
    """A shifted distribution, and more missing cells than before."""
    filled = int(np.count_nonzero(~np.isnan(numbers)))
    values = without_nan(numbers) if weights is None else rising_values(numbers, weights)
    if filled and _has_shifted(feature.shares, bin_shares(values, feature.edges), filled):
        spell = day_of if feature.type == "date" else short_number
        yield (
            f"Drift in {feature.column}: its values are spread differently, with a median of "
            f"{spell(np.median(values))} against {spell(feature.fill)} when the model was made."
        )
    yield from _gap_warnings(feature, filled=filled, rows=len(numbers))


def _gap_warnings(feature: Feature, filled: int, rows: int) -> Iterator[str]:
    missing_share = 1 - filled / rows
    if missing_share > feature.missing + _MORE_GAPS:
        yield (
            f"{feature.column} is missing in {percent(missing_share)} of the rows, against "
            f"{percent(feature.missing)} when the model was made."
        )


def placement_warnings(model: SegmentsModel, placement: Placement, shares: Array) -> Iterator[str]:
    """A changed mix of segments, and rows that fit none."""
    placed = int(placement.is_placed.sum())
    names = [segment.name for segment in model.segments]
    shares_before = [segment.share for segment in model.segments]
    if change := _largest_change(names, shares_before, shares, placed):
        yield f"Drift in the segments' sizes: {change}."
    far_rows = int(np.sum((placement.distances > model.far) & placement.is_placed))
    if far_rows > _MANY_FAR * placed:
        yield (
            f"{count(far_rows, 'row')} ({percent(far_rows / placed)}) fit no segment well: "
            f"they are farther from every centre than {percent(1 - FAR_SHARE)} of the model's own "
            "rows were. Check the units, or segment again."
        )


def _largest_change(
    names: Sequence[str], before: Sequence[float], totals: Array, rows: int
) -> str | None:
    """Describe the share that changed most, if the shares of these `totals` have shifted."""
    if not totals.any():
        return None
    now = totals / totals.sum()
    if not _has_shifted(before, now, rows):
        return None
    largest = np.abs(now - before).argmax()
    return f"{names[largest]!r} went from {percent(before[largest])} to {percent(now[largest])}"


def _has_shifted(before: Sequence[float], now: Array, rows: int) -> bool:
    """Whether the population stability index passes its threshold by more than chance would."""
    bins = len(now)

    def smoothed(shares: ArrayLike) -> Array:
        """Half a row in each bin keeps the logarithm of an empty one finite."""
        return (np.asarray(shares) * rows + 0.5) / (rows + bins / 2)

    old = smoothed(before)
    new = smoothed(now)
    index = ((new - old) * np.log(new / old)).sum()
    # By chance alone, the index is about chi-squared over the number of rows.
    return bool(index > _SHIFTED + 3 * bins / rows)
