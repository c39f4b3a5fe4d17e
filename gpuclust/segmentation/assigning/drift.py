"""How new rows differ from those that a model was fitted on."""

from collections.abc import Iterator, Sequence

import numpy as np

from gpuclust.segmentation.fitting.encoding import bin_shares, known_codes
from gpuclust.segmentation.fitting.placement import Placement
from gpuclust.segmentation.reading.columns import Column
from gpuclust.segmentation.wording import number, percent
from gpuclust.storage.schema import CategoryFeature, Feature, NumberFeature, SegmentsModel
from gpuclust.tables.dates import day_of
from gpuclust.tables.text import count

FAR_SHARE = 0.01  # of the fitted rows lie beyond the model's `far`
_SHIFTED = 0.25  # the usual threshold of the population stability index
_MORE_GAPS = 0.05
_MOST_LISTED = 5


def category_notes(feature: CategoryFeature, column: Column) -> Iterator[str]:
    """Unseen categories, a changed mix, and more missing cells than before."""
    codes, unseen = known_codes(feature, column)
    if unseen:
        listed = ", ".join(repr(label[:40]) for label in list(unseen)[:_MOST_LISTED])
        yield (
            f"{feature.column} has unseen categories in {count(sum(unseen.values()), 'row')}, "
            f"which count as missing: {listed}{', ...' * (len(unseen) > _MOST_LISTED)}."
        )
    counts = np.bincount(codes + 1, minlength=len(feature.shares) + 1)[1:]
    if moved := _largest_move(feature.categories, feature.shares, counts):
        yield f"Drift in {feature.column}: {moved}."
    yield from _gap_notes(feature, 1 - (counts.sum() + sum(unseen.values())) / len(codes))


def number_notes(feature: NumberFeature, numbers: np.ndarray) -> Iterator[str]:
    """A shifted distribution, and more missing cells than before."""
    known = numbers[~np.isnan(numbers)]
    if len(known) and _has_shifted(feature.shares, bin_shares(known, feature.edges), len(known)):
        spell = day_of if feature.type == "date" else number
        yield (
            f"Drift in {feature.column}: its values are spread differently, with a median of "
            f"{spell(np.median(known))} against {spell(feature.fill)} when the model was made."
        )
    yield from _gap_notes(feature, 1 - len(known) / len(numbers))


def _gap_notes(feature: Feature, gaps: float) -> Iterator[str]:
    if gaps > feature.missing + _MORE_GAPS:
        yield (
            f"{feature.column} is missing in {percent(gaps)} of the rows, against "
            f"{percent(feature.missing)} when the model was made."
        )


def placement_notes(model: SegmentsModel, placement: Placement) -> Iterator[str]:
    """A changed mix of segments, and rows that fit none."""
    sizes = placement.sizes(len(model.segments))
    names, shares = [s.name for s in model.segments], [s.share for s in model.segments]
    if moved := _largest_move(names, shares, sizes):
        yield f"Drift in the segments' sizes: {moved}."
    far = int(np.sum((placement.distances > model.far) & (placement.labels >= 0)))
    if far > 5 * FAR_SHARE * sizes.sum():
        yield (
            f"{count(far, 'row')} ({percent(far / sizes.sum())}) fit no segment well: they are "
            f"farther from every centre than {percent(1 - FAR_SHARE)} of the model's own rows "
            "were. Check the units, or segment again."
        )


def _largest_move(labels: Sequence[str], before: Sequence[float], counts: np.ndarray) -> str | None:
    if not (rows := counts.sum()) or not _has_shifted(before, counts / rows, rows):
        return None
    j = np.abs(counts / rows - before).argmax()
    return f"{labels[j]!r} went from {percent(before[j])} to {percent(counts[j] / rows)}"


def _has_shifted(before: Sequence[float], now: np.ndarray, rows: int) -> bool:
    """Whether the population stability index passes its threshold by more than chance would."""
    # Half a row in each bin keeps an empty one finite. By chance alone, the index is about
    # chi-squared over the number of rows.
    old, new = ((np.asarray(s) * rows + 0.5) / (rows + len(now) / 2) for s in (before, now))
    return bool(((new - old) * np.log(new / old)).sum() > _SHIFTED + 3 * len(now) / rows)
