"""A survey's answers as numbers: the points of a scale, and ticks."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import pairwise

from gpuclust.tables.numbers import MISSING

TICKED = "Yes"
UNTICKED = "No"
# "None" is left out of both: it may be an answer, or the text of a box that was ticked.
BLANK_WORDS = tuple(word for word in MISSING if word not in ("", "none"))
YES_WORDS = ("yes", "y", "true", "t", "1", "ja", "oui", "sí", "是")
NO_WORDS = ("no", "n", "false", "f", "0", "nein", "non", "否")
# What survey software writes in a box that was seen and not ticked.
_UNTICKED_WORDS = ("off", "unchecked", "not selected", "-99", "未选中", "未選中", "(空)")
NO_TICK_WORDS = (*BLANK_WORDS, *NO_WORDS, *_UNTICKED_WORDS)
NOT_REACHED = "(not reached)"  # stands in the tick boxes of someone who gave up before them

# "4", "1 - Strongly disagree" and "(1) Poor"; then "Strongly agree (5)" and "I hate it!-5".
_POINT_FIRST = re.compile(r"\(?([+-]?[0-9]{1,2})(?![0-9%+])\D*")
_POINT_LAST = re.compile(r"\D*?((?<![^\W\d])[+-])?([0-9]{1,2})\)?")


def written_point(answer: str) -> int | None:
    """The point of a scale that is written in an answer, alone or beside its label."""
    text = unicodedata.normalize("NFKC", answer).replace("\u2212", "-").strip()
    if first := _POINT_FIRST.fullmatch(text):
        return int(first[1])
    if last := _POINT_LAST.fullmatch(text):
        return int((last[1] or "") + last[2])
    return None


def written_points(answers: Sequence[str]) -> list[int] | None:
    """The points that are written in the answers, if each has one and they rise."""
    points = [point for point in map(written_point, answers) if point is not None]
    rise = all(low < high for low, high in pairwise(points))
    return points if rise and len(points) == len(answers) else None
