"""The order of a question's answers, as far as their words show it.

Each way of ordering gives every answer a rank, or None to one that it does not understand. English
and Chinese are read throughout, and the commonest scales in German, French and Spanish. Any other
order can be given in the settings.
"""

import re
from collections.abc import Sequence
from itertools import pairwise, product

from gpuclust.segmentation.reading.answers import written_point
from gpuclust.segmentation.roles import answer_words as words
from gpuclust.segmentation.roles.answer_words import plain
from gpuclust.tables.headings import folded

FEWEST_POINTS = 3  # two answers need no order

_Ranks = Sequence[float | None]

_A_LITTLE = 0.01  # moves "under 18" before "18-24", and "over 60" after "45-60"
_MULTIPLES = words.UNITS | {"": 1, "k": 1000, "千": 1000, "万": 10**4, "m": 10**6, "million": 10**6}
_MULTIPLE = "|".join(sorted(_MULTIPLES, key=len, reverse=True))
_NUMBER = re.compile(
    rf"([0-9]+(?:[,. ][0-9]{{3}})*(?:\.[0-9]+)?)\+?(?: ?({_MULTIPLE})s?(?![a-z]))?"
)
_STARS = re.compile("[★☆⭐\ufe0f]+")
_OUT_OF = re.compile(r"(?P<points>10|[0-9]) ?(/|out of) ?(?P<total>5|7|10)")
_POINT_AND_MARKS = re.compile(r"^\W*[0-9]+\W*|\W*[0-9]+\W*$")


def in_order(answers: Sequence[str]) -> list[str] | None:
    """The answers from the lowest to the highest, or None if they are not a scale."""
    if len(answers) < FEWEST_POINTS:
        return None
    texts = _without_letters(answers)
    for ranks_of in (_by_points, _by_named_ends, _by_stars, _by_words, _by_rate, _by_band):
        ranks = ranks_of(texts)
        if _tell_apart(ranks):
            return [answer for _, answer in sorted(zip(ranks, answers, strict=True))]
    return None


def _without_letters(answers: Sequence[str]) -> Sequence[str]:
    """Answers without the letters that list them, if each has one."""
    parts = [words.LETTER_FIRST.split(folded(answer), maxsplit=1) for answer in answers]
    return [part[1] for part in parts] if all(len(part) == 2 for part in parts) else answers


def _tell_apart(ranks: _Ranks) -> bool:
    return None not in ranks and len(set(ranks)) == len(ranks) > 0


def _by_points(answers: Sequence[str]) -> _Ranks:
    """Numbers with labelled ends, or each with a label. "1 - North, 2 - South" is no scale.

    From "1 - Strongly agree" to "5 - Strongly disagree", the words decide which end is the top.
    """
    points = [written_point(answer) for answer in answers]
    if not _tell_apart(points):
        return []
    labels = [
        _POINT_AND_MARKS.sub("", answer) for _, answer in sorted(zip(points, answers, strict=True))
    ]
    has_labelled_end = bool(labels[0] or labels[-1]) and not all(labels)
    units = {label.removesuffix("s") for label in labels}
    count_one_thing = len(units) == 1 and all(labels) and answers[0][0].isdigit()  # "3 stars"
    if not (has_labelled_end or count_one_thing or _tell_apart(_by_words(labels))):
        return []
    direction = _direction(labels[0], labels[-1]) or 1
    return [direction * point for point in points if point is not None]


def _direction(first: str, last: str) -> int:
    """1 if the last words are above the first, -1 if they are below, and 0 if that is unknown."""
    ranks = _by_words([first, last]) if first and last else []
    known = [rank for rank in ranks if rank is not None]
    return (known[1] > known[0]) - (known[1] < known[0]) if len(known) == 2 else 0


def _by_named_ends(answers: Sequence[str]) -> _Ranks:
    """Numbers between two ends that have only words, as in "Poor", 2, 3, 4, "Excellent"."""
    ends = [answer for answer in answers if not answer.isdecimal()]
    inner = sorted(int(answer) for answer in answers if answer.isdecimal())
    if len(ends) != 2 or inner[0] not in (1, 2) or not (direction := _direction(*ends)):
        return []
    ranks = dict(zip(ends[::direction], (inner[0] - 1, inner[-1] + 1), strict=True))
    return [ranks[answer] if answer in ranks else int(answer) for answer in answers]


def _by_stars(answers: Sequence[str]) -> _Ranks:
    """Rows of stars, or marks out of one total, as in "4/5"."""
    if all(_STARS.fullmatch(answer) for answer in answers):
        return [answer.count("★") + answer.count("⭐") for answer in answers]
    marks = [found for answer in answers if (found := _OUT_OF.fullmatch(answer))]
    is_one_total = len(marks) == len(answers) and len({mark["total"] for mark in marks}) == 1
    return [int(mark["points"]) for mark in marks] if is_one_total else []


