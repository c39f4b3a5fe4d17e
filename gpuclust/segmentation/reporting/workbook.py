"""`report.xlsx`: the findings, the crosstab and the neighbouring solutions, for a spreadsheet."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from gpuclust.segmentation.analysis import Analysis
from gpuclust.segmentation.profiling.answers import ENOUGH_ANSWERS, EVERYONE
from gpuclust.segmentation.profiling.measure import Measure
from gpuclust.segmentation.reading.customers import window_sentence
from gpuclust.segmentation.reporting import findings
from gpuclust.segmentation.reporting.colours import SEGMENT_COLOURS
from gpuclust.segmentation.reporting.comparison import Comparison, Step
from gpuclust.segmentation.reporting.crosstab import MARKS, Block, Crosstab, Line
from gpuclust.segmentation.reporting.sheet import Cell, Sheet, Style
from gpuclust.tables.dates import day_of
from gpuclust.tables.write_sheet import workbook

if TYPE_CHECKING:
    from xlsxwriter import Workbook

_SECTION = Style(bold=True, font_size=12)
_HEADING = Style(bold=True, text_wrap=True, bottom=1, bg_color="#f2f5f9")
_FIGURE_HEADING = _HEADING | Style(align="right")
_TEXT = Style(text_wrap=True)
_QUIET = Style(font_color="#566072")
_COUNT = Style(num_format="#,##0")
_SHARE = Style(num_format="0.0%")
_DECIMAL = Style(num_format="#,##0.00")
_BACKGROUND_OF_MARK = {MARKS[1]: "#fbdcb8", MARKS[-1]: "#dcdee2"}

# In characters.
_TEXT_WIDTH = 40
_FIGURE_WIDTH = 17
_MARK_WIDTH = 3


def write_workbook(
    path: Path, result: Analysis, table: Crosstab, comparison: Comparison | None
) -> None:
    """Write the sheets Crosstab, Summary and, if there is another solution, Solutions."""
    with workbook(path) as book:
        _write_crosstab(book, result, table)
        _write_summary(book, result)
        if comparison is not None:
            _write_solutions(book, comparison)


def _write_crosstab(book: "Workbook", result: Analysis, table: Crosstab) -> None:
    """A line has everyone's figure, each segment's with its mark, and each segment's index."""
    widths = [_TEXT_WIDTH, _TEXT_WIDTH, _FIGURE_WIDTH]
    widths += [_FIGURE_WIDTH, _MARK_WIDTH] * result.k + [_FIGURE_WIDTH] * result.k + [_TEXT_WIDTH]
    sheet = Sheet(book, "Crosstab", widths)
    sheet.add_headings(_crosstab_headings(result.names))
    sizes = [*(profile.rows for profile in result.segments), result.customers]
    shares = [*(profile.share for profile in result.segments), 1.0]
    sheet.add(_unmarked("Customers", "Base", sizes, _COUNT))
    sheet.add(_unmarked("Customers", "Share", shares, _SHARE))
    for title, blocks in table.sections.items():
        sheet.add([])
        sheet.add([Cell(title, _SECTION)])
        for block in blocks:
            _add_block(sheet, block, is_weighted=result.column_roles.row_weights is not None)

    sheet.add([])
    for sentence in _key(result, table):
        sheet.add_paragraph(sentence, _QUIET)


def _crosstab_headings(names: list[str]) -> list[Cell]:
    numbered = [f"{segment}. {name}" for segment, name in enumerate(names)]
    cells = [Cell("Column", _HEADING), Cell("Figure", _HEADING), Cell("Everyone", _FIGURE_HEADING)]
    for name, colour in zip(numbered, SEGMENT_COLOURS, strict=False):
        style = _FIGURE_HEADING | Style(bottom=5, bottom_color=colour)
        cells += [Cell(name, style), Cell("", style)]
    cells += [Cell(f"Index: {name}", _FIGURE_HEADING) for name in numbered]
    return [*cells, Cell("Heading in the table", _HEADING | Style(indent=1))]


def _headings(first: str, *over_figures: str) -> list[Cell]:
    return [Cell(first, _HEADING), *(Cell(text, _FIGURE_HEADING) for text in over_figures)]


def _key(result: Analysis, table: Crosstab) -> list[str]:
    weighting = findings.on_weighting(result)
    return [
        "The base is the number of customers who have a value. A figure in grey italics rests on "
        f"under {ENOUGH_ANSWERS} answers from a minority of its segment.",
        "The index is a segment's figure where everyone's is 100. Dates, and figures that can be "
        "negative, have none.",
        table.key_to_marks,
        *([weighting] if weighting else []),
    ]


def _unmarked(title: str, heading: str, figures: Sequence[float], style: Style) -> list[Cell]:
    """A line of figures, given for each segment and then for everyone."""
    cells = [Cell(title, _QUIET), Cell(heading, _QUIET), Cell(figures[EVERYONE], style)]
    for figure in figures[:EVERYONE]:
        cells += [Cell(figure, style), Cell("", style)]
    return cells


