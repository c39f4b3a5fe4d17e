"""The record of a segmentation, which stages 1 to 4 fill and stage 5 reads."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Self

from gpuclust.backend.arrays import Array
from gpuclust.segmentation.fitting.choose_segments import ChosenSegments
from gpuclust.segmentation.fitting.placement import Placement
from gpuclust.segmentation.fitting.solutions import Solution
from gpuclust.segmentation.labelled_rows import LabelledRows, like_source
from gpuclust.segmentation.model import SegmentModel
from gpuclust.segmentation.options import Options, ReadOptions
from gpuclust.segmentation.profiling.measure import Measure
from gpuclust.segmentation.profiling.profiles import Profile, profile_table
from gpuclust.segmentation.reading.source import Frame, Source, path_of
from gpuclust.segmentation.roles.role import Roles
from gpuclust.segmentation.settings import Settings
from gpuclust.tables.table import Table


class ShownRows(NamedTuple):
    """The rows that the map draws."""

    points: Array
    labels: Array


@dataclass(frozen=True, repr=False)
class Analysis:
    """Everything that was found. The findings, the charts and the report are views of it.

    `result.Segmentation` documents the fields that are public. The others:

    Attributes:
        source: The path or data frame that the user gave.
        data: The table that was segmented, with a row for each customer.
        settings: Those that the user gave. The options include them.
        measures: Each column's figure in each segment.
        solutions: The segments for k - 1, k and k + 1.
    """

    source: Source
    data: Table
    settings: Settings
    read_options: ReadOptions
    options: Options
    column_roles: Roles
    model: SegmentModel
    placement: Placement
    segments: list[Profile]
    measures: list[Measure]
    choice: ChosenSegments
    solutions: list[Solution]
    notes: list[str]
    shown: ShownRows

    @property
    def k(self) -> int:
        """The number of segments."""
        return len(self.segments)

    @property
    def names(self) -> list[str]:
        """The segments' names, largest segment first."""
        return self.model.names

    @property
    def labels(self) -> Array:
        """The segment of each row of `table`, and -1 for a row with no values."""
        return self.placement.labels

    @property
    def path(self) -> Path | None:
        """The input file, if there was one."""
        return path_of(self.source)

    @property
    def value_name(self) -> str | None:
        """The column or columns whose total is shared among the segments, if it is above zero."""
        if self.segments[0].value_share is None:
            return None
        names = [column.label for column in self.column_roles.value]
        if len(names) <= 2:
            return " + ".join(names)
        return f"{names[0]} + {len(names) - 1} more"

    @cached_property
    def column_labels(self) -> dict[str, str]:
        """What the report calls each column."""
        return {role.name: role.column.label or role.name for role in self.column_roles.all}

    @property
    def customers(self) -> int:
        """The number of rows that have a segment."""
        return sum(profile.rows for profile in self.segments)

    @property
    def rows(self) -> LabelledRows:
        """The customers with their segments, ready to be written."""
        added = self.placement.columns(self.names)
        same_rows = self.model.stored.transactions is None
        return LabelledRows(self.data, added, self.source, same_rows)

    @property
    def table(self) -> Frame:
        """The rows with `segment`, `segment_name` and `segment_clarity`, as in `segments.csv`."""
        return self.rows.frame()

    @property
    def profiles(self) -> Frame:
        """A row for each segment and one for everyone, as in `profiles.csv`."""
        return like_source(profile_table(self.names, self.segments, self.measures), self.source)

    @property
    def roles(self) -> dict[str, tuple[str, str]]:
        """Each column's role, and the reason for it."""
        return {role.name: (role.use, role.reason) for role in self.column_roles.all}

    def renamed(self, names: Mapping[int, str]) -> Self:
        """Give some segments other names, for the tables, the charts and the report.

        Parameters
        ----------
        names : mapping of int to str
            The new names, by segment number.

        Returns
        -------
        Segmentation
            A copy with these names.

        Examples
        --------
        >>> import gpuclust
        >>> import polars as pl
        >>> ages = [21, 22, 23, 24, 25, 26, 27, 64, 65, 66, 67, 68]
        >>> result = gpuclust.segment(pl.DataFrame({"age": ages}), k=2)
        >>> result.renamed({1: "Retired"}).names
        ['Younger', 'Retired']
        """
        return replace(self, model=self.model.renamed(names))
