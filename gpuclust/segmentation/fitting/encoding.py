"""Scaling and encoding the features, so that their units do not decide the segments."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from gpuclust.backend import memory
from gpuclust.segmentation.options import MOST_COORDINATES
from gpuclust.segmentation.reading.columns import Column, category_keys
from gpuclust.storage.schema import CategoryFeature, Feature, NumberFeature, width_of
from gpuclust.tables.parallel import each_column

CLIP = 3.0
_SKEWED = 1.0
_TAIL = 0.005  # at each end, pulled in before the mean and spread are taken
_BINS = 10


class Encoded(NamedTuple):
    """Rows as points."""

    points: np.ndarray  # (rows, coordinates), float32
    placed: np.ndarray  # for each row, whether any feature has a value


def learn(columns: Sequence[Column]) -> list[Feature]:
    """How to encode each column."""
    features = each_column(_feature, columns)
    if (width := sum(map(width_of, features))) > MOST_COORDINATES:
        raise ValueError(
            f"The features have {width:,} columns and categories together, and the limit is "
            f"{MOST_COORDINATES}. Choose fewer with --features."
        )
    return features


def encode(features: Sequence[Feature], columns: Sequence[Column]) -> Encoded:
    """Apply the frozen preparation. A row's point depends on that row alone."""
    rows, width = len(columns[0].cells), sum(map(width_of, features))
    memory.check_free(np, 8 * rows * width, "Segmenting this table", "Choose fewer --features.")
    points, placed, start = np.empty((rows, width), np.float32), np.zeros(rows, dtype=bool), 0
    for feature, column in zip(features, columns, strict=True):
        if feature.type == "category":
            codes = known_codes(feature, column)[0]
            # The last row serves code -1: a missing or unseen category favours no segment.
            dummies = np.vstack([np.eye(len(feature.shares)), feature.shares]).astype(np.float32)
            points[:, start : start + len(feature.shares)] = dummies[codes]
            placed |= codes >= 0
        else:
            numbers = column.numbers()
            gaps = np.isnan(numbers)
            scores = _compressed(np.where(gaps, feature.fill, numbers), feature.log_unit)
            with np.errstate(over="ignore"):
                scores = (scores - feature.mean) / feature.spread
            points[:, start] = np.clip(scores, -feature.clip, feature.clip, out=scores)
            placed |= ~gaps
        start += width_of(feature)
    return Encoded(points, placed)


def gap_notes(features: Sequence[Feature]) -> list[str]:
    """A word on the features that have missing cells."""
    gaps = [f"{f.column} ({100 * f.missing:.2g}%)" for f in features if f.missing]
    rule = "A missing number counts as the median, and a missing category favours no segment."
    return [f"Cells are missing in {', '.join(gaps)}. {rule}"] if gaps else []


def known_codes(feature: CategoryFeature, column: Column) -> tuple[np.ndarray, dict[str, int]]:
    """Each row's place among the feature's categories, or -1; and the rows of each unseen one."""
    codes, labels, counts = column.categories()
    known, found = (
        category_keys(pl.Series(names, dtype=pl.String)) for names in (feature.categories, labels)
    )
    place_of = {key: place for place, key in enumerate(known)}
    places = np.array([*(place_of.get(key, -1) for key in found), -1], dtype=np.int32)
    unseen = {labels[code]: int(counts[code]) for code in np.flatnonzero(places[:-1] < 0)}
    return places[codes], unseen


def bin_shares(known: np.ndarray, edges: Sequence[float]) -> np.ndarray:
    """The share of these numbers up to each edge and above the one before, then above the last."""
    up_to = [np.count_nonzero(known <= edge) for edge in edges]
    return np.diff([0, *up_to, len(known)]) / len(known)


def _feature(column: Column) -> Feature:
    return _category(column) if column.kind == "category" else _number(column)


def _category(column: Column) -> CategoryFeature:
    _, labels, counts = column.categories()
    return CategoryFeature(
        type="category",
        column=column.name,
        categories=labels,
        shares=(counts / counts.sum()).tolist(),
        missing=1 - counts.sum() / len(column.cells),
    )


def _number(column: Column) -> NumberFeature:
    numbers = column.numbers()
    known = np.sort(numbers[~np.isnan(numbers)])
    tail = int(_TAIL * len(known) + 0.5)
    tame = np.clip(known, known[tail], known[-1 - tail]) if known[tail] < known[~tail] else known
    skew = _moments(tame)[2]
    # A logarithm draws in a long tail only where that tail leads away from zero.
    skewed = (skew > _SKEWED and tame[-1] > 0) or (skew < -_SKEWED and tame[0] < 0)
    unit = float(np.median(np.abs(known[known != 0]))) if skewed else None
    mean, spread, _ = _moments(_compressed(tame, unit))
    edges = np.unique(known[np.arange(1, _BINS) * len(known) // _BINS]).tolist()
    return NumberFeature(
        type="date" if column.kind == "date" else "number",
        column=column.name,
        placeholder=column.placeholder,
        fill=known[(len(known) - 1) // 2] / 2 + known[len(known) // 2] / 2,
        log_unit=unit,
        mean=mean,
        spread=spread,
        clip=CLIP,
        edges=edges,
        shares=bin_shares(known, edges).tolist(),
        missing=1 - len(known) / len(numbers),
    )


def _compressed(values: np.ndarray, unit: float | None) -> np.ndarray:
    """A signed logarithm in the column's own unit: cents and dollars give the same result."""
    if unit is None:
        return values
    with np.errstate(over="ignore"):
        return np.copysign(np.log1p(np.abs(values) / unit), values)


def _moments(rising: np.ndarray) -> tuple[float, float, float]:
    """The mean, standard deviation and skewness, without overflow."""
    size = max(abs(rising[0]), abs(rising[-1]))
    if rising[0] == rising[-1]:
        return rising[0], 1.0, 0.0
    centred = rising / size
    centred -= (mean := centred.mean())
    squares = centred * centred
    variance = squares.mean()
    skew = np.einsum("i,i", squares, centred) / len(centred) / variance**1.5
    return mean * size, variance**0.5 * size, skew
