"""All that is said of each segment."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np
import polars as pl

from gpuclust.backend.arrays import Array
from gpuclust.segmentation.fitting.placement import Placement
from gpuclust.segmentation.profiling.answers import answers_by_segment
from gpuclust.segmentation.profiling.measure import Measure
from gpuclust.segmentation.profiling.membership import Membership
from gpuclust.segmentation.profiling.rules import Rule, find_rules
from gpuclust.segmentation.reading.columns import Column, tidy
from gpuclust.segmentation.roles.role import Roles
from gpuclust.tables.dates import day_of
from gpuclust.tables.table import Table, named_frame

BORDERLINE = 0.1  # the clarity below which a row is nearly as close to another segment

_TYPICAL_MEMBERS = 3
_DECIMALS = 4


@dataclass(frozen=True)
class Profile:
    """One segment. Its shares and its value are weighted, if the rows have sampling weights.

    Attributes:
        rows: The number of its members.
        share: That as a share of the rows that have a segment.
        value: Its total of the value column, if there is one.
        value_share: That as a share of everyone's, if everyone's is above zero.
        stability: Its mean Jaccard index with its best match after resampling.
        borderline: The share of its members that are nearly as close to another segment.
        rule: A few conditions on the features that pick out its members.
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


def profile_segments(
    table: Table,
    roles: Roles,
    placement: Placement,
    membership: Membership,
    measures: Sequence[Measure],
    stability: Array,
) -> list[Profile]:
    """The profile of each segment."""
    rules = find_rules(measures, membership)
    values = np.zeros(membership.k)
    for column in roles.value:
        values += [part.total() for part in answers_by_segment(column.numbers(), membership)]
    total_value = values.sum()

    profiles = []
    for segment, rows in enumerate(membership.members):
        size = float(membership.sizes[segment])
        near_a_border = rows[placement.clarity[rows] < BORDERLINE]
        profile = Profile(
            rows=len(rows),
            share=size / float(membership.sizes.sum()),
            value=float(values[segment]) if roles.value else None,
            value_share=float(values[segment] / total_value) if total_value > 0 else None,
            stability=float(stability[segment]),
            borderline=membership.weight_of(near_a_border) / (size or 1),
            rule=rules[segment],
            typical=_typical_members(table, roles.identifier, rows, placement.distances[rows]),
        )
        profiles.append(profile)
    return profiles


def _typical_members(
    table: Table, identifier: Column | None, rows: Array, distances: Array
) -> list[str]:
    members = pl.DataFrame({"distance": distances, "row": rows})
    order = ["distance", "row"]
    nearest = members.bottom_k(_TYPICAL_MEMBERS, by=order).sort(order)["row"]
    by_row = [f"row {table.row_numbers[row]}" for row in nearest]
    if identifier is None:
        return by_row
    ids = tidy(identifier.cells.gather(nearest))
    return [name or fallback for name, fallback in zip(ids, by_row, strict=True)]


def profile_table(
    names: Sequence[str], profiles: Sequence[Profile], measures: Sequence[Measure]
) -> pl.DataFrame:
    """A row for each segment, and a last one for everyone."""
    columns = list(_profile_columns(names, profiles))
    for measure in measures:
        cells = [_cell(measure, value) for value in measure.values.tolist()]
        name = measure.column.name
        subject = name if measure.level is None else f"{name}: {measure.level}"
        columns.append(pl.Series(f"{measure.statistic} {subject}", cells))
    bases = {measure.column.name: measure.base.rows for measure in measures}
    columns += [pl.Series(f"base {name}", rows) for name, rows in bases.items()]
    return named_frame([column.name for column in columns], columns)


def _profile_columns(names: Sequence[str], profiles: Sequence[Profile]) -> Iterator[pl.Series]:
    yield _blank_for_everyone("segment", range(len(names)))
    yield pl.Series("segment_name", [*names, "Everyone"])
    for field in ("rows", "share", "value", "value_share"):
        figures = [getattr(profile, field) for profile in profiles]
        if None not in figures:
            with_total = [*figures, sum(figures)]
            yield pl.Series(field, [round(figure, _DECIMALS) for figure in with_total])
    for field in ("stability", "borderline"):
        figures = [round(getattr(profile, field), _DECIMALS) for profile in profiles]
        yield _blank_for_everyone(field, figures)

    rules = [profile.rule for profile in profiles]
    yield _blank_for_everyone("rule", [rule.text if rule else None for rule in rules])
    for field in ("precision", "recall", "accuracy"):
        figures = [
            round(float(getattr(rule, field)), _DECIMALS) if rule else None for rule in rules
        ]
        yield _blank_for_everyone(f"rule_{field}", figures)
    yield _blank_for_everyone("typical", [", ".join(profile.typical) for profile in profiles])
    yield _blank_for_everyone("rule_matches", [rule.matches if rule else None for rule in rules])


def _blank_for_everyone(name: str, by_segment: Sequence[object]) -> pl.Series:
    return pl.Series(name, [*by_segment, None])


def _cell(measure: Measure, value: float) -> date | float | None:
    if np.isnan(value):
        return None
    if measure.column.kind == "date":
        return day_of(value)
    if measure.is_share:
        return round(value, _DECIMALS)
    return float(f"{value:.12g}")  # without the rounding error of a mean
