"""What `choose_k` returns, as a record, as text and as HTML."""

import textwrap
from dataclasses import dataclass
from html import escape
from typing import Any

import numpy as np

from gpuclust.tables.text import figures_like, grid


@dataclass(frozen=True, repr=False, eq=False)
class Choice:
    """The evidence for each number of clusters, and a recommendation.

    Attributes
    ----------
    ks, withinss, betweenss : NumPy arrays with an entry per k
    totss : float
    silhouette, calinski_harabasz, davies_bouldin : likewise, and NaN where undefined, as at k=1
    gap, gap_error : likewise, or None if they were not asked for
    sample_size : int or None
        About how many rows the silhouettes come from, or None if they are exact.
    best_k : int
        1 where there is no structure.
    reason : str
    labels : array of shape (n,)
        The clusters at `best_k`.
    best_model : KMeans or None
        Fitted at `best_k`, with the sweep's centres as its `init`; None for the cuts of a tree.
    rows_examined : int or None
        For a large X that is not one array in memory, the size of the sample behind the
        silhouettes, Davies-Bouldin, the gap and the test for structure. The rest uses all rows.
    """

    ks: np.ndarray
    withinss: np.ndarray
    betweenss: np.ndarray
    totss: float
    silhouette: np.ndarray
    calinski_harabasz: np.ndarray
    davies_bouldin: np.ndarray
    gap: np.ndarray | None
    gap_error: np.ndarray | None
    sample_size: int | None
    best_k: int
    reason: str
    labels: Any
    best_model: Any
    rows_examined: int | None = None

    def __repr__(self) -> str:
        marks = ["", *("<" * (k == self.best_k) for k in self.ks.tolist())]
        table = grid([[*row, mark] for row, mark in zip(self._cells(), marks, strict=True)])
        return "\n".join([table, "", *(textwrap.fill(note, 100) for note in self._notes())])

    def _repr_html_(self) -> str:
        header, *rows = self._cells()
        lines = ["<tr>" + "".join(f"<th>{cell}</th>" for cell in header) + "</tr>"]
        for k, row in zip(self.ks, rows, strict=True):
            style = ' style="font-weight: bold; background: #0072b233"' if k == self.best_k else ""
            lines.append(f"<tr{style}>" + "".join(f"<td>{cell}</td>" for cell in row) + "</tr>")
        notes = "".join(f"<p>{escape(note)}</p>" for note in self._notes())
        return f"{notes}<table><thead>{lines[0]}</thead><tbody>{''.join(lines[1:])}</tbody></table>"

    def _cells(self) -> list[list[str]]:
        squares = figures_like(self.totss, self.withinss[self.withinss > 0].min(initial=self.totss))
        columns: list[tuple[str, Any, Any]] = [
            ("k", self.ks, str),
            ("WithinSS", self.withinss, squares),
            ("BetweenSS", self.betweenss, squares),
            ("Explained", self.betweenss / (self.totss or 1), "{:.1%}".format),
            ("Silhouette", self.silhouette, "{:.3f}".format),
            ("Calinski-Harabasz", self.calinski_harabasz, "{:,.1f}".format),
            ("Davies-Bouldin", self.davies_bouldin, "{:.3f}".format),
            ("Gap", self.gap, "{:.3f}".format),
            ("Gap error", self.gap_error, "{:.3f}".format),
        ]
        cells = [
            [name, *("-" if np.isnan(value) else show(value) for value in values)]
            for name, values, show in columns
            if values is not None
        ]
        return [list(row) for row in zip(*cells, strict=True)]

    def _notes(self) -> list[str]:
        if self.sample_size is None:
            return [self.reason]
        notes = [self.reason, f"Silhouettes are sampled, from about {self.sample_size:,} rows."]
        if self.rows_examined:
            notes.append(
                "The sums of squares and Calinski-Harabasz come from all rows, and the other "
                f"evidence from {self.rows_examined:,}."
            )
        return notes
