"""The records of what columns are used for."""

from dataclasses import dataclass

from gpuclust.backend.arrays import Array
from gpuclust.segmentation.options import Use as Use
from gpuclust.segmentation.reading.columns import Column


@dataclass(frozen=True)
class Role:
    """What a column is used for, and why.

    Attributes:
        obstacle: Why no option can make it a feature or compare it across segments, if so.
        in_reserve: Whether it is a category that becomes a feature when numbers are scarce.
        caveat: What to tell the user if it is taken as a feature or as dates without being asked.
        weight: What a feature's squared distances are multiplied by.
    """

    column: Column
    use: Use
    reason: str
    obstacle: str | None = None
    in_reserve: bool = False
    caveat: str | None = None
    weight: float = 1.0

    @property
    def name(self) -> str:
        return self.column.name


@dataclass(frozen=True)
class Roles:
    """Every column's role, the column that names a row, and those that add up to its value.

    Attributes:
        row_weights: Each row's sampling weight, with a mean of 1, and 0 for a row without one.
            None if the rows count alike.
    """

    all: list[Role]
    identifier: Column | None
    value: list[Column]
    row_weights: Array | None = None

    @property
    def weight_column(self) -> Column | None:
        """The column of the sampling weights."""
        return next((role.column for role in self.used_as("weight")), None)

    def used_as(self, *uses: Use) -> list[Role]:
        return [role for role in self.all if role.use in uses]
