"""Headers of two rows, as surveys are exported: questions, and below them their items."""

from itertools import pairwise, zip_longest

from gpuclust.tables.rows import Row, filled_cells, numbers_in
from gpuclust.tables.table import ITEM_MARK

# What SurveyMonkey puts below a question that has no items.
_NO_ITEM = ("response", "open-ended response")
_IMPORT_ID = '{"ImportId"'  # starts each cell of Qualtrics' third row


def survey_header(rows: list[Row]) -> tuple[Row, int] | None:
    """The names and the number of rows they take, if these rows start with such a header."""
    if len(rows) < 3:
        return None
    questions, items, *body = rows
    if body[0] and all(cell.startswith(_IMPORT_ID) for cell in body[0]):
        return questions, 3
    if _are_questions_and_items(questions, items, body):
        return _joined_names(questions, items), 2
    return None


def _are_questions_and_items(questions: Row, items: Row, body: list[Row]) -> bool:
    later_questions = filled_cells(questions)[1:]
    if not later_questions or len(questions) < len(items):
        return False  # a title
    pairs = [
        (above.strip(), below.strip())
        for above, below in zip_longest(questions, items, fillvalue="")
    ]
    if any(above and _is_no_item(below) for above, below in pairs):
        return not any(_is_no_item(cell) for row in body for cell in row)

    # Otherwise each row must fill gaps in the other, and the lower one cannot be data.
    has_lone_question = any(above and not below for above, below in pairs)
    items_continued = [
        left_item for (_, left_item), (above, below) in pairwise(pairs) if below and not above
    ]
    if not (has_lone_question and items_continued and all(items_continued)):
        return False
    # A fact above a table, such as "Count, 3", has only numbers after its first cell.
    is_fact = numbers_in([later_questions]) == set(later_questions)
    return not is_fact and not numbers_in([items]) and bool(numbers_in(body[:1]))


def _is_no_item(cell: str) -> bool:
    return cell.strip().lower() in _NO_ITEM


def _joined_names(questions: Row, items: Row) -> Row:
    """A name for each column. A blank question continues the one to its left."""
    names = []
    question = ""
    for above, below in zip_longest(questions, items, fillvalue=""):
        if above.strip() or not below.strip():
            question = above.strip()
        item = "" if _is_no_item(below) or below.strip() == question else below.strip()
        names.append(ITEM_MARK.join(filled_cells([question, item])))
    return names
