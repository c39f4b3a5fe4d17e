"""All that is said of each segment."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from gpuclust.segmentation.fitting.placement import Placement
from gpuclust.segmentation.profiling.measures import Groups, Measure, measure
from gpuclust.segmentation.profiling.rules import Rule, find_rules
from gpuclust.segmentation.reading.columns import tidy
from gpuclust.segmentation.roles.assign_roles import Roles
from gpuclust.tables.dates import day_of
from gpuclust.tables.table import Table, unique_names

BORDERLINE = 0.1  # the clarity below which a row is nearly as close to another segment
_TYPICAL = 3


@dataclass(frozen=True)
class Profile:
    """One segment.

    Attributes:
        value: Its total of the value column, if there is one.
        value_share: That as a share of everyone's, if everyone's is above zero.
        stability: Its mean Jaccard index with its best match after resampling.
        borderline: The share of its members that are nearly as close to another segment.
        typical: The members nearest to its centre, by ID or by row.
    """

    rows: int
    share: float
    value: float | None
    value_share: float | None
    stability: float
    borderline: float
    rule: Rule | None
    typical: list[str]


def describe(
    table: Table, roles: Roles, placement: Placement, groups: Groups, stability: np.ndarray
) -> tuple[list[Profile], list[Measure]]:
    """The profile of each segment, and the measures that compare them."""
    measures = measure(roles.used_as("outcome", "feature", "descriptive"), groups)
    rules, placed = find_rules(measures, groups), sum(map(len, groups.members))
    worth = np.zeros(len(groups.members))
    for column in roles.value:
        worth += [part.sum() for part in groups.known(column.numbers())[:-1]]
    profiles = [
        Profile(
            rows=len(rows),
            share=len(rows) / placed,
            value=float(worth[j]) if roles.value else None,
            value_share=float(worth[j] / worth.sum()) if worth.sum() > 0 else None,
            stability=float(stability[j]),
            borderline=np.count_nonzero(placement.clarity[rows] < BORDERLINE) / max(len(rows), 1),
            rule=rules[j],
            typical=_typical(table, roles, rows, placement.distances[rows]),
        )
        for j, rows in enumerate(groups.members)
    ]
    return profiles, measures


def _typical(table: Table, roles: Roles, rows: np.ndarray, distances: np.ndarray) -> list[str]:
    ranked = pl.DataFrame({"distance": distances, "row": rows}).bottom_k(_TYPICAL, by=pl.all())
    nearest = ranked.sort(pl.all())["row"]
    ids = [None] * len(nearest)
    if roles.identifier is not None:
        ids = tidy(roles.identifier.cells.gather(nearest)).to_list()
    return [name or f"row {table.row_numbers[row]}" for name, row in zip(ids, nearest, strict=True)]


def profile_table(
    names: Sequence[str], profiles: Sequence[Profile], measures: Sequence[Measure]
) -> pl.DataFrame:
    """A row for each segment, and a last one for everyone."""
    rules = [profile.rule for profile in profiles]
    columns: list[tuple[str, Sequence[object]]] = [
        ("segment", [*range(len(names)), None]),
        ("segment_name", [*names, "Everyone"]),
    ]
    for field in ("rows", "share", "value", "value_share"):
        figures = [getattr(profile, field) for profile in profiles]
        if None not in figures:
            columns.append((field, [round(figure, 4) for figure in (*figures, sum(figures))]))
    for field in ("stability", "borderline"):
        columns.append((field, [*(round(getattr(p, field), 4) for p in profiles), None]))
    columns.append(("rule", [*(rule and rule.text for rule in rules), None]))
    for field in ("precision", "recall", "accuracy"):
        figures = [rule and round(float(getattr(rule, field)), 4) for rule in rules]
        columns.append((f"rule_{field}", [*figures, None]))
    columns.append(("typical", [*(", ".join(profile.typical) for profile in profiles), None]))
    for found in measures:
        columns.append((f"{found.statistic} {found.title}", _cells(found)))
    titles, cells = zip(*columns, strict=True)
    return pl.DataFrame(dict(zip(unique_names(titles), cells, strict=True)))


def _cells(found: Measure) -> list:
    def cell(value: float) -> object:
        if found.column.kind == "date":
            return day_of(value)
        return round(value, 4) if found.statistic == "share" else float(f"{value:.12g}")

    return [None if np.isnan(value) else cell(value) for value in found.values.tolist()]
