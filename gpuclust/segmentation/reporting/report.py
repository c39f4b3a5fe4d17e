"""`report.html`: one file that needs no network and runs no script.

Its charts are text and shapes, not images, so they fit any screen and use the browser's fonts.
"""

from collections.abc import Mapping
from importlib.resources import files
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

import gpuclust
from gpuclust.backend.arrays import Array
from gpuclust.backend.optional import require
from gpuclust.segmentation import wording
from gpuclust.segmentation.analysis import Analysis
from gpuclust.segmentation.fitting import candidates, choose_segments
from gpuclust.segmentation.fitting.preparation import CLIP
from gpuclust.segmentation.profiling.answers import ENOUGH_ANSWERS
from gpuclust.segmentation.profiling.measure import Measure, main_measures
from gpuclust.segmentation.profiling.profiles import BORDERLINE
from gpuclust.segmentation.reading.customers import window_sentence
from gpuclust.segmentation.reporting import findings
from gpuclust.segmentation.reporting.charts import Chart, MapChart
from gpuclust.segmentation.reporting.colours import SEGMENT_COLOURS, shade
from gpuclust.segmentation.reporting.comparison import Comparison
from gpuclust.segmentation.reporting.crosstab import Crosstab, Line
from gpuclust.segmentation.reporting.summary import role_groups

if TYPE_CHECKING:
    from jinja2 import Template

_MOST_HIGHLIGHTS = 5  # on a segment's card
_NOTABLE = 0.15  # the contrast from which a measure is a highlight
_RARE = 0.02  # a category with less than this share of every segment is not shown
_MAP_MARGIN = 0.05  # of its width and its height


def report(
    result: Analysis, charts: Mapping[str, Chart], table: Crosstab, comparison: Comparison | None
) -> str:
    """The page."""
    plan = result.model.stored.transactions
    lines = (line for blocks in table.sections.values() for block in blocks for line in block.lines)
    return _template().render(
        result=result,
        headline=findings.headline(result),
        findings=findings.findings(result),
        why_this_k=findings.why_this_k(result),
        weighting=findings.on_weighting(result),
        period=findings.on_period(result),
        total_value=findings.total_value(result),
        window=None if plan is None else window_sentence(plan, plan.as_of),
        outcomes=findings.main_outcomes(result),
        highlights=[_highlights(result, segment) for segment in range(result.k)],
        charts=charts,
        crosstab=table,
        rare=_RARE if any(map(_is_rare, lines)) else None,
        enough_answers=ENOUGH_ANSWERS,
        comparison=comparison,
        roles=role_groups(result),
        method=_method(result),
        version=gpuclust.__version__,
    )


def _template() -> "Template":
    """Every value is escaped by the template engine."""
    jinja2 = require("jinja2", "jinja2", "The report")
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals["colours"] = SEGMENT_COLOURS
    environment.tests["shown"] = _is_shown
    environment.filters |= {
        "percent": wording.percent,
        "listing": wording.listing,
        "stability_word": findings.stability_word,
        "short_number": wording.short_number,
        "shade": shade,
        "grouped": "{:,}".format,
        "css_percent": "{:.1%}".format,
        "laid_out": _laid_out,
    }
    environment.globals["style"] = (files(__package__) / "templates/report.css").read_text("utf-8")
    return environment.get_template("report.html.jinja")


def _method(result: Analysis) -> dict[str, object]:
    """The facts that the section on the method states."""
    features = result.column_roles.used_as("feature")
    return {
        "kinds": {role.column.kind for role in features},
        "logarithmic": [
            result.column_labels[feature.column]
            for feature in result.model.stored.features
            if feature.type in ("number", "date") and feature.log_unit
        ],
        "reweighted": [
            f"{role.column.label} ({role.weight:g})" for role in features if role.weight != 1
        ],
        "clip": CLIP,
        "sample_rows": choose_segments.SAMPLE_ROWS,
        "resamples": candidates.RESAMPLES,
        "stable": candidates.STABLE,
        "borderline": BORDERLINE,
    }


def _highlights(result: Analysis, segment: int) -> list[Measure]:
    """The columns in which this segment differs most from the others, one figure for each."""

    def strength(measure: Measure) -> float:
        # Of a column's categories, the one that the segment has says more than one that it lacks.
        contrast = measure.contrast_with_rest[segment]
        return abs(contrast) / 2 if contrast < 0 and measure.is_one_of_several else abs(contrast)

    by_column: dict[str, Measure] = {}
    measures = main_measures(result.measures, "feature", "descriptive")
    if segment == result.choice.skippers:
        # Their empty boxes may be no answer, and not a "no".
        measures = [measure for measure in measures if measure.column.kind != "tick"]
    for measure in sorted(measures, key=strength, reverse=True):
        if len(by_column) == _MOST_HIGHLIGHTS or strength(measure) < _NOTABLE:
            break
        if not any(measure.repeats(other) for other in by_column.values()):
            by_column.setdefault(measure.column.name, measure)
    return [_in_words(measure, result, segment) for measure in by_column.values()]


def _in_words(measure: Measure, result: Analysis, segment: int) -> Measure:
    """A scale in words reads better by the answer that the segment favours than by its mean."""
    if measure.column.kind != "scale" or not measure.column.is_worded:
        return measure
    answers = [each for each in result.measures if each.column is measure.column and each.level]
    return max(answers, key=lambda answer: answer.contrast[segment])


def _is_rare(line: Line) -> bool:
    measure = line.measure
    is_common = (measure.values >= _RARE).any()
    return measure.is_one_of_several and not measure.is_detail and not is_common


def _is_shown(line: Line) -> bool:
    """The page leaves rare categories to the workbook, and details that add little."""
    measure = line.measure
    if not measure.is_detail:
        return not _is_rare(line)
    is_worded_answer = measure.level is not None and measure.column.is_worded
    return measure.statistic == "top two" or is_worded_answer


class _LaidOutMap(NamedTuple):
    """A map in percent from its top left corner: an SVG path of dots for each segment."""

    paths: list[str]
    centres: Array


def _laid_out(chart: MapChart) -> _LaidOutMap:
    everything = np.vstack([chart.places, chart.centres])
    middle = (everything.min(axis=0) + everything.max(axis=0)) / 2
    extent = np.ptp(everything, axis=0)
    # On a page, y runs downwards.
    scale = 100 * (1 - 2 * _MAP_MARGIN) * np.array([1, -1]) / np.where(extent > 0, extent, 1)
    places = 50 + (chart.places - middle) * scale
    paths = [
        # A line of no length with round ends is a dot.
        "".join(f"M{x:.1f} {y:.1f}h0" for x, y in places[chart.labels == segment].tolist())
        for segment in range(len(chart.centres))
    ]
    return _LaidOutMap(paths, 50 + (chart.centres - middle) * scale)
