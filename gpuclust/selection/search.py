"""Which values of k are tried: those asked for, or a range that grows with the evidence."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.random import RandomState

from gpuclust.backend.arrays import Array
from gpuclust.selection import reasons
from gpuclust.selection.candidates import Candidate, Examined, Method, Scores
from gpuclust.selection.elbows import SHARP, elbow_strengths
from gpuclust.selection.trial import trial
from gpuclust.selection.verdict import Verdict, recommend

_FIRST_END = 10  # of the range of k, which then doubles
_LAST_END = 80
_LOOKAHEAD = 2  # values of k fitted past the end, so that the last one can show an elbow
_NEAR_END = 0.8  # of the largest k: a score that peaks beyond this may peak later still
_SMALL_CLUSTER = 20  # rows


class Search:
    """The candidates so far, by rising k.

    Those with `scores` are on offer. The others are k=1 and neighbours of the range, which are
    there only so that its ends can show an elbow.
    """

    def __init__(
        self,
        rows: Examined,
        method: Method,
        score: Callable[[Candidate], Scores],
        random: RandomState,
    ) -> None:
        self._rows = rows
        self._method = method
        self._score = score
        self._random = random
        self._candidates: list[Candidate] = []
        self.scores: dict[int, Scores] = {}

    @property
    def offered(self) -> list[Candidate]:
        return [candidate for candidate in self._candidates if candidate.k in self.scores]

    def decide(self, asked: Sequence[int] | None) -> Verdict:
        """Try the rising ks that were asked for, or else as many as seem needed."""
        most = max(len(self._rows.X) // 2, 1)  # which leaves two rows to a cluster
        self._offer(asked or range(1, min(_FIRST_END, most) + 1))
        unfinished = self._points_further()
        while unfinished and asked is None and max(self.scores) < min(_LAST_END, most):
            end = max(self.scores)
            self._offer(range(end + 1, min(2 * end, most) + 1))
            unfinished = self._points_further()
        best, reason = recommend(self._rows.X, self._candidates, self._strengths(), self._random)
        if unfinished:
            reason = f"{reason} {reasons.still_improving(max(self.scores))}"
        return Verdict(best, reason)

    def _offer(self, ks: Sequence[int]) -> None:
        """Make and score the candidates for these ks, which lie above those on offer so far."""
        neighbours = {1, ks[0] - 1, *range(ks[-1] + 1, ks[-1] + _LOOKAHEAD + 1)}
        previous = self._candidates[-1] if self._candidates else None
        made_up_to = 0 if previous is None else previous.k
        new = sorted(k for k in neighbours.union(ks) if made_up_to < k <= len(self._rows.X))
        if new:
            self._candidates += self._method.candidates(new, previous)
        for candidate in self._candidates:
            if candidate.k in ks:
                self.scores[candidate.k] = self._score(candidate)

    def _strengths(self) -> Array:
        """The strength of each candidate's elbow, and 0 if it is not on offer."""
        ks = np.array([candidate.k for candidate in self._candidates])
        within = np.array([candidate.within for candidate in self._candidates])
        strengths = elbow_strengths(ks, within, self._rows.source.shape[0])
        return np.where(np.isin(ks, list(self.scores)), strengths, 0.0)

    def _points_further(self) -> bool:
        """Whether a score peaks near the largest k on offer, and there is structure at that k."""
        last = self.offered[-1]
        if last.within == 0 or last.n_proper_clusters < 2:
            return False
        if self._latest_peak() <= _NEAR_END * last.k:
            return False
        return trial(self._rows.X, last, self._random, sharp_elbow=True).passed

    def _latest_peak(self) -> int:
        """The largest k at which a score that can be trusted is at its best, or 0."""
        silhouette_peak = self._peak([scores.silhouette for scores in self.scores.values()])
        strengths = self._strengths()
        elbow = self._candidates[strengths.argmax()]
        if strengths.max() >= SHARP and elbow.n_proper_clusters > 1:
            # Only a better silhouette is reason to look past a sharp elbow.
            return silhouette_peak if silhouette_peak > elbow.k else 0
        if len(self._rows.X) <= _SMALL_CLUSTER * max(self.scores):
            return silhouette_peak  # the variance ratio rises by itself once clusters are small
        ratio_peak = self._peak([scores.calinski_harabasz for scores in self.scores.values()])
        return max(silhouette_peak, ratio_peak)

    def _peak(self, values: list[float]) -> int:
        """The k on offer that has the highest of these values."""
        return list(self.scores)[np.nan_to_num(values, nan=-1).argmax()]
