"""Files and folders that are written atomically: completely or not at all."""

import os
import shutil
import stat
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

# The suffixes of each format.
NPY = (".npy",)
PARQUET = (".parquet", ".pq")


def check_writable(folder: Path) -> None:
    """Refuse a folder that cannot take new files."""
    if not folder.is_dir():
        problem = "is a file" if folder.exists() else "does not exist"
        raise ValueError(f"The output folder {folder} {problem}.")
    if not os.access(folder, os.W_OK):
        raise ValueError(f"The output folder {folder} is read-only.")


def check_not_input(path: Path, source: Path) -> None:
    """Refuse an output that is the input, under whatever name or link."""
    if path.exists() and source.exists() and path.samefile(source):
        raise ValueError(f"The output {path} is the input file. Choose another name.")


@contextmanager
def atomic_file(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the name `path` only once it is complete."""
    check_writable(path.parent)
    draft = path.with_name(_draft_name())
    try:
        with draft.open("xb") as file:
            _keep_permissions(path, draft)
            yield file
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def atomic_folder(folder: Path, outdated: Iterable[str] = ()) -> Iterator[Path]:
    """A scratch folder whose files all move into `folder` at the end, or else none does.

    They replace files of their names, and the `outdated` ones go. Other files in `folder` stay.
    """
    draft = nearest_existing(folder) / _draft_name()
    new = draft / "new"
    old = draft / "old"
    new.mkdir(parents=True)
    try:
        yield new
        if folder.exists():
            old.mkdir()
            _exchange(folder, new, old, outdated)
        else:
            folder.parent.mkdir(parents=True, exist_ok=True)
            new.rename(folder)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def nearest_existing(path: Path) -> Path:
    """The path itself, or the closest folder above it that exists."""
    places = (path, *path.absolute().parents)
    return next(place for place in places if place.exists())


class _Move(NamedTuple):
    origin: Path
    target: Path


def _exchange(folder: Path, new: Path, old: Path, outdated: Iterable[str]) -> None:
    """Move the replaced and outdated files of `folder` into `old`, and those of `new` into it."""
    written = sorted(path.name for path in new.iterdir())
    for name in written:
        _keep_permissions(folder / name, new / name)
    leaving = [name for name in sorted({*written, *outdated}) if (folder / name).is_file()]
    moves_out = [_Move(folder / name, old / name) for name in leaving]
    moves_in = [_Move(new / name, folder / name) for name in written]
    _move_all_or_none(moves_out + moves_in)


def _move_all_or_none(moves: list[_Move]) -> None:
    """Windows refuses to move a file that a spreadsheet has open, so every move can be undone."""
    done = []
    try:
        for move in moves:
            move.origin.replace(move.target)
            done.append(move)
    except BaseException:
        for move in reversed(done):
            move.target.replace(move.origin)
        raise


def _keep_permissions(earlier: Path, draft: Path) -> None:
    """A file that was made private stays so when it is replaced."""
    with suppress(OSError):  # there is no earlier file, or the disk has no permissions
        draft.chmod(stat.S_IMODE(earlier.stat().st_mode) | stat.S_IWUSR)


def _draft_name() -> str:
    """A hidden name that no other file has."""
    return f".{uuid.uuid4().hex}.part"
