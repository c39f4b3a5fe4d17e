"""The recommended k: the strongest elbow whose clusters beat data that has none."""

from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from gpuclust.backend.arrays import Array, move, namespace, to_host
from gpuclust.scores.squares import sum_of_squares
from gpuclust.selection.elbows import SHARP
from gpuclust.selection.levels import Level
from gpuclust.selection.structure import MOST_ROWS, by_chance, shuffled, uniform
from gpuclust.selection.sweep import some_rows
from gpuclust.tables.text import count

_OUTLYING = 0.02  # of the mean cluster size: a smaller cluster is a few outliers
_LEAST_COPIES, _MOST_COPIES = 5, 20
_SETTLED = 5  # deviations from the bar, at which more copies would not change the verdict
_DEVIATIONS = {True: 1.5, False: 2.5}  # of the copies; a sharp elbow is evidence already
_LEAST_LEAD = 0.1  # in log(BetweenSS / WithinSS); local optima differ by less
_MOST_TRIED = 3


class Trial(NamedTuple):
    """A clustering, less its outliers, against reference data."""

    passed: bool
    explained: float
    chance: float
    reference: str


def outlying(level: Level) -> tuple[np.ndarray, int]:
    """Which rows are in clusters of outliers, and how many other clusters there are."""
    sizes = np.bincount(level.labels)
    small = sizes < max(2, _OUTLYING * len(level.labels) / level.k)
    return small[level.labels], int((~small).sum())


def trial(X: Array, level: Level, sharp: bool, random: np.random.RandomState) -> Trial:
    """Compare with an even spread, which correlation alone does not beat.

    Skew alone can beat that, so without a sharp elbow compare with shuffled columns too. They
    cannot be the only test, as they keep clusters that lie along the axes.
    """
    left_out, k = outlying(level)
    kept = np.flatnonzero(~left_out)
    kept = kept[to_host(some_rows(kept, max(MOST_ROWS, 10 * k), random))]
    rows = X[move(kept, namespace(X))]
    squares = sum_of_squares(rows, level.labels[kept])
    share, results = squares.between / (squares.total or 1), []
    references = {"evenly spread rows": uniform, "shuffled columns": shuffled}
    for name, reference in list(references.items())[: 1 if sharp else 2]:
        chance = np.empty(0)
        for copy in islice(by_chance(rows, [k], random, reference), _MOST_COPIES):
            chance = np.append(chance, copy)
            lead, spread = _log_odds(share) - _log_odds(chance).mean(), _log_odds(chance).std()
            bar = max(_LEAST_LEAD, _DEVIATIONS[sharp] * spread)
            if len(chance) >= _LEAST_COPIES and abs(lead - bar) > _SETTLED * spread:
                break
        passed = bool(lead > bar)
        results.append(Trial(passed, share, float(chance.mean()), name))
        if not passed:
            return results[-1]
    return results[0]


def _log_odds(share: float | np.ndarray) -> np.ndarray:
    share = np.clip(share, 1e-15, 1 - 1e-15)
    return np.log(share / (1 - share))


def recommend(
    X: Array, levels: Sequence[Level], strengths: np.ndarray, random: np.random.RandomState
) -> tuple[Level, str]:
    """The level to use, and why. The first level is k=1; those of no strength are not offered."""
    if not levels[0].total:
        return levels[0], "No clusters: all rows are equal."
    ranked = [i for i in np.argsort(-strengths, kind="stable").tolist() if strengths[i] > 0]
    real = [i for i in ranked if outlying(levels[i])[1] > 1][:_MOST_TRIED]
    failure = ""
    for i in real[:1] + [i for i in real[1:] if strengths[i] > 1]:
        result = trial(X, levels[i], bool(strengths[i] >= SHARP), random)
        if result.passed:
            return levels[i], _for(levels, i, strengths[i], result)
        failure = failure or f"the best bend in WithinSS is at k={levels[i].k}, but {_lead(result)}"
    if ranked and ranked[0] not in real:
        level = levels[ranked[0]]
        outliers = f"k={level.k} only splits off {_rows(outlying(level)[0])}"
        failure = f"{outliers}; otherwise {failure}" if failure else outliers
    if not failure:
        return levels[0], "No k above 1 could be judged: that takes at least two rows to a cluster."
    return levels[0], f"No clear clusters up to k={levels[max(ranked)].k}: {failure}."


def _for(levels: Sequence[Level], i: int, strength: float, result: Trial) -> str:
    def fall(j: int) -> str:
        drop = 1 - levels[j].within / levels[j - 1].within
        return f"{drop:.{int(drop < 0.1)}%} from k={levels[j - 1].k} to {levels[j].k}"

    level, (left_out, others) = levels[i], outlying(levels[i])
    if not level.within:
        return f"k={level.k} is recommended: it gives each distinct row its own cluster."
    doubt = ", though the elbow is slight" if strength > 1 else ", though there is no real elbow"
    reason = (
        f"k={level.k} is recommended{'' if strength >= SHARP else doubt}: WithinSS "
        f"falls {fall(i)}, then {fall(i + 1)}, and {_lead(result)}"
    )
    if others < level.k:
        reason += f" (leaving out {_rows(left_out)}, in {level.k - others} of the clusters)"
    return f"{reason}."


def _lead(result: Trial) -> str:
    return (
        f"the clusters explain {result.explained:.1%} of TotalSS, "
        f"{'against' if result.passed else 'not clearly above the'} {result.chance:.1%} for "
        f"{result.reference}"
    )


def _rows(left_out: np.ndarray) -> str:
    return count(int(left_out.sum()), "outlying row")
