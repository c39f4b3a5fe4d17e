"""A segmentation's decisions as the text of `settings.toml`, which `settings` reads."""

import hashlib
import shutil
import warnings
from collections.abc import Mapping
from dataclasses import asdict
from itertools import count
from os import PathLike
from pathlib import Path

import tomlkit
from tomlkit.items import Table

from gpuclust.segmentation.analysis import Analysis
from gpuclust.segmentation.options import Options, ReadOptions
from gpuclust.segmentation.reading.columns import Column
from gpuclust.segmentation.reading.log_plan import log_settings
from gpuclust.segmentation.roles.role import Role
from gpuclust.segmentation.settings import fingerprint, read_settings
from gpuclust.storage.schema import Purchases
from gpuclust.tables.arguments import argument
from gpuclust.tables.dates import day_of

_GUIDE = """\
# Every decision of this run. Edit it, and run again with --settings settings.toml.
# A key that you delete is decided anew: delete k to have it chosen. Options override this file.
#
# For each segment, edit the name. The other two keys tell a later run which segment it belongs to.
#
# For each column:
#   role     feature, descriptive, outcome, identifier, weight (of each row) or unusable
#   kind     number, date, category, scale or tick
#   label    what names, charts and tables call it, and `unit` its unit
#   answers  a scale's answers, from the lowest
#   missing  the cells that stand for no answer
#   weight   how much a feature counts: 2 is as if the column were there twice

"""
_CHECKSUM = "# Checksum, which shows whether this file was edited: "
_CALLER_OF_SAVE = 4  # the stack level for warnings


def settings_text(result: Analysis) -> str:
    """The file. With it, the same table gives the same segments."""
    stored = result.model.stored
    document = tomlkit.document()
    document.update(_given(_choices(result)))
    if file := _changed_from_default(result.read_options):
        document["file"] = file
    if stored.transactions is not None:
        document["log"] = _given(_log_table(stored.transactions, result.options))
    document["segments"] = [
        {"name": each.name, "suggested": each.suggested, "fingerprint": fingerprint(each)}
        for each in stored.segments
    ]
    document["columns"] = {role.name: _column_table(role) for role in result.column_roles.all}
    body = f"{_GUIDE}{tomlkit.dumps(document)}\n"
    return f"{body}{_CHECKSUM}{_checksum(body)}\n"


def write_settings(result: Analysis, folder: Path, draft: Path) -> None:
    """Write the file into the draft of a folder. Edits that this run did not use are kept."""
    (draft / "settings.toml").write_text(settings_text(result), encoding="utf-8")
    earlier = folder / "settings.toml"
    if not earlier.is_file() or not _has_unused_edits(earlier, result):
        return
    names = (f"settings-edited-{number}.toml" for number in count(1))
    name = next(name for name in names if not (folder / name).exists())
    shutil.copyfile(earlier, draft / name)
    warnings.warn(
        f"{earlier} was edited, but not passed in {argument('settings')}. It is kept as {name}.",
        stacklevel=_CALLER_OF_SAVE,
    )


def _has_unused_edits(path: Path, result: Analysis) -> bool:
    try:
        body, _, checksum = path.read_text(encoding="utf-8-sig").rpartition(_CHECKSUM)
        return checksum.strip() != _checksum(body) and read_settings(path) != result.settings
    except ValueError:
        return True  # no run writes a file that cannot be read


def _checksum(body: str) -> str:
    return hashlib.sha256(body.encode()).hexdigest()[:8]


def _given(keys: Mapping[str, object]) -> dict[str, object]:
    """TOML has no null."""
    return {key: value for key, value in keys.items() if value is not None}


def _choices(result: Analysis) -> dict[str, object]:
    options = result.options
    roles = result.column_roles
    # Only a choice among identifiers is written, so that editing a column's role is enough.
    is_chosen = options.id is not None or len(roles.used_as("identifier")) > 1
    # A run with these settings would apply the limit, which a given k has overruled.
    is_overruled = result.choice.reason == "given" and result.choice.are_all_too_small(
        options.min_share
    )
    return {
        "k": result.k,
        "min_k": int(options.min_k),
        "max_k": int(options.max_k),
        "min_share": 0.0 if is_overruled else float(options.min_share),
        "seed": int(options.seed),
        "seed_from": options.seed_from,
        "id": roles.identifier.name if roles.identifier and is_chosen else None,
        "value": [column.name for column in roles.value],
        "each_row": options.each_row or None,
    }


def _changed_from_default(options: ReadOptions) -> dict[str, object]:
    """What was found is left out, so that the settings also suit a file saved in another way."""
    defaults = asdict(ReadOptions())
    return {name: value for name, value in asdict(options).items() if value != defaults[name]}


def _log_table(plan: Purchases, options: Options) -> dict[str, object]:
    """A table of attributes is recorded only if it is a file."""
    table = log_settings(plan)
    if isinstance(options.customers, str | PathLike):
        table["customers"] = str(Path(options.customers).absolute())
        table["customers_sheet"] = options.customers_sheet
    return table


def _column_table(role: Role) -> Table:
    column = role.column
    table = tomlkit.table()
    table["role"] = role.use
    if role.use in ("identifier", "unusable"):
        return table  # it is not read, so it has no kind
    table.update({"kind": column.kind, "label": column.label, "unit": column.unit})
    if column.kind == "scale":
        table["answers"] = list(column.answers)
    table["missing"] = _missing_codes(column)
    if role.use == "feature":
        table["weight"] = role.weight
    return table


def _missing_codes(column: Column) -> list[object]:
    if column.kind == "date":
        return [day_of(float(code)) for code in column.missing_codes]
    return list(column.missing_codes)
