"""Respondents who skipped most questions, because these did not apply or because they gave up.

A missing answer counts as the average, so they would be mixed with those of middling opinions.
If they are many, a skip gets a coordinate of its own, and they get a segment of their own.
"""

from collections.abc import Sequence

import numpy as np

from gpuclust.backend.arrays import Array
from gpuclust.segmentation.options import FEWEST_ROWS, Options
from gpuclust.segmentation.reading.answers import BLANK_WORDS
from gpuclust.segmentation.reading.columns import NO_CODE, Column, positions_among
from gpuclust.storage.schema import CategoryFeature, Feature, ScaleFeature

_MOST_QUESTIONS = 2 / 3
_FEWEST_QUESTIONS = 2
_LEAST_SHARE = 0.05  # of the rows, or `min_share` if that is more


def find_skippers(
    features: Sequence[Feature], columns: Sequence[Column], weights: Array | None, options: Options
) -> Array | None:
    """For each row, whether it skipped most questions. None if too few did to make a segment."""
    questions = [
        (feature, column)
        for feature, column in zip(features, columns, strict=True)
        if isinstance(feature, CategoryFeature | ScaleFeature) and feature.type != "tick"
    ]
    numbers = sum(feature.type in ("number", "date") for feature in features)
    if len(questions) < max(_FEWEST_QUESTIONS, numbers) or (options.k or options.max_k) == 1:
        return None
    enough_skips = _MOST_QUESTIONS * len(questions)
    if sum(feature.missing > 0 for feature, _ in questions) < enough_skips:
        return None  # which spares a complete table the count

    skips = np.zeros(len(columns[0].cells), np.int32)
    for feature, column in questions:
        skips += _is_skipped(feature, column)
    is_skipper = skips >= enough_skips
    are_many = np.average(is_skipper, weights=weights) >= max(_LEAST_SHARE, options.min_share)
    others = ~is_skipper if weights is None else weights[~is_skipper]
    return is_skipper if are_many and np.count_nonzero(others) >= FEWEST_ROWS else None


def marking_skips(features: Sequence[Feature]) -> list[Feature]:
    """The features, with a coordinate for a skip in each question."""
    return [
        feature.model_copy(update={"marks_skips": True})
        if feature.type in ("category", "scale")
        else feature
        for feature in features
    ]


def _is_skipped(feature: CategoryFeature | ScaleFeature, column: Column) -> Array:
    """An empty cell is a skip, and so is NA unless it is an answer or means "don't know"."""
    codes, names, _ = column.written_categories()
    is_listed = positions_among(names, [*feature.categories, *feature.missing_codes]) != NO_CODE
    is_blank = (positions_among(names, BLANK_WORDS) != NO_CODE) & ~is_listed
    return np.append(is_blank, True)[codes]  # NO_CODE picks the last
