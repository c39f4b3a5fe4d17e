"""What `segment` returns: the record of the analysis, with the ways to report it."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from gpuclust.segmentation.analysis import Analysis
from gpuclust.segmentation.reporting.findings import findings
from gpuclust.segmentation.reporting.folder import keep_edited_names, write_folder
from gpuclust.segmentation.reporting.summary import summary

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Segmentation(Analysis):
    """Segments with their explanation. Printing it gives the command's summary.

    Segments are numbered from 0, largest first. The data frames are in pandas if the input was,
    and otherwise in Polars.

    Attributes
    ----------
    k : int
        The number of segments.
    names : list of str
        A name for each segment, from what sets it apart.
    labels : ndarray of shape (n,)
        The segment of each row of `table`, and -1 for a row with no values.
    table : data frame
        The customers with ``segment``, ``segment_name`` and ``segment_clarity``.
    profiles : data frame
        A row for each segment and one for everyone, with each column's median or shares.
    segments : list of records
        Each segment's ``rows``, ``share``, ``value``, ``value_share``, ``stability``,
        ``borderline``, ``rule`` and ``typical`` members.
    findings : list of str
        The conclusions, as sentences.
    roles : dict
        For each column, its role and the reason for it.
    notes : list of str
        What was passed over or assumed in the data.
    choice : record
        The ``candidates`` for the number of segments, the ``reason`` for the one chosen, and the
        ``evidence`` for groups, whose ``level`` is "clear", "weak" or "none".
    model : SegmentModel
        The frozen preparation and segments, for new customers.

    Examples
    --------
    >>> import gpuclust
    >>> import polars as pl
    >>> ages = [21, 22, 23, 24, 25, 26, 27, 64, 65, 66, 67, 68]
    >>> result = gpuclust.segment(pl.DataFrame({"age": ages}), k=2)
    >>> result.table.columns
    ['age', 'segment', 'segment_name', 'segment_clarity']
    >>> [segment.rule.text for segment in result.segments]
    ['age ≤ 30', 'age > 30']
    """

    @property
    def findings(self) -> list[str]:
        """The conclusions, as sentences."""
        return findings(self)

    def charts(self) -> dict[str, "Figure"]:
        """Draw the report's charts.

        Returns
        -------
        dict of str to matplotlib.figure.Figure
            Those of ``sizes``, ``profiles``, ``outcomes``, ``map`` and ``choice-of-k`` that have
            something to show.

        Examples
        --------
        >>> import gpuclust
        >>> import polars as pl
        >>> ages = [21, 22, 23, 24, 25, 26, 27, 64, 65, 66, 67, 68]
        >>> result = gpuclust.segment(pl.DataFrame({"age": ages}), k=2)
        >>> list(result.charts())
        ['sizes', 'profiles', 'map', 'choice-of-k']
        """
        # These load matplotlib.
        from gpuclust.segmentation.reporting.charts import charts_of
        from gpuclust.segmentation.reporting.slides import draw_slides

        return draw_slides(charts_of(self), self)

    def save(self, folder: str | PathLike[str]) -> "Segmentation":
        """Write the tables, charts, model and report into a folder: all of them, or none.

        Parameters
        ----------
        folder : str or path
            It is made if need be. If it holds a model of the same segments whose names were
            edited, those names are kept.

        Returns
        -------
        Segmentation
            The segmentation as it was written, with any such names.

        Examples
        --------
        >>> import gpuclust
        >>> import polars as pl
        >>> ages = [21, 22, 23, 24, 25, 26, 27, 64, 65, 66, 67, 68]
        >>> result = gpuclust.segment(pl.DataFrame({"age": ages}), k=2)
        >>> saved = result.save("segments")
        >>> gpuclust.load_model("segments/model.json").names
        ['Younger', 'Older']
        """
        named = keep_edited_names(self, Path(folder))
        write_folder(named, Path(folder))
        return named

    def __repr__(self) -> str:
        return summary(self)
