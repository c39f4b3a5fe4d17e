"""A column's cells as numbers, dates, categories, the points of a scale, or ticks."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import compress
from typing import NamedTuple

import numpy as np
import polars as pl

from gpuclust.backend.arrays import Array
from gpuclust.segmentation.options import Kind
from gpuclust.segmentation.reading.answers import (
    NO_TICK_WORDS,
    NOT_REACHED,
    TICKED,
    UNTICKED,
    written_points,
)
from gpuclust.storage.schema import ListedBox
from gpuclust.tables.dates import parse_dates
from gpuclust.tables.numbers import finite, holds_numbers, is_missing, parse

NO_CODE = -1  # of a row with no category, or with no segment


class Categories(NamedTuple):
    """A column's categories: the commonest first, or a scale's from its lowest."""

    codes: Array  # for each row, its category's index or NO_CODE
    names: list[str]
    counts: Array


class _Coder:
    """Sorts cells into categories. Every stage asks for them, so it keeps its last answer.

    The codes are kept in the narrowest type, mostly a byte for each row.
    """

    def __init__(self) -> None:
        self._last: tuple[pl.Series, Categories] | None = None

    def categories_of(self, cells: pl.Series) -> Categories:
        if self._last is None or self._last[0] is not cells:
            self._last = (cells, _categories_of(cells))
        categories = self._last[1]
        return categories._replace(codes=categories.codes.astype(np.int32))


@dataclass(frozen=True)
class Column:
    """Cells, and how to read them. Numbers are not kept, since they would double the memory.

    Attributes:
        last_year: That of the hundred in which a saved model reads years of two digits.
        answers: A scale's answers, from the lowest.
        missing_codes: Cells that stand for no answer, such as -1, 9 or "Don't know".
        listed: For a tick box that has no column in the user's table, where it is listed.
        unreached_if_blank: For a tick box, the columns that are blank if it was not reached.
        label, unit: What the column and its unit are called in names, charts and tables.
    """

    cells: pl.Series
    kind: Kind
    decimal: str = "."
    date_order: str | None = None
    last_year: int | None = None
    answers: tuple[str, ...] = ()
    missing_codes: tuple[str | float, ...] = ()
    listed: ListedBox | None = None
    unreached_if_blank: tuple[str, ...] = ()
    label: str = ""
    unit: str = ""
    coder: _Coder = field(default_factory=_Coder, repr=False, compare=False)

    @property
    def name(self) -> str:
        return self.cells.name

    @property
    def title(self) -> str:
        """Its label, with its unit."""
        return f"{self.label} ({self.unit})" if self.unit else self.label

    @property
    def is_categorical(self) -> bool:
        """Whether its values have no order, so that it has shares but no average."""
        return self.kind in ("category", "tick")

    @property
    def scores(self) -> list[int]:
        """The number for each of a scale's answers: the one written in it, or its place from 1."""
        return written_points(self.answers) or list(range(1, len(self.answers) + 1))

    @property
    def is_worded(self) -> bool:
        """Whether a scale's answers are words, whose scores the respondents never saw."""
        return written_points(self.answers) is None

    def numbers(self) -> Array:
        """float64, with NaN where there is no value. Dates are days from 1970."""
        if self.kind == "scale":
            return np.array([*self.scores, np.nan])[self.categories().codes]  # NO_CODE picks NaN
        return self.without_missing_codes(self.written_numbers())

    def written_numbers(self) -> Array:
        """The numbers or dates in the cells, with the missing codes among them."""
        if self.kind == "date":
            dates = parse_dates(self.cells, self.date_order, self.last_year)
            values = dates.to_physical().cast(pl.Float64)
        elif self.cells.dtype == pl.String:
            values = parse(self.cells, self.decimal)
        else:
            values = finite(self.cells.cast(pl.Float64))
        return values.to_numpy()

    def without_missing_codes(self, numbers: Array) -> Array:
        for code in self.missing_codes:
            numbers = np.where(numbers == code, np.nan, numbers)
        return numbers

    def categories(self) -> Categories:
        """The categories, without the missing codes. A tick box has two, and a blank is No."""
        written = self.written_categories()
        if self.kind == "tick":
            return _as_ticks(written, no_answers=(*self.missing_codes, NOT_REACHED))
        if self.kind == "scale":
            return _recoded(written, written.names, list(self.answers))
        if not self.missing_codes:
            return written
        is_answer = positions_among(written.names, self.missing_codes) == NO_CODE
        return _recoded(written, written.names, list(compress(written.names, is_answer)))

    def written_categories(self) -> Categories:
        """Letter case and outer spaces do not count. The commonest spelling names a category."""
        return self.coder.categories_of(self.cells)

    def count_categories(self) -> dict[str, int]:
        """The rows of each of the `written_categories`."""
        _, names, counts = self.written_categories()
        return dict(zip(names, counts.tolist(), strict=True))


