"""The currencies that may stand beside a number, and whether two spellings mean the same one."""

import re
from collections.abc import Mapping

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


def check_one_currency(column: str, examples: Mapping[str, str]) -> None:
    """Refuse a column whose currencies, each given with a cell that has it, cannot all be one."""
    if len(examples) < 2 or set.intersection(*map(_meanings, examples)):
        return
    listed = ", ".join(f"{currency} ({cell[:40]!r})" for currency, cell in examples.items())
    raise ValueError(
        f"Column {column!r} has amounts in more than one currency: {listed}. They cannot be "
        "compared as they are. Convert them to one currency, or leave the column out."
    )


def _meanings(spelling: str) -> set[str]:
    """The codes of the currencies that are written so."""
    forms = {spelling, spelling.removesuffix(".")}
    codes = {code for code, others in _SPELLINGS.items() if forms & {code, *others.split()}}
    return codes or {spelling}
