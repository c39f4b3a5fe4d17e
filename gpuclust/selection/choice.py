"""What `choose_k` returns, as a record, as text and as HTML."""

import textwrap
from collections.abc import Callable
from dataclasses import dataclass
from html import escape
from typing import TYPE_CHECKING, cast

import numpy as np

from gpuclust.backend.arrays import Array
from gpuclust.selection.evidence.weighing import Level
from gpuclust.tables.text import figures_like, grid

if TYPE_CHECKING:
    from gpuclust.estimators.kmeans import KMeans
    from gpuclust.estimators.medoids import KMedoids

_LINE_WIDTH = 100
_BEST_ROW_STYLE = "font-weight: bold; background: #0072b233"


@dataclass(frozen=True, repr=False, eq=False)
class Choice:
    """The scores of each number of clusters and a recommendation, as `choose_k` returns them.

    The arrays with an entry for each k are NumPy's. A score is NaN where it is undefined, as at
    k=1. Under a metric that has no mean, so are the sums of squares and the two indices, and
    `inertia` takes their place.

    Attributes
    ----------
    ks : array of int
        The numbers of clusters that were tried, rising.
    withinss : array
        The sum of squares within the clusters, for each k.
    betweenss : array
        `totss` less `withinss`, for each k.
    totss : float
        The sum of squares about the mean of all rows.
    silhouette : array
        The mean silhouette for each k. Higher is better.
    elbow : array
        How many times faster WithinSS, or `inertia`, falls up to each k than after it, on
        logarithmic axes.
    score : array
        What the ks are ranked by: the silhouette, raised at an elbow, lowered for tiny clusters.
    calinski_harabasz : array
        The variance ratio for each k. Higher is better.
    davies_bouldin : array
        The Davies-Bouldin index for each k. Lower is better.
    gap : array or None
        The gap statistic for each k, if it was asked for.
    gap_error : array or None
        Its standard error.
    sample_size : int or None
        How many rows the silhouettes come from, or None if they are exact.
    best_k : int
        The recommendation. It is 1 only where `evidence` is "none".
    evidence : {"clear", "weak", "none"}
        Whether the rows fall into groups: with space between them, overlapping, or not at all.
    reason : str
        Why, in a sentence or two.
    labels : array of shape (n,)
        The clusters at `best_k`.
    best_model : KMeans, KMedoids or None
        Fitted at `best_k`, with the sweep's centres or medoids as its `init`; None for the cuts of
        a tree.
    rows_examined : int or None
        For a large X that is not one array in memory, the size of the sample behind the
        silhouettes, Davies-Bouldin and the gap. The rest uses all rows. With medoids, the size of
        the sample behind every figure.
    inertia : array or None
        Under a metric that has no mean, the sum of the distances to the clusters' medoids, or for
        K-means under cityblock to their medians, for each k.
    total_inertia : float or None
        That sum for one cluster.

    See Also
    --------
    choose_k : Makes the choice.

    Examples
    --------
    >>> import gpuclust
    >>> choice = gpuclust.choose_k([[0], [1], [2], [10], [11], [12]], ks=[1, 2])
    >>> choice.best_k, choice.withinss.tolist()
    (2, [154.0, 4.0])
    """

    ks: Array
    withinss: Array
    betweenss: Array
    totss: float
    silhouette: Array
    elbow: Array
    score: Array
    calinski_harabasz: Array
    davies_bouldin: Array
    gap: Array | None
    gap_error: Array | None
    sample_size: int | None
    best_k: int
    evidence: Level
    reason: str
    labels: Array
    best_model: "KMeans | KMedoids | None"
    rows_examined: int | None = None
    inertia: Array | None = None
    total_inertia: float | None = None

    def __setstate__(self, state: dict[str, object]) -> None:
        """A pickle of version 0.1.0 has no elbows, scores or evidence."""
        unknown = np.full(np.shape(cast(Array, state["ks"])), np.nan)
        evidence = "none" if state["best_k"] == 1 else "weak"
        vars(self).update({"elbow": unknown, "score": unknown, "evidence": evidence}, **state)

    def __repr__(self) -> str:
        header, *rows = self._cells()
        marked = [[*header, ""]]
        for k, row in zip(self.ks, rows, strict=True):
            marked.append([*row, "<" if k == self.best_k else ""])
        notes = [textwrap.fill(note, _LINE_WIDTH) for note in self._notes()]
        return "\n".join([grid(marked), "", *notes])

    def _repr_html_(self) -> str:
        header, *rows = self._cells()
        head = f"<tr>{_tagged('th', header)}</tr>"
        body = ""
        for k, row in zip(self.ks, rows, strict=True):
            style = f' style="{_BEST_ROW_STYLE}"' if k == self.best_k else ""
            body += f"<tr{style}>{_tagged('td', row)}</tr>"
        notes = _tagged("p", self._notes())
        return f"{notes}<table><thead>{head}</thead><tbody>{body}</tbody></table>"

    def _cells(self) -> list[list[str]]:
        """The header, and then a row for each k."""
        columns = [
            _column("k", self.ks, str),
            *self._sums(),
            _column("Silhouette", self.silhouette, "{:.3f}".format),
            _column("Elbow", self.elbow, "{:.1f}".format),
            _column("Score", self.score, "{:.3f}".format),
        ]
        if self.inertia is None:
            columns.append(_column("Calinski-Harabasz", self.calinski_harabasz, "{:,.1f}".format))
            columns.append(_column("Davies-Bouldin", self.davies_bouldin, "{:.3f}".format))
        if self.gap is not None and self.gap_error is not None:
            columns.append(_column("Gap", self.gap, "{:.3f}".format))
            columns.append(_column("Gap error", self.gap_error, "{:.3f}".format))
        return [list(row) for row in zip(*columns, strict=True)]

    def _sums(self) -> list[list[str]]:
        """The columns that say how much of the spread is left at each k."""
        if self.inertia is None or self.total_inertia is None:
            total = self.totss
            left = self.withinss
            sums = {"WithinSS": left, "BetweenSS": self.betweenss}
        else:
            total = self.total_inertia
            left = self.inertia
            sums = {"Sum of distances": left}
        as_sums = figures_like(total, left[left > 0].min(initial=total))
        explained = np.maximum(total - left, 0) / (total or 1)
        return [
            *(_column(title, values, as_sums) for title, values in sums.items()),
            _column("Explained", explained, "{:.1%}".format),
        ]

    def _notes(self) -> list[str]:
        notes = [self.reason]
        if self.inertia is not None and self.rows_examined is not None:
            return [*notes, f"The evidence comes from a sample of {self.rows_examined:,} rows."]
        if self.sample_size is not None:
            notes.append(f"Silhouettes are sampled, from {self.sample_size:,} rows.")
        if self.rows_examined is not None:
            notes.append(
                "The sums of squares and Calinski-Harabasz come from all rows, and the other "
                f"evidence from {self.rows_examined:,}."
            )
        return notes


def _column(title: str, values: Array, show: Callable[[float], str]) -> list[str]:
    return [title, *("-" if np.isnan(value) else show(value) for value in values)]


def _tagged(tag: str, texts: list[str]) -> str:
    return "".join(f"<{tag}>{escape(text)}</{tag}>" for text in texts)
