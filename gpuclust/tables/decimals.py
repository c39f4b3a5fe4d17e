"""Whether a column's decimal mark is a point or a comma. 1,200 can be read in both ways."""

import polars as pl

from gpuclust.tables.arguments import setting
from gpuclust.tables.numbers import even_sample, holds_numbers, parse_each

_HAS_MARK = "[.,]"
_PLAIN_DECIMAL = r"^-?[0-9]*\.[0-9]+$"
_COULD_BE_THOUSANDS = r"^-?[1-9][0-9]{0,2}\.[0-9]{3}$"


def decimal_marks(
    columns: pl.DataFrame, separator: str, neighbours: pl.DataFrame, fallback: str | None = None
) -> dict[str, str]:
    """The decimal mark of each text column: by its own cells, its neighbours' or the fallback.

    Raises:
        ValueError: Where cells such as 1,200 could mean two numbers and nothing settles it.
    """
    marks = {}
    neighbours_marks: set[str] | None = None  # found when first needed, since few tables do
    for cells in columns.select(pl.col(pl.String)):
        marked = _marked_cells(cells)
        mark = _mark_of(marked)
        if mark is None and len(marked):
            if neighbours_marks is None:
                neighbours_marks = evident_marks(neighbours)
            if len(neighbours_marks) == 1:
                (mark,) = neighbours_marks
            elif fallback:
                mark = fallback
            else:
                # Spreadsheets that group digits with points export with semicolons or tabs.
                may_use_commas = separator in ";\t" or bool(neighbours_marks)
                _refuse_ambiguous(cells, marked, may_use_commas)
        marks[cells.name] = mark or "."
    return marks


def evident_mark(cells: pl.Series) -> str | None:
    """The decimal mark that makes numbers of more of these text cells than the other does."""
    return _mark_of(_marked_cells(cells))


def evident_marks(table: pl.DataFrame) -> set[str]:
    """The decimal marks that are evident in any text column of numbers."""
    text_columns = table.select(pl.col(pl.String))
    marks = [evident_mark(cells) for cells in text_columns if holds_numbers(cells)]
    return {mark for mark in marks if mark is not None}


def _marked_cells(cells: pl.Series) -> pl.Series:
    """A sample of the cells with a point or a comma. Where they are rare, it searches them all."""
    sample = even_sample(cells)
    marked = sample.filter(sample.str.contains(_HAS_MARK))
    if 2 * len(marked) > len(sample):
        return marked
    return even_sample(cells.filter(cells.str.contains(_HAS_MARK)))


def _mark_of(marked: pl.Series) -> str | None:
    if marked.is_empty():
        return None
    if marked.str.contains(_PLAIN_DECIMAL).all():
        # Most files hold only such cells, of which just those like 1.234 can be read another way.
        return None if marked.str.contains(_COULD_BE_THOUSANDS).all() else "."
    numbers_with_point = parse_each(marked, ".").count()
    numbers_with_comma = parse_each(marked, ",").count()
    if numbers_with_point == numbers_with_comma:
        return None
    return "." if numbers_with_point > numbers_with_comma else ","


def _refuse_ambiguous(cells: pl.Series, marked: pl.Series, may_use_commas: bool) -> None:
    """Let 1.234 pass as a decimal, unless the file hints that it may be a thousand and more."""
    ambiguous = marked.filter(parse_each(marked, ".") != parse_each(marked, ","))
    if ambiguous.is_empty():
        return
    # A program that pads 1.23 to 1.230 would also write 567 as 567.000.
    is_unevenly_padded = (
        ambiguous.str.ends_with("0").any() and cells.str.contains(r"^\s*[0-9]+\s*$").any()
    )
    if may_use_commas or is_unevenly_padded or ambiguous.str.contains(",", literal=True).any():
        example = ambiguous.head(1)
        by_point, by_comma = (parse_each(example, mark)[0] for mark in ".,")
        raise ValueError(
            f"In column {cells.name!r}, {example[0]!r} could mean {by_point:g} or {by_comma:g}. "
            f"Pass {setting(decimal='.')} for the first, or {setting(decimal=',')} for the second."
        )
