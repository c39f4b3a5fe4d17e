"""The output folder."""

from pathlib import Path
from typing import TypeVar

from gpuclust.segmentation.analysis import Analysis
from gpuclust.segmentation.profiles import profile_table
from gpuclust.storage.document import read_model
from gpuclust.tables.files import check_not_input, check_writable, nearest_existing, whole_folder

CHARTS = ("sizes", "profiles", "outcomes", "map", "choice-of-k")
FILES = (
    "report.html",
    "segments.csv",
    "segments.xlsx",
    "profiles.csv",
    "model.json",
    *(f"chart-{name}.png" for name in CHARTS),
)

Result = TypeVar("Result", bound=Analysis)


def check_folder(folder: Path, source: Path | None) -> None:
    """Refuse a folder that cannot or must not be written, before any work is done."""
    check_writable(nearest_existing(folder))
    if source is not None:
        for name in FILES:
            check_not_input(folder / name, source)


def keep_edited_names(result: Result, folder: Path) -> Result:
    """Adopt the names that were edited in the folder's model, if its segments are these."""
    try:
        earlier = read_model(folder / "model.json")
    except (OSError, ValueError):
        return result
    now = result.model.stored.segments
    if earlier.kind != "segments" or [s.centre for s in earlier.segments] != [
        s.centre for s in now
    ]:
        return result
    pairs = enumerate(zip(earlier.segments, now, strict=True))
    return result.renamed(
        {
            j: old.name
            for j, (old, new) in pairs
            if old.name != old.suggested and new.name == new.suggested
        }
    )


def write_folder(result: Analysis, folder: Path) -> None:
    """Write every file or none. An earlier run's files go, so that the folder tells one story."""
    from gpuclust.segmentation.charts import draw_charts, render
    from gpuclust.segmentation.report import report

    check_folder(folder, result.path)
    with whole_folder(folder, outdated=FILES) as draft:
        rows = result.rows
        rows.write(draft / "segments.csv")
        if result.data.source == "workbook":
            rows.write(draft / "segments.xlsx")
        profiles = profile_table(result.names, result.segments, result.measures)
        rows.write(draft / "profiles.csv", profiles)
        result.model.save(draft / "model.json")
        charts = draw_charts(result)
        images = render(charts)
        for chart, image in zip(charts, images, strict=True):
            (draft / f"chart-{chart.name}.png").write_bytes(image)
        (draft / "report.html").write_text(report(result, charts, images), encoding="utf-8")
