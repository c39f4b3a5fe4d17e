"""A plain name for each segment, from what sets it apart."""

from collections.abc import Collection, Sequence
from itertools import groupby

import numpy as np

from gpuclust.segmentation.profiling.measures import Measure
from gpuclust.segmentation.wording import listing, plain

_NOTABLE = 0.25  # the contrast from which a trait is worth naming
_FOR_VALUE = 0.15  # the head start of the value column, which readers care about most
_USUAL_TRAITS, _MOST_TRAITS = 2, 4
# For these columns: the words for low and high.
_IDIOMS = {
    "age": ("younger", "older"),
    "year birth": ("older", "younger"),
    "birth year": ("older", "younger"),
    "recency days": ("recent", "lapsed"),
}

Trait = tuple[str, str]  # a word such as "high", which several traits may share, and the rest


def name_segments(measures: Sequence[Measure], k: int, value: Collection[str]) -> list[str]:
    """Distinct names. Each is true of the segment's medians, or of most of its members."""
    if k == 1:
        return ["Everyone"]
    features = [measure for measure in measures if measure.use == "feature"]
    traits = [_traits(features, segment, value) for segment in range(k)]
    names = [_phrase(own[:_USUAL_TRAITS]) for own in traits]
    for length in range(_USUAL_TRAITS + 1, _MOST_TRAITS + 1):
        names = [
            _phrase(own[:length]) if names.count(name) > 1 else name
            for name, own in zip(names, traits, strict=True)
        ]
    return [f"{name} ({j})" if names.count(name) > 1 else name for j, name in enumerate(names)]


def _traits(features: list[Measure], segment: int, value: Collection[str]) -> list[Trait]:
    """Greedily: far from everyone, and from the segment that the traits so far describe best."""
    words = [_trait(measure, segment) for measure in features]
    pool = [(m, trait) for m, trait in zip(features, words, strict=True) if trait]
    apart = np.zeros(len(features[0].contrast) - 1)
    chosen: list[Trait] = []
    while pool and len(chosen) < _MOST_TRAITS:
        gaps = [np.delete(np.abs(m.contrast - m.contrast[segment]), segment) for m, _ in pool]
        merits = [
            abs(m.contrast[segment])
            + np.maximum(apart, gap).min() / 2
            + _FOR_VALUE * (m.column.name in value)
            for (m, _), gap in zip(pool, gaps, strict=True)
        ]
        best = int(np.argmax(merits))
        measure, trait = pool[best]
        chosen.append(trait)
        apart = np.maximum(apart, gaps[best])
        pool = [(m, t) for m, t in pool if m.column is not measure.column and not _echo(m, measure)]
    return chosen


def _echo(first: Measure, second: Measure) -> bool:
    """Whether two traits say the same, like "cash advance" and "cash advance count"."""
    if first.statistic == second.statistic == "share":
        return bool(np.mean(first.sample == second.sample) > 0.98)
    shorter, longer = sorted((set(plain(m.column.name).split()) for m in (first, second)), key=len)
    return shorter < longer and np.abs(first.contrast - second.contrast).max() < 2 * _NOTABLE


def _trait(measure: Measure, segment: int) -> Trait | None:
    own, contrast = measure.values[segment], measure.sets_apart(segment)
    name = plain(measure.column.name)
    if measure.statistic == "share":
        if contrast >= _NOTABLE and own > 0.5:
            return _category(measure, name, own)
        absent = measure.is_flag and contrast <= -_NOTABLE and own < 0.2
        return ("no", name) if absent else None
    if abs(contrast) < _NOTABLE:
        return None
    if name in _IDIOMS:
        return "", _IDIOMS[name][int(contrast > 0)]
    if measure.column.kind == "date":
        return "late" if contrast > 0 else "early", name
    if contrast > 0:
        top = own == np.nanmax(measure.values[:-1])
        outdone = measure.contrast.max() - measure.contrast[segment] > _NOTABLE
        return "above-average" if outdone and not top else "high", name
    return "no" if np.mean(measure.sample == 0) > 0.1 and own == 0 else "low", name


def _category(measure: Measure, name: str, share: float) -> Trait:
    level, mostly = str(measure.level), "" if share > 0.8 else "mostly "
    if measure.is_flag or level.lower() == "yes":
        return f"{mostly}with", name
    if level.lower() == "no":
        return f"{mostly}no", name
    return "", f"{mostly}{level}" if level.lower().startswith("no ") else f"{name}: {mostly}{level}"


def _phrase(traits: list[Trait]) -> str:
    parts = []
    for word, alike in groupby(traits, key=lambda trait: trait[0]):
        rest = [trait[1] for trait in alike]
        shared = word and not word.endswith("no")
        parts += [f"{word} {listing(rest)}"] if shared else [f"{word} {r}".strip() for r in rest]
    text = ", ".join(parts) or "close to the average"
    return text[0].upper() + text[1:]
