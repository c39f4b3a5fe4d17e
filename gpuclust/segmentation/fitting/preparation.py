"""Learning how to scale each feature, so that units do not decide the segments.

The result is saved with the model, and `encoding` applies it.
"""

from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np

from gpuclust.backend.arrays import Array
from gpuclust.segmentation.fitting.encoding import signed_log
from gpuclust.segmentation.options import MOST_COORDINATES
from gpuclust.segmentation.reading.columns import Column
from gpuclust.segmentation.reading.weights import rising_values, weighted_counts
from gpuclust.segmentation.roles.role import Role
from gpuclust.storage.schema import CategoryFeature, Feature, NumberFeature, ScaleFeature, width_of
from gpuclust.tables.arguments import argument
from gpuclust.tables.calendar_days import last_year_around
from gpuclust.tables.dates import day_of
from gpuclust.tables.parallel import each_column

CLIP = 3.0  # the largest size of a z-score

_SKEWED = 1.0  # the skewness from which a column goes on a logarithmic scale
_TAIL = 0.005  # the share at each end that is pulled in before the moments are taken
_SHORTER_SIDE = 0.05  # the share of the rows that must lie on each side of zero to make a dip
_UNIT_IN_REACHES = 2  # which leaves the dip in a normal peak at zero under 5%
_MOST_LISTED = 8
_BINS = 10  # of the histogram that is kept for noticing drift


class _Moments(NamedTuple):
    mean: float
    deviation: float
    skewness: float


def learn_features(roles: Sequence[Role], row_weights: Array | None) -> list[Feature]:
    """How to encode each column."""
    features = each_column(lambda role: _learn_feature(role, row_weights), roles)
    features = _with_shared_spreads(features)
    coordinates = sum(map(width_of, features))
    if coordinates > MOST_COORDINATES:
        raise ValueError(
            f"The features have {coordinates:,} columns and categories together, and the limit is "
            f"{MOST_COORDINATES}. Choose fewer with {argument('features')}."
        )
    return features


def gap_notes(features: Sequence[Feature], columns: Sequence[Column]) -> list[str]:
    """A word on the features that have missing cells."""
    gaps = {
        f"{column.label} ({100 * feature.missing:.2g}%)": feature.missing
        for feature, column in zip(features, columns, strict=True)
        if feature.missing
    }
    if not gaps:
        return []
    where = ", ".join(gaps)
    if len(gaps) > _MOST_LISTED:
        where = f"{len(gaps)} features, most of all in {max(gaps, key=gaps.__getitem__)}"
    return [
        f"Cells are missing in {where}. A missing number counts as the median, and a missing "
        "answer or category favours no segment."
    ]


def bin_shares(numbers: Array, edges: Sequence[float]) -> Array:
    """The share of these numbers up to each edge and above the one before, then above the last."""
    up_to = [np.count_nonzero(numbers <= edge) for edge in edges]
    return np.diff([0, *up_to, len(numbers)]) / len(numbers)


def _learn_feature(role: Role, row_weights: Array | None) -> Feature:
    if role.column.kind in ("number", "date"):
        return _learn_numbers(role.column, role.weight, row_weights)
    return _learn_answers(role.column, role.weight, row_weights)


def _with_shared_spreads(features: list[Feature]) -> list[Feature]:
    """Scales with the same scores get one spread, so that a step counts alike in each.

    Otherwise a question on which nearly everyone agrees would make a segment of the few who do not.
    """
    variances = defaultdict(list)
    for feature in features:
        if feature.type == "scale":
            variances[tuple(feature.scores)].append(feature.spread**2)
    return [
        feature.model_copy(update={"spread": fmean(variances[tuple(feature.scores)]) ** 0.5})
        if feature.type == "scale"
        else feature
        for feature in features
    ]


