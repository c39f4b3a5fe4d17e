"""What each column is called in names, charts and tables, unless the settings say otherwise."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from gpuclust.segmentation.shortening import (
    key_words,
    shortened_apart,
    whole_where_alike,
    without_shared_start,
)
from gpuclust.segmentation.wording import capitalised
from gpuclust.tables.table import question_and_item
from gpuclust.tables.text import width_on_screen

WIDEST_LABEL = 40  # letters

_UNIT = re.compile(
    r"(?P<text>.*\S)\s*[(\[\uff08]\s*(?P<unit>"
    r"[a-z]{0,3}[$€£¥%][a-z]{0,2}|usd|eur|gbp|hkd|cny|rmb|jpy|[cmk]?m|[km]?g|lbs?"
    r"|(day|week|month|year|hour|minute|second|mile)s|[元天年次岁歲]|[万萬]元"
    r")\s*[)\]\uff09]",
    re.IGNORECASE,
)
_UNIT_AS_SUFFIX = re.compile(r"(?P<text>.+)_(?P<unit>[cmk]m|k?g|usd|eur|gbp)", re.IGNORECASE)
# The columns that are made from a log of purchases.
_RFM_LABELS = {
    "recency_days": "Days since last purchase",
    "frequency": "Number of purchases",
    "monetary": "Spending",
}
_LOG_LABELS = _RFM_LABELS | {
    "order_value": "Order value",
    "tenure_days": "Days since first purchase",
    "return_share": "Share returned",
}


class Label(NamedTuple):
    """A column's short name, and the unit of its values, which may be empty."""

    text: str
    unit: str


def default_labels(names: Sequence[str]) -> dict[str, Label]:
    """A label for each of a table's columns. No two are alike."""
    known = _LOG_LABELS if _RFM_LABELS.keys() <= set(names) else {}
    split = [_without_unit(known.get(name, name)) for name in names]
    texts = whole_where_alike(_shortened([label.text for label in split]), names)
    return {
        name: Label(text, "" if text == name else label.unit)
        for name, text, label in zip(names, texts, split, strict=True)
    }


def _without_unit(name: str) -> Label:
    """`Income (k$)` is "Income", in "k$"."""
    parts = _UNIT.fullmatch(name) or _UNIT_AS_SUFFIX.fullmatch(name)
    return Label(parts["text"], parts["unit"]) if parts else Label(name, "")


def _shortened(names: list[str]) -> list[str]:
    """The items of a grid go by their own text, and other long names by a phrase of theirs."""
    grids: dict[str, list[str]] = defaultdict(list)
    for name in names:
        question, item = question_and_item(name)
        if item:
            grids[question].append(name)
    grids = {question: own for question, own in grids.items() if len(own) > 1}
    labels = _item_labels(grids)

    others = [name for name in names if name not in labels]
    for name, phrase in zip(others, shortened_apart(others, WIDEST_LABEL), strict=True):
        labels[name] = name if phrase == name else capitalised(phrase)
    return [labels[name] for name in names]


def _item_labels(grids: dict[str, list[str]]) -> dict[str, str]:
    """Each item's text, after a word from its question if that is needed to understand it."""
    items = {
        question: without_shared_start(
            [" ".join(question_and_item(name)[1].split()) for name in own]
        )
        for question, own in grids.items()
    }
    labels = {}
    for question, key_word in zip(grids, key_words(list(grids)), strict=True):
        elsewhere = {item for other in grids if other != question for item in items[other]}
        is_ambiguous = (
            not elsewhere.isdisjoint(items[question]) or min(map(len, items[question])) < 2
        )
        prefix = ""
        if is_ambiguous:
            is_short = width_on_screen(question) <= WIDEST_LABEL // 2
            prefix = f"{question if is_short else capitalised(key_word)}: "
        phrases = shortened_apart(items[question], WIDEST_LABEL)
        for name, phrase in zip(grids[question], phrases, strict=True):
            labels[name] = capitalised(prefix + phrase)
    return labels