def _by_words(answers: Sequence[str]) -> _Ranks:
    """Steps of a familiar ladder, or else degrees of one quality."""
    texts = [plain(answer) for answer in answers]
    shared = set.intersection(*(set(text.split()) for text in texts))  # as in "low priority"
    steps = [" ".join(word for word in text.split() if word not in shared) for text in texts]
    for ladder, spellings in product(words.LADDERS, (texts, steps)):
        ranks = [ladder.get(text) for text in spellings]
        if _tell_apart(ranks):
            return ranks
    return _by_degree(texts)


def _by_degree(texts: Sequence[str]) -> _Ranks:
    """From "very unlikely" or "not at all likely", through a neutral answer, to "very likely"."""
    parts = {text: _degree_and_quality(text) for text in texts if not words.NEUTRAL.search(text)}
    qualities = sorted({quality for _, quality in parts.values()} - {""}, key=len)
    opposite = None
    if len(qualities) == 2:
        opposite = _negative_of(*qualities)
    if len(qualities) > 1 and opposite is None:
        return []

    ranks = dict.fromkeys(texts, 0.0)
    for text, (degree, quality) in parts.items():
        ranks[text] = -degree if quality == opposite else degree
    return [ranks[text] for text in texts]


def _degree_and_quality(text: str) -> tuple[float, str]:
    """The two parts of an answer: "not very likely" is a low degree of "likely"."""
    text = words.YES_OR_NO_FIRST.sub("", text)
    degree = words.UNQUALIFIED
    for strength, pattern in words.DEGREES:
        if pattern.search(text):
            degree = strength
            text = pattern.sub("", text)
            break
    if words.NEGATION.search(text):
        return -abs(degree), words.NEGATION.sub("", text).replace(" ", "")
    return degree, text.replace(" ", "")


def _negative_of(shorter: str, longer: str) -> str | None:
    """Which of two qualities is the negative one, if they are opposites."""
    if any(longer == prefix + shorter for prefix in words.NEGATIVE_PREFIXES):
        return longer
    for negative, positive in ((shorter, longer), (longer, shorter)):
        if any(negative.replace(low, high) == positive for low, high in words.OPPOSITES):
            return negative
    return None


def _by_rate(answers: Sequence[str]) -> _Ranks:
    """Answers such as "never", "every three months" and "a few times a week"."""
    return [_times_a_year(plain(answer)) for answer in answers]


def _times_a_year(text: str) -> float | None:
    if text in words.NEVER:
        return 0.0
    if text in words.LESS_OFTEN:
        return _A_LITTLE  # than any other answer
    period = next((each for each in words.PERIODS if each.pattern.search(text)), None)
    if period is None:
        return None
    first = re.search(r"[0-9]+(\.[0-9]+)?", words.in_digits(text))
    number = float(first[0]) if first else 1.0
    if words.TIMES.search(text):
        rate = period.in_a_year * number
    elif words.EVERY.search(text):
        rate = period.in_a_year / max(number, 1)
    else:
        return None  # a length of time, such as "two years"
    return rate * (1 + _A_LITTLE * _side_of_bound(text))


def _by_band(answers: Sequence[str]) -> _Ranks:
    """Ranges that do not overlap, such as "under 18", "18-29" and "30 or more"."""
    bands = []
    for answer in answers:
        text = words.in_digits(words.folded_chinese(answer))
        numbers = [0.0] if text in words.NEVER else _numbers_in(text)
        if len(numbers) not in (1, 2) or numbers != sorted(numbers):
            return []
        shift = _A_LITTLE * _side_of_bound(text) if len(numbers) == 1 else 0.0
        bands.append((numbers[0] + shift, numbers[-1] + shift))

    overlap = any(low < high - 2 * _A_LITTLE for (_, high), (low, _) in pairwise(sorted(bands)))
    has_range = any(words.RANGE.search(words.folded_chinese(answer)) for answer in answers)
    return [low for low, _ in bands] if has_range and not overlap else []


def _numbers_in(text: str) -> list[float]:
    """The numbers in an answer. In "25-50k" and "1-2 years", the multiple holds for both."""
    found = _NUMBER.findall(text)
    numbers = [float(re.sub(r"[,. ](?=[0-9]{3})", "", digits)) for digits, _ in found]
    multiples = [_MULTIPLES[multiple] for _, multiple in found]
    if len(found) == 2 and not found[0][1] and numbers[0] <= numbers[1]:
        multiples[0] = multiples[1]
    return [number * multiple for number, multiple in zip(numbers, multiples, strict=True)]


def _side_of_bound(text: str) -> int:
    """-1 for "under 5", 1 for "over 5", and otherwise 0."""
    return bool(words.ABOVE.search(text)) - bool(words.BELOW.search(text))
