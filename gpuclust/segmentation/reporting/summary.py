"""A segmentation as plain text."""

import textwrap
from typing import NamedTuple

from gpuclust.segmentation.analysis import Analysis
from gpuclust.segmentation.assignment import Assignment
from gpuclust.segmentation.model import SegmentModel
from gpuclust.segmentation.reading.columns import count_codes
from gpuclust.segmentation.reading.customers import window_sentence
from gpuclust.segmentation.reading.source import Frame
from gpuclust.segmentation.reporting.findings import (
    findings,
    headline,
    on_weighting,
    stability_word,
    why_this_k,
)
from gpuclust.segmentation.roles.labels import WIDEST_LABEL
from gpuclust.segmentation.roles.role import Use
from gpuclust.segmentation.wording import percent
from gpuclust.tables.text import count, printable, width_on_screen

_ROLE_TITLES: dict[Use, str] = {
    "feature": "Feature",
    "outcome": "Outcome",
    "descriptive": "Descriptive only",
    "weight": "Sampling weight",
    "identifier": "Identifier",
    "unusable": "Unusable",
}
_WIDTH = 100


class RoleGroup(NamedTuple):
    """The columns that have one role for one reason."""

    title: str
    reason: str
    names: list[str]


def summary(result: Analysis) -> str:
    """The roles of the columns, the segments and the findings."""
    lines = ["Columns"]
    for group in role_groups(result):
        names = [_heading_or_label(result, name) for name in group.names]
        lines.append(f"  {group.title} ({group.reason}): {', '.join(names)}")
    plan = result.model.stored.transactions
    if plan is not None:
        lines.append(f"  {window_sentence(plan, plan.as_of)}")
    if weighting := on_weighting(result):
        lines.append(f"  {weighting}")
    lines += ["", headline(result)]
    lines += [f"  - {sentence}" for sentence in findings(result)]
    if result.k > 1:
        for segment in range(result.k):
            lines += ["", *_segment_lines(result, segment)]
    lines += ["", why_this_k(result)]
    return _for_terminal(lines)


def assignment_summary(model: SegmentModel, assignment: Assignment) -> str:
    """The segments' sizes among the new rows, and who moved."""
    lines = []
    plan = model.stored.transactions
    if plan is not None and assignment.as_of is not None:
        lines.append(window_sentence(plan, assignment.as_of))
    sizes = count_codes(assignment.labels, len(model.names))
    assigned = int(sizes.sum())
    lines.append(f"Assigned {count(assigned, 'customer')}")
    for number, (segment, size) in enumerate(zip(model.stored.segments, sizes, strict=True)):
        shares = f"{percent(assignment.shares[number])}, against {percent(segment.share)} at first"
        lines.append(f"  {number}. {segment.name}: {size:,} ({shares})")
    if assignment.moves is not None:
        lines += ["", *_move_lines(assignment.moves)]
    return _for_terminal(lines)


def role_groups(result: Analysis) -> list[RoleGroup]:
    """Each role and reason, with the columns that have it."""
    groups = []
    for use, title in _ROLE_TITLES.items():
        by_reason: dict[str, list[str]] = {}
        for role in result.column_roles.used_as(use):
            by_reason.setdefault(role.reason, []).append(role.name)
        groups += [RoleGroup(title, reason, names) for reason, names in by_reason.items()]
    return groups


def _heading_or_label(result: Analysis, name: str) -> str:
    """Options take a column's heading, so that is printed unless it is a long question."""
    return name if width_on_screen(name) <= WIDEST_LABEL else result.column_labels[name]


def _segment_lines(result: Analysis, segment: int) -> list[str]:
    profile = result.segments[segment]
    facts = [f"{profile.rows:,} of {result.customers:,} customers ({percent(profile.share)})"]
    if profile.value_share is not None:
        facts.append(f"{percent(profile.value_share)} of {result.value_name}")
    facts.append(f"{stability_word(profile.stability)} ({profile.stability:.2f})")
    lines = [f"Segment {segment}: {result.names[segment]}", f"  {', '.join(facts)}"]
    rule = profile.rule
    if rule is not None:
        lines.append(
            f"  Rule: {rule.by_labels} (finds {percent(rule.recall)} of them; "
            f"{percent(rule.precision)} of its {rule.matches:,} matches belong)"
        )
    return lines


def _move_lines(moves: Frame) -> list[str]:
    lines = ["Moves since the previous table"]
    for before, now, customers in zip(moves["from"], moves["to"], moves["customers"], strict=True):
        move = f"stayed in {now}" if before == now else f"{before}  ->  {now}"
        lines.append(f"  {customers:>9,}  {move}")
    return lines


def _for_terminal(lines: list[str]) -> str:
    return "\n".join(_wrapped(printable(line)) for line in lines)


def _wrapped(line: str) -> str:
    indent = "    " if line.startswith(" ") else ""
    return textwrap.fill(line, _WIDTH, subsequent_indent=indent, break_on_hyphens=False)
