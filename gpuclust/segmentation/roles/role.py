"""The records of what columns are used for."""

from dataclasses import dataclass
from typing import Literal

from gpuclust.segmentation.reading.columns import Column

# Only features decide the segments. Outcomes and descriptive columns are compared afterwards.
Use = Literal["identifier", "feature", "descriptive", "outcome", "unusable"]


@dataclass(frozen=True)
class Role:
    """What a column is used for, and why.

    Attributes:
        obstacle: Why no option can make it a feature or compare it across segments, if so.
        in_reserve: Whether it is a category that becomes a feature when numbers are scarce.
        caveat: What to tell the user if it becomes a feature without being asked for.
    """

    column: Column
    use: Use
    reason: str
    obstacle: str | None = None
    in_reserve: bool = False
    caveat: str | None = None

    @property
    def name(self) -> str:
        return self.column.name


@dataclass(frozen=True)
class Roles:
    """Every column's role, the column that names a row, and those that add up to its value."""

    all: list[Role]
    identifier: Column | None
    value: list[Column]

    def used_as(self, *uses: Use) -> list[Role]:
        return [role for role in self.all if role.use in uses]
