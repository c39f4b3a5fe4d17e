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
UNITS_BOUGHT = re.compile(r"\b(quantity|qty|units|menge)\b|数量")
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

# Surveys.
RATING = re.compile(
    r"\b(rating|rated?|score|stars|nps|csat|satisfaction|satisfied|like|liking|likely|likelihood"
    r"|recommend|agree|agreement|importance|important|rank|scale)\b|满意|评分|评价|推荐|重要"
)
OFTEN_RATED = re.compile(r"^(location|salary|size|job|family|rooms|hours|products)$")
HOW_MANY = re.compile(r"\bhow many\b|^(number|no|nr) of\b|多少|几[个次]")
COUNT = re.compile(
    r"\b(how many|(number|no|nr) of|num|nb|count|cnt|qty|quantity|size|times|visits|purchases"
    r"|orders|items|products|calls|claims|complaints|trips|nights|rooms|cars|loans|cards|members"
    r"|kids|children|dependents|siblings|tenure|years|months|weeks|days|hours)\b"
    r"|^(household|family|n .+)$|数$|数量"
)
_PERSONAL_FACTS = (
    "age|gender|sex|income|salary|education|edu|occupation|job|employment|marital|ethnicity|race"
    "|religion|language|nationality|region|location|country|state|city|household|family|children"
    "|kids|height|birth year|year (of )?birth"
)
# Who the respondent is, as a short name or as a question.
BACKGROUND = re.compile(
    rf"^((annual|monthly|household|family|hh|highest|census|respondent|(number|no) of) )*"
    rf"({_PERSONAL_FACTS})( (group|band|range|bracket|level|status|size|years|census region))*$"
    rf"|^(what|which|please)\b.*\byour (\w+ ){{0,3}}({_PERSONAL_FACTS})( \w+){{0,3}}$"
    r"|^how (old|tall) are you|\bdo you live\b|^do you have (any )?(children|kids)"
    r"|^(您的|你的)?(年龄|性别|[月年]?收入|家庭收入"
    r"|学历|教育程度|职业|婚姻状况|地区|居住地)段?$"
)
# What a survey's software records beside the answers.
FIELDWORK = re.compile(
    r"^(duration( in)?( seconds| minutes)?|progress|finished|status|time taken|loi|wave"
    r"|distribution channel|user language|response type|所用时间|作答时间|来源|来源详情|总分)$"
)
SAMPLING_WEIGHT = re.compile(
    r"^(sampling|sample|survey|design|final|case|respondent|person|population|rim|raked?|raking"
    r"|post ?strat\w*|svy|samp|pop|hh|household) ?(weight|weighting|wgt|wt)s?$"
    r"|^(pweight|pspwght|dweight|fnlwgt|(weighting|expansion|grossing)( factor)?)$"
    r"|^((抽样|样本)?(权重|权数|权值)|(加权|权重)(系数|因子|值))$"
)
# These also head the weights of people and parcels, so the numbers must agree.
PERHAPS_SAMPLING_WEIGHT = re.compile(
    r"^(weights?|wgt|wght|wt|w|gewicht|poids|peso)( ?([0-9]+|final|var|factor))?$"
)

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


def may_weigh_rows(name: str) -> bool:
    """Whether a column could hold sampling weights, by its name."""
    return says(SAMPLING_WEIGHT, name) or says(PERHAPS_SAMPLING_WEIGHT, name)


def value_column(names: Iterable[str]) -> str | None:
    """The column that says what a customer is worth, where just one is called so."""
    money = [name for name in names if not says(_NOT_MONEY, name)]
    for pattern in _VALUE_NAMES:
        fitting = [name for name in money if says(re.compile(pattern), name)]
        if fitting:
            return fitting[0] if len(fitting) == 1 else None
    return None
