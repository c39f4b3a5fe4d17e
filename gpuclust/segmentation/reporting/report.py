"""`report.html`: one file that needs no network and runs no script."""

from base64 import b64encode
from collections.abc import Sequence
from importlib.resources import files

import numpy as np

import gpuclust
from gpuclust.backend.optional import require
from gpuclust.segmentation import wording
from gpuclust.segmentation.analysis import Analysis
from gpuclust.segmentation.fitting import choose_segments as choose
from gpuclust.segmentation.fitting.encoding import CLIP
from gpuclust.segmentation.profiling.measures import Measure
from gpuclust.segmentation.profiling.profiles import BORDERLINE
from gpuclust.segmentation.reading.transactions import window_sentence
from gpuclust.segmentation.reporting import findings
from gpuclust.segmentation.reporting.charts import COLOURS, HIGH, LOW, Chart, telling
from gpuclust.segmentation.reporting.summary import role_groups

_TRAITS = 5
_NOTABLE = 0.15
_RARE = 0.02


def report(result: Analysis, charts: Sequence[Chart], images: Sequence[bytes]) -> str:
    """The page. Every value is escaped by the template engine."""
    jinja2 = require("jinja2", "jinja2", "The report")
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {
        "percent": wording.percent,
        "listing": wording.listing,
        "steadiness": findings.steadiness,
        "shade": _shade,
        "grouped": "{:,}".format,
    }
    template = files(__package__).joinpath("report.html.jinja").read_text(encoding="utf-8")
    stored = result.model.stored
    numbers = [feature for feature in stored.features if feature.type != "category"]
    page: str = environment.from_string(template).render(
        result=result,
        headline=findings.headline(result),
        findings=findings.findings(result),
        why_this_k=findings.why_this_k(result),
        outcomes=findings.outcomes(result),
        traits=[_traits(result, segment) for segment in range(result.k)],
        sections=_sections(result),
        charts={
            chart.name: (chart.title, b64encode(image).decode())
            for chart, image in zip(charts, images, strict=True)
        },
        roles=role_groups(result),
        window=stored.transactions
        and window_sentence(stored.transactions, stored.transactions.as_of),
        numbers=numbers,
        logged=[feature.column for feature in numbers if feature.log_unit],
        has_categories=len(numbers) < len(stored.features),
        spelled=wording.spelled,
        colours=COLOURS,
        choose=choose,
        clip=CLIP,
        rare=None if all(map(_is_common, result.measures)) else _RARE,
        borderline=BORDERLINE,
        version=gpuclust.__version__,
    )
    return page


def _shade(contrast: float) -> str:
    return f"{HIGH if contrast > 0 else LOW}{int(200 * min(abs(contrast), 1)):02x}"


def _traits(result: Analysis, segment: int) -> list[Measure]:
    """The columns in which this segment differs most from the others, one figure for each."""
    best: dict[str, Measure] = {}
    for found in sorted(result.measures, key=lambda m: -abs(m.sets_apart(segment))):
        if len(best) == _TRAITS or abs(found.sets_apart(segment)) < _NOTABLE:
            break
        known = 2 * found.rows[segment] > result.segments[segment].rows
        new = not any(np.array_equal(found.values, other.values) for other in best.values())
        if found.use != "outcome" and known and new:
            best.setdefault(found.column.name, found)
    return list(best.values())


def _is_common(found: Measure) -> bool:
    return found.level is None or found.is_flag or bool((found.values >= _RARE).any())


def _sections(result: Analysis) -> list[tuple[str, list[Measure]]]:
    """Every measure by role, the most telling columns first and a column's categories together."""
    titles = {"outcome": "Outcomes", "feature": "Features", "descriptive": "Not segmented on"}
    order = list(dict.fromkeys(found.column.name for found in telling(result.measures)))
    ranked = sorted(
        filter(_is_common, result.measures), key=lambda found: order.index(found.column.name)
    )
    sections = [(title, [m for m in ranked if m.use == use]) for use, title in titles.items()]
    return [(title, measures) for title, measures in sections if measures]
