"""The sentences that explain a verdict."""

from collections.abc import Sequence

import numpy as np

from gpuclust.selection.candidates import Candidate
from gpuclust.selection.elbows import SHARP, STRAIGHT
from gpuclust.selection.trial import Trial
from gpuclust.tables.text import count

ALL_ROWS_EQUAL = "No clusters: all rows are equal."
TOO_FEW_ROWS = "No k above 1 could be judged: that takes at least two rows to a cluster."


def recommended(candidates: Sequence[Candidate], i: int, strength: float, result: Trial) -> str:
    """Why candidate i, whose elbow has this strength and which passed its trial, is the best."""
    best = candidates[i]
    if best.within == 0:
        return f"k={best.k} is recommended: it gives each distinct row its own cluster."
    if strength >= SHARP:
        doubt = ""
    elif strength > STRAIGHT:
        doubt = ", though the elbow is slight"
    else:
        doubt = ", though there is no real elbow"
    reason = (
        f"k={best.k} is recommended{doubt}: WithinSS falls {_fall(candidates[i - 1], best)}, "
        f"then {_fall(best, candidates[i + 1])}, and {_comparison(result)}"
    )
    outlying_clusters = best.k - best.n_proper_clusters
    if outlying_clusters:
        reason += f" (leaving out {_outliers(best)}, in {outlying_clusters} of the clusters)"
    return f"{reason}."


def no_clusters(largest_k: int, failures: Sequence[str]) -> str:
    """Why k=1 is the best. The failures come from the next two functions."""
    return f"No clear clusters up to k={largest_k}: {'; otherwise '.join(failures)}."


def only_outliers(candidate: Candidate) -> str:
    return f"k={candidate.k} only splits off {_outliers(candidate)}"


def failed_trial(candidate: Candidate, result: Trial) -> str:
    return f"the best bend in WithinSS is at k={candidate.k}, but {_comparison(result)}"


def still_improving(largest_k: int) -> str:
    return f"The scores still improve at k={largest_k}: try larger ks too."


def _fall(before: Candidate, after: Candidate) -> str:
    share = 1 - after.within / before.within
    decimals = 1 if share < 0.1 else 0
    return f"{share:.{decimals}%} from k={before.k} to {after.k}"


def _comparison(result: Trial) -> str:
    relation = "against" if result.passed else "not clearly above the"
    return (
        f"the clusters explain {result.explained:.1%} of TotalSS, {relation} "
        f"{result.chance:.1%} for {result.reference}"
    )


def _outliers(candidate: Candidate) -> str:
    return count(int(np.count_nonzero(candidate.outlying_rows)), "outlying row")
