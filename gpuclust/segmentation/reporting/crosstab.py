"""Every column by segment, as the report and the workbook lay it out."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from gpuclust.backend.arrays import Array
from gpuclust.segmentation.analysis import Analysis
from gpuclust.segmentation.profiling.answers import Base
from gpuclust.segmentation.profiling.measure import Measure
from gpuclust.segmentation.profiling.significance import LEVEL, holds_by_holm
from gpuclust.segmentation.reading.columns import Column
from gpuclust.segmentation.roles.role import Use
from gpuclust.segmentation.wording import capitalised, percent
from gpuclust.tables.table import question_and_item
from gpuclust.tables.text import count

MARKS = {1: "▲", 0: "", -1: "▼"}

_SECTION_TITLES: dict[Use, str] = {
    "outcome": "Outcomes",
    "feature": "Features",
    "descriptive": "Not segmented on",
}


class Line(NamedTuple):
    """One figure of a column, with a mark for each segment that is above or below the rest."""

    measure: Measure
    marks: list[str]

    @property
    def heading(self) -> str:
        level = self.measure.level
        return capitalised(self.measure.definition) if level is None else level


class Block(NamedTuple):
    """The figures of one column, which have one base."""

    column: Column
    base: Base
    lines: list[Line]

    @property
    def title(self) -> str:
        return self.column.title

    @property
    def full_name(self) -> str | None:
        """The column's own name, if the title is something else."""
        return None if self.column.name == self.title else self.column.name


class Crosstab(NamedTuple):
    """The blocks under a title for each role, and the number of tests behind the marks."""

    sections: dict[str, list[Block]]
    tests: int

    @property
    def key_to_marks(self) -> str:
        return (
            f"{MARKS[1]} and {MARKS[-1]} mark a segment that is above or below the other customers "
            f"by more than chance, at the {percent(LEVEL)} level, after allowing for all "
            f"{count(self.tests, 'test')} (Holm's method). The segments were made to differ in the "
            "features, so marks there only describe them."
        )


def crosstab(result: Analysis) -> Crosstab:
    """The columns by role, first those that differ most between segments."""
    z = np.array([measure.z for measure in result.measures])
    directions = np.where(holds_by_holm(z), np.sign(z), 0)
    lines: dict[str, list[Line]] = defaultdict(list)
    for measure, own in zip(result.measures, directions, strict=True):
        lines[measure.column.name].append(Line(measure, _marks(measure, own)))

    gap_in_group: dict[str, float] = defaultdict(float)
    for measure in result.measures:
        group = _group_of(measure)
        gap_in_group[group] = max(gap_in_group[group], np.ptp(measure.contrast))

    def place(own: list[Line]) -> tuple[float, str]:
        group = _group_of(own[0].measure)
        return -gap_in_group[group], group

    sections: dict[str, list[Block]] = {title: [] for title in _SECTION_TITLES.values()}
    for own in sorted(lines.values(), key=place):
        first = own[0].measure
        sections[_SECTION_TITLES[first.use]].append(Block(first.column, first.base, own))
    filled = {title: blocks for title, blocks in sections.items() if blocks}
    return Crosstab(filled, tests=int(np.count_nonzero(~np.isnan(z))))


def _group_of(measure: Measure) -> str:
    """The items of a grid stay together, and so do a log's shares of one column's categories."""
    name = measure.column.name
    return name.partition(": ")[0] if measure.is_proportion else question_and_item(name)[0]


def _marks(measure: Measure, directions: Array) -> list[str]:
    """A median is tested by ranks, so its mark is left out where the medians say the opposite."""
    is_opposite = np.sign(measure.by_segment - measure.overall) == -directions
    return [MARKS[int(direction)] for direction in np.where(is_opposite, 0, directions)]
