"""Choosing the number of segments among the candidates, and fitting it to every row."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.random import RandomState

from gpuclust.backend.arrays import Array, move, to_host
from gpuclust.backend.choice import running_on
from gpuclust.kmeans.fit import MAX_ITER
from gpuclust.segmentation.fitting.candidates import (
    STABLE,
    Candidate,
    Evidence,
    assess,
    fit_each,
    fit_from_seeds,
    sizes_of,
)
from gpuclust.segmentation.options import Options
from gpuclust.selection.sweep import some_rows
from gpuclust.tables.arguments import argument

SAMPLE_ROWS = 20_000  # on which the candidates are compared

# `findings.why_this_k` has a sentence for each.
Reason = Literal["given", "rule", "steadiest", "tiers", "no structure", "too small", "alike"]


@dataclass(frozen=True)
class ChosenSegments:
    """The centres and their stability, largest segment first, and how their number was chosen."""

    centres: Array
    stability: Array
    candidates: list[Candidate]
    reason: Reason
    judged: Candidate | None  # the chosen one or, with one segment, the best that was tried
    skippers: int | None = None  # the segment of those who skipped most questions

    @property
    def evidence(self) -> Evidence | None:
        """How clearly the rows form these groups."""
        return None if self.judged is None else self.judged.evidence


class _Decision(NamedTuple):
    chosen: Candidate | None  # None for a single segment
    reason: Reason


def choose_segments(points: Array, widths: Sequence[int], options: Options) -> ChosenSegments:
    """Compare the numbers of segments on a sample, then fit the chosen one to every row.

    `widths` has the number of coordinates of each feature.
    """
    random = RandomState(options.seed)
    sample = _sample(points, random)
    ks = _numbers_to_try(sample, options)
    with running_on("auto", points, points.size * MAX_ITER) as xp:
        sample = move(sample, xp)
        fits = fit_each(sample, ks, random, options.seed_from) if ks else []
        candidates = assess(sample, fits, widths, random) if ks else []
        chosen, reason = _decide(candidates, options)
        if chosen is None:
            return _single_segment(points, candidates, reason)

        result = fits[ks.index(chosen.k)]
        if len(sample) < len(points):
            seeds = to_host(result.best.centres)[None]
            (result,) = fit_from_seeds(move(points, xp), [chosen.k], seeds, random)
        by_size = np.argsort(-sizes_of(result), kind="stable")
        centres = to_host(result.best.centres).astype(np.float32)
    return ChosenSegments(centres[by_size], chosen.stability[by_size], candidates, reason, chosen)


def _sample(points: Array, random: RandomState) -> Array:
    """Rows are drawn in order along a random direction, so sorting the file changes nothing."""
    direction = random.random_sample(points.shape[1])
    order = np.argsort(np.einsum("ij,j", points, direction))
    return points[order[some_rows(points, SAMPLE_ROWS, random)]]


def _numbers_to_try(sample: Array, options: Options) -> list[int]:
    """From 2 up, so that each has a smaller one to be compared with."""
    distinct_rows = len(np.unique(sample, axis=0))
    most_possible = min(distinct_rows, len(sample) // 2)
    fewest_wanted = options.k or options.min_k
    if fewest_wanted > most_possible:
        raise ValueError(
            f"Cannot make {fewest_wanted} segments: these rows are too few or too much alike for "
            f"more than {most_possible}."
        )
    most_wanted = max(options.max_k, fewest_wanted)
    return list(range(2, min(most_wanted, most_possible) + 1))


def _decide(candidates: list[Candidate], options: Options) -> _Decision:
    if options.k is not None or options.max_k == 1:
        given = next((tried for tried in candidates if tried.k == options.k), None)
        return _Decision(given, "given")

    allowed = [
        tried
        for tried in candidates
        if tried.smallest >= options.min_share and tried.k >= options.min_k
    ]
    eligible = [tried for tried in allowed if tried.has_structure]
    if not eligible and options.min_k > 1:
        # A single segment is ruled out, so slices of rows with no structure must do.
        eligible = allowed
        if not eligible:
            raise ValueError(
                f"No way to make {options.min_k} to {options.max_k} segments gives each of them "
                f"{options.min_share:.0%} of the rows. Lower {argument('min_k')} or "
                f"{argument('min_share')}."
            )
    if not eligible:
        has_structure = any(tried.has_structure for tried in candidates)
        return _Decision(None, "too small" if has_structure else "no structure")

    good = [tried for tried in eligible if tried.gains_enough and tried.stability.min() >= STABLE]
    if good:
        return _Decision(good[-1], "rule")
    # Rounded as in the report, so that a tie there goes to the fewer segments.
    steadiest = max(eligible, key=lambda tried: round(tried.stability.min(), 2))
    return _Decision(steadiest, "steadiest")


def _single_segment(points: Array, candidates: list[Candidate], reason: Reason) -> ChosenSegments:
    centre = points.mean(axis=0, keepdims=True, dtype=np.float64).astype(np.float32)
    best_tried = max(candidates, key=lambda tried: tried.explained - tried.shuffled, default=None)
    return ChosenSegments(centre, np.ones(1), candidates, reason, best_tried)
