"""Choosing how each of a log's other columns is summed up by customer.

A column that stays the same for a customer, such as a country, keeps its latest cell. One that
changes from purchase to purchase must take in them all: amounts are summed, rates are averaged, and
categories become shares of the spend.
"""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

import polars as pl

from gpuclust.segmentation.options import MOST_CATEGORIES
from gpuclust.segmentation.reading import headings
from gpuclust.segmentation.reading.answers import NO_WORDS, YES_WORDS
from gpuclust.segmentation.reading.columns import Column, category_keys
from gpuclust.segmentation.reading.invoices import lines_of_some_customers
from gpuclust.segmentation.reading.reader import ColumnReader
from gpuclust.segmentation.reading.transactions import Log
from gpuclust.storage.schema import How, Summary
from gpuclust.tables.headings import folded, says
from gpuclust.tables.table import unique_names, unused_names
from gpuclust.tables.text import count

_ADDS_UP = re.compile(
    r"\b(profit|cost|cogs|tax|vat|shipping|freight|fee|tip|commission|quantity|qty|unit|item"
    r"|gewinn|menge)s?\b|利润|毛利|成本|运费|数量|税额"
)
_OF_THE_CUSTOMER = re.compile(r"\b(total|lifetime|annual|yearly|monthly|limit|ytd)\b|累计|总")
_DOES_NOT_ADD_UP = re.compile(
    r"price\b|\b(rate|ratio|percent|percentage|pct|per|rating|score|stars|satisfaction|nps|age"
    r"|average|avg|mean|balance|income|salary|limit|tenure|days|cumulative|running|lifetime|ytd"
    r"|temperature|preis|unit (cost|margin|profit))\b|[率价]|评分|年龄|余额|累计"
)
# Whole numbers under these names stand for a place or a kind.
_CODED = re.compile(
    r"\b(store|shop|branch|outlet|warehouse|till|department|dept|brand|level|tier|size|method)$"
    r"|(门店|分店|等级|尺码|方式)$"
)

_FEW_NUMBERS = 30
_GROWS_WITH_AMOUNT = 0.3  # the rank correlation from which they are an amount all the same
_CONSTANT_SHARE = 0.9  # of the customers, or invoices, that could show a column to change
_FEWEST_INVOICES = 10  # with several lines, to tell that a column repeats the invoice's total
_MOST_SHARES = 10  # the categories of a column that is broken down without being asked for


@dataclass(frozen=True)
class Requests:
    """What the options say about a log's columns.

    Attributes:
        given: How to summarise a column, where that is set outright.
        options_of: For each column that options name, those options.
    """

    given: Mapping[str, How]
    options_of: Mapping[str, Collection[str]]


def choose_summaries(
    reader: ColumnReader, log: Log, names: list[str], requests: Requests, taken: list[str]
) -> list[Summary]:
    """A summary for each of these columns. None of the new names is among those `taken`."""
    lines = lines_of_some_customers(log.lines) if names else log.lines
    taken = list(taken)
    summaries = []
    for name in names:
        options = requests.options_of.get(name, ())
        how = requests.given.get(name)
        if "ignore" in options:
            how = "omit"
        elif how is None or (how == "omit" and options) or (how == "mean" and "value" in options):
            how = _default_how(reader, name, lines, options)
        categories = _categories_to_count(reader.column(name, "category"), how)
        new_names = unused_names(taken, _new_names(name, how, categories))
        taken += new_names
        summaries.append(Summary(column=name, how=how, names=new_names, categories=categories))
    return summaries


def _default_how(
    reader: ColumnReader, name: str, lines: pl.DataFrame, options: Collection[str]
) -> How:
    column = reader.column(name, "category")
    if column.cells.dtype.is_nested() or column.cells.dtype in (pl.Binary, pl.Object, pl.Duration):
        return "omit"
    verdict = reader.verdicts[name]
    cells = category_keys(column.cells.gather(lines["row"]))
    filled = lines.with_columns(cell=cells).drop_nulls("cell")
    is_code = "categories" in options or says(headings.CODES, name) or says(headings.CALENDAR, name)
    is_code |= says(_CODED, name) and not cells.str.contains("[.,]").any()
    is_flag = _is_flag(cells.drop_nulls().unique().to_list()) and not says(_ADDS_UP, name)
    if "id" in options or "weights" in options:
        return "last"
    if "value" in options or (verdict.is_measurement and not is_code and not is_flag):
        return _how_of_numbers(reader, name, filled, options)

    if is_flag and filled["cell"].n_unique() == 1:  # "Yes", and blank for no
        filled = lines.with_columns(cell=cells.fill_null(""))
    if _describes_customer(filled):
        return "last"
    if verdict.meaning in ("date", "time"):
        return "last" if options else "omit"
    if is_flag and ("outcome" in options or says(headings.OUTCOME, name)):
        return "ever"
    if options:
        return "shares"
    has_few = filled["cell"].n_unique() <= _MOST_SHARES and not says(headings.CALENDAR, name)
    return "shares" if has_few and len(column.count_categories()) <= _MOST_SHARES else "omit"


