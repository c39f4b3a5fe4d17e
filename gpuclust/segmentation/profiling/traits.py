"""What one measure says of one segment, in a few words that can be part of its name."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gpuclust.segmentation.profiling.answers import EVERYONE
from gpuclust.segmentation.profiling.measure import Measure
from gpuclust.segmentation.reading.columns import Column
from gpuclust.segmentation.wording import ordinal
from gpuclust.tables.headings import words_of
from gpuclust.tables.text import count

NOTABLE = 0.25  # the contrast from which a trait is worth naming

_NEARLY_ALL = 0.8  # of the members; what fewer have, the segment has "mostly"
_QUARTER = 90  # days; only the segments at the ends are recent above it, or lapsed below it

# For turning a heading into spoken words.
_BRACKETED = re.compile(r"[(\[][^([]*?[)\]]")
_WORD_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z][a-z])|[\s_.:?]+")
_CODE = re.compile(r"[A-Z]|[A-Z]+[0-9]+[a-z]?")  # as in "Brand B" and "Q12"; it keeps its capitals
_COUNT_PREFIX = re.compile(r"^(num|nb|(no|number) of) (?=\D)")
_OTHER_PREFIX = re.compile(r"^(mnt|amt|is|has) (?=\D)")

# Subjects that take words of their own.
_RECENCY = re.compile(
    r"recency( in)? days|days since( the)? last (purchase|order|visit|transaction)"
)
_QUANTITY = re.compile(r"\b(frequency|income|education|level|size|score|spend(ing)?)$")
_RANKING = re.compile(r"\brank(ing|ed)?\b", re.IGNORECASE)
_ADJECTIVE = re.compile(
    r"[a-z]+([mcs]y|sty|thy|ive|ous|ful|ble|ient|ted|[iyr]ed|[nt]ing)|cheap|fast"
)

# The parts and kinds of answers.
_PLAIN_WORDS = re.compile(r"[^\W\d]+([ -][^\W\d]+){0,2}")  # up to three, with no digits
_LISTED_AS = re.compile(r"^\(?([0-9]+ ?[-=.:)]|[a-z][.)、]) ?(?=[^\W\d])")  # "1 - " or "b. "
_YES_OR_NO = re.compile(r"^(yes|no), ")
_DEGREE = re.compile(r"^(very|strongly|somewhat|slightly|extremely|fairly|quite|tend to) ")
_QUESTION_OPENING = re.compile(r"^(how often )?(do you )?(ever )?", re.IGNORECASE)
_AGREEMENT = ("agree", "disagree")
_HOW_OFTEN = ("never", "rarely", "seldom", "sometimes", "often", "usually", "always")


class _Idiom(NamedTuple):
    low: str
    high: str


_IDIOMS = {
    "age": _Idiom("younger", "older"),
    "like": _Idiom("dislike it", "like it"),
    "satisfaction": _Idiom("less satisfied", "more satisfied"),
    "year birth": _Idiom("older", "younger"),
    "birth year": _Idiom("older", "younger"),
}


class Trait(NamedTuple):
    """A part of a name, such as "high income" or "seat belts: very important".

    Neighbouring traits share the words before their subjects, and those after.

    Attributes:
        figure: A number that the words would be vague without.
    """

    measure: Measure
    before: str
    subject: str
    after: str = ""
    figure: str = ""

    @property
    def words(self) -> tuple[str, str, str]:
        return self.before, self.subject, self.after

    @property
    def is_denial(self) -> bool:
        return self.before.endswith(("no", "not"))


def subject_of(column: Column) -> str:
    """A column's label within a phrase: `MntAnnual_Income` is "annual income"."""
    return _COUNT_PREFIX.sub("", _OTHER_PREFIX.sub("", _spoken(column)))


def _spoken(column: Column) -> str:
    label = column.label.strip().rstrip("?:") or column.label
    is_heading = column.name.startswith(label) and "?" not in column.name
    if is_heading:
        words = _WORD_BREAK.sub(" ", _BRACKETED.sub("", label)).split() or [label]
        return " ".join(word if _CODE.fullmatch(word) else word.lower() for word in words)
    is_item_of_grid = column.name.endswith(column.label) and column.name != column.label
    is_proper_name = label.istitle() and " " in label and ": " not in label
    is_abbreviation = not label[1:2].islower()
    if is_item_of_grid or is_proper_name or is_abbreviation:
        return label
    return label[0].lower() + label[1:]


