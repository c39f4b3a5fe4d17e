"""The output folder.

To add a file, name it in `_ALWAYS` or `_OPTIONAL`, and write it into the `draft` folder of
`write_folder`. It then arrives together with the others, or not at all.
"""

import warnings
from pathlib import Path
from typing import TypeVar

from gpuclust.segmentation.analysis import Analysis
from gpuclust.segmentation.profiling.profiles import profile_table
from gpuclust.segmentation.reading.source import path_of
from gpuclust.segmentation.reporting.comparison import compare_solutions
from gpuclust.segmentation.reporting.crosstab import crosstab
from gpuclust.segmentation.reporting.workbook import write_workbook
from gpuclust.segmentation.sql.tables import typed_names
from gpuclust.storage.document import read_model
from gpuclust.tables.files import (
    atomic_folder,
    check_not_input,
    check_replaceable,
    check_writable,
    followed,
    nearest_existing,
)

_CHARTS = [f"chart-{name}.png" for name in ("sizes", "profiles", "outcomes", "map", "choice-of-k")]
_ALWAYS = (
    "report.html",
    "report.xlsx",
    "segments.csv",
    "profiles.csv",
    "model.json",
    "segments.sql",
    "settings.toml",
)
# An earlier run's copy of one of these goes, so that the folder tells one story.
_OPTIONAL = (*_CHARTS,)
_FILES = (*_ALWAYS, *_OPTIONAL, "segments.xlsx")
_CALLER_OF_SAVE = 3  # the stack level for warnings

Result = TypeVar("Result", bound=Analysis)


def check_folder(folder: Path, *inputs: Path | None) -> None:
    """Refuse a folder that cannot or must not be written, before any work is done."""
    check_writable(nearest_existing(followed(folder)))
    for name in _FILES:
        if (folder / name).exists():
            check_replaceable(folder / name)
        for source in filter(None, inputs):
            check_not_input(folder / name, source)


def keep_edited_names(result: Result, folder: Path) -> Result:
    """Adopt the names that were edited in the folder's model, if its segments are these."""
    path = folder / "model.json"
    try:
        earlier = read_model(path)
    except OSError:
        return result
    except ValueError as error:
        message = f"{error} It is replaced, with any names edited in it."
        warnings.warn(message, stacklevel=_CALLER_OF_SAVE)
        return result

    before = earlier.segments if earlier.kind == "segments" else []
    now = result.model.stored.segments
    edited = {number: old.name for number, old in enumerate(before) if old.name != old.suggested}
    if [old.centre for old in before] == [new.centre for new in now]:
        # A name that the caller has just given goes before one from the file.
        unedited = {number for number, new in enumerate(now) if new.name == new.suggested}
        return result.renamed({number: edited[number] for number in unedited & edited.keys()})
    if edited:
        names = ", ".join(map(repr, edited.values()))
        message = f"The segments changed, so these names in {path} go: {names}."
        warnings.warn(message, stacklevel=_CALLER_OF_SAVE)
    return result


def write_folder(result: Analysis, folder: Path) -> None:
    """Write every file or none."""
    from gpuclust.segmentation.reporting.settings_file import write_settings

    check_folder(folder, result.path, path_of(result.options.customers))
    with atomic_folder(folder, outdated=_OPTIONAL) as draft:
        rows = result.rows
        rows.write(draft / "segments.csv")
        if result.data.source == "workbook":
            rows.write(draft / "segments.xlsx")
        elif (folder / "segments.xlsx").exists():
            # It may be segments.csv as the user saved it from a spreadsheet, with work added.
            message = f"{folder / 'segments.xlsx'} is not from this run, and is left as it is."
            warnings.warn(message, stacklevel=_CALLER_OF_SAVE)
        profiles = profile_table(result.names, result.segments, result.measures)
        rows.write_alike(draft / "profiles.csv", profiles)
        result.model.save(draft / "model.json")
        query = result.model.sql(columns=typed_names(result.data))
        (draft / "segments.sql").write_text(query, encoding="utf-8", newline="")
        write_settings(result, folder, draft)
        _write_reports(result, draft)


def _write_reports(result: Analysis, draft: Path) -> None:
    # These load matplotlib, which a run that only prints does not wait for.
    from gpuclust.segmentation.reporting.charts import charts_of
    from gpuclust.segmentation.reporting.report import report
    from gpuclust.segmentation.reporting.slide_style import as_images
    from gpuclust.segmentation.reporting.slides import draw_slides

    charts = charts_of(result)
    table = crosstab(result)
    comparison = compare_solutions(result)
    slides = draw_slides(charts, result)
    for name, image in zip(slides, as_images(list(slides.values())), strict=True):
        (draft / f"chart-{name}.png").write_bytes(image)
    (draft / "report.html").write_text(report(result, charts, table, comparison), encoding="utf-8")
    write_workbook(draft / "report.xlsx", result, table, comparison)
