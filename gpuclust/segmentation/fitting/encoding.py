"""Rows as points: a z-score for each number or scale, and a 0 or 1 for each category."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gpuclust.backend import memory
from gpuclust.backend.arrays import Array
from gpuclust.segmentation.reading.answers import (
    BLANK_WORDS,
    NO_TICK_WORDS,
    NOT_REACHED,
    TICKED,
    UNTICKED,
)
from gpuclust.segmentation.reading.columns import NO_CODE, Column, keys_of, positions_among
from gpuclust.storage.schema import (
    CategoryFeature,
    Feature,
    NumberFeature,
    ScaleFeature,
    marks_skips,
    width_of,
)
from gpuclust.tables.arguments import argument

_BYTES_PER_COORDINATE = 8  # float32, in the points and in one copy of them


class Encoded(NamedTuple):
    """Rows as points."""

    points: Array  # (rows, coordinates), float32
    has_values: Array  # for each row, whether any feature has a value


class AnswerTable(NamedTuple):
    """The float32 coordinates of every cell that a column of categories, ticks or a scale can hold.

    Attributes:
        answers: The cells that are looked up, no two of which have the same `category_keys`.
        coordinates: Theirs, of shape (answers, width).
        blank: Those of an empty cell.
        other: Those of any other cell.
        counts_as_value: For each of the answers, whether it gives its row a value.
        other_counts_as_value: The same for any other cell. An empty one never does.
    """

    answers: list[str]
    coordinates: Array
    blank: Array
    other: Array
    counts_as_value: Array
    other_counts_as_value: bool


def encode(features: Sequence[Feature], columns: Sequence[Column | None]) -> Encoded:
    """Apply the frozen preparation. A row's point depends on that row alone.

    None stands for a column that the table lacks, which favours no segment.
    """
    rows = next(len(column.cells) for column in columns if column is not None)
    coordinates = sum(map(width_of, features))
    needed = _BYTES_PER_COORDINATE * rows * coordinates
    memory.check_free(np, needed, "Segmenting this table", f"Choose fewer {argument('features')}.")
    points = np.empty((rows, coordinates), np.float32)
    has_values = np.full(rows, places_blank_rows(features))
    for feature, column, place in zip(features, columns, coordinates_of(features), strict=True):
        if column is None:
            points[:, place] = _neutral(feature)
            continue
        if isinstance(feature, NumberFeature):
            points[:, place], has_value = _encode_numbers(feature, column.numbers())
        else:
            points[:, place], has_value = _encode_answers(answer_table(feature), column)
        has_values |= has_value
    return Encoded(points, has_values)


def places_blank_rows(features: Sequence[Feature]) -> bool:
    """Whether a row with no value gets a segment: it ticked no box, or it skipped everything."""
    only_ticks = all(feature.type == "tick" for feature in features)
    return only_ticks or any(map(marks_skips, features))


def coordinates_of(features: Sequence[Feature]) -> list[slice]:
    """Where each feature lies among the coordinates of a point."""
    widths = [width_of(feature) for feature in features]
    stops = np.cumsum(widths).tolist()
    return [slice(stop - width, stop) for stop, width in zip(stops, widths, strict=True)]


def signed_log(numbers: Array, unit: float | None) -> Array:
    """sign(x) log(1 + |x| / unit), or x if there is no unit. Cents and dollars give one result."""
    if unit is None:
        return numbers
    with np.errstate(over="ignore"):
        return np.copysign(np.log1p(np.abs(numbers) / unit), numbers)


def answer_table(feature: CategoryFeature | ScaleFeature) -> AnswerTable:
    """How a feature that is not a number is encoded."""
    own = dict(zip(feature.categories, _own_coordinates(feature), strict=True))
    no_answer = _neutral(feature)
    if feature.marks_skips:
        no_answer[-1] = feature.weight**0.5
    gaps = dict.fromkeys(feature.missing_codes, no_answer)
    if feature.type == "tick":
        values = {}
        blank, other = own[UNTICKED], own[TICKED]
        gaps[NOT_REACHED] = no_answer
        gaps |= {word: blank for word in NO_TICK_WORDS if word not in gaps}
    else:
        values = own
        blank, other = no_answer, _neutral(feature)
        if feature.marks_skips:
            gaps |= dict.fromkeys(BLANK_WORDS, no_answer)

    answers = [*values, *gaps]
    kept = keys_of(answers).is_first_distinct().arg_true().to_list()
    coordinates = np.array([*values.values(), *gaps.values()], np.float32)
    return AnswerTable(
        answers=[answers[position] for position in kept],
        coordinates=coordinates[kept],
        blank=blank.astype(np.float32),
        other=other.astype(np.float32),
        counts_as_value=np.array(kept) < len(values),
        other_counts_as_value=feature.type == "tick",
    )


def _own_coordinates(feature: CategoryFeature | ScaleFeature) -> Array:
    """A row for each of the feature's categories."""
    if feature.type == "scale":
        scores = (np.array(feature.scores)[:, None] - feature.mean) / feature.spread
        return _completed(feature, np.clip(scores, -feature.clip, feature.clip))
    return _completed(feature, np.eye(len(feature.categories)))


def _neutral(feature: Feature) -> Array:
    """The coordinates of no answer: the middle of the fitted rows, which favours no segment."""
    if isinstance(feature, NumberFeature):
        return _z_scores(feature, np.array([feature.fill]))
    average = [0.0] if feature.type == "scale" else feature.shares
    return _completed(feature, np.array([average]))[0]


def _completed(feature: CategoryFeature | ScaleFeature, coordinates: Array) -> Array:
    """Rows of coordinates with the feature's weight, and a last one of 0 for "not skipped"."""
    if feature.marks_skips:
        coordinates = np.pad(coordinates, ((0, 0), (0, 1)))
    return coordinates * feature.weight**0.5


def _encode_answers(table: AnswerTable, column: Column) -> tuple[Array, Array]:
    """Each row's coordinates, and whether it has a value."""
    written = column.written_categories()
    positions = positions_among(written.names, table.answers)
    positions[positions == NO_CODE] = len(table.answers)
    # The row for any other cell follows the answers. A blank's NO_CODE picks the last row.
    of_code = np.append(positions, NO_CODE)
    coordinates = np.vstack([table.coordinates, table.other, table.blank])[of_code]
    is_value = np.append(table.counts_as_value, [table.other_counts_as_value, False])[of_code]
    return coordinates[written.codes], is_value[written.codes]


def _encode_numbers(feature: NumberFeature, numbers: Array) -> tuple[Array, Array]:
    """Each row's coordinate, and whether it has a value."""
    is_gap = np.isnan(numbers)
    return _z_scores(feature, np.where(is_gap, feature.fill, numbers))[:, None], ~is_gap


def _z_scores(feature: NumberFeature, numbers: Array) -> Array:
    with np.errstate(over="ignore"):  # an infinite score is clipped like any other
        scores = (signed_log(numbers, feature.log_unit) - feature.mean) / feature.spread
    np.clip(scores, -feature.clip, feature.clip, out=scores)
    scores *= feature.weight**0.5
    return scores
