"""A segmentation as plain text."""

import textwrap

import numpy as np

from gpuclust.segmentation.analysis import Analysis
from gpuclust.segmentation.model import Assignment, SegmentModel
from gpuclust.segmentation.reading.transactions import window_sentence
from gpuclust.segmentation.reporting.findings import findings, headline, steadiness, why_this_k
from gpuclust.segmentation.wording import percent
from gpuclust.tables.text import count, printable

ROLE_TITLES = {
    "feature": "Feature",
    "outcome": "Outcome",
    "descriptive": "Descriptive only",
    "identifier": "Identifier",
    "unusable": "Unusable",
}
_WIDTH = 100


def summary(result: Analysis) -> str:
    """The roles of the columns, the segments and the findings."""
    lines = ["Columns"]
    lines += [f"  {role} ({why}): {', '.join(names)}" for role, why, names in role_groups(result)]
    if plan := result.model.stored.transactions:
        lines.append(f"  {window_sentence(plan, plan.as_of)}")
    lines += ["", headline(result), *(f"  - {sentence}" for sentence in findings(result))]
    if result.k > 1:
        for j in range(result.k):
            lines += ["", *_segment_lines(result, j)]
    lines += ["", why_this_k(result)]
    return "\n".join(_wrapped(printable(line)) for line in lines)


def assignment_summary(model: SegmentModel, assignment: Assignment) -> str:
    """The segments' sizes among the new rows, and who moved."""
    labels, plan = assignment.labels[assignment.labels >= 0], model.stored.transactions
    lines = [window_sentence(plan, assignment.as_of)] if plan and assignment.as_of else []
    lines.append(f"Assigned {count(len(labels), 'customer')}")
    sizes = np.bincount(labels, minlength=len(model.names))
    for j, (segment, size) in enumerate(zip(model.stored.segments, sizes, strict=True)):
        shares = f"{percent(size / max(len(labels), 1))}, against {percent(segment.share)} at first"
        lines.append(f"  {j}. {segment.name}: {size:,} ({shares})")
    if assignment.moves is not None:
        routes = zip(*(assignment.moves[name] for name in ("customers", "from", "to")), strict=True)
        lines += ["", "Moves since the previous table"]
        for customers, origin, target in routes:
            route = f"stayed in {origin}" if origin == target else f"{origin}  ->  {target}"
            lines.append(f"  {customers:>9,}  {route}")
    return "\n".join(_wrapped(printable(line)) for line in lines)


def role_groups(result: Analysis) -> list[tuple[str, str, list[str]]]:
    """Each role and reason, with the columns that have it."""
    groups: dict[tuple[str, str], list[str]] = {}
    for use, title in ROLE_TITLES.items():
        for role in result.column_roles.all:
            if role.use == use:
                groups.setdefault((title, role.reason), []).append(role.name)
    return [(title, reason, names) for (title, reason), names in groups.items()]


def _segment_lines(result: Analysis, segment: int) -> list[str]:
    profile = result.segments[segment]
    facts = [f"{profile.rows:,} customers ({percent(profile.share)})"]
    if profile.value_share is not None:
        facts.append(f"{percent(profile.value_share)} of {result.value_name}")
    facts.append(f"{steadiness(profile.stability)} ({profile.stability:.2f})")
    lines = [f"Segment {segment}: {result.names[segment]}", f"  {', '.join(facts)}"]
    if rule := profile.rule:
        lines.append(
            f"  Rule: {rule.text} (finds {percent(rule.recall)} of them; "
            f"{percent(rule.precision)} of its matches belong)"
        )
    return lines


def _wrapped(line: str) -> str:
    indent = "    " if line.startswith(" ") else ""
    return textwrap.fill(line, _WIDTH, subsequent_indent=indent, break_on_hyphens=False)
