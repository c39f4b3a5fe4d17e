"""A short name for each segment, from the traits that most set it apart."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from itertools import groupby, permutations

import numpy as np

from gpuclust.backend.arrays import Array
from gpuclust.segmentation.profiling.answers import EVERYONE
from gpuclust.segmentation.profiling.measure import Measure, main_measures
from gpuclust.segmentation.profiling.traits import NOTABLE, Trait, subject_of, trait_of
from gpuclust.segmentation.shortening import shared_length
from gpuclust.segmentation.wording import capitalised, listing
from gpuclust.tables.text import width_on_screen

_HEAD_START = 0.15  # of the value column and of recency, which readers care about most
_HEAD_START_OF_PARALLEL = 0.08  # of a column in an earlier name, so that names compare easily
_HANDICAP = 0.15  # of what a segment lacks or rates low, against what it has or likes
_USUAL_TRAITS = 2
_MOST_TRAITS = 3
_TRAITS_KEPT = 8  # for each segment, among which one is sought that another segment lacks
_WIDEST = 50  # letters; a name is longer only where it would not be distinct

_SKIPPED = "skipped most questions"


def name_segments(measures: Sequence[Measure], k: int, value_names: Collection[str]) -> list[str]:
    """Distinct names. Each is true of the segment's averages, or of most of its members."""
    if k == 1:
        return ["Everyone"]
    features = main_measures(measures, "feature")
    answers_of: dict[str, list[Measure]] = defaultdict(list)
    for measure in measures:
        if measure.level is not None:
            answers_of[measure.column.name].append(measure)

    has_answered = _answered_most(features, k)
    head_starts = defaultdict(float, dict.fromkeys(value_names, _HEAD_START))
    traits = []
    for segment in range(k):
        possible = [trait_of(each, segment, answers_of[each.column.name]) for each in features]
        found = [trait for trait in possible if trait is not None]
        if has_answered[segment]:
            # Next to those who skipped, all who answered would look alike.
            peers = has_answered if has_answered.sum() > 1 else np.ones(k, dtype=bool)
            traits.append(_choose_traits(found, segment, peers, head_starts))
        else:
            traits.append(_traits_of_skippers(found, features, segment, k))
        for trait in traits[segment][:_USUAL_TRAITS]:
            name = trait.measure.column.name
            head_starts[name] = max(head_starts[name], _HEAD_START_OF_PARALLEL)

    names = [_phrase(_in_order(said, features)) for said in _told_apart(traits)]
    return [
        name if names.count(name) == 1 else f"{name} ({segment})"
        for segment, name in enumerate(names)
    ]


def _answered_most(features: list[Measure], k: int) -> Array:
    """For each segment, whether most members gave most of the answers. If none's did, all count."""
    only_ticks = all(measure.column.kind == "tick" for measure in features)
    covered = {
        measure.column.name: measure.base.covers_most[:EVERYONE]
        for measure in features
        if measure.column.kind != "tick" or only_ticks  # few can be told to have skipped a box
    }
    has_answered = 2 * sum(covered.values(), np.zeros(k)) >= len(covered)
    return has_answered if has_answered.any() else np.ones(k, dtype=bool)


def _traits_of_skippers(
    found: list[Trait], features: list[Measure], segment: int, k: int
) -> list[Trait]:
    """That they skipped, after the answer that may be why. Their empty boxes may be no answer."""
    answered = [trait for trait in found if trait.measure.column.kind != "tick"]
    skipped = Trait(features[0], "", _SKIPPED)
    reasons = _choose_traits(answered, segment, peers=np.ones(k, dtype=bool), head_starts={})
    with_reason = [*reasons[:1], skipped]
    return with_reason if width_on_screen(_phrase(with_reason)) <= _WIDEST else [skipped]


def _told_apart(traits: list[list[Trait]]) -> list[list[Trait]]:
    """The traits that each name states: the usual number if they fit, and more if it is vague."""
    said = [
        own[: _USUAL_TRAITS if width_on_screen(_phrase(own[:_USUAL_TRAITS])) <= _WIDEST else 1]
        for own in traits
    ]
    # "Younger" is vague beside "Younger, low income", so it gets a trait that the other lacks.
    for segment, rival in permutations(range(len(traits)), 2):
        if _words(said[segment]) <= _words(said[rival]) and len(said[segment]) < _MOST_TRAITS:
            lacking = [each for each in traits[segment] if each.words not in _words(traits[rival])]
            said[segment] += lacking[:1]
    # Tiers differ only in degree, so figures tell them apart.
    words = [_words(own) for own in said]
    return [
        _with_figure(own, segment) if words.count(words[segment]) > 1 else own
        for segment, own in enumerate(said)
    ]


