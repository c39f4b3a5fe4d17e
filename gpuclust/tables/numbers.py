"""Numbers as people write them: decimal commas, digit groups, currencies, percentages, 萬."""

import polars as pl

from gpuclust.tables.currencies import CODE, CURRENCY, check_one_currency, currencies_in
from gpuclust.tables.myriads import UNIT, value_with_units

MISSING = ("", "-", "--", "?", ".", "na", "n/a", "#n/a", "nan", "null", "none")

_SAMPLE_CELLS = 1000
# For each decimal mark, what may stand between groups of digits.
_GROUP_MARKS = {".": "[,' \u2019]", ",": "[.' \u2019]"}
_MINUS_SIGN = "\u2212"


def parse(cells: pl.Series, decimal: str) -> pl.Series:
    """Read a column of text as float64, with null for whatever is not a finite number.

    Raises:
        ValueError: The numbers are in more than one currency.
    """
    values, formatted = _parse(cells, decimal)
    if formatted.is_empty():
        return values
    amounts = cells.gather(formatted).filter(values.gather(formatted).is_not_null())
    currencies = currencies_in(amounts)
    is_example = currencies.is_first_distinct() & currencies.is_not_null()
    examples = zip(currencies.filter(is_example), amounts.filter(is_example), strict=True)
    check_one_currency(cells.name, dict(examples))
    return values


def parse_each(cells: pl.Series, decimal: str) -> pl.Series:
    """Like `parse`, for cells that are only looked at, and so need not share a currency."""
    values, _ = _parse(cells, decimal)
    return values


def _parse(cells: pl.Series, decimal: str) -> tuple[pl.Series, pl.Series]:
    """The numbers, and the indices of the cells that are more than plain digits."""
    # A plain cast settles most cells at once; only the others meet the patterns.
    plain = cells
    if decimal != ".":
        # Here a point groups digits, so it is swapped for something that the cast refuses.
        plain = cells.str.replace_many([",", "."], [".", "!"])
    values = plain.cast(pl.Float64, strict=False)
    formatted = (values.is_null() & cells.is_not_null()).arg_true()
    formatted = formatted.filter(cells.gather(formatted).str.contains(r"\d"))
    if len(formatted):
        values = values.scatter(formatted, _parse_formatted(cells.gather(formatted), decimal))
    return finite(values), formatted


def finite(values: pl.Series) -> pl.Series:
    """Floats with null in place of NaN and infinity."""
    is_finite = values.is_finite()
    if is_finite.all():
        return values
    return values.set(~is_finite.fill_null(False), None)


def _parse_formatted(cells: pl.Series, decimal: str) -> pl.Series:
    text = (
        cells.str.normalize("NFKC")
        .str.replace(_MINUS_SIGN, "-", literal=True)
        .str.replace(rf"\s*(?:{CURRENCY})\s*", "")
        .str.replace(rf"(?:{CODE}|元)\s*$", "")  # as in $12 CAD and 人民币12元
        .str.strip_chars()
    )
    # Accountants write -12 as (12) or as 12-.
    text = text.str.replace(r"^\((.+)\)$", "-$1").str.replace(r"^([0-9].*)-$", "-$1")
    is_percentage = text.str.ends_with("%")
    text = text.str.replace(r"\s*%$", "")

    # Each number between units must be well formed.
    number = _number_pattern(decimal)
    is_valid = text.str.contains(rf"^[+-]?{number}(?:\s*{UNIT}\s*零?{number})*$")
    plain = text.str.replace_all(_GROUP_MARKS[decimal], "").str.replace_all(
        decimal, ".", literal=True
    )
    values = plain.cast(pl.Float64, strict=False)
    with_units = (is_valid & values.is_null() & text.str.contains(UNIT)).arg_true()
    if len(with_units):
        values = values.scatter(with_units, _parse_units(plain.gather(with_units)))
    values = values.set(~is_valid, None)
    return (values / 100).zip_with(is_percentage, values)


def _parse_units(plain: pl.Series) -> pl.Series:
    """Such amounts are round, and repeat, so each spelling is read once."""
    spellings = plain.unique()
    values = pl.Series([value_with_units(text) for text in spellings], dtype=pl.Float64)
    return plain.replace_strict(spellings, values, return_dtype=pl.Float64)


def _number_pattern(decimal: str) -> str:
    """An unsigned number. Inner groups may have two digits, as in India's 12,34,567."""
    mark = _GROUP_MARKS[decimal]
    grouped = rf"[1-9][0-9]{{0,2}}(?:{mark}[0-9]{{2,3}})*{mark}[0-9]{{3}}"
    fraction = rf"[{decimal}][0-9]*"
    exponent = r"[eE][+-]?[0-9]+"
    return rf"(?:[0-9]*|{grouped})(?:{fraction})?(?:{exponent})?"


def is_missing(cells: pl.Series) -> pl.Series:
    """Which text cells are empty, or say that they have no value."""
    return cells.str.strip_chars().str.to_lowercase().is_in(MISSING).fill_null(True)


def are_missing(cells: pl.Series) -> pl.Series:
    """`is_missing`, for cells of any type."""
    if cells.dtype == pl.String:
        return is_missing(cells)
    return cells.is_null() | cells.is_nan() if cells.dtype.is_float() else cells.is_null()


def is_number(cells: pl.Series) -> pl.Series:
    """Which text cells are numbers with either decimal mark."""
    by_point = parse_each(cells, ".").is_not_null()
    # Without a comma or a point, the two readings are the same.
    if not cells.filter(~by_point).str.contains("[.,]").any():
        return by_point
    return by_point | parse_each(cells, ",").is_not_null()


def holds_numbers(cells: pl.Series) -> bool:
    """Whether at least half of a column's values are numbers, judged on an even sample."""
    if cells.dtype != pl.String:
        return cells.dtype.is_numeric()
    sample = even_sample(cells.drop_nulls())
    plain_numbers = sample.cast(pl.Float64, strict=False).is_finite().sum()
    if 2 * plain_numbers > len(sample):
        return True  # the usual case, which needs no pass over the column
    values = sample.filter(~is_missing(sample))
    if 2 * len(values) <= len(sample):  # too few are left to judge by
        values = even_sample(cells.filter(~is_missing(cells)))
    return len(values) > 0 and 2 * is_number(values).sum() >= len(values)


def even_sample(cells: pl.Series) -> pl.Series:
    """Up to 1,000 cells, at equal steps through the column."""
    return cells.gather_every(len(cells) // _SAMPLE_CELLS + 1)
