"""Respondents who skipped most questions, because these did not apply or because they gave up.

A missing answer counts as the average, so they would be mixed with those of middling opinions.
If they are many, a skip gets a coordinate of its own, and they get a segment of their own. A skip
is a blank, or a code for no answer such as -3 or "Not applicable".
"""

from collections.abc import Sequence

import numpy as np

from gpuclust.backend.arrays import Array
from gpuclust.segmentation.options import FEWEST_ROWS, Options
from gpuclust.segmentation.reading.columns import NO_CODE, Column
from gpuclust.storage.schema import Feature, unreached_if_blank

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
        if _can_be_skipped(feature)
    ]
    # A blank box says less than a blank answer, so boxes count only where there is little else.
    others = [(feature, column) for feature, column in questions if feature.type != "tick"]
    if len(others) >= _FEWEST_QUESTIONS:
        questions = others
    numbers = sum(feature.type in ("number", "date") for feature in features)
    if len(questions) < max(_FEWEST_QUESTIONS, numbers) or (options.k or options.max_k) == 1:
        return None
    enough_skips = _MOST_QUESTIONS * len(questions)
    if sum(feature.missing > 0 for feature, _ in questions) < enough_skips:
        return None  # which spares a complete table the count

    skips = np.zeros(len(columns[0].cells), np.int32)
    for _, column in questions:
        skips += column.categories().codes == NO_CODE
    is_skipper = skips >= enough_skips
    are_many = np.average(is_skipper, weights=weights) >= max(_LEAST_SHARE, options.min_share)
    rest = ~is_skipper if weights is None else weights[~is_skipper]
    return is_skipper if are_many and np.count_nonzero(rest) >= FEWEST_ROWS else None


def marking_skips(features: Sequence[Feature]) -> list[Feature]:
    """The features, with a coordinate for a skip in each question."""
    return [
        feature.model_copy(update={"marks_skips": True}) if _can_be_skipped(feature) else feature
        for feature in features
    ]


def _can_be_skipped(feature: Feature) -> bool:
    return feature.type in ("category", "scale") or bool(unreached_if_blank(feature))