def trait_of(measure: Measure, segment: int, answers: Sequence[Measure]) -> Trait | None:
    """What the measure says of the segment, if anything. `answers` has a scale's shares."""
    if not measure.base.covers_most[segment]:
        return None
    contrast = measure.contrast_with_rest[segment]
    if abs(contrast) < NOTABLE:
        return _trait_of_middle(measure, segment)
    is_high = bool(contrast > 0)
    idiom = _IDIOMS.get(subject_of(measure.column))
    if measure.is_share:
        return _trait_of_category(measure, segment, is_high)
    if idiom and measure.column.kind != "date":
        return Trait(measure, "", idiom.high if is_high else idiom.low)
    if measure.column.kind == "scale":
        return _trait_of_scale(measure, segment, is_high, answers)
    return _trait_of_number(measure, segment, is_high)


def _trait_of_middle(measure: Measure, segment: int) -> Trait | None:
    """A segment is in the middle only if others lie well above it and well below."""
    gaps = measure.contrast - measure.contrast[segment]
    if measure.column.kind != "number" or min(gaps.max(), -gaps.min()) < NOTABLE:
        return None
    if not np.nanmin(measure.by_segment) < measure.values[segment] < np.nanmax(measure.by_segment):
        return None
    if _is_recency(measure.column):
        return _trait_of_recency(measure, segment, contrast=0)
    return Trait(measure, "mid", subject_of(measure.column))


def _is_recency(column: Column) -> bool:
    return bool(_RECENCY.fullmatch(words_of(f"{column.label} {column.unit}")))


def _trait_of_recency(measure: Measure, segment: int, contrast: float) -> Trait:
    """What is recent in one trade is lapsed in another, so the days are always given."""
    days = measure.values[segment]
    spelled = count(round(days), "day")
    if contrast > 0 and (days > _QUARTER or days == np.nanmax(measure.by_segment)):
        return Trait(measure, "", "lapsed", figure=f"typically {spelled}")
    if contrast < 0 and (days <= _QUARTER or days == np.nanmin(measure.by_segment)):
        return Trait(measure, "", "recent", figure=f"typically {spelled}")
    return Trait(measure, "", f"last seen about {spelled} ago")


def _trait_of_number(measure: Measure, segment: int, is_high: bool) -> Trait:
    column = measure.column
    subject = subject_of(column)
    figure = measure.values[segment]
    if _is_recency(column):
        return _trait_of_recency(measure, segment, measure.contrast_with_rest[segment])
    if column.kind == "date":
        return Trait(measure, "late" if is_high else "early", subject)

    # Where zero is rare, it is just a low point on the scale.
    if not is_high and figure == 0 and np.mean(measure.sample == 0) > 0.1:
        return Trait(measure, "no", subject)
    low, high = ("few", "many") if _COUNT_PREFIX.match(_spoken(column)) else ("low", "high")
    degree = "fairly " if _is_outdone(measure, segment, direction=1 if is_high else -1) else ""
    return Trait(measure, degree + (high if is_high else low), subject)


def _is_outdone(measure: Measure, segment: int, direction: int) -> bool:
    """Whether another segment lies well beyond this one, in that direction."""
    is_beyond = direction * (measure.by_segment - measure.values[segment]) > 0
    gaps = direction * (measure.contrast - measure.contrast[segment])
    return bool((is_beyond & (gaps > NOTABLE)).any())


