"""The words in which surveys are answered, mostly as `plain` gives them."""

import re
from typing import NamedTuple

from gpuclust.tables.headings import folded, simplified


def folded_chinese(answer: str) -> str:
    """An answer in lower case, and in Simplified characters if it is Chinese."""
    return simplified(folded(answer))


def plain(answer: str) -> str:
    """The same without punctuation: "Don't know (N/A)" is "dont know n a"."""
    text = re.sub(r"['\u2019]", "", folded_chinese(answer))
    return " ".join(re.findall(r"\w+", text))


def _any_of(phrases: str) -> re.Pattern[str]:
    """Whole words in a Latin script, or Chinese characters anywhere."""
    return re.compile(rf"(?<![a-z])(?:{phrases})(?![a-z])")


# No answer

DONT_KNOW = _any_of(
    "dont know|do not know|prefer not to \\w+|rather not say|declined? to (answer|say|state)"
    "|can ?(no)?t (say|recall|remember)|no opinion|no response|no idea|dont understand"
    "|不知道|不清楚|不愿透露|不便透露|拒答|拒绝回答|weiss nicht|keine angabe|ne sais pas|no sabe"
)
# Beside a scale these are no answer either. Elsewhere they may be categories like any other.
OFF_THE_SCALE = _any_of(
    "n a|dk|not applicable|does not apply|doesnt apply|not sure|unsure|unknown|refused|no answer"
    "|not asked|skipped|missing|never heard of"
    "|(have not|havent|did not|didnt|do not|dont|not|never) "
    "(used?|try|tried|experienced?|visit(ed)?|attend(ed)?|seen?|buy|bought|answer(ed)?|rated)"
    "|(can ?(no)?t|unable to) (rate|judge|assess|answer|tell)|no (basis|comment|experience)"
    "|不适用|不确定|不了解|说不清|难说|未作答|无法(判断|评价|回答)"
    "|(没有?|未)(使?用|体验|接触|去|买|听说)过?$"
)
COULD_BE_AN_END = _any_of("none|never|zero|more|over|plus|all|无$|没有$|从不|更多|以上")
SKIPPED = ("(跳过)", "(空)")  # what Chinese survey software writes in place of a blank


def is_dont_know(answer: str) -> bool:
    """Whether an answer is none, to whatever question."""
    return folded_chinese(answer) in SKIPPED or bool(DONT_KNOW.search(plain(answer)))


def is_off_the_scale(answer: str) -> bool:
    """Whether an answer is none, if the question has a scale."""
    return is_dont_know(answer) or bool(OFF_THE_SCALE.search(plain(answer)))


# Degrees of one quality, as in "somewhat unlikely"

NEUTRAL = _any_of(
    "neutral|neither|undecided|indifferent|mixed|about the same|about right|just right|no change"
    "|^same$|^average$|^ok(ay)?$|^一般$|^普通$|中立|^无所谓$|^尚可$|^还好$|^还可以$|[没无]意见|^说不准$"
    "|or (might|may) not|也不(同意|反对|满意)|teils|weder|neutre|^ni"
)
YES_OR_NO_FIRST = re.compile(r"^(yes|no) (?=\w)")
LETTER_FIRST = re.compile(r"^\(?[a-z][.)、:] ?")  # as in "B. Agree"
NEGATION = _any_of("not|no|none|dont|do not|nicht|pas|不|没")
NEGATIVE_PREFIXES = ("un", "dis", "in", "im", "ir", "non", "des")
OPPOSITES = (
    *(("difficult", "easy"), ("hard", "easy"), ("bad", "good"), ("poor", "good")),
    *(("worse", "better"), ("low", "high"), ("less", "more"), ("negative", "positive")),
    *(("oppose", "support"), ("oppose", "favor"), ("oppose", "favour"), ("false", "true")),
    *(("slow", "fast"), ("weak", "strong"), ("cheap", "expensive"), ("sad", "happy")),
    *(("decrease", "increase"), ("below", "above")),
    *(("反对", "赞成"), ("反对", "同意"), ("反对", "支持"), ("差", "好")),
    *(("低", "高"), ("困难", "容易"), ("endesacuerdo", "deacuerdo")),
)
UNQUALIFIED = 4.0  # the degree of plain "agree"
# The first that is found counts. A negation beside it makes the degree negative.
DEGREES = [
    (strength, _any_of(phrases))
    for strength, phrases in (
        (-1.0, "not (very|so|too|that|really|particularly)|不太|不大|不很|不怎么|peu"),
        (8.0, "at all|一点也|一点都|毫|du tout|überhaupt|gar"),
        (7.0, "extremely|completely|totally|entirely|absolutely|a great deal|完全|极其|极为|极"),
        (7.0, "voll und ganz|voll|völlig|tout à fait|totalmente"),
        (6.0, "very much|very|strongly|highly|definitely|a lot|much|far|非常|十分|sehr|très|muy"),
        (5.0, "quite a bit|quite|很|相当|颇"),
        (3.5, "mostly|mainly|largely|pretty|比较|较"),
        (3.0, "moderately|fairly|a moderate amount|probably|基本|assez"),
        (2.0, "somewhat|tend to|rather|partly|partially|有些|有点|还算|eher|plutôt|algo"),
        (1.0, "slightly|a little|a bit|mildly|稍微|略"),
    )
]

# Ladders of different words


def _ladder(*steps: str) -> dict[str, float]:
    """The rank of each answer. A step lists, between bars, answers that mean the same."""
    return {answer: rank for rank, step in enumerate(steps) for answer in step.split("|")}


