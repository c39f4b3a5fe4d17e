"""`report.html`: one file that needs no network and runs no script."""

from base64 import b64encode
from collections.abc import Sequence
from importlib.resources import files
from typing import TYPE_CHECKING

import numpy as np

import gpuclust
from gpuclust.backend.optional import require
from gpuclust.segmentation import wording
from gpuclust.segmentation.analysis import Analysis
from gpuclust.segmentation.fitting import candidates, choose_segments
from gpuclust.segmentation.fitting.preparation import CLIP
from gpuclust.segmentation.profiling.measures import Measure, most_telling_first
from gpuclust.segmentation.profiling.profiles import BORDERLINE
from gpuclust.segmentation.reading.customers import window_sentence
from gpuclust.segmentation.reporting import findings
from gpuclust.segmentation.reporting.chart_style import COLOURS, HIGH, LOW
from gpuclust.segmentation.reporting.charts import Chart
from gpuclust.segmentation.reporting.summary import role_groups

if TYPE_CHECKING:
    from jinja2 import Template

_MOST_HIGHLIGHTS = 5  # on a segment's card
_NOTABLE = 0.15  # the contrast from which a measure is a highlight
_RARE = 0.02  # a category with less than this share of every segment is not shown
_DEEPEST_SHADE = 200  # the opacity, out of 255, under which text stays legible
_SECTION_TITLES = {"outcome": "Outcomes", "feature": "Features", "descriptive": "Not segmented on"}


def report(result: Analysis, charts: Sequence[Chart], images: Sequence[bytes]) -> str:
    """The page, with each chart's PNG image inside it."""
    plan = result.model.stored.transactions
    return _template().render(
        result=result,
        headline=findings.headline(result),
        findings=findings.findings(result),
        why_this_k=findings.why_this_k(result),
        window=None if plan is None else window_sentence(plan, plan.as_of),
        outcomes=findings.main_outcomes(result),
        highlights=[_highlights(result, segment) for segment in range(result.k)],
        sections=_sections(result),
        rare=None if all(map(_is_shown, result.measures)) else _RARE,
        charts={
            chart.name: {"title": chart.title, "image": b64encode(image).decode()}
            for chart, image in zip(charts, images, strict=True)
        },
        colours=COLOURS,
        roles=role_groups(result),
        method=_method(result),
        version=gpuclust.__version__,
    )


def _template() -> "Template":
    """Every value is escaped by the template engine."""
    jinja2 = require("jinja2", "jinja2", "The report")
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {
        "percent": wording.percent,
        "listing": wording.listing,
        "stability_word": findings.stability_word,
        "shade": _shade,
        "grouped": "{:,}".format,
    }
    text = files(__package__).joinpath("report.html.jinja").read_text(encoding="utf-8")
    return environment.from_string(text)


def _method(result: Analysis) -> dict[str, object]:
    """The facts that the section on the method states."""
    features = result.model.stored.features
    numeric = [feature for feature in features if feature.type in ("number", "date")]
    return {
        "has_numbers": len(numeric) > 0,
        "has_categories": len(numeric) < len(features),
        "logarithmic": [feature.column for feature in numeric if feature.log_unit],
        "clip": CLIP,
        "sample_rows": choose_segments.SAMPLE_ROWS,
        "resamples": candidates.RESAMPLES,
        "stable": candidates.STABLE,
        "copies": candidates.COPIES,
        "borderline": BORDERLINE,
    }


def _shade(contrast: float) -> str:
    """A cell's background, as #rrggbbaa."""
    colour = HIGH if contrast > 0 else LOW
    opacity = int(_DEEPEST_SHADE * min(abs(contrast), 1))
    return f"{colour}{opacity:02x}"


def _highlights(result: Analysis, segment: int) -> list[Measure]:
    """The columns in which this segment differs most from the others, one figure for each."""

    def strength(measure: Measure) -> float:
        return abs(measure.contrast_with_rest(segment))

    by_column: dict[str, Measure] = {}
    for measure in sorted(result.measures, key=strength, reverse=True):
        if len(by_column) == _MOST_HIGHLIGHTS or strength(measure) < _NOTABLE:
            break
        covers_most_members = 2 * measure.rows[segment] > result.segments[segment].rows
        repeats = any(np.array_equal(measure.values, other.values) for other in by_column.values())
        if measure.use != "outcome" and covers_most_members and not repeats:
            by_column.setdefault(measure.column.name, measure)
    return list(by_column.values())


def _is_shown(measure: Measure) -> bool:
    """Every measure is, but for rare categories."""
    return measure.level is None or measure.is_flag or bool((measure.values >= _RARE).any())


def _sections(result: Analysis) -> dict[str, list[Measure]]:
    """The measures by role, the most telling columns first and a column's categories together."""
    rank_of_column: dict[str, int] = {}
    for rank, measure in enumerate(most_telling_first(result.measures)):
        rank_of_column.setdefault(measure.column.name, rank)
    shown = [measure for measure in result.measures if _is_shown(measure)]
    shown.sort(key=lambda measure: rank_of_column[measure.column.name])

    sections = {}
    for use, title in _SECTION_TITLES.items():
        measures = [measure for measure in shown if measure.use == use]
        if measures:
            sections[title] = measures
    return sections
