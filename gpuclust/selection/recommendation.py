"""The recommended k: the strongest elbow whose clusters pass the test for structure."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import RandomState

from gpuclust.backend.arrays import Array
from gpuclust.selection import reasons
from gpuclust.selection.candidates import Candidate
from gpuclust.selection.elbows import SHARP, STRAIGHT
from gpuclust.selection.structure import compare_with_reference

_MOST_ELBOWS_TESTED = 3


class Recommendation(NamedTuple):
    best: Candidate
    reason: str


def recommend(
    X: Array, candidates: Sequence[Candidate], strengths: Array, random: RandomState
) -> Recommendation:
    """The candidate to use, and why.

    The first candidate is k=1. `strengths` are those of the candidates' elbows, with 0 for a
    candidate that may not be recommended.
    """
    one_cluster = candidates[0]
    if one_cluster.total == 0:
        return Recommendation(one_cluster, reasons.ALL_ROWS_EQUAL)

    strongest_first = np.argsort(-strengths, kind="stable").tolist()
    elbows = [i for i in strongest_first if strengths[i] > 0]
    if not elbows:
        return Recommendation(one_cluster, reasons.TOO_FEW_ROWS)

    # An elbow that only splits off outliers says nothing of the other rows.
    proper_elbows = [i for i in elbows if candidates[i].n_proper_clusters > 1]
    failures = []
    if elbows[0] not in proper_elbows:
        failures.append(reasons.only_outliers(candidates[elbows[0]]))

    for rank, i in enumerate(proper_elbows[:_MOST_ELBOWS_TESTED]):
        candidate = candidates[i]
        strength = float(strengths[i])
        is_strongest = rank == 0
        if not is_strongest and strength <= STRAIGHT:
            break
        test = compare_with_reference(X, candidate, random, sharp_elbow=strength >= SHARP)
        if test.passed:
            return Recommendation(candidate, reasons.recommended(candidates, i, strength, test))
        if is_strongest:
            failures.append(reasons.failed_test(candidate, test))
    largest_k = candidates[max(elbows)].k
    return Recommendation(one_cluster, reasons.no_clusters(largest_k, failures))