LADDERS = (
    _ladder(
        "never|not at all|none of the time|从不|从来不|从未|nie|jamais|nunca",
        "almost never|hardly ever|very rarely|几乎不|casi nunca",
        "rarely|seldom|a little of the time|很少|selten|rarement|rara vez",
        "occasionally|once in a while|now and then|偶尔|gelegentlich",
        "sometimes|some of the time|有时|有时候|manchmal|parfois|a veces",
        "about half the time|half the time",
        "often|fairly often|frequently|regularly|经常|常常|oft|häufig|souvent|a menudo",
        "usually|very often|very frequently|most of the time|mostly|通常|sehr oft",
        "almost always|nearly always|几乎总是|casi siempre",
        "always|all the time|all of the time|every time|总是|一直|immer|toujours|siempre",
    ),
    _ladder(
        "terrible|awful|极差",
        "very poor|very bad|非常差|很差|sehr schlecht|très mauvais|muy malo",
        "poor|bad|差|较差|不好|schlecht|mauvais|malo",
        "below average",
        "fair|尚可",
        "average|ok|okay|neutral|acceptable|satisfactory|adequate|一般|普通|mittel|moyen|regular",
        "above average",
        "good|好|较好|良好|gut|bon|bueno",
        "very good|great|很好|sehr gut|très bon|muy bueno",
        "excellent|非常好|优秀|极好|ausgezeichnet|excelente",
        "outstanding|exceptional",
    ),
    _ladder(
        "none|not at all|no|not a|无",
        "very low|very little|very small|很低|非常低",
        "low|small|mild|a little|little|低|较低|niedrig",
        "some|somewhat",
        "medium|moderate|average|middle|a moderate amount|中|中等|一般|mittel",
        "high|large|severe|a lot|高|较高|hoch",
        "very high|very large|very severe|a great deal|很高|非常高",
    ),
    _ladder(
        "definitely not|definitely no|definitely will not|definitely would not|一定不会|肯定不会",
        "probably not|probably no|probably will not|probably would not|可能不会",
        "maybe|possibly|might or might not|may or may not|不一定",
        "probably|probably yes|probably will|probably would|可能会",
        "definitely|definitely yes|definitely will|definitely would|一定会|肯定会",
    ),
    _ladder("not at all", "several days", "more than half the days", "nearly every day"),
    _ladder("hate|hate it", "dislike|dislike it", "neutral|its ok", "like|like it", "love|love it"),
)

# Rates, as in "twice a month", and bands, as in "18-29"


class Period(NamedTuple):
    """The words for a length of time, and how often it comes in a year."""

    pattern: re.Pattern[str]
    in_a_year: float


PERIODS = (
    Period(_any_of("days? (a|per) week|weeks?|weekly|周|星期"), 52),
    Period(_any_of("fortnight(ly)?"), 26),
    Period(_any_of("months?|monthly|月"), 12),
    Period(_any_of("quarters?|quarterly|季"), 4),
    Period(_any_of("半年"), 2),
    Period(_any_of("years?|yearly|annually|年"), 1),
    Period(_any_of("days?|daily|everyday|天|日"), 365),
)
# The units in which the bands of one question may differ, each in the smallest of its kind.
UNITS = {
    **dict.fromkeys(["minute", "min", "分钟", "g", "gram", "ml", "mb", "metre", "meter"], 1),
    **dict.fromkeys(["kg", "l", "litre", "liter", "gb", "km"], 1000),
    **dict.fromkeys(["hour", "hr", "h", "小时"], 60),
    **dict.fromkeys(["day", "天"], 1440),
    **dict.fromkeys(["week", "周"], 7 * 1440),
    **dict.fromkeys(["month", "个月"], 30 * 1440),
    **dict.fromkeys(["year", "yr", "年"], 360 * 1440),
}
NEVER = ("never", "none", "从不", "从未", "没有", "无")
LESS_OFTEN = ("less often", "less frequently", "rarely", "很少", "更少")
TIMES = _any_of(
    "(once|twice|times|days?) (a|per|each)|\\w+(?<!ly) times|twice|[0-9两二三四五几数多]次"
)
EVERY = _any_of(
    "every|everyday|once|^(almost |about |at least |\\w+ than )?[a-z]+ly( or .*)?$|每|一次"
)

# These three see an answer with its punctuation.
BELOW = re.compile(
    r"<|≤|\b(under|below|less|fewer|up to|younger|almost|nearly)\b" "|以下|未满|少于|不到|几乎"
)
ABOVE = re.compile(r">|≥|\+|\b(over|above|more|older|plus)\b|以上|超过|多于")
RANGE = re.compile(r"[0-9][^0-9]{0,3}(-|\u2013|\u2014|~|to|至|到)[^0-9]{0,4}[0-9]|\btimes\b")

_NUMBER_WORDS = _ladder(
    "zero", "one|once", "two|twice|other|couple|两|二", "three|三", "four|四", "five|五", "six|六"
) | dict.fromkeys(["few", "several", "multiple", "most", "几次", "数次", "多次"], 3.5)
_NUMBER_WORD = _any_of("|".join(_NUMBER_WORDS))
_ONCE_EVERY = re.compile(r"^once (?=every|in)")


def in_digits(text: str) -> str:
    """An answer with digits for its small numbers: "twice a week" is "2 a week"."""
    text = _ONCE_EVERY.sub("", text)
    return _NUMBER_WORD.sub(lambda word: str(_NUMBER_WORDS[word[0]]), text)
