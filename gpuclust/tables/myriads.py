"""Amounts in the units of Chinese, Japanese and Korean: 0.91萬 is 9,100, and 1億2千萬 is 1.2e8."""

import re
from decimal import Decimal

# A large unit multiplies all that stands before it, back to a larger one. A small unit multiplies
# one number.
_LARGE_UNITS = {**dict.fromkeys("萬万만", 10**4), **dict.fromkeys("億亿억", 10**8), "兆": 10**12}
_SMALL_UNITS = {
    **dict.fromkeys("十", 10),
    **dict.fromkeys("百백", 100),
    **dict.fromkeys("千천", 1000),
}

UNIT = f"[{''.join([*_LARGE_UNITS, *_SMALL_UNITS])}]"
# 3萬5 is 35,000 in Chinese speech, and 30,005 in Japanese.
_ENDS_IN_ONE_DIGIT = re.compile(rf"(?!十){UNIT}\s*[1-9]$")
_PLAIN_NUMBER = re.compile(r"[0-9]+\.?[0-9]*|\.[0-9]+")


def value_with_units(text: str) -> float | None:
    """The value of plain numbers between units, or None if they do not make one amount."""
    unsigned = text[1:] if text.startswith(("+", "-")) else text
    value = None if _ENDS_IN_ONE_DIGIT.search(text) else _value(unsigned)
    if value is None:
        return None
    return float(-value if text.startswith("-") else value)


def _value(text: str) -> Decimal | None:
    """Split at the largest unit: what is before it counts that unit, and the rest is added."""
    text = text.strip()
    if _PLAIN_NUMBER.fullmatch(text):
        return Decimal(text)
    sizes = _LARGE_UNITS | _SMALL_UNITS
    unit = max(sizes.keys() & set(text), key=lambda unit: (sizes[unit], unit), default=None)
    if unit is None or text.count(unit) > 1:
        return None
    before, _, after = text.partition(unit)
    times = _value(before)
    rest = _value(after.strip().removeprefix("零")) if after else Decimal(0)
    if times is None or rest is None or rest >= sizes[unit]:
        return None
    return times * sizes[unit] + rest
