"""Naming an argument in a message, as the caller would write it.

The same advice reaches a Python caller, who needs `header_row=0`, and the user of a command, who
needs `--header-row 0`. So a message never spells an argument itself:

    raise ValueError(f"Choose one with {argument('sheet')}.")
    raise ValueError(f"Pass {setting(header_row=0)} if there is no header.")

Python's spelling is the default, and the commands run under their own, with `spelled_as`. Nothing
searches a finished message, so a user's text inside it is never rewritten.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Protocol


class Spelling(Protocol):
    """How one kind of caller writes arguments."""

    def argument(self, name: str) -> str:
        """One argument, without a value."""

    def setting(self, values: Mapping[str, object]) -> str:
        """Some arguments with their values."""


class _PythonSpelling:
    def argument(self, name: str) -> str:
        return f"`{name}`"

    def setting(self, values: Mapping[str, object]) -> str:
        keywords = ", ".join(f"{name}={value!r}" for name, value in values.items())
        return f"`{keywords}`"


_PYTHON = _PythonSpelling()
_spelling: ContextVar[Spelling] = ContextVar("spelling", default=_PYTHON)


def argument(name: str) -> str:
    """The name of an argument, for a message."""
    return _spelling.get().argument(name)


def setting(**values: object) -> str:
    """Arguments with their values, for a message."""
    return _spelling.get().setting(values)


@contextmanager
def spelled_as(spelling: Spelling) -> Iterator[None]:
    """Use this spelling for the messages that the current thread makes inside the block."""
    token = _spelling.set(spelling)
    try:
        yield
    finally:
        _spelling.reset(token)
