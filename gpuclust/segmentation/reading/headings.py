"""What a column's name suggests of its role. Patterns are written as in `tables.headings`."""

import re
from collections.abc import Iterable

from gpuclust.tables.headings import CUSTOMER as CUSTOMER
from gpuclust.tables.headings import says as says

INVOICE = re.compile(
    r"^(invoice|order|receipt|transaction|basket|bill)( ?(id|no|nr|num|number))?$"
    r"|^(订单|发票) ?(id|编号|号)$"
)
AMOUNT = re.compile(r"\b(amount|revenue|sales|total|value|spend|spent|betrag|umsatz)\b|金额")
QUANTITY = re.compile(r"\b(quantity|qty|units|menge)\b|数量")
PRICE = re.compile(r"price\b|\bpreis\b|单价")
OUTCOME = re.compile(
    r"^(is |has )?(y|target|label|outcome|response|responded|exited|attrition|converted"
    r"|conversion|cancell?ed|renewed|retained|subscribed)( flag)?$|\bchurn(ed)?\b|流失|响应"
)
CODES = re.compile(
    r"\b(channel|region|type|class|category|group|status|gender|sex|country|state|branch|plan"
    r"|code)$|(渠道|地区|类型|类别|性别)$"
)
CALENDAR = re.compile(r"^(day|month|year|week|weekday|hour|quarter|day of (week|month))$|timestamp")
PLACE = re.compile(r"^(lat|latitude|lon|lng|longitude)$")

_NOT_MONEY = re.compile(
    r"\b(score|rate|ratio|share|frequency|num|number|count|trx|days|per|avg|average|rank)\b"
)
# Names for a customer's worth, the surest first.
_VALUE_NAMES = (
    r"\b(monetary|revenue|sales|turnover|ltv|clv|lifetime value|profit|umsatz)\b|销售额|消费金额",
    r"\btotal (charges|spend|spent|spending|amount|purchases|value)\b",
    r"^(purchases|spend|spent|amount|value)$",
    r"\b(spend|spent|spending|charges|amount)\b|金额",
    r"^balance$",
)


def first_that_says(pattern: re.Pattern[str], names: Iterable[str]) -> str | None:
    """The first name that fits a pattern."""
    return next((name for name in names if says(pattern, name)), None)


def value_column(names: Iterable[str]) -> str | None:
    """The column that says what a customer is worth, where just one is called so."""
    money = [name for name in names if not says(_NOT_MONEY, name)]
    for pattern in _VALUE_NAMES:
        fitting = [name for name in money if says(re.compile(pattern), name)]
        if fitting:
            return fitting[0] if len(fitting) == 1 else None
    return None
