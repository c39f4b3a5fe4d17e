"""Numbers as people write them: decimal commas, digit groups, currency signs, percentages."""

import polars as pl

MISSING = ("", "-", "--", "?", ".", "na", "n/a", "#n/a", "nan", "null", "none")

_SAMPLE_CELLS = 1000
_GROUP_MARKS = {".": "[,' \u2019]", ",": "[.' \u2019]"}
# Any letters would turn identifiers such as C1001 into numbers, so the currencies are listed.
_CURRENCY_WORDS = (
    "USD|EUR|GBP|CHF|JPY|CNY|RMB|INR|CAD|AUD|NZD|HKD|SGD|SEK|NOK|DKK|PLN|CZK|HUF|BRL|MXN|ZAR|KRW"
    r"|RUB|TRY|AED|kr\.?|Rs\.?|Fr\.|zł|Kč|Ft|元|円|원"
)
_CURRENCY = rf"\s*(?:(?:US|CA|AU|NZ|HK|MX|CN|JP|NT|[ACRS])?\p{{Sc}}|{_CURRENCY_WORDS})\s*"


def parse(cells: pl.Series, decimal: str) -> pl.Series:
    """Read text as float64, with null for whatever is not a finite number."""
    # A plain cast settles most cells at once; only the others meet the patterns.
    if decimal == ".":
        values = cells.cast(pl.Float64, strict=False)
    else:
        values = cells.str.replace_many([",", "."], [".", "!"]).cast(pl.Float64, strict=False)
    if values.null_count() > cells.null_count():
        others = (values.is_null() & cells.is_not_null()).arg_true()
        values = values.scatter(others, _parse_formatted(cells.gather(others), decimal))
    return finite(values)


def finite(values: pl.Series) -> pl.Series:
    """Floats with null in place of NaN and infinity."""
    good = values.is_finite()
    return values if good.all() else values.set(~good.fill_null(False), None)


def _parse_formatted(cells: pl.Series, decimal: str) -> pl.Series:
    text = (
        cells.str.normalize("NFKC")
        .str.replace("\u2212", "-", literal=True)
        .str.replace(_CURRENCY, "")
        .str.strip_chars()
    )
    text = text.str.replace(r"^\((.+)\)$", "-$1").str.replace(r"^([0-9].*)-$", "-$1")
    percent = text.str.ends_with("%")
    text = text.str.replace(r"\s*%$", "")
    group = _GROUP_MARKS[decimal]
    whole = rf"(?:[0-9]*|[1-9][0-9]{{0,2}}(?:{group}[0-9]{{2,3}})*{group}[0-9]{{3}})"
    valid = text.str.contains(rf"^[+-]?{whole}(?:[{decimal}][0-9]*)?(?:[eE][+-]?[0-9]+)?$")
    plain = text.str.replace_all(group, "").str.replace(decimal, ".", literal=True)
    values = plain.cast(pl.Float64, strict=False).set(~valid, None)
    return (values / 100).zip_with(percent, values)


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
    sample = spread(cells.drop_nulls())
    if sample.cast(pl.Float64, strict=False).is_finite().sum() * 2 > len(sample):
        return True
    values = spread(cells.filter(~is_missing(cells)))
    return len(values) > 0 and is_number(values).sum() * 2 >= len(values)


def decimal_marks(
    columns: pl.DataFrame, separator: str, neighbours: pl.DataFrame, fallback: str | None = None
) -> dict[str, str]:
    """The decimal mark of each text column: by its own cells, its neighbours' or the fallback.

    Raises:
        ValueError: Where cells such as 1,200 could mean two numbers and nothing settles it.
    """
    marks = {}
    shown: set[str | None] | None = None
    for cells in columns.select(pl.col(pl.String)):
        marked = _marked(cells)
        mark = _evident_mark(marked)
        if mark is None and len(marked):
            if shown is None:
                text = neighbours.select(pl.col(pl.String))
                numeric = filter(holds_numbers, text)
                shown = set(map(evident_mark, numeric)) - {None}
            if len(shown) == 1:
                (mark,) = shown
            elif fallback:
                mark = fallback
            else:
                # Spreadsheets that group digits with points export with semicolons or tabs.
                _require_decimal_point(cells, marked, suspect=separator in ";\t" or bool(shown))
        marks[cells.name] = mark or "."
    return marks


def evident_mark(cells: pl.Series) -> str | None:
    """The decimal mark that makes numbers of more of these text cells than the other does."""
    return _evident_mark(_marked(cells))


def spread(cells: pl.Series) -> pl.Series:
    """An even sample of up to 1,000 cells."""
    return cells.gather_every(len(cells) // _SAMPLE_CELLS + 1)


def _marked(cells: pl.Series) -> pl.Series:
    """A sample of the cells with a point or a comma. Where they are rare, it searches them all."""
    sample = spread(cells)
    marked = sample.filter(sample.str.contains("[.,]"))
    if 2 * len(marked) > len(sample):
        return marked
    return spread(cells.filter(cells.str.contains("[.,]")))


def _evident_mark(marked: pl.Series) -> str | None:
    if marked.is_empty():
        return None
    if marked.str.contains(r"^-?[0-9]*\.[0-9]+$").all():
        # Most files hold only such cells, of which just those like 1.234 can be read another way.
        return None if marked.str.contains(r"^-?[1-9][0-9]{0,2}\.[0-9]{3}$").all() else "."
    lead = parse(marked, ".").count() - parse(marked, ",").count()
    return None if lead == 0 else "." if lead > 0 else ","


def _require_decimal_point(cells: pl.Series, marked: pl.Series, suspect: bool) -> None:
    """Let 1.234 pass as a decimal, unless the file hints that it may be a thousand and more."""
    point, comma = parse(marked, "."), parse(marked, ",")
    twofold = marked.filter(point != comma)
    if twofold.is_empty():
        return
    # A program that pads 1.23 to 1.230 would also write 567 as 567.000.
    padded = twofold.str.ends_with("0").any() and cells.str.contains(r"^\s*[0-9]+\s*$").any()
    if suspect or padded or twofold.str.contains(",", literal=True).any():
        first = twofold.head(1)
        raise ValueError(
            f"In column {cells.name!r}, {first[0]!r} could mean {parse(first, '.')[0]:g} or "
            f"{parse(first, ',')[0]:g}. Pass --decimal point for the first, or --decimal comma "
            "for the second."
        )
