"""Notes, warnings and errors as plain lines, with no traceback."""

import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from gpuclust.cli.spelling import OptionSpelling
from gpuclust.tables.arguments import spelled_as
from gpuclust.tables.text import printable

if TYPE_CHECKING:  # `--help` must not wait for NumPy
    from gpuclust.backend.arrays import Array

# How the library's errors name a row of a matrix, and a row or a cell of a scan.
_ROW_OF_X = re.compile(r"(?P<word>[Rr]ow) (?P<row>\d+) of X\b")
_ROW_OF_SCAN = re.compile(
    r"(?P<words>^Row|\bat row|\bso row) (?P<row>\d+)(?:, column (?P<column>\d+))?"
)


@contextmanager
def plain_messages() -> Iterator[None]:
    """Print each warning as one line, and end with a message on an error that users can mend.

    Inside it, the library's messages name command-line options in place of arguments.
    """
    with warnings.catch_warnings(), spelled_as(OptionSpelling()):
        warnings.showwarning = _show_warning
        try:
            yield
        except (BrokenPipeError, click.Abort, click.exceptions.Exit):
            raise  # Click ends quietly on these, though they derive from the classes below.
        except OSError as error:
            path = error.filename2 or error.filename
            message = f"{path}: {error.strerror}" if path else str(error)
            raise click.ClickException(printable(message)) from error
        except MemoryError as error:
            raise click.ClickException(_one_line(error) or "Out of memory.") from error
        except (ValueError, RuntimeError, ImportError) as error:
            raise click.ClickException(_one_line(error)) from error


def tell(kind: str, messages: Iterable[str]) -> None:
    """Print each note or warning on standard error."""
    for message in messages:
        click.echo(f"{kind}: {printable(message)}", err=True)


@contextmanager
def rows_numbered_as_in_file(row_numbers: "Array") -> Iterator[None]:
    """Make the library's errors name a row of the file, not an index into the matrix."""

    def renumbered(found: re.Match[str]) -> str:
        return f"{found['word']} {row_numbers[int(found['row'])]}"

    try:
        yield
    except ValueError as error:
        if not _ROW_OF_X.match(str(error)):
            raise
        raise ValueError(_ROW_OF_X.sub(renumbered, str(error))) from error


@contextmanager
def counted_from_one(columns: Sequence[str] | None = None) -> Iterator[None]:
    """A scan's errors hold indices. Count from 1, as for a table, and name the column if known."""

    def renumbered(found: re.Match[str]) -> str:
        place = f"{found['words']} {int(found['row']) + 1}"
        if found["column"] is None:
            return place
        column = int(found["column"])
        if columns:
            return f"{place}, column {columns[column]!r}"
        return f"{place}, column {column + 1}"

    try:
        yield
    except ValueError as error:
        raise ValueError(_ROW_OF_SCAN.sub(renumbered, str(error), count=1)) from error


def _show_warning(message: Warning | str, *_where: object, **_named: object) -> None:
    tell("Warning", [_one_line(message)])


def _one_line(message: object) -> str:
    """A message may quote a file's names or cells, which must not steer the terminal."""
    return printable(" ".join(str(message).split()))