def _words(traits: list[Trait]) -> set[tuple[str, str, str]]:
    return {trait.words for trait in traits}


def _with_figure(traits: list[Trait], segment: int) -> list[Trait]:
    """The traits, with the segment's average beside the first that has one."""
    for place, trait in enumerate(traits):
        if not trait.measure.is_share and trait.measure.base.covers_most[segment]:
            figure = trait.figure or f"about {trait.measure.spell(trait.measure.values[segment])}"
            return [*traits[:place], trait._replace(figure=figure), *traits[place + 1 :]]
    return traits


def _choose_traits(
    found: list[Trait], segment: int, peers: Array, head_starts: Mapping[str, float]
) -> list[Trait]:
    """Choose greedily: far from the peers, and from the one that the traits so far fit too."""
    rivals = [peer for peer in np.flatnonzero(peers) if peer != segment]
    separation = np.zeros(len(rivals))  # from each rival, by the best trait so far

    def separation_with(measure: Measure) -> Array:
        return np.maximum(separation, np.abs(measure.contrast[rivals] - measure.contrast[segment]))

    def lead(measure: Measure) -> float:
        weights = measure.base.weight[:EVERYONE] * peers
        return float(measure.contrast[segment] - measure.contrast @ weights / weights.sum())

    def merit(trait: Trait) -> float:
        measure = trait.measure
        bonus = _HEAD_START if trait.figure else head_starts.get(measure.column.name, 0.0)
        is_lack = trait.is_denial or (measure.column.kind == "scale" and lead(measure) < 0)
        bonus -= _HANDICAP if is_lack else 0.0
        return abs(lead(measure)) + separation_with(measure).min() / 2 + bonus

    remaining = [trait for trait in found if separation_with(trait.measure).max() >= NOTABLE]
    chosen: list[Trait] = []
    while remaining and len(chosen) < _TRAITS_KEPT:
        best = max(remaining, key=merit)
        chosen.append(best)
        separation = separation_with(best.measure)
        remaining = [trait for trait in remaining if not _say_the_same(trait, best)]
    return chosen


def _say_the_same(first: Trait, second: Trait) -> bool:
    """Whether one trait makes the other needless, as "cash advance" does "cash advance count"."""
    one, other = first.measure, second.measure
    if one.column is other.column or first.words == second.words:
        return True
    if one.is_one_of_several and other.is_one_of_several:
        return bool(np.mean(one.sample == other.sample) > 0.98)
    words = set(subject_of(one.column).split())
    other_words = set(subject_of(other.column).split())
    one_extends_other = words < other_words or other_words < words
    return one_extends_other and np.abs(one.contrast - other.contrast).max() < 2 * NOTABLE


def _in_order(traits: list[Trait], features: list[Measure]) -> list[Trait]:
    """The traits in the order of their columns, so that no name is another one's shuffled."""
    columns = [measure.column.name for measure in features]
    return sorted(
        traits,
        key=lambda trait: (trait.subject == _SKIPPED, columns.index(trait.measure.column.name)),
    )


def _phrase(traits: list[Trait]) -> str:
    """Traits as a name: "High income and spending, no children"."""
    parts = []
    for (before, after), group in groupby(traits, key=lambda trait: (trait.before, trait.after)):
        neighbours = list(group)
        subjects = [
            f"{trait.subject} ({trait.figure})" if trait.figure else trait.subject
            for trait in neighbours
        ]
        # "No loan and mortgage" could be read in two ways, so "no" is repeated.
        are_flags = all(trait.measure.is_flag and trait.subject != _SKIPPED for trait in neighbours)
        can_share = (before or after or are_flags) and not neighbours[0].is_denial
        for subject in [_joined(subjects)] if can_share else subjects:
            parts.append(f"{before} {subject}{after}".strip())
    separator = "; " if any(trait.after.startswith(":") for trait in traits) else ", "
    return capitalised(separator.join(parts) or "close to the average")


def _joined(subjects: list[str]) -> str:
    """Words that all start or end with are said once: "fish and meat products"."""
    words = [subject.split() for subject in subjects]
    at_start = shared_length(words)
    at_end = shared_length([own[at_start:][::-1] for own in words])
    middles = [" ".join(own[at_start : len(own) - at_end]) for own in words]
    if not all(middles):
        return listing(subjects)
    first = words[0]
    return " ".join([*first[:at_start], listing(middles), *first[len(first) - at_end :]])
