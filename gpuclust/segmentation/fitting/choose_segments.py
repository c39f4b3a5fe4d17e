"""Fitting each number of segments to a sample, and the chosen one to every row."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.random import RandomState

from gpuclust.backend.arrays import Array, move, to_host
from gpuclust.backend.choice import running_on
from gpuclust.data.sampling import some_rows
from gpuclust.distance.neighbours import nearest
from gpuclust.kmeans.fit import MAX_ITER
from gpuclust.segmentation.fitting.candidates import (
    Candidate,
    assess,
    fit_each,
    fit_from_seeds,
)
from gpuclust.segmentation.fitting.decision import Reason, decide
from gpuclust.segmentation.fitting.evidence import Examiner
from gpuclust.segmentation.options import Options
from gpuclust.segmentation.reading.weights import rows_by_weight
from gpuclust.selection.evidence.weighing import Evidence
from gpuclust.selection.sweep import labels_of
from gpuclust.storage.schema import Feature
from gpuclust.tables.arguments import argument
from gpuclust.tables.text import count

SAMPLE_ROWS = 20_000  # on which the candidates are compared

_MOST_OUTLYING = 0.05  # the share of the rows that may be left out of the fit


class Respondents(NamedTuple):
    """The rows that are fitted.

    Attributes:
        weights: Their sampling weights, all above zero, or None if they count alike.
        is_skipper: Whether each skipped most questions, or None if such rows get no segment of
            their own.
    """

    points: Array
    weights: Array | None
    is_skipper: Array | None

    def where(self, is_kept: Array) -> "Respondents":
        if is_kept.all():
            return self
        weights = None if self.weights is None else self.weights[is_kept]
        is_skipper = None if self.is_skipper is None else self.is_skipper[is_kept]
        return Respondents(self.points[is_kept], weights, is_skipper)

    def mean(self) -> Array:
        """Their centre, in float32 and of shape (1, coordinates)."""
        if self.weights is None:
            return self.points.mean(axis=0, keepdims=True, dtype=np.float64).astype(np.float32)
        return np.average(self.points, 0, self.weights, keepdims=True).astype(np.float32)


@dataclass(frozen=True)
class ChosenSegments:
    """The centres and their stability, largest segment first, and how their number was chosen.

    Attributes:
        evidence: How clearly the rows form these groups. None for a single segment.
        skippers: The segment of those who skipped most questions, if there is one. The evidence,
            and the variation that the candidates explain, are then those of the other rows.
        outlying_rows: How many rows were left out of the fit, as a group too small for a segment.
    """

    centres: Array
    stability: Array
    candidates: list[Candidate]
    reason: Reason
    evidence: Evidence | None = None
    skippers: int | None = None
    outlying_rows: int = 0

    def are_all_too_small(self, min_share: float) -> bool:
        """Whether there are candidates, and each has a segment with less than this share."""
        return bool(self.candidates) and all(each.smallest < min_share for each in self.candidates)


def choose_segments(
    rows: Respondents, features: Sequence[Feature], options: Options, k_is_saved: bool
) -> ChosenSegments:
    """Compare the numbers of segments on a sample, then fit the chosen one to every row.

    `k_is_saved` is as for `decide`.
    """
    choice = _compare_and_fit(rows, features, options, k_is_saved)
    is_forced = options.k is not None and not k_is_saved
    if is_forced or not choice.are_all_too_small(options.min_share):
        return choice
    # A far handful takes a centre for itself whatever k is, and so rules out every split.
    first = choice.candidates[0]
    if first.smallest > _MOST_OUTLYING:
        return choice
    labels = nearest(rows.points, first.centres, k=1)[0][:, 0]
    others = rows.where(labels != first.k - 1)
    choice = _compare_and_fit(others, features, options, k_is_saved)
    return replace(choice, outlying_rows=len(rows.points) - len(others.points))


def outlier_notes(choice: ChosenSegments) -> list[str]:
    """A word on the rows that were left out of the fit."""
    if not choice.outlying_rows:
        return []
    return [
        f"A group of {count(choice.outlying_rows, 'row')} lies far from the rest, but is too small "
        f"for a segment, so each of its rows joins the nearest. To see the group, lower "
        f"{argument('min_share')}."
    ]


def _compare_and_fit(
    rows: Respondents, features: Sequence[Feature], options: Options, k_is_saved: bool
) -> ChosenSegments:
    random = RandomState(options.seed)
    answered = rows if rows.is_skipper is None else rows.where(~rows.is_skipper)
    sample = _sample(answered, random)
    ks = _numbers_to_try(sample, options, set_apart=int(rows.is_skipper is not None))
    with running_on("auto", rows.points, rows.points.size * MAX_ITER, screened=True) as xp:
        candidates = _candidates(move(sample, xp), ks, random, options)
        if rows.is_skipper is not None:
            candidates = _with_skippers(candidates, rows, rows.is_skipper)
        # Rows that a sample repeats for their weight would look like tight groups.
        unrepeated = (
            sample if rows.weights is None else _sample(answered._replace(weights=None), random)
        )
        examiner = Examiner(unrepeated, features, options.seed)
        chosen, reason = decide(candidates, options, examiner, k_is_saved)
        evidence = None if chosen is None else examiner.headline_for(chosen)
        candidates = [replace(each, evidence=examiner.verdicts.get(each.k)) for each in candidates]
        if chosen is None:
            return ChosenSegments(rows.mean(), np.ones(1), candidates, reason)
        choice = ChosenSegments(
            chosen.centres, chosen.stability, candidates, reason, evidence, chosen.skippers
        )
        if rows.weights is None and len(sample) == len(rows.points):
            return choice
        return _fitted_to_all(choice, rows._replace(points=move(rows.points, xp)), random)


def _candidates(
    sample: Array, ks: list[int], random: RandomState, options: Options
) -> list[Candidate]:
    if not ks:
        return []
    return assess(sample, fit_each(sample, ks, random, options.seed_from), random)


def _sample(rows: Respondents, random: RandomState) -> Array:
    """Rows are drawn in order along a random direction, so sorting the file changes nothing.

    A row is drawn about as often as its weight says, so the sample itself needs no weights.
    """
    points = rows.points
    direction = random.random_sample(points.shape[1])
    order = np.argsort(np.einsum("ij,j", points, direction))
    if rows.weights is None:
        return points[order[some_rows(points, SAMPLE_ROWS, random)]]
    return points[order[rows_by_weight(rows.weights[order], min(len(points), SAMPLE_ROWS))]]


def _numbers_to_try(sample: Array, options: Options, set_apart: int) -> list[int]:
    """The numbers of clusters in the sample that, with those set apart, make 2 segments and up."""
    distinct_rows = len(np.unique(sample, axis=0))
    most_possible = min(distinct_rows, len(sample) // 2) + set_apart
    fewest_wanted = options.k or options.min_k
    if fewest_wanted > most_possible:
        raise ValueError(
            f"Cannot make {fewest_wanted} segments: these rows are too few or too much alike for "
            f"more than {most_possible}."
        )
    # Past `max_k`, one more than was asked for is fitted, so that the two can be compared.
    most_wanted = options.max_k if fewest_wanted <= options.max_k else fewest_wanted + 1
    most = min(most_wanted, most_possible)
    return [k - set_apart for k in range(2, most + 1)]


def _with_skippers(
    candidates: list[Candidate], rows: Respondents, is_skipper: Array
) -> list[Candidate]:
    """Add their segment to each candidate. No resample could redraw it, so its stability is 1."""
    centre = rows.where(is_skipper).mean()
    share = np.average(is_skipper, weights=rows.weights)
    completed = []
    for tried in candidates:
        shares = tried.shares * (1 - share)
        place = int(np.count_nonzero(shares >= share))
        completed.append(
            replace(
                tried,
                centres=np.insert(tried.centres, place, centre, axis=0),
                shares=np.insert(shares, place, share),
                stability=np.insert(tried.stability, place, 1.0),
                skippers=place,
            )
        )
    return completed


def _fitted_to_all(
    choice: ChosenSegments, rows: Respondents, random: RandomState
) -> ChosenSegments:
    seeds = choice.centres[None].astype(np.float64)
    (result,) = fit_from_seeds(rows.points, [len(choice.centres)], seeds, random, rows.weights)
    sizes = np.bincount(labels_of(result), rows.weights, len(choice.centres))
    order = np.argsort(-sizes, kind="stable")
    return replace(
        choice,
        centres=to_host(result.best.centres)[order].astype(np.float32),
        stability=choice.stability[order],
        skippers=None if choice.skippers is None else order.tolist().index(choice.skippers),
    )