def _learn_answers(
    column: Column, weight: float, row_weights: Array | None
) -> CategoryFeature | ScaleFeature:
    categories = column.categories()
    counts = weighted_counts(categories, row_weights)
    shares = counts / counts.sum()
    fields = {
        "type": column.kind,
        "column": column.name,
        "categories": categories.names,
        "shares": shares.tolist(),
        "missing": 1 - categories.counts.sum() / len(column.cells),
        "missing_codes": [str(code) for code in column.missing_codes],
        "weight": weight,
    }
    if column.kind != "scale":
        of_boxes = {"listed": column.listed, "unreached_if_blank": column.unreached_if_blank}
        return CategoryFeature.model_validate(fields | of_boxes)
    scores = np.array(column.scores)
    mean = shares @ scores
    spread = np.sqrt(shares @ (scores - mean) ** 2) or 1.0
    scaling = {"scores": column.scores, "mean": mean, "spread": spread, "clip": CLIP}
    return ScaleFeature.model_validate(fields | scaling)


def _learn_numbers(column: Column, weight: float, row_weights: Array | None) -> NumberFeature:
    numbers = column.numbers()
    rising = rising_values(numbers, row_weights)
    codes = [float(code) for code in column.missing_codes]
    n = len(rising)
    winsorised = _winsorised(rising)
    log_unit = _log_unit(rising) if _has_long_tail(winsorised) else None
    moments = _moments(signed_log(winsorised, log_unit))
    median = rising[(n - 1) // 2] / 2 + rising[n // 2] / 2  # halved first, so it cannot overflow
    edges = np.unique(rising[np.arange(1, _BINS) * n // _BINS]).tolist()
    feature = NumberFeature(
        type="date" if column.kind == "date" else "number",
        column=column.name,
        placeholder=codes[0] if codes else None,
        fill=median,
        log_unit=log_unit,
        mean=moments.mean,
        spread=moments.deviation,
        clip=CLIP,
        edges=edges,
        shares=bin_shares(rising, edges).tolist(),
        missing=np.isnan(numbers).mean(),
        missing_codes=codes[1:],
        weight=weight,
    )
    if feature.type == "number":
        return feature
    last_year = last_year_around(day_of(rising[0]), day_of(median), day_of(rising[-1]))
    return feature.model_copy(update={"last_year": last_year})


def _winsorised(rising: Array) -> Array:
    """The numbers with both tails pulled in, unless that would make them all equal."""
    tail = int(_TAIL * len(rising) + 0.5)
    low = rising[tail]
    high = rising[-1 - tail]
    return np.clip(rising, low, high) if low < high else rising


def _has_long_tail(rising: Array) -> bool:
    """Only a tail that leads away from zero counts, since a logarithm draws in no other."""
    skewness = _moments(rising).skewness
    return bool((skewness > _SKEWED and rising[-1] > 0) or (skewness < -_SKEWED and rising[0] < 0))


def _log_unit(rising: Array) -> float:
    """The size from which the logarithm draws values in: their median size, or more.

    The logarithm is steepest at zero, so it thins the rows out there. With many rows on both sides,
    that dip would pass for a gap between two groups. So the unit then spans the shorter side.
    """
    median_size = np.median(np.abs(rising[rising != 0]))
    outer = int(_SHORTER_SIDE * len(rising))
    reach_of_shorter_side = min(-rising[outer], rising[-1 - outer])
    return float(max(median_size, _UNIT_IN_REACHES * reach_of_shorter_side))


def _moments(rising: Array) -> _Moments:
    if rising[0] == rising[-1]:
        return _Moments(mean=rising[0], deviation=1.0, skewness=0.0)
    # In units of the largest size, no power overflows.
    scale = max(abs(rising[0]), abs(rising[-1]))
    centred = rising / scale
    mean = centred.mean()
    centred -= mean
    squares = centred * centred
    variance = squares.mean()
    skewness = np.einsum("i,i", squares, centred) / len(centred) / variance**1.5
    return _Moments(mean * scale, variance**0.5 * scale, skewness)
