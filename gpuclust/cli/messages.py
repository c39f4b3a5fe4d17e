"""Errors and warnings as plain lines, with no traceback."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click


@contextmanager
def plain_messages() -> Iterator[None]:
    """Print each warning as one line, and end with a message on an error that users can mend."""
    with warnings.catch_warnings():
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
        except (ValueError, RuntimeError) as error:
            raise click.ClickException(_one_line(error)) from error


def _show_warning(message: Warning | str, *_where: Any, **_named: Any) -> None:
    click.echo(f"Warning: {_one_line(message)}", err=True)


def _one_line(message: object) -> str:
    return " ".join(str(message).split())
