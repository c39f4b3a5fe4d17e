"""The recommended k: that with the highest score, unless the rows' islands say otherwise."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from gpuclust.backend.arrays import Array
from gpuclust.scores.matching import matched
from gpuclust.selection import reasons
from gpuclust.selection.candidates import Candidate
from gpuclust.selection.elbows import CHANCE_ELBOW
from gpuclust.selection.evidence.dips import Dip, dip_within_islands
from gpuclust.selection.evidence.sketch import Sketch
from gpuclust.selection.evidence.weighing import Evidence, Level
from gpuclust.selection.outliers import count_outlying_rows, count_proper
from gpuclust.selection.scoring import Scores

Weigh: TypeAlias = Callable[[Array], Evidence]  # gives that for the examined rows' labels

_SHARP_ELBOW = 2.0
_SMALL_CLUSTER_DISCOUNT = 3.0  # rows: clusters of this size would have their score divided by e
_NO_DIP = 0.8  # borders this dense, as a share of the centres, only slice an island
_FOLLOWS_ISLANDS = 0.9  # the share of the rows on which clusters and islands must agree


class Entry(NamedTuple):
    """A line of the table."""

    candidate: Candidate
    scores: Scores
    elbow: float

    @property
    def k(self) -> int:
        return self.candidate.k

    @property
    def is_at_sharp_elbow(self) -> bool:
        return self.elbow >= _SHARP_ELBOW

    @property
    def score(self) -> float:
        """The silhouette, raised at an elbow, and lowered where clusters are tight by being small.

        Alone, the silhouette merges near clusters when others are far. It is NaN where k only
        splits off outliers, or leaves fewer than two rows to a cluster.
        """
        n = self.candidate.n
        if 2 * self.k > n or count_proper(self.candidate.labels) < 2:
            return np.nan
        bonus = np.fmax(self.elbow / CHANCE_ELBOW, 1)
        discount = np.exp(-_SMALL_CLUSTER_DISCOUNT * self.k / n)
        return float(self.scores.silhouette * bonus * discount)


class Recommendation(NamedTuple):
    best: Candidate
    evidence: Level
    reason: str


def leader(table: Sequence[Entry]) -> Entry | None:
    """The entry with the highest score, if any has one. A tie goes to the smaller k."""
    scores = np.array([entry.score for entry in table])
    return None if np.isnan(scores).all() else table[int(np.nanargmax(scores))]


def recommend(
    table: Sequence[Entry], one_cluster: Candidate, sketch: Sketch, weigh: Weigh
) -> Recommendation:
    """The candidate to use, the evidence that it stands for groups, and why."""
    if one_cluster.total == 0:
        return Recommendation(one_cluster, "none", reasons.ALL_ROWS_EQUAL)
    best = leader(table)
    if best is None:
        return Recommendation(one_cluster, "none", reasons.NOTHING_TO_JUDGE)

    evidence = weigh(best.candidate.labels)
    if evidence.level != "none":
        best, sentences = _with_islands(table, best, evidence, sketch)
    elif runner_up := _runner_up(table, best, sketch, weigh):
        sentences = [reasons.runner_up(runner_up.entry.k, runner_up.merit, best.k)]
        best = runner_up.entry
        evidence = runner_up.evidence
        sentences.append(reasons.strength(evidence))
    else:
        reason = reasons.no_clusters(table[-1].k, best.k, evidence.reason)
        return Recommendation(one_cluster, "none", reason)
    if outlying_rows := count_outlying_rows(best.candidate.labels):
        outlying_clusters = best.k - count_proper(best.candidate.labels)
        sentences.append(reasons.outliers(outlying_clusters, outlying_rows))
    return Recommendation(best.candidate, evidence.level, " ".join(sentences))


class _RunnerUp(NamedTuple):
    entry: Entry
    merit: str
    evidence: Evidence


def _runner_up(
    table: Sequence[Entry], leading: Entry, sketch: Sketch, weigh: Weigh
) -> _RunnerUp | None:
    """Another entry that shows groups, where that with the highest score does not.

    The silhouette can favour halves of long groups, and in many dimensions it is near 0 at any k.
    """

    def dip_of(entry: Entry) -> Dip:
        labels = entry.candidate.labels[sketch.numbers]
        return dip_within_islands(sketch.dithered, labels, sketch.islands)

    scored = [entry for entry in table if not np.isnan(entry.score)]
    sharpest = max(scored, key=lambda entry: np.nan_to_num(entry.elbow))
    others = [(sharpest, "sharpest elbow")]
    sags = {entry.k: dip.sag for entry in scored if (dip := dip_of(entry)).is_likely}
    deepest = max(scored, key=lambda entry: sags.get(entry.k, 0))
    if sags and deepest is not sharpest:
        others.append((deepest, "deepest dip between its clusters"))
    for entry, merit in others:
        if entry is not leading:
            evidence = weigh(entry.candidate.labels)
            if evidence.level != "none":
                return _RunnerUp(entry, merit, evidence)
    return None


def _with_islands(
    table: Sequence[Entry], leading: Entry, evidence: Evidence, sketch: Sketch
) -> tuple[Entry, list[str]]:
    """The entry with the highest score, or the one that the islands call for; and why."""
    best = _one_for_each_island(table, leading, sketch)
    if best is None:
        silhouette = leading.scores.silhouette
        why = reasons.highest_score(leading.k, leading.score, silhouette, leading.elbow)
        return leading, [why, reasons.strength(evidence)]
    sentences = [reasons.islands(best.k, leading.k, evidence)]
    labels = best.candidate.labels[sketch.numbers]
    if np.mean(matched(sketch.islands, labels)[labels] == sketch.islands) < _FOLLOWS_ISLANDS:
        sentences.append(reasons.ISLANDS_NOT_FOLLOWED)
    return best, sentences


def _one_for_each_island(table: Sequence[Entry], best: Entry, sketch: Sketch) -> Entry | None:
    """The entry with as many clusters as there are islands, if `best` joins or only slices them."""
    n_islands = count_proper(sketch.islands)
    n_clusters = count_proper(best.candidate.labels)
    if n_islands < 2 or n_islands == n_clusters:
        return None
    if n_clusters > n_islands:
        labels = best.candidate.labels[sketch.numbers]
        if dip_within_islands(sketch.dithered, labels, sketch.islands).density < _NO_DIP:
            return None
    return next((e for e in table if count_proper(e.candidate.labels) == n_islands), None)
