"""Long questions and answers, cut down to the words that tell them apart."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, takewhile
from typing import NamedTuple

from gpuclust.tables.text import width_on_screen

_FEWEST_IN_BATTERY = 3  # questions that differ in one place only, as in a grid of ratings
_SIBLINGS_SHARE = 0.55  # of the words in either of two texts that are in both
# These are against 1 for a word that no other text has.
_COST_OF_A_CUT = 0.9
_WORTH_OF_A_VERB = 4.0
_WORTH_OF_AN_ASIDE = 0.3

# Chinese and Japanese have no spaces, so each of their letters counts as a word.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(
    rf"[{_UNSPACED}]|[$€£¥]?[^\W_{_UNSPACED}]+(?:['\u2019/.,-][^\W_{_UNSPACED}]+)*[%+]?"
)
_END_OF_CLAUSE = re.compile(r"[,;:?!.()\uff0c\u3002\uff1f\uff1a]")
_NEGATION = re.compile(
    r"\b(not|no|never|cannot|without)\b|n['\u2019]t\b|[不沒没無无未]", re.IGNORECASE
)
_STOCK_PHRASE = re.compile(
    r"\(?(please )?(select|tick|check|choose|mark) all that apply\)?|in general|generally speaking"
    r"|under normal circumstances|given the opportunity|on a scale (of|from) \d+ to \d+"
    r"|to what extent|consider yourself|please (state|indicate|tell us)|in order to|請問|请问",
    re.IGNORECASE,
)
_SUBJECTS = ("you", "i")
_BEFORE_AN_OBJECT = ("to", "with", "for", "of", "behind", "about")
_OPENS_A_SETTING = ("in", "on", "if", "during", "thinking")  # "On a long flight, how often..."
_OPENS_AN_ASIDE = ("when", "if", "while", "during", "because", "before", "after", "with")
# A phrase neither starts nor ends with one of these.
_FILLERS = frozenset(
    """
    a about am an and any are as at be been before being by can could did do does during ever
    following for from get had has have how i if in is it its many me much my of often on or our
    please should than that the their them there these they this to us was we were what when
    where whether which who why will with would you you're your yourself 的 了 嗎 吗 您 你
    """.split()  # noqa: SIM905
)


class _Word(NamedTuple):
    key: str  # in lower case
    start: int
    stop: int


def shortened_apart(texts: Sequence[str], width: int) -> list[str]:
    """Each text, or if it is wider than `width`, the phrase that best tells it from the others.

    Different texts stay different: one that no phrase tells apart is kept whole.
    """
    long = [text for text in texts if width_on_screen(text) > width]
    if not long:
        return list(texts)
    keys = {text: [word.key for word in _words(text)] for text in texts}
    texts_with_word = Counter(key for own in keys.values() for key in set(own))
    phrases = {}
    for text in long:
        siblings = _siblings(keys[text], keys.values())
        words = _without_stem(_words(text), siblings)
        phrase = _best_phrase(text, words, texts_with_word, width)
        difference = _difference(text, words, siblings)
        if difference not in phrase and width_on_screen(difference) < width // 2:
            room = width - width_on_screen(f" ({difference})")
            phrase = f"{_best_phrase(text, words, texts_with_word, room)} ({difference})"
        phrases[text] = phrase
    return whole_where_alike([phrases.get(text, text) for text in texts], texts)


def whole_where_alike(phrases: Sequence[str], texts: Sequence[str]) -> list[str]:
    """Each phrase, or the text that it stands for if another phrase reads the same."""
    uses = Counter(phrase.casefold() for phrase in phrases)
    return [
        phrase if uses[phrase.casefold()] == 1 else text
        for phrase, text in zip(phrases, texts, strict=True)
    ]


def without_shared_start(texts: Sequence[str]) -> list[str]:
    """The texts without a heading that they all start with, such as "Star Wars: "."""
    heading, colon, _ = texts[0][: shared_length(texts)].rpartition(": ")
    if len(texts) < 2 or not colon:
        return list(texts)
    return [text.removeprefix(heading + colon) for text in texts]


def key_words(texts: Sequence[str]) -> list[str]:
    """For each text, its first word that no other has; or else the whole text."""
    words = [_words(text) for text in texts]
    texts_with_word = Counter(key for own in words for key in {word.key for word in own})
    found = []
    for text, own in zip(texts, words, strict=True):
        unique = (
            word.key
            for word in own
            if texts_with_word[word.key] == 1 and word.key not in _FILLERS and len(word.key) > 1
        )
        found.append(next(unique, text))
    return found


def shared_length(texts: Sequence[Sequence[str]]) -> int:
    """How many letters, or words, all the texts have in common at their start."""
    side_by_side = zip(*texts, strict=False)
    return len(list(takewhile(lambda parts: len(set(parts)) == 1, side_by_side)))


def _words(text: str) -> list[_Word]:
    """The words of a text, without stock phrases or the instructions that follow a question."""
    question = text.partition("?")[0]
    blanked = _STOCK_PHRASE.sub(lambda phrase: " " * len(phrase[0]), question)
    return [_Word(word[0].casefold(), *word.span()) for word in _WORD.finditer(blanked)]


def _siblings(keys: list[str], everyones: Iterable[list[str]]) -> list[list[str]]:
    """The other texts that have most of their words in common with this one."""
    own = set(keys)
    return [
        other
        for other in everyones
        if other != keys and len(own.intersection(other)) > _SIBLINGS_SHARE * len(own.union(other))
    ]


def _without_stem(words: list[_Word], siblings: list[list[str]]) -> list[_Word]:
    """In a battery of questions, only what lies between their shared start and their shared end."""
    battery = [[word.key for word in words], *siblings]
    if len(battery) < _FEWEST_IN_BATTERY:
        return words
    at_start = shared_length(battery)
    at_end = shared_length([keys[at_start:][::-1] for keys in battery])
    stem = words[:at_start] + words[len(words) - at_end :]
    if sum(word.key not in _FILLERS for word in stem) <= 1:
        return words  # one word, such as "fan of the", is worth its room
    return words[at_start : len(words) - at_end] or words


def _difference(text: str, words: list[_Word], siblings: list[list[str]]) -> str:
    """The last run of words that no sibling has. It is empty without siblings."""
    own = {word.key for word in words}.difference(_FILLERS, *siblings)
    if not siblings or not own:
        return ""
    runs = [list(run) for is_own, run in groupby(words, lambda word: word.key in own) if is_own]
    return text[runs[-1][0].start : runs[-1][-1].stop]


def _best_phrase(text: str, words: list[_Word], texts_with_word: Counter[str], width: int) -> str:
    """The run of words that fits, keeps the sense, and says the most."""
    is_denial = "?" not in text and _NEGATION.search(text) is not None
    worths = _worths(text, words, texts_with_word)

    def spelled(run: slice) -> str:
        return " ".join(text[words[run][0].start : words[run][-1].stop].split())

    def merit(run: slice) -> tuple[bool, float]:
        # Without its "not", a statement would say the opposite.
        keeps_sense = not is_denial or _NEGATION.search(spelled(run)) is not None
        cuts = _splits_phrase(text, words, run.start) + _splits_phrase(text, words, run.stop)
        return keeps_sense, sum(worths[run]) - _COST_OF_A_CUT * cuts

    best = max(_runs(text, words, width), key=merit, default=None)
    return text if best is None else spelled(best)


def _worths(text: str, words: list[_Word], texts_with_word: Counter[str]) -> list[float]:
    """What each word says: more if it is rare or the verb, less if it gives circumstances."""
    worths = []
    is_aside = False
    awaits_verb = False
    for position, word in enumerate(words):
        starts_clause = position == 0 or _ends_clause(text, words, position)
        if starts_clause:
            is_aside = word.key in _OPENS_A_SETTING
        is_aside |= not starts_clause and word.key in _OPENS_AN_ASIDE
        if word.key in _FILLERS:
            is_object = position > 0 and words[position - 1].key in _BEFORE_AN_OBJECT
            awaits_verb |= word.key in _SUBJECTS and not is_object
            worths.append(0.0)
            continue
        worth = _WORTH_OF_A_VERB if awaits_verb else texts_with_word[word.key] ** -0.5
        awaits_verb = False
        worths.append(worth * _WORTH_OF_AN_ASIDE if is_aside else worth)
    return worths


def _runs(text: str, words: list[_Word], width: int) -> Iterator[slice]:
    """The runs of words that fit within a clause, and neither start nor end with a filler."""
    for first, opening in enumerate(words):
        if opening.key in _FILLERS:
            continue
        for last in range(first, len(words)):
            is_too_wide = width_on_screen(text[opening.start : words[last].stop]) > width
            if is_too_wide or (last > first and _ends_clause(text, words, last)):
                break
            if words[last].key not in _FILLERS:
                yield slice(first, last + 1)


def _ends_clause(text: str, words: list[_Word], position: int) -> bool:
    """Whether a clause ends just before this word."""
    gap = text[words[position - 1].stop : words[position].start]
    return _END_OF_CLAUSE.search(gap) is not None


def _splits_phrase(text: str, words: list[_Word], position: int) -> bool:
    """Whether a cut before this word parts two that belong together, as in "arm rest"."""
    if not 0 < position < len(words) or _ends_clause(text, words, position):
        return False
    return _FILLERS.isdisjoint((words[position - 1].key, words[position].key))