def _trait_of_scale(
    measure: Measure, segment: int, is_high: bool, answers: Sequence[Measure]
) -> Trait:
    """The answer that most members give, if the scale has words, and otherwise high or low."""
    column = measure.column
    subject = subject_of(column)
    if column.is_worded:
        answer = _telling_answer(answers, segment)
        if answer in _AGREEMENT:
            return Trait(measure, f"{answer} on", subject)
        if answer and not (answer.isdecimal() or answer.startswith(("neither", "neutral"))):
            return _with_answer(measure, answer, mostly="")
        # A scale that ends in "very rude" measures how rude.
        degree, quality = _split_answer(column.answers[-1])
        if degree and quality not in _AGREEMENT:
            return _with_answer(measure, f"{'more' if is_high else 'less'} {quality}", mostly="")
    elif _RANKING.search(column.name):
        # First place is the lowest number, so "high" and "low" would be misread.
        place = ordinal(round(measure.values[segment]))
        return Trait(measure, "", subject.removeprefix("rank: "), f" ranked about {place}")
    if _QUANTITY.search(subject):
        return Trait(measure, "high" if is_high else "low", subject)
    return Trait(measure, "high on" if is_high else "low on", subject)


def _split_answer(answer: str) -> tuple[str, str]:
    """The degree and the quality in an answer: "Yes, very rude" has "very " and "rude"."""
    plain = _YES_OR_NO.sub("", _LISTED_AS.sub("", answer.lower()))
    quality = _DEGREE.sub("", plain)
    return plain.removesuffix(quality), quality


def _telling_answer(answers: Sequence[Measure], segment: int) -> str | None:
    """The answer that most members give and fewer others do, with its degree or else without."""
    parts = [_split_answer(str(answer.short_level)) for answer in answers]
    exact: dict[str, list[Measure]] = {}
    in_any_degree: dict[str, list[Measure]] = defaultdict(list)
    for (degree, quality), answer in zip(parts, answers, strict=True):
        in_any_degree[quality].append(answer)
        if quality not in _AGREEMENT:  # these read better without "strongly"
            exact[degree + quality] = [answer]
    for text, own in (exact | in_any_degree).items():
        of_members = sum(_share_of_members(answer, segment) for answer in own)
        lead = sum(answer.values[segment] - answer.values[EVERYONE] for answer in own)
        share_of_rest = 1 - own[0].base.weight[segment] / own[0].base.weight[EVERYONE]
        if of_members > 0.5 and lead > NOTABLE * share_of_rest:
            return text
    return None


def _share_of_members(measure: Measure, segment: int) -> float:
    """The share of all the members who gave an answer, and not just of those who gave any."""
    base = measure.base
    return float(measure.values[segment] * base.weight[segment] / base.asked[segment])


def _trait_of_category(measure: Measure, segment: int, is_high: bool) -> Trait | None:
    share = _share_of_members(measure, segment)
    answer = "yes" if measure.is_flag else str(measure.short_level)
    if not is_high:
        answered = measure.base.weight[segment] / measure.base.asked[segment]
        share, answer = answered - share, "no"
    if share <= 0.5 or not (is_high or measure.is_flag):
        return None
    return _with_answer(measure, answer, mostly="" if share > _NEARLY_ALL else "mostly ")


def _with_answer(measure: Measure, answer: str, mostly: str) -> Trait:
    subject = subject_of(measure.column)
    lowered = answer.lower()
    if lowered in _HOW_OFTEN:
        return Trait(measure, lowered, _QUESTION_OPENING.sub("", subject))
    # A phrase from a question is no noun, so it cannot stand alone or follow "no".
    is_noun = measure.column.kind == "tick" or "?" not in measure.column.name
    if is_noun and lowered == "yes":
        return Trait(measure, mostly.strip(), subject.replace(": ", " "))
    if is_noun and lowered == "no":
        negation = "not" if _ADJECTIVE.fullmatch(subject) or ": " in subject else "no"
        return Trait(measure, f"{mostly}{negation}", subject.replace(": ", " "))
    if is_noun and lowered.startswith("no "):  # "No internet service" needs no subject
        return Trait(measure, "", f"{mostly}n{answer[1:]}")
    if is_noun and measure.column.kind == "category" and _PLAIN_WORDS.fullmatch(answer):
        return Trait(measure, "", f"{mostly}{answer} {subject}")  # "North region"
    # "Rude to recline: very rude" need not say it twice.
    first_word, _, others = subject.partition(" ")
    if others and first_word.endswith(lowered.split()[-1]):
        subject = others.removeprefix("to ")
    return Trait(measure, "", subject, f": {mostly}{answer}")
