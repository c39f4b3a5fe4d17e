"""Rows as points: a z-score for each number, and a 0 or 1 for each category."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from gpuclust.backend import memory
from gpuclust.backend.arrays import Array
from gpuclust.segmentation.reading.columns import NO_CODE, Column, category_keys
from gpuclust.storage.schema import CategoryFeature, Feature, NumberFeature, width_of
from gpuclust.tables.arguments import argument

_BYTES_PER_COORDINATE = 8  # float32, in the points and in one copy of them


class Encoded(NamedTuple):
    """Rows as points."""

    points: Array  # (rows, coordinates), float32
    has_values: Array  # for each row, whether any feature has a value


class MatchedCategories(NamedTuple):
    """A column's categories among those of a feature."""

    codes: Array  # for each row, an index into the feature's categories, or NO_CODE
    unseen: dict[str, int]  # the rows of each category that the feature does not have


def encode(features: Sequence[Feature], columns: Sequence[Column]) -> Encoded:
    """Apply the frozen preparation. A row's point depends on that row alone."""
    rows = len(columns[0].cells)
    coordinates = sum(map(width_of, features))
    needed = _BYTES_PER_COORDINATE * rows * coordinates
    memory.check_free(np, needed, "Segmenting this table", f"Choose fewer {argument('features')}.")
    points = np.empty((rows, coordinates), np.float32)
    has_values = np.zeros(rows, dtype=bool)
    start = 0
    for feature, column in zip(features, columns, strict=True):
        stop = start + width_of(feature)
        if feature.type == "category":
            codes = match_categories(feature, column).codes
            points[:, start:stop] = _one_hot(feature, codes)
            has_values |= codes != NO_CODE
        else:
            numbers = column.numbers()
            is_gap = np.isnan(numbers)
            points[:, start] = _z_scores(feature, np.where(is_gap, feature.fill, numbers))
            has_values |= ~is_gap
        start = stop
    return Encoded(points, has_values)


def _one_hot(feature: CategoryFeature, codes: Array) -> Array:
    # NO_CODE picks the last row, which is the average one and so favours no segment.
    encodings = np.vstack([np.eye(len(feature.shares)), feature.shares]).astype(np.float32)
    return encodings[codes]


def _z_scores(feature: NumberFeature, numbers: Array) -> Array:
    with np.errstate(over="ignore"):  # an infinite score is clipped like any other
        scores = (signed_log(numbers, feature.log_unit) - feature.mean) / feature.spread
    return np.clip(scores, -feature.clip, feature.clip, out=scores)


def signed_log(numbers: Array, unit: float | None) -> Array:
    """sign(x) log(1 + |x| / unit), or x if there is no unit. Cents and dollars give one result."""
    if unit is None:
        return numbers
    with np.errstate(over="ignore"):
        return np.copysign(np.log1p(np.abs(numbers) / unit), numbers)


def match_categories(feature: CategoryFeature, column: Column) -> MatchedCategories:
    """Look up the column's categories in the feature, in any spelling."""
    own = column.categories()
    code_of_key = {key: code for code, key in enumerate(_keys(feature.categories))}
    translated = [code_of_key.get(key, NO_CODE) for key in _keys(own.names)]
    unseen = {
        name: int(rows)
        for name, rows, code in zip(own.names, own.counts, translated, strict=True)
        if code == NO_CODE
    }
    translation = np.array([*translated, NO_CODE], dtype=np.int32)  # NO_CODE picks the last
    return MatchedCategories(translation[own.codes], unseen)


def _keys(names: list[str]) -> pl.Series:
    return category_keys(pl.Series(names, dtype=pl.String))
