"""Numbers as people write them: decimal commas, digit groups, currency signs, percentages."""

import polars as pl

MISSING = ("", "-", "--", "?", ".", "na", "n/a", "#n/a", "nan", "null", "none")

_SAMPLE_CELLS = 1000
# For each decimal mark, what may stand between groups of digits.
_GROUP_MARKS = {".": "[,' \u2019]", ",": "[.' \u2019]"}
# Any letters would turn identifiers such as C1001 into numbers, so the currencies are listed.
_CURRENCY_WORDS = (
    "USD|EUR|GBP|CHF|JPY|CNY|RMB|INR|CAD|AUD|NZD|HKD|SGD|SEK|NOK|DKK|PLN|CZK|HUF|BRL|MXN|ZAR|KRW"
    r"|RUB|TRY|AED|kr\.?|Rs\.?|Fr\.|zł|Kč|Ft|元|円|원"
)
_CURRENCY = rf"\s*(?:(?:US|CA|AU|NZ|HK|MX|CN|JP|NT|[ACRS])?\p{{Sc}}|{_CURRENCY_WORDS})\s*"
_MINUS_SIGN = "\u2212"


def parse(cells: pl.Series, decimal: str) -> pl.Series:
    """Read text as float64, with null for whatever is not a finite number."""
    # A plain cast settles most cells at once; only the others meet the patterns.
    plain = cells
    if decimal != ".":
        # Here a point groups digits, so it is swapped for something that the cast refuses.
        plain = cells.str.replace_many([",", "."], [".", "!"])
    values = plain.cast(pl.Float64, strict=False)
    if values.null_count() > cells.null_count():
        formatted = (values.is_null() & cells.is_not_null()).arg_true()
        values = values.scatter(formatted, _parse_formatted(cells.gather(formatted), decimal))
    return finite(values)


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
        .str.replace(_CURRENCY, "")
        .str.strip_chars()
    )
    # Accountants write -12 as (12) or as 12-.
    text = text.str.replace(r"^\((.+)\)$", "-$1").str.replace(r"^([0-9].*)-$", "-$1")
    is_percentage = text.str.ends_with("%")
    text = text.str.replace(r"\s*%$", "")

    is_valid = text.str.contains(_number_pattern(decimal))
    plain = text.str.replace_all(_GROUP_MARKS[decimal], "").str.replace(decimal, ".", literal=True)
    values = plain.cast(pl.Float64, strict=False).set(~is_valid, None)
    return (values / 100).zip_with(is_percentage, values)


def _number_pattern(decimal: str) -> str:
    """A well-formed number. Inner groups may have two digits, as in India's 12,34,567."""
    mark = _GROUP_MARKS[decimal]
    grouped = rf"[1-9][0-9]{{0,2}}(?:{mark}[0-9]{{2,3}})*{mark}[0-9]{{3}}"
    fraction = rf"[{decimal}][0-9]*"
    exponent = r"[eE][+-]?[0-9]+"
    return rf"^[+-]?(?:[0-9]*|{grouped})(?:{fraction})?(?:{exponent})?$"


def is_missing(cells: pl.Series) -> pl.Series:
    """Which text cells are empty, or say that they have no value."""
    return cells.str.strip_chars().str.to_lowercase().is_in(MISSING).fill_null(True)


def is_number(cells: pl.Series) -> pl.Series:
    """Which text cells are numbers with either decimal mark."""
    return parse(cells, ".").is_not_null() | parse(cells, ",").is_not_null()


def holds_numbers(cells: pl.Series) -> bool:
    """Whether at least half of a column's values are numbers, judged on an even sample."""
    if cells.dtype != pl.String:
        return cells.dtype.is_numeric()
    sample = even_sample(cells.drop_nulls())
    plain_numbers = sample.cast(pl.Float64, strict=False).is_finite().sum()
    if 2 * plain_numbers > len(sample):
        return True  # the usual case, which needs no pass over the column
    values = even_sample(cells.filter(~is_missing(cells)))
    return len(values) > 0 and 2 * is_number(values).sum() >= len(values)


def even_sample(cells: pl.Series) -> pl.Series:
    """Up to 1,000 cells, at equal steps through the column."""
    return cells.gather_every(len(cells) // _SAMPLE_CELLS + 1)
