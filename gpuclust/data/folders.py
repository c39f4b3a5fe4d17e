"""The data files below a folder, and the partition keys in their folders' names."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import unquote

from gpuclust.tables.files import NPY, PARQUET

_PARQUET_MAGIC = b"PAR1"
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"
_PLAIN_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")  # which reads back as it was written

# These tables keep files of deleted and replaced rows, and only their logs say which are current.
_TABLE_LOGS = {
    "_delta_log": "a Delta Lake",
    ".hoodie": "a Hudi",
    "metadata/*.metadata.json": "an Iceberg",
}

KeyValue = int | str | None


def files_in(path: Path) -> list[Path]:
    """The path itself, or if it is a folder, the data files below it in order."""
    if not path.is_dir():
        path.stat()  # raises the system's own error if it is missing
        return [path]
    found = list(_walk(path, seen={}))
    if not found:
        raise ValueError(f"The folder {path} holds no .npy or .parquet files.")
    return found


def is_parquet(path: Path) -> bool:
    """Whether the suffix says so; or the first bytes, since Hive and Athena write no suffix."""
    if path.suffix.lower() in PARQUET:
        return True
    if path.suffix or not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(_PARQUET_MAGIC)) == _PARQUET_MAGIC


def _walk(folder: Path, seen: dict[Path, Path]) -> Iterator[Path]:
    """Links are followed. `seen` holds the path by which each folder and file was reached."""
    _visit_once(folder, seen)
    _refuse_logged_table(folder)
    for entry in sorted(folder.iterdir(), key=lambda entry: _natural_order(entry.name)):
        if _is_hidden(entry.name):
            continue
        if not entry.exists():
            raise ValueError(
                f"{entry} is a link to {entry.readlink()}, which does not exist, so rows may be "
                "missing. Mend the link or remove it."
            )
        if entry.is_dir():
            yield from _walk(entry, seen)
        elif entry.suffix.lower() in NPY or is_parquet(entry):
            _visit_once(entry, seen)
            yield entry


def _visit_once(path: Path, seen: dict[Path, Path]) -> None:
    first = seen.setdefault(path.resolve(), path)
    if first != path:
        raise ValueError(
            f"A link makes {path} the same as {first}, so its rows would count more than once. "
            "Remove the link."
        )


def _refuse_logged_table(folder: Path) -> None:
    for pattern, kind in _TABLE_LOGS.items():
        if any(folder.glob(pattern)):
            raise ValueError(
                f"{folder} is {kind} table, whose files may hold rows that were deleted or "
                "replaced. Export it to plain Parquet, or give `scan` a list of its current files."
            )


def _is_hidden(name: str) -> bool:
    """Spark, Arrow and editors start the names of their own files so, but `_day=1` is a key."""
    return name.startswith(".") or (name.startswith("_") and "=" not in name)


def _natural_order(name: str) -> tuple[list[int | str], str]:
    """A key that puts "part-9" before "part-10"."""
    pieces = re.split(r"([0-9]+)", name)  # the numbers fall at the odd places
    return [int(piece) if place % 2 else piece for place, piece in enumerate(pieces)], name


def partition_keys(files: Sequence[Path], given: Sequence[Path]) -> dict[str, list[KeyValue]]:
    """For each key in folder names such as `year=2024`, its value for each file.

    Only the folders below the one that holds all the `given` paths count. A key's values are
    integers if that loses nothing, so `zip=00123` stays text.
    """
    folders = [_folder_names(path if path.is_dir() else path.parent) for path in given]
    shared = len(os.path.commonprefix(folders))  # noqa: RUF071 (whole names, not characters)
    texts: dict[str, list[str | None]] = {}
    for number, file in enumerate(files):
        for name in _folder_names(file.parent)[shared:]:
            key, equals, value = map(unquote, name.partition("="))
            if key and equals:
                if key not in texts:
                    texts[key] = [None] * len(files)
                texts[key][number] = None if value == _NO_VALUE else value
    return {key: _typed(values) for key, values in texts.items()}


def _folder_names(folder: Path) -> tuple[str, ...]:
    return Path(os.path.abspath(folder)).parts  # a link keeps its own name


def _typed(texts: list[str | None]) -> list[KeyValue]:
    if all(text is None or _PLAIN_INTEGER.fullmatch(text) for text in texts):
        return [None if text is None else int(text) for text in texts]
    return list(texts)
