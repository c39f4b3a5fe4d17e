"""Files and folders that are written atomically: completely or not at all.

Each file is first written as a *draft*, in a hidden scratch folder on the same disk, and then
renamed. `atomic_file` does that for one file, `atomic_files` for several, and `atomic_folder` for
all that is written into a folder. A link is followed, so its target is written and it stays a link.
"""

import os
import shutil
import stat
import uuid
from collections.abc import Callable, Iterable, Iterator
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


def check_replaceable(path: Path) -> None:
    """Refuse a path that a new file cannot or must not take, such as that of a device."""
    target = followed(path)
    check_writable(target.parent if path.is_symlink() else path.parent)
    if os.path.lexists(target) and not target.is_file():
        raise ValueError(f"The output {path} is not an ordinary file. Choose another name.")


def check_not_input(path: Path, source: Path) -> None:
    """Refuse an output that is the input, under whatever name or link."""
    if path.exists() and source.exists() and path.samefile(source):
        raise ValueError(f"The output {path} is the input file. Choose another name.")


def followed(path: Path) -> Path:
    """Where a path leads, through any links. Unlike `Path.resolve`, it survives a loop of them."""
    return Path(os.path.realpath(path))


def nearest_existing(path: Path) -> Path:
    """The path itself, or the closest folder above it that exists."""
    places = (path, *path.absolute().parents)
    return next(place for place in places if place.exists())


@contextmanager
def atomic_file(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the name `path` only once it is complete."""
    with atomic_files() as draft, draft(path).open("xb") as file:
        yield file


@contextmanager
def atomic_files() -> Iterator[Callable[[Path], Path]]:
    """Give a function from a file's path to that of its draft, which has the same name.

    At the end every draft takes the place of its file, or else none does.
    """
    with _transaction() as transaction:
        yield transaction.draft_file


@contextmanager
def atomic_folder(folder: Path, outdated: Iterable[str] = ()) -> Iterator[Path]:
    """A scratch folder whose files all move into `folder` at the end, or else none does.

    They replace files of their names, and the `outdated` ones go. Other files in `folder` stay.
    """
    with _transaction() as transaction:
        drafts = transaction.draft_folder(folder)
        yield drafts
        if folder.exists():
            written = sorted(path.name for path in drafts.iterdir())
            for name in written:
                # A link in the folder may lead to another disk.
                shutil.move(drafts / name, transaction.draft_file(folder / name))
            for name in sorted(set(outdated) - set(written)):
                transaction.remove(folder / name)


class _Move(NamedTuple):
    origin: Path
    target: Path


class _Transaction:
    """Drafts, and the renames that put them in place.

    Ctrl-C can come between any two lines. So each step is recorded before it is taken, and `close`
    asks the disk which of them were taken.
    """

    def __init__(self) -> None:
        self._scratch_folders: list[Path] = []
        self._paths: dict[Path, Path] = {}  # the caller's path for each draft
        self._arrivals: list[_Move] = []
        self._removals: list[Path] = []
        self._to_undo: list[_Move] = []

    def draft_file(self, path: Path) -> Path:
        """Where to write the file that is to be `path`."""
        check_replaceable(path)
        target = followed(path)
        if any(target == arrival.target for arrival in self._arrivals):
            raise ValueError(f"Two outputs lead to {target}. Choose another name for one.")
        draft = self._scratch_in(target.parent) / path.name
        self._paths[draft] = path
        self._arrivals.append(_Move(draft, target))
        return draft

    def draft_folder(self, folder: Path) -> Path:
        """Where to write the files for `folder`. A new one arrives whole, with its parents."""
        target = followed(folder)
        existing = nearest_existing(target)
        check_writable(existing)
        scratch = self._scratch_in(existing)
        missing = target.relative_to(existing).parts
        drafts = scratch.joinpath(*missing)
        self._paths[drafts] = folder
        drafts.mkdir(parents=True, exist_ok=True)
        if missing:
            self._arrivals.append(_Move(scratch / missing[0], existing / missing[0]))
        return drafts

    def remove(self, path: Path) -> None:
        """Have this file go, if it exists. Of a link, only the link goes."""
        self._removals.append(path)

    def _scratch_in(self, folder: Path) -> Path:
        """A new, empty folder that other users cannot look into."""
        hidden = folder / f".{uuid.uuid4().hex}.part"
        self._scratch_folders.append(hidden)
        # The inner one keeps the permissions and the group that new files in `folder` inherit.
        inner = hidden / "files"
        inner.mkdir(parents=True)
        with suppress(OSError):  # the disk has no permissions
            hidden.chmod(stat.S_IRWXU)
        return inner

    def commit(self) -> None:
        """Put every draft in its place."""
        for draft, target in self._arrivals:
            draft.stat()  # raises if it was never written, which `close` would take for moved
            _keep_permissions(target, draft)
        if len(self._arrivals) == 1 and not self._removals:
            draft, target = self._arrivals[0]
            draft.replace(target)  # atomic by itself, so the file is never absent
            return
        # Windows refuses to move a file that a spreadsheet has open, so a rename can fail halfway
        # through. The old files are therefore set aside, from where they can come back.
        leaving = [*self._removals, *(arrival.target for arrival in self._arrivals)]
        departures = [
            _Move(path, self._scratch_in(path.parent) / path.name)
            for path in leaving
            if path.is_file()
        ]
        self._paths |= {move.target: move.origin for move in departures}
        self._to_undo = departures + self._arrivals
        for origin, target in self._to_undo:
            origin.replace(target)
        self._to_undo = []

    def close(self) -> None:
        """Undo an unfinished commit, and remove the scratch folders. It can be repeated."""
        for origin, target in reversed(self._to_undo):
            if os.path.lexists(target) and not os.path.lexists(origin):
                target.replace(origin)
        self._to_undo = []
        for folder in self._scratch_folders:
            shutil.rmtree(folder, ignore_errors=True)

    def path_at_fault(self, error: OSError) -> Path | None:
        """The caller's path for the draft that could not be written, if that is the error."""
        named = error.filename2 or error.filename
        if named is None:  # as for a full disk, so it is the draft that was begun last
            return next(reversed(self._paths.values()), None)
        for draft, path in self._paths.items():
            if Path(named).is_relative_to(draft):
                return path / Path(named).relative_to(draft)
        return None


@contextmanager
def _transaction() -> Iterator[_Transaction]:
    """Commit at the end, or else leave everything as it was."""
    transaction = _Transaction()
    try:
        try:
            yield transaction
            transaction.commit()
        finally:
            transaction.close()
    except OSError as error:
        path = transaction.path_at_fault(error)
        if path is None:
            raise
        raise OSError(error.errno, error.strerror or str(error), str(path)) from error
    finally:
        transaction.close()  # again, in case Ctrl-C cut the first one short


def _keep_permissions(earlier: Path, draft: Path) -> None:
    """A file that was made private stays so when it is replaced."""
    with suppress(OSError):  # there is no earlier file, or the disk has no permissions
        draft.chmod(stat.S_IMODE(earlier.stat().st_mode) | stat.S_IWUSR)
