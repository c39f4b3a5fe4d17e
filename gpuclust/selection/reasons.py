"""The sentences that explain a recommendation."""

from collections.abc import Sequence

import numpy as np

from gpuclust.selection.candidates import Candidate
from gpuclust.selection.elbows import SHARP, STRAIGHT
from gpuclust.selection.structure import StructureTest
from gpuclust.tables.text import count

ALL_ROWS_EQUAL = "No clusters: all rows are equal."
TOO_FEW_ROWS = "No k above 1 could be judged: that takes at least two rows to a cluster."


def recommended(
    candidates: Sequence[Candidate], i: int, strength: float, test: StructureTest
) -> str:
    """Why candidate i, whose elbow has this strength and which passed its test, is the best."""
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
        f"then {_fall(best, candidates[i + 1])}, and {_comparison(test)}"
    )
    outlying_clusters = best.k - best.n_proper_clusters
    if outlying_clusters:
        reason += f" (leaving out {_outliers(best)}, in {outlying_clusters} of the clusters)"
    return f"{reason}."


def no_clusters(largest_k: int, failures: Sequence[str]) -> str:
    """Why k=1 is the best. The failures come from `only_outliers` and `failed_test`."""
    return f"No clear clusters up to k={largest_k}: {'; otherwise '.join(failures)}."


def only_outliers(candidate: Candidate) -> str:
    return f"k={candidate.k} only splits off {_outliers(candidate)}"


def failed_test(candidate: Candidate, test: StructureTest) -> str:
    return f"the best bend in WithinSS is at k={candidate.k}, but {_comparison(test)}"


def still_improving(largest_k: int) -> str:
    return f"The scores still improve at k={largest_k}: try larger ks too."


def _fall(before: Candidate, after: Candidate) -> str:
    share = 1 - after.within / before.within
    decimals = 1 if share < 0.1 else 0
    return f"{share:.{decimals}%} from k={before.k} to {after.k}"


def _comparison(test: StructureTest) -> str:
    relation = "against" if test.passed else "not clearly above the"
    return (
        f"the clusters explain {test.explained:.1%} of TotalSS, {relation} "
        f"{test.explained_by_chance:.1%} for {test.reference_name}"
    )


def _outliers(candidate: Candidate) -> str:
    return count(int(np.count_nonzero(candidate.outlying_rows)), "outlying row")