def _add_block(sheet: Sheet, block: Block, is_weighted: bool) -> None:
    """Every line names its column, so that the sheet can be filtered and looked up in."""
    base = _unmarked(block.title, "Base", block.base.rows.tolist(), _COUNT | _QUIET)
    base[0] = Cell(block.title, Style(bold=True, text_wrap=True))
    base += [Cell("", Style())] * (len(block.base.rows) - 1)  # a base has no index
    base.append(Cell(block.full_name or "", _QUIET | Style(indent=1)))
    sheet.add([Cell(cell.value, cell.style | Style(top=1, top_color="#d5dae3")) for cell in base])
    if is_weighted:
        effective = block.base.effective_rows.tolist()
        sheet.add(_unmarked(block.title, "Effective base", effective, _COUNT | _QUIET))
    for line in block.lines:
        if line.measure.statistic == "median" and line.measure.is_detail:
            continue  # the mean says more
        sheet.add([Cell(block.title, _QUIET), Cell(line.heading, _TEXT), *_figures(line)])


def _figures(line: Line) -> list[Cell]:
    measure = line.measure
    cells = [_figure(measure, EVERYONE)]
    for segment, mark in enumerate(line.marks):
        value, style = _figure(measure, segment)
        if mark:
            style = style | Style(bg_color=_BACKGROUND_OF_MARK[mark])
        cells += [Cell(value, style), Cell(mark, style)]
    indices = zip(measure.index.tolist(), measure.base.is_thin, strict=False)
    return cells + [Cell("" if is_thin else index, _COUNT) for index, is_thin in indices]


def _figure(measure: Measure, column: int) -> Cell:
    value = float(measure.values[column])
    doubt = _QUIET | Style(italic=True) if measure.base.is_thin[column] else Style()
    if measure.base.rows[column] == 0:
        return Cell("", doubt)
    if measure.column.kind == "date":
        return Cell(day_of(value), Style(num_format="yyyy-mm-dd") | doubt)
    return Cell(value, _style_of_figures(measure) | doubt)


def _style_of_figures(measure: Measure) -> Style:
    """One format for a whole line."""
    if measure.is_share or measure.is_proportion:
        return _SHARE
    if measure.is_year:
        return Style(num_format="0")
    sizes = abs(measure.values[measure.base.rows > 0])
    if sizes.max() >= 1000 or (sizes % 1 == 0).all():
        return _COUNT
    return _DECIMAL if sizes.max() >= 0.1 else Style(num_format="General")


def _write_summary(book: "Workbook", result: Analysis) -> None:
    widths = [_TEXT_WIDTH, *[_FIGURE_WIDTH] * 4, _TEXT_WIDTH, *[_FIGURE_WIDTH] * 3]
    sheet = Sheet(book, "Summary", widths)
    sheet.add_paragraph(findings.headline(result), Style(bold=True), font_size=14)
    for sentence in findings.findings(result):
        sheet.add_paragraph(sentence, Style())
    sheet.add([])

    value_heading = f"Share of {result.value_name}" if result.value_name else ""
    headings = _headings("Segment", "Customers", "Share", value_heading, "Stability")
    headings += _headings("Rule of thumb", "Members found", "Matches", "Matches that belong")
    sheet.add(headings)
    for segment, profile in enumerate(result.segments):
        cells = [
            Cell(f"{segment}. {result.names[segment]}", _TEXT),
            Cell(profile.rows, _COUNT),
            Cell(profile.share, _SHARE),
            Cell("" if profile.value_share is None else profile.value_share, _SHARE),
            Cell(profile.stability, _DECIMAL | Style(align="right", indent=1)),
        ]
        if rule := profile.rule:
            cells += [Cell(rule.by_labels, _TEXT), Cell(rule.recall, _SHARE)]
            cells += [Cell(rule.matches, _COUNT), Cell(rule.precision, _SHARE)]
        sheet.add(cells)

    sheet.add([])
    plan = result.model.stored.transactions
    window = [] if plan is None else [window_sentence(plan, plan.as_of)]
    for sentence in (findings.why_this_k(result), *window, *result.notes):
        sheet.add_paragraph(sentence, _QUIET)


def _write_solutions(book: "Workbook", comparison: Comparison) -> None:
    sheet = Sheet(
        book, "Solutions", [_TEXT_WIDTH, *[_FIGURE_WIDTH] * (comparison.solutions[-1].k + 1)]
    )
    for step in comparison.steps:
        _add_step(sheet, step)
        sheet.add([])
    sheet.add([Cell("How much each feature drives the split", _SECTION)])
    counts = [f"{solution.k} segments" for solution in comparison.solutions if solution.k > 1]
    sheet.add(_headings("Share of BetweenSS", *counts))
    for label, shares in comparison.drivers.items():
        sheet.add([Cell(label, _TEXT), *(Cell(share, _SHARE) for share in shares)])


def _add_step(sheet: Sheet, step: Step) -> None:
    sheet.add([Cell(f"From {step.before.k} to {step.after.k} segments", _SECTION)])
    sheet.add_paragraph(" ".join(step.sentences), Style())
    sheet.add(_headings("Customers in both", *step.after.names, "All"))
    names = [*step.before.names, "All"]
    for name, rows in zip(names, [*step.rows.tolist(), step.after.rows.tolist()], strict=True):
        sheet.add([Cell(name, _TEXT), *(Cell(count, _COUNT) for count in (*rows, sum(rows)))])