def _as_ticks(written: Categories, no_answers: Sequence[str | float]) -> Categories:
    is_answer = positions_among(written.names, no_answers) == NO_CODE
    is_tick = is_answer & (positions_among(written.names, NO_TICK_WORDS) == NO_CODE)
    renamed = np.select([is_tick, is_answer], [TICKED, UNTICKED], NOT_REACHED).tolist()
    answered = len(written.codes) - written.counts[~is_answer].sum()
    mostly_ticked = 2 * written.counts[is_tick].sum() > answered
    names = [TICKED, UNTICKED] if mostly_ticked else [UNTICKED, TICKED]
    return _recoded(written, renamed, names, blank=names.index(UNTICKED))


def _recoded(
    written: Categories, renamed: list[str], names: list[str], blank: int = NO_CODE
) -> Categories:
    """The categories `names`, given what each written category is called among them."""
    translation = np.array([*positions_among(renamed, names), blank], np.int32)
    codes = translation[written.codes]  # NO_CODE picks the last
    return Categories(codes, names, count_codes(codes, len(names)))


def _categories_of(cells: pl.Series) -> Categories:
    # Integers are quicker to count as they are.
    typed = (cells if cells.dtype.is_integer() else cells.cast(pl.String)).alias("typed")
    spellings = _spellings(typed)
    categories = (
        spellings.group_by("key")
        .agg(pl.first("name"), pl.sum("rows"))
        .sort("rows", "key", descending=[True, False])
        .with_row_index("code")
    )
    coded = spellings.join(categories, on="key")
    codes = typed.replace_strict(
        coded["typed"], coded["code"], default=NO_CODE, return_dtype=pl.Int32
    )
    return Categories(
        codes=codes.to_numpy().astype(np.min_scalar_type(NO_CODE - categories.height)),
        names=categories["name"].to_list(),
        counts=categories["rows"].to_numpy(),
    )


def _spellings(typed: pl.Series) -> pl.DataFrame:
    """Each distinct cell as `typed`, commonest first, with its `rows`, tidy `name` and `key`."""
    spellings = typed.drop_nulls().value_counts(name="rows")
    text = spellings["typed"].cast(pl.String)
    spellings = spellings.with_columns(name=tidy(text), key=category_keys(text))
    # Among numbers, NA is a missing value. Among words, it may be North America.
    is_gap = is_missing(text)
    if is_gap.any() and holds_numbers(text):
        spellings = spellings.filter(~is_gap)
    return spellings.drop_nulls().sort("rows", "name", descending=[True, False])


def tidy(cells: pl.Series) -> pl.Series:
    """Text without outer spaces or the `.0` that exports add to whole numbers; null if blank."""
    text = cells.cast(pl.String).str.strip_chars()
    if text.str.contains("[.,]0").any():  # seldom, and much quicker to ask than to replace
        text = text.str.replace(r"^(-?[0-9]+)[.,]00?$", "$1")
    return text.replace("", None)


def category_keys(cells: pl.Series) -> pl.Series:
    """What two spellings of one category have in common."""
    return tidy(cells).str.normalize("NFKC").str.to_lowercase()


def keys_of(answers: Sequence[str | float]) -> pl.Series:
    """The `category_keys` of a few answers."""
    return _keys_of_texts(tuple(map(str, answers)))


@lru_cache(maxsize=256)  # the questions of a survey share their answers
def _keys_of_texts(texts: tuple[str, ...]) -> pl.Series:
    return category_keys(pl.Series(texts, dtype=pl.String))


def positions_among(names: Sequence[str], answers: Sequence[str | float]) -> Array:
    """Where each name is among the answers, in any spelling, or NO_CODE."""
    position_of = {key: position for position, key in enumerate(keys_of(answers))}
    return np.array([position_of.get(key, NO_CODE) for key in keys_of(names)], np.int32)


def count_codes(codes: Array, distinct: int) -> Array:
    """How often each code from 0 to `distinct - 1` occurs. NO_CODE is not counted."""
    return np.bincount(codes + 1, minlength=distinct + 1)[1:]


def without_nan(numbers: Array) -> Array:
    """The numbers that are not missing."""
    return numbers[~np.isnan(numbers)]
