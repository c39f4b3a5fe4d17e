"""The recommended k: the strongest elbow whose clusters beat data that has none."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import RandomState

from gpuclust.backend.arrays import Array
from gpuclust.selection import reasons
from gpuclust.selection.candidates import Candidate
from gpuclust.selection.elbows import SHARP, STRAIGHT
from gpuclust.selection.trial import trial

_MOST_TRIED = 3  # elbows


class Verdict(NamedTuple):
    best: Candidate
    reason: str


def recommend(
    X: Array, candidates: Sequence[Candidate], strengths: Array, random: RandomState
) -> Verdict:
    """The candidate to use, and why.

    The first candidate is k=1. `strengths` are those of the candidates' elbows, and 0 for a
    candidate that is not on offer.
    """
    one_cluster = candidates[0]
    if one_cluster.total == 0:
        return Verdict(one_cluster, reasons.ALL_ROWS_EQUAL)

    strongest_first = np.argsort(-strengths, kind="stable").tolist()
    offered = [i for i in strongest_first if strengths[i] > 0]
    if not offered:
        return Verdict(one_cluster, reasons.TOO_FEW_ROWS)

    # An elbow that only splits off outliers says nothing of the other rows.
    proper = [i for i in offered if candidates[i].n_proper_clusters > 1]
    failures = []
    if offered[0] not in proper:
        failures.append(reasons.only_outliers(candidates[offered[0]]))

    for rank, i in enumerate(proper[:_MOST_TRIED]):
        is_strongest = rank == 0
        if not is_strongest and strengths[i] <= STRAIGHT:
            break
        result = trial(X, candidates[i], random, sharp_elbow=bool(strengths[i] >= SHARP))
        if result.passed:
            return Verdict(candidates[i], reasons.recommended(candidates, i, strengths[i], result))
        if is_strongest:
            failures.append(reasons.failed_trial(candidates[i], result))
    return Verdict(one_cluster, reasons.no_clusters(candidates[max(offered)].k, failures))
