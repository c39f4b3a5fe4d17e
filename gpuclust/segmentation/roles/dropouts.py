"""Respondents who gave up before a question with tick boxes. Their blanks are no "No"."""

from dataclasses import replace
from itertools import groupby

from gpuclust.segmentation.reading import headings
from gpuclust.segmentation.reading.dropouts import are_blank, marked_as_unreached
from gpuclust.segmentation.reading.reader import ColumnReader
from gpuclust.segmentation.roles.role import Role
from gpuclust.tables.headings import says
from gpuclust.tables.table import question_and_item
from gpuclust.tables.text import count

_FEWEST_SKIPPED = 2  # questions that are not tick boxes, and that most people answered
_FEWEST_ROWS = 3
_LEAST_SHARE = 0.01  # fewer rows could lack those answers by chance


def with_dropouts(reader: ColumnReader, roles: list[Role]) -> list[Role]:
    """The roles, with no answer in a tick box for the rows that stop before its question."""
    if not any(role.column.kind == "tick" for role in roles):
        return roles
    cells = reader.table.cells
    asked = [role for role in roles if _was_asked(role)]
    asked.sort(key=lambda role: cells.get_column_index(_source(role)))
    answered_by_most = [
        place
        for place, role in enumerate(asked)
        if role.column.kind != "tick" and 2 * are_blank(cells, [role.name]).sum() < cells.height
    ]
    if len(answered_by_most) < _FEWEST_SKIPPED:
        return roles

    marked = {}
    for question, group in groupby(enumerate(asked), key=lambda item: _question_of_box(item[1])):
        if question is None:
            continue
        boxes = dict(group)
        start = min(*boxes, answered_by_most[-_FEWEST_SKIPPED])
        rest = list(dict.fromkeys(map(_source, asked[start:])))
        dropouts = int(are_blank(cells, rest).sum())
        if dropouts < max(_FEWEST_ROWS, _LEAST_SHARE * cells.height):
            continue
        for box in boxes.values():
            marked[box.name] = replace(box, column=marked_as_unreached(box.column, cells, rest))
        first_box = asked[min(boxes)]
        reader.notes.append(
            f"The answers of {count(dropouts, 'row')} stop before {first_box.column.label}, so the "
            "blank boxes of that question count as no answer there, and not as No."
        )
    return [marked.get(role.name, role) for role in roles]


def _was_asked(role: Role) -> bool:
    """Whether a column may be a question, and not what the survey's software records."""
    is_used = role.use in ("feature", "descriptive", "outcome")
    return is_used and role.column.kind != "date" and not says(headings.FIELDWORK, role.name)


def _source(role: Role) -> str:
    """The column of the user's table that holds the answers."""
    return role.name if role.column.listed is None else role.column.listed.column


def _question_of_box(role: Role) -> str | None:
    """What the boxes of one question have in common, and None for any other column."""
    if role.column.kind != "tick":
        return None
    question, item = question_and_item(role.name)
    return question if item else ""
