"""The record of a segmentation."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np

from gpuclust.segmentation.fitting.choose_segments import Choice
from gpuclust.segmentation.fitting.placement import Placement
from gpuclust.segmentation.labelled_rows import Rows, like_source
from gpuclust.segmentation.model import SegmentModel
from gpuclust.segmentation.options import Options
from gpuclust.segmentation.profiling.measures import Measure
from gpuclust.segmentation.profiling.profiles import Profile, profile_table
from gpuclust.segmentation.roles.assign_roles import Roles
from gpuclust.tables.table import Table


@dataclass(frozen=True, repr=False)
class Analysis:
    """Everything that was found. The findings, the charts and the report are views of it.

    Attributes:
        model: The frozen preparation and segments, for new customers.
        segments: The profile of each segment, largest first.
        measures: Each column's figure in each segment.
        choice: The evidence for the number of segments.
        notes: What was passed over or assumed in the data.
        shown: The prepared points of some rows, and their segments, for drawing.
    """

    source: Any
    data: Table
    options: Options
    column_roles: Roles
    model: SegmentModel
    placement: Placement
    segments: list[Profile]
    measures: list[Measure]
    choice: Choice
    notes: list[str]
    shown: tuple[np.ndarray, np.ndarray]

    @property
    def k(self) -> int:
        """The number of segments: 1 where the customers form no clear groups."""
        return len(self.segments)

    @property
    def names(self) -> list[str]:
        return self.model.names

    @property
    def labels(self) -> np.ndarray:
        """The segment of each row of `table`, and -1 for a row with no values."""
        return self.placement.labels

    @property
    def path(self) -> Path | None:
        """The input file, if there was one."""
        return Path(self.source) if isinstance(self.source, str | PathLike) else None

    @property
    def value_name(self) -> str | None:
        """The column or columns whose total is shared among the segments, if it is above zero."""
        if self.segments[0].value_share is None:
            return None
        names = [column.name for column in self.column_roles.value]
        if names == ["monetary"]:
            return "monetary value"
        return " + ".join(names) if len(names) < 3 else f"{names[0]} + {len(names) - 1} more"

    @property
    def rows(self) -> Rows:
        same_rows = self.model.stored.transactions is None
        return Rows(self.data, self.placement.columns(self.names), self.source, same_rows)

    @property
    def table(self) -> Any:
        """The rows with `segment`, `segment_name` and `segment_clarity`, as in `segments.csv`."""
        return self.rows.frame()

    @property
    def profiles(self) -> Any:
        """A row for each segment and one for everyone, as in `profiles.csv`."""
        return like_source(profile_table(self.names, self.segments, self.measures), self.source)

    @property
    def roles(self) -> dict[str, tuple[str, str]]:
        """Each column's role, and the reason for it."""
        return {role.name: (role.use, role.reason) for role in self.column_roles.all}

    def renamed(self, names: Mapping[int, str]) -> Self:
        """A copy in which these segments have these names."""
        return replace(self, model=self.model.renamed(names))
