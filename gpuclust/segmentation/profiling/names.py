"""A plain name for each segment, from what sets it apart."""

from collections.abc import Collection, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from gpuclust.backend.arrays import Array
from gpuclust.segmentation.profiling.measures import Measure
from gpuclust.segmentation.wording import listing, plain_name

_NOTABLE = 0.25  # the contrast from which a trait is worth naming
_VALUE_BONUS = 0.15  # the head start of the value column, which readers care about most
_USUAL_TRAITS = 2
_MOST_TRAITS = 4


class _Idiom(NamedTuple):
    low: str
    high: str


_IDIOMS = {
    "age": _Idiom("younger", "older"),
    "year birth": _Idiom("older", "younger"),
    "birth year": _Idiom("older", "younger"),
    "recency days": _Idiom("recent", "lapsed"),
}


class _Trait(NamedTuple):
    """A part of a name, such as "high income"."""

    measure: Measure
    qualifier: str  # a word such as "high", which neighbouring traits share; it may be empty
    subject: str


def name_segments(measures: Sequence[Measure], k: int, value_names: Collection[str]) -> list[str]:
    """Distinct names. Each is true of the segment's medians, or of most of its members."""
    if k == 1:
        return ["Everyone"]
    features = [measure for measure in measures if measure.use == "feature"]
    traits = [_choose_traits(features, segment, k, value_names) for segment in range(k)]
    names = [_phrase(own[:_USUAL_TRAITS]) for own in traits]
    # Segments that share a name get one more trait at a time, and at last their numbers.
    for length in range(_USUAL_TRAITS + 1, _MOST_TRAITS + 1):
        for segment in _sharing_a_name(names):
            names[segment] = _phrase(traits[segment][:length])
    for segment in _sharing_a_name(names):
        names[segment] += f" ({segment})"
    return names


def _sharing_a_name(names: list[str]) -> list[int]:
    return [segment for segment, name in enumerate(names) if names.count(name) > 1]


def _choose_traits(
    features: list[Measure], segment: int, k: int, value_names: Collection[str]
) -> list[_Trait]:
    """Choose greedily: far from everyone, and from the segment that the traits so far fit too."""
    separation = np.zeros(k - 1)  # from each other segment, by the best trait so far

    def separation_with(measure: Measure) -> Array:
        gaps = np.abs(measure.contrast - measure.contrast[segment])
        return np.maximum(separation, np.delete(gaps, segment))

    def merit(trait: _Trait) -> float:
        measure = trait.measure
        bonus = _VALUE_BONUS if measure.column.name in value_names else 0.0
        return abs(measure.contrast[segment]) + separation_with(measure).min() / 2 + bonus

    possible = (_trait_of(measure, segment) for measure in features)
    remaining = [trait for trait in possible if trait is not None]
    chosen: list[_Trait] = []
    while remaining and len(chosen) < _MOST_TRAITS:
        best = max(remaining, key=merit)
        chosen.append(best)
        separation = separation_with(best.measure)
        remaining = [trait for trait in remaining if not _say_the_same(trait.measure, best.measure)]
    return chosen


def _say_the_same(first: Measure, second: Measure) -> bool:
    """Whether one trait makes the other needless, as "cash advance" does "cash advance count"."""
    if first.column is second.column:
        return True
    if first.statistic == second.statistic == "share":
        return bool(np.mean(first.sample == second.sample) > 0.98)
    first_words = set(plain_name(first.column.name).split())
    second_words = set(plain_name(second.column.name).split())
    one_extends_other = first_words < second_words or second_words < first_words
    return one_extends_other and np.abs(first.contrast - second.contrast).max() < 2 * _NOTABLE


def _trait_of(measure: Measure, segment: int) -> _Trait | None:
    """What the measure says of the segment, if that is notable."""
    contrast = measure.contrast_with_rest(segment)
    if abs(contrast) < _NOTABLE:
        return None
    if measure.statistic == "share":
        return _trait_of_category(measure, measure.values[segment], is_high=contrast > 0)
    return _trait_of_number(measure, segment, is_high=contrast > 0)


def _trait_of_number(measure: Measure, segment: int, is_high: bool) -> _Trait:
    name = plain_name(measure.column.name)
    median = measure.values[segment]
    if name in _IDIOMS:
        idiom = _IDIOMS[name]
        return _Trait(measure, "", idiom.high if is_high else idiom.low)
    if measure.column.kind == "date":
        return _Trait(measure, "late" if is_high else "early", name)
    if is_high:
        is_highest = median == np.nanmax(measure.by_segment)
        is_outdone = measure.contrast.max() - measure.contrast[segment] > _NOTABLE
        return _Trait(measure, "above-average" if is_outdone and not is_highest else "high", name)
    # Where zero is rare, it is just a low point on the scale.
    has_none = median == 0 and np.mean(measure.sample == 0) > 0.1
    return _Trait(measure, "no" if has_none else "low", name)


def _trait_of_category(measure: Measure, share: float, is_high: bool) -> _Trait | None:
    name = plain_name(measure.column.name)
    if not is_high:
        return _Trait(measure, "no", name) if measure.is_flag and share < 0.2 else None
    if share <= 0.5:
        return None
    level = str(measure.level)
    mostly = "" if share > 0.8 else "mostly "
    if measure.is_flag or level.lower() == "yes":
        return _Trait(measure, f"{mostly}with", name)
    if level.lower() == "no":
        return _Trait(measure, f"{mostly}no", name)
    if level.lower().startswith("no "):  # "No internet service" needs no column name
        return _Trait(measure, "", f"{mostly}{level}")
    return _Trait(measure, "", f"{name}: {mostly}{level}")


def _phrase(traits: list[_Trait]) -> str:
    """Traits as a name: "High income and spending, no children"."""
    parts = []
    for qualifier, neighbours in groupby(traits, key=lambda trait: trait.qualifier):
        subjects = [trait.subject for trait in neighbours]
        # "No loan and mortgage" could be read in two ways, so "no" is repeated.
        if qualifier and not qualifier.endswith("no"):
            parts.append(f"{qualifier} {listing(subjects)}")
        else:
            parts += [f"{qualifier} {subject}".strip() for subject in subjects]
    text = ", ".join(parts) or "close to the average"
    return text[0].upper() + text[1:]