def _how_of_numbers(
    reader: ColumnReader, name: str, filled: pl.DataFrame, options: Collection[str]
) -> How:
    try:
        column = reader.column(name, "number")
        cells = column.cells.gather(filled["row"])
        numbers = pl.Series(replace(column, cells=cells).numbers(), nan_to_null=True)
    except ValueError as ambiguity:
        if options:
            raise
        reader.notes.append(f"{ambiguity} Until then it is not used.")
        return "omit"
    filled = filled.with_columns(cell=numbers).drop_nulls("cell")

    is_fraction = numbers.is_between(0, 1).all() and numbers.is_between(0, 1, "none").any()
    is_percentage = "%" in name or cells.cast(pl.String).str.contains("%", literal=True).any()
    is_rate = is_fraction or is_percentage or says(_DOES_NOT_ADD_UP, name)
    adds_up = says(_ADDS_UP, name) and not says(_OF_THE_CUSTOMER, name) and not is_rate
    # Where each customer always pays the same, a steady profit looks like an attribute.
    adds_up |= "value" in options and not is_rate and _witnesses(filled, "amount").is_empty()
    if not adds_up and _describes_customer(filled):
        return "last"
    if is_rate and "value" not in options:
        return "mean"
    if _repeats_invoice_total(filled):
        return "sum_by_invoice"
    is_amount = "value" in options or says(_ADDS_UP, name) or says(headings.AMOUNT, name)
    if not is_amount and _is_unlike_amount(filled):
        return "mean"
    if name in reader.table.merged and not options:
        reader.notes.append(f"{name} is not summed, since its merged cells would count repeatedly.")
        return "omit"
    return "sum"


def _is_unlike_amount(filled: pl.DataFrame) -> bool:
    """Whether the cells are a few whole numbers that do not grow with the lines' amounts.

    The sum of a delivery time or a percentage off would only tell how often a customer bought.
    """
    sizes = filled.filter(pl.col("cell") != 0).select(pl.col("cell", "amount").abs())
    distinct = sizes["cell"].unique()
    if not 1 < len(distinct) <= _FEW_NUMBERS or (distinct != distinct.round()).any():
        return False
    correlation = sizes.select(pl.corr("cell", "amount", method="spearman")).item()
    return bool(correlation < _GROWS_WITH_AMOUNT)


def _witnesses(filled: pl.DataFrame, differing: str) -> pl.DataFrame:
    """The customers whose lines differ in a column, with a `cell` and the number `distinct`."""
    customers = filled.group_by("customer").agg(
        pl.first("cell"), distinct=pl.n_unique("cell"), differs=pl.n_unique(differing) > 1
    )
    return customers.filter(pl.col("differs") | (pl.col("distinct") > 1))


def _describes_customer(filled: pl.DataFrame) -> bool:
    """Whether the cells stay the same for customers who bought on several days.

    Those who always have the commonest cell prove nothing: a rare discount is 0 for most.
    """
    customers = _witnesses(filled, "day")
    is_constant = customers["distinct"] == 1
    if is_constant.all():
        return True
    commonest = filled["cell"].mode().min()
    telling = is_constant.filter(~is_constant | (customers["cell"] != commonest))
    return telling.sum() >= _CONSTANT_SHARE * len(telling)


def _repeats_invoice_total(filled: pl.DataFrame) -> bool:
    """Whether each line shows its whole invoice's figure, as exports do with shipping."""
    invoices = (
        filled.filter(pl.col("invoice").is_not_null() & (pl.col("cell") != 0))
        .group_by("customer", "invoice", "day")
        .agg(pl.first("cell"), distinct=pl.n_unique("cell"), amounts=pl.n_unique("amount"))
        .filter(pl.col("amounts") > 1)
    )
    if invoices.height < _FEWEST_INVOICES or (invoices["cell"] == 1).all():
        return False  # a quantity may well be 1 on every line
    return bool((invoices["distinct"] == 1).all())


def _is_flag(keys: list[str]) -> bool:
    """Whether these distinct cells are a yes, or a yes and a no."""
    others = [key for key in keys if key not in NO_WORDS]
    return len(keys) <= 2 and len(others) == 1 and others[0] in YES_WORDS


def _categories_to_count(column: Column, how: How) -> list[str]:
    """Of a yes and a no, the yes says it all."""
    if how not in ("shares", "ever"):
        return []
    names = list(column.count_categories())
    if _is_flag(list(map(folded, names))):
        return [name for name in names if folded(name) in YES_WORDS]
    if how == "ever":
        raise ValueError(f'Column {column.name!r} does not hold yes and no, so it has no "ever".')
    if not 0 < len(names) <= MOST_CATEGORIES:
        raise ValueError(
            f"Column {column.name!r} differs among a customer's purchases, and has "
            f"{count(len(names), 'value')}. Spend can be shared among 1 to {MOST_CATEGORIES}."
        )
    return names


def _new_names(name: str, how: How, categories: list[str]) -> list[str]:
    if how == "omit":
        return []
    if how == "shares":
        return unique_names(f"{name}: {category} share" for category in categories)
    return [name]
