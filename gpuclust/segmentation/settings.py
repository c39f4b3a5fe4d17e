"""The settings file: every decision of a run, for the user to edit and pass to the next.

`reporting.settings_file` writes it. Every key may be left out, and is then decided as by default.
"""

import datetime
import hashlib
import tomllib
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal, TypeAlias

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from gpuclust.segmentation.options import Kind, Use
from gpuclust.storage.schema import How, Segment

SettingsSource: TypeAlias = str | PathLike[str] | Mapping[str, Any]

_Text = Annotated[str, Field(pattern=r"\S")]
_ONE_OR_A_LIST = BeforeValidator(lambda value: value if isinstance(value, list) else [value])
_MOST_WEIGHT = 1e6
# An option cancels these saved ones, which would otherwise contradict it or leave it idle.
_CANCELLED_BY = {
    "min_k": ("k",),
    "max_k": ("k",),
    "min_share": ("k",),
    "amount": ("quantity", "price"),
    "quantity": ("amount",),
    "price": ("amount",),
    "customers": ("customers_sheet",),
}

# In place of Pydantic's own words, by its type of error.
_PROBLEMS = {
    "string_pattern_mismatch": "It is blank",
    "greater_than": 'It must be above 0. To leave a column out, set role = "descriptive"',
}


class _Table(BaseModel):
    """An unknown key is refused, since a misspelled one would be passed over in silence."""

    model_config = ConfigDict(frozen=True, extra="forbid", strict=True, allow_inf_nan=False)


class ColumnSettings(_Table):
    """How one column is read and used."""

    role: Use | None = None
    kind: Kind | None = None
    label: _Text | None = None
    unit: str | None = None
    answers: list[_Text | float] | None = None  # of a scale, from the lowest
    missing: Annotated[list[_Text | float | datetime.date], _ONE_OR_A_LIST] | None = None
    weight: float = Field(default=1.0, gt=0, le=_MOST_WEIGHT)


class SegmentSettings(_Table):
    """A segment's name, and the two marks by which a later run knows the segment again."""

    name: _Text
    suggested: str | None = None
    fingerprint: str | None = None


class FileSettings(_Table):
    """The fields of `ReadOptions`."""

    separator: str | None = None
    header_row: int | None = None
    encoding: str | None = None
    sheet: str | int | None = None
    decimal: Literal[".", ","] | None = None
    date_order: str | None = None


class LogSettings(_Table):
    """The fields of `Options` that turn a log into customers."""

    customer: str | None = None
    date: str | None = None
    amount: str | None = None
    quantity: str | None = None
    price: str | None = None
    invoice: str | None = None
    anonymous: Annotated[list[str | int], _ONE_OR_A_LIST] | None = None
    as_of: datetime.date | str | None = None
    window: int | None = None
    customers: str | None = None
    customers_sheet: str | int | None = None
    summaries: dict[str, How] | None = None


class Settings(_Table):
    """A whole file. Its plain keys are fields of `Options`."""

    k: int | None = None
    min_k: int | None = None
    max_k: int | None = None
    min_share: float | None = None
    seed: int | None = Field(default=None, ge=0, lt=2**32)
    seed_from: str | None = None
    id: str | None = None
    value: Annotated[list[str], _ONE_OR_A_LIST] | None = None
    each_row: bool | None = None

    file: FileSettings = FileSettings()
    log: LogSettings = LogSettings()
    segments: list[SegmentSettings] = []
    columns: dict[str, ColumnSettings] = {}

    def overridden_by(self, keywords: Mapping[str, Any]) -> dict[str, Any]:
        """The keywords of `segment`: those that were given, and for the rest the saved ones."""
        given = {name: value for name, value in keywords.items() if value is not None}
        saved = self.model_dump(exclude={"file", "log", "segments", "columns"}, exclude_none=True)
        saved |= self.file.model_dump(exclude_none=True)
        if not given.get("each_row"):
            saved |= self.log.model_dump(exclude_none=True)
        if "summaries" in given:
            given["summaries"] = saved.get("summaries", {}) | dict(given["summaries"])
        cancelled = {name for option in given for name in _CANCELLED_BY.get(option, ())}
        return {name: value for name, value in saved.items() if name not in cancelled} | given


def read_settings(source: SettingsSource | None) -> Settings:
    """Read and check a file, or a mapping with the same keys. None gives no settings."""
    if source is None:
        return Settings()
    if isinstance(source, Mapping):
        return _checked(source, "the settings")
    path = Path(source)
    try:
        # Windows editors may put a byte order mark first.
        fields = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError as error:
        raise ValueError(f"{path.name} is not UTF-8 text. Save it as UTF-8.") from error
    except tomllib.TOMLDecodeError as error:
        raise ValueError(f"{path.name} is not valid TOML: {error}.") from error
    return _checked(fields, path.name)


def _checked(fields: Mapping[str, Any], where: str) -> Settings:
    try:
        return Settings.model_validate(dict(fields))
    except ValidationError as error:
        fault = error.errors()[0]
        place = ".".join(map(str, fault["loc"][:3]))  # any further part names a type
        if fault["type"] == "extra_forbidden":
            raise ValueError(f"In {where}, {place} is not a setting.") from error
        problem = _PROBLEMS.get(fault["type"], fault["msg"])
        raise ValueError(f"In {where}, {place} cannot be {fault['input']!r}. {problem}.") from error


def fingerprint(segment: Segment) -> str:
    """A few characters that differ between any two centres."""
    return hashlib.sha256(repr(segment.centre).encode()).hexdigest()[:8]


def edited_names(
    saved: Sequence[SegmentSettings], segments: Sequence[Segment], notes: list[str]
) -> dict[int, str]:
    """The user's names by segment number. A name never passes to a segment that is another one.

    A segment is the same if it has the same centre, or else the same suggested name. An entry with
    neither mark was written by hand, and goes by its place.
    """
    by_fingerprint = {fingerprint(segment): number for number, segment in enumerate(segments)}
    by_suggestion = {segment.suggested: number for number, segment in enumerate(segments)}
    names: dict[int, str] = {}
    for place, entry in enumerate(saved):
        if entry.name == entry.suggested:
            continue  # so that it follows any edited labels
        if entry.fingerprint is None and entry.suggested is None:
            number = place if len(saved) == len(segments) else None
        else:
            alike = by_suggestion.get(entry.suggested or "")
            number = by_fingerprint.get(entry.fingerprint or "", alike)
        if number is None or number in names:
            notes.append(f"The segments have changed, so the name {entry.name!r} is not used.")
        else:
            names[number] = entry.name
    _check_distinct([names.get(number, each.name) for number, each in enumerate(segments)])
    return names


def _check_distinct(names: list[str]) -> None:
    for name in names:
        if names.count(name) > 1:
            raise ValueError(f"In the settings, two segments have the name {name!r}.")
