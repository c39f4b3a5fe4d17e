"""The currencies that may stand beside a number, and whether two spellings mean the same one."""

import re
from collections.abc import Mapping

import polars as pl

from gpuclust.tables.headings import says

# Any letters would turn identifiers such as C1001 into numbers, so the currencies are listed.
_SPELLINGS = {
    "USD": "$ US$ 美元 美金",
    "EUR": "€ 欧元 歐元",
    "GBP": "£ 英镑 英鎊",
    "JPY": "¥ JP¥ 円 日元 日圓 日圆",
    "CNY": "¥ CN¥ RMB 元 圆 块 人民币 人民幣",
    "HKD": "HK$ 元 圓 港元 港幣 港币",
    "TWD": "NT$ NTD 元 圓 塊 台幣 新台幣 新臺幣",
    "MOP": "MOP$ 澳門元",
    "KRW": "₩ 원",
    "INR": "₹ Rs ₨",
    "CAD": "C$ CA$",
    "AUD": "A$ AU$",
    "NZD": "NZ$",
    "SGD": "S$",
    "MXN": "MX$",
    "BRL": "R$",
    "CHF": "Fr.",
    "SEK": "kr",
    "NOK": "kr",
    "DKK": "kr",
    "PLN": "zł",
    "CZK": "Kč",
    "HUF": "Ft",
    "RUB": "₽",
    "TRY": "₺",
    "THB": "฿",
    "PHP": "₱",
    "VND": "₫",
    "ILS": "₪",
    "MYR": "",
    "IDR": "",
    "ZAR": "",
    "AED": "",
}
_WORDS = {word for code, others in _SPELLINGS.items() for word in (code, *others.split())}
_LONGEST_FIRST = sorted(_WORDS | {"kr.", "Rs."}, key=lambda word: (-len(word), word))

# For Polars. It takes any currency's sign, too.
CURRENCY = "|".join([*map(re.escape, _LONGEST_FIRST), r"\p{Sc}"])
CODE = "|".join(_SPELLINGS)

_HEADS_CURRENCIES = re.compile(r"^(currency|curr|ccy)( code)?$|^(币种|币别|货币)$")


def currencies_in(amounts: pl.Series) -> pl.Series:
    """Each amount's currency as it is spelled, or null. That of "$12 CAD" is CAD."""
    text = amounts.str.normalize("NFKC")
    return text.str.extract(CODE, 0).fill_null(text.str.extract(CURRENCY, 0))


def first_currency(amounts: pl.Series) -> str | None:
    """The currency of the first of these amounts that has one."""
    found = currencies_in(amounts).drop_nulls()
    return str(found[0]) if len(found) else None


def check_one_currency(column: str, examples: Mapping[str, str]) -> None:
    """Refuse a column whose currencies, each given with a cell that has it, cannot all be one."""
    if len(examples) < 2 or set.intersection(*map(_meanings, examples)):
        return
    listed = ", ".join(f"{currency} ({cell[:40]!r})" for currency, cell in examples.items())
    raise ValueError(
        f"Column {column!r} has amounts in more than one currency: {listed}. They cannot be "
        "compared as they are. Convert them to one currency, or leave the column out."
    )


def check_same_currency(column: str, fitted: str | None, found: str | None) -> None:
    """Refuse a new table's column if it names another currency than the model's own did."""
    if fitted and found and _meanings(fitted).isdisjoint(_meanings(found)):
        raise ValueError(
            f"Column {column!r} has amounts in {found}, but the model was made from amounts in "
            f"{fitted}. Convert them, or leave the currency off if it is the same one."
        )


def notes_on_currency_columns(table: pl.DataFrame) -> list[str]:
    """Point out a column of currencies that has several. Its amounts may be converted already."""
    notes = []
    for name in table.select(pl.col(pl.String, pl.Categorical)).columns:
        if not says(_HEADS_CURRENCIES, name):
            continue
        cells = table[name].unique().cast(pl.String)
        spellings = currencies_in(cells).drop_nulls().unique().sort()
        if len(spellings) > 1 and not set.intersection(*map(_meanings, spellings)):
            notes.append(
                f"Column {name!r} names several currencies ({', '.join(spellings)}). Amounts are "
                "compared as they stand, so convert any that are in these to one currency."
            )
    return notes


def _meanings(spelling: str) -> set[str]:
    """The codes of the currencies that are written so."""
    forms = {spelling, spelling.removesuffix(".")}
    codes = {code for code, others in _SPELLINGS.items() if forms & {code, *others.split()}}
    return codes or {spelling}
