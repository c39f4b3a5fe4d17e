"""Notes, warnings and errors as plain lines, with no traceback."""

import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import click

from gpuclust.cli.spelling import OptionSpelling
from gpuclust.tables.arguments import spelled_as
from gpuclust.tables.text import printable

_PLACE = re.compile(r"(^Row|\bat row|\bso row) (\d+)(?:, column (\d+))?")


@contextmanager
def plain_messages() -> Iterator[None]:
    """Print each warning as one line, and end with a message on an error that users can mend."""
    with warnings.catch_warnings(), spelled_as(OptionSpelling()):
        warnings.showwarning = _show_warning
        try:
            yield
        except (BrokenPipeError, click.Abort, click.exceptions.Exit):
            raise  # Click ends quietly on these, though they derive from the classes below.
        except OSError as error:
            name = error.filename2 or error.filename
            raise click.ClickException(
                f"{name}: {error.strerror}" if name else str(error)
            ) from error
        except MemoryError as error:
            raise click.ClickException(_one_line(error) or "Out of memory.") from error
        except (ValueError, RuntimeError, ImportError) as error:
            raise click.ClickException(_one_line(error)) from error


def tell(kind: str, messages: Iterable[str]) -> None:
    """Print each note or warning on standard error."""
    for message in messages:
        click.echo(f"{kind}: {printable(message)}", err=True)


@contextmanager
def file_rows(row_numbers: Any) -> Iterator[None]:
    """Make the library's errors name a row of the file, not an index into the matrix."""
    try:
        yield
    except ValueError as error:
        if index := re.match(r"Row (\d+) of X\b(.*)", str(error), re.DOTALL):
            raise ValueError(f"Row {row_numbers[int(index[1])]}{index[2]}") from error
        raise


@contextmanager
def counted_from_one(columns: Sequence[str] | None = None) -> Iterator[None]:
    """A scan's errors hold indices. Count from 1, as for a table, and name the column if known."""

    def place(found: re.Match[str]) -> str:
        row = f"{found[1]} {int(found[2]) + 1}"
        if found[3] is None:
            return row
        return f"{row}, column {repr(columns[int(found[3])]) if columns else int(found[3]) + 1}"

    try:
        yield
    except ValueError as error:
        raise ValueError(_PLACE.sub(place, str(error), count=1)) from error


def _show_warning(message: Warning | str, *_where: Any, **_named: Any) -> None:
    tell("Warning", [_one_line(message)])


def _one_line(message: object) -> str:
    return " ".join(str(message).split())
