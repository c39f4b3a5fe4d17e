"""Applying what the settings say of each column."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date
from itertools import compress

import polars as pl

from gpuclust.segmentation.options import MOST_CATEGORIES
from gpuclust.segmentation.reading.answers import BLANK_WORDS
from gpuclust.segmentation.reading.columns import NO_CODE, Column, keys_of, positions_among
from gpuclust.segmentation.reading.reader import ColumnReader
from gpuclust.segmentation.roles.infer_roles import Known, infer_role
from gpuclust.segmentation.roles.labels import Label
from gpuclust.segmentation.roles.questions import Question, scale_of
from gpuclust.segmentation.roles.role import Role
from gpuclust.segmentation.settings import ColumnSettings
from gpuclust.tables.columns import find_columns
from gpuclust.tables.dates import EPOCH
from gpuclust.tables.numbers import parse_each
from gpuclust.tables.text import count


def match_settings(
    reader: ColumnReader, settings: Mapping[str, ColumnSettings]
) -> dict[str, ColumnSettings]:
    """The settings by the table's own names. A column that the segments need must be there."""
    names = reader.table.cells.columns
    matched = {}
    for listed, entry in settings.items():
        try:
            (name,) = find_columns(names, [listed])
        except ValueError as error:
            if entry.role in (None, "feature", "weight"):
                raise ValueError(f"The settings do not fit the table. {error}") from error
            reader.notes.append(f"The settings list {listed}, which the table lacks.")
        else:
            matched[name] = entry
    unlisted = [name for name in names if name not in matched]
    if 0 < len(unlisted) < len(matched):  # a short file is meant to leave most columns out
        reader.notes.append(f"Not in the settings, so used as by default: {', '.join(unlisted)}.")
    return matched


def column_as_set(
    reader: ColumnReader, name: str, known: Known | None, entry: ColumnSettings
) -> Column:
    """A column with the kind, answers and missing codes that are set, and the rest by default."""
    kind = entry.kind or ("scale" if entry.answers else None)
    if isinstance(known, Question) and kind in (None, known.column.kind):
        column = known.column
    else:
        # The column is read again afterwards, and its notes are taken then.
        kind = kind or infer_role(replace(reader, notes=[]), name, known).column.kind
        column = reader.column(name, kind)
    if name in reader.listed_boxes and column.kind != "tick":
        raise ValueError(f"{name!r} is a box from a list of ticks, so its kind must be tick.")
    if entry.missing is not None:
        column = replace(column, missing_codes=_missing_codes(column, entry.missing))
    if column.kind == "scale":
        return _scale(reader, column, entry)
    if entry.answers:
        reader.notes.append(f"{name}: its answers are not used, since its kind is {column.kind}.")
    return column


def with_label_and_weight(role: Role, default: Label, entry: ColumnSettings) -> Role:
    """A role whose column has its label and its unit."""
    unit = default.unit if entry.unit is None else entry.unit
    column = replace(role.column, label=entry.label or default.text, unit=unit)
    return replace(role, column=column, weight=entry.weight)


def check_labels(roles: Sequence[Role], settings: Mapping[str, ColumnSettings]) -> None:
    """Refuse a label that another column has too, since their rows in a chart would read alike."""
    shown = [role for role in roles if role.use in ("feature", "descriptive", "outcome")]
    first_with: dict[str, str] = {}
    for role in shown:
        first = first_with.setdefault(role.column.title, role.name)
        if first != role.name and not settings.keys().isdisjoint((first, role.name)):
            raise ValueError(
                f"With these settings, {first!r} and {role.name!r} both have the label "
                f"{role.column.label!r}. Change one."
            )


def idle_weight_notes(roles: Sequence[Role]) -> list[str]:
    """A word on each weight in the distance that was given to a column outside it."""
    return [
        f'{role.name}: its weight is not used, since its role is not "feature".'
        for role in roles
        if role.weight != 1 and role.use != "feature"
    ]


def _missing_codes(column: Column, listed: Sequence[str | float | date]) -> tuple[str | float, ...]:
    """Numbers for a column of numbers or dates, and text for any other."""
    if column.kind not in ("number", "date"):
        return tuple(map(_as_text, listed))
    if column.kind == "date":
        return tuple(_as_days(column, code) for code in listed)
    # Text is read as the column's cells are. Any that is no number is missing anyway.
    texts = pl.Series([code for code in listed if isinstance(code, str)], dtype=pl.String)
    numbers = [code for code in listed if isinstance(code, int | float)]
    return (*numbers, *parse_each(texts, column.decimal).drop_nulls())


def _as_days(column: Column, code: str | float | date) -> float:
    try:
        return float((date.fromisoformat(str(code)) - EPOCH).days)
    except ValueError as error:
        raise ValueError(
            f"In the settings, the missing codes of {column.name!r} must be dates such as "
            f"1900-01-01; got {code!r}."
        ) from error


def _scale(reader: ColumnReader, column: Column, entry: ColumnSettings) -> Column:
    """A missing code is no point of the scale, even if it is still listed among the answers."""
    where = f"In the settings, the scale {column.name!r}"
    if entry.answers:
        column = replace(column, answers=tuple(map(_as_text, entry.answers)))
    elif not column.answers:
        found = scale_of(column)
        if found is None:
            raise ValueError(f"{where} needs its answers, from the lowest to the highest.")
        column = found if entry.missing is None else replace(column, answers=found.answers)
    if not keys_of(column.answers).is_unique().all():
        raise ValueError(f"{where} lists an answer twice.")
    is_point = positions_among(column.answers, column.missing_codes) == NO_CODE
    column = replace(column, answers=tuple(compress(column.answers, is_point)))
    if not 2 <= len(column.answers) <= MOST_CATEGORIES:
        raise ValueError(f"{where} must have from 2 to {MOST_CATEGORIES} answers.")

    rows_with = column.count_categories()
    expected = [*column.answers, *column.missing_codes, *BLANK_WORDS]
    unlisted = list(compress(rows_with, positions_among(list(rows_with), expected) == NO_CODE))
    if unlisted and not column.categories().counts.any():
        raise ValueError(f"{where} lists none of its cells, such as {unlisted[0][:40]!r}.")
    if unlisted:
        cells = count(sum(rows_with[answer] for answer in unlisted), "cell")
        reader.notes.append(
            f"{column.name}: {cells} with an answer that the settings do not list, such as "
            f"{unlisted[0][:40]!r}, counted as missing."
        )
    return column


def _as_text(answer: str | float | date) -> str:
    return f"{answer:.15g}" if isinstance(answer, float) else str(answer)
