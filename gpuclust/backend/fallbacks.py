"""Saying so when a fast route gives way to a slower one that computes the same."""

import os
import sys
import traceback
import warnings
from pathlib import Path
from typing import NamedTuple

_PACKAGE = str(Path(__file__).parents[1]) + os.sep
_LONGEST_REASON = 300  # characters; a compiler's error can run to pages


class FallbackWarning(UserWarning):
    """A slower route is running in place of a faster one. It is just as exact.

    See Also
    --------
    show_config : Lists the fallbacks so far.

    Examples
    --------
    To make a fallback an error:

    >>> import warnings
    >>> import gpuclust
    >>> with warnings.catch_warnings(action="error", category=gpuclust.FallbackWarning):
    ...     gpuclust.pdist([[0, 0], [3, 4]])
    array([5.])
    """


class Fallback(NamedTuple):
    """Why a fast route was given up, and what the user can do about it."""

    reason: str
    remedy: str


_recorded: dict[str, Fallback] = {}


def record_fallback(name: str, reason: str, remedy: str) -> None:
    """Warn, once in a process, that `name` has fallen back, and keep that for `show_config`.

    `reason` is a clause that follows "because", and `remedy` is one or more whole sentences.
    """
    fallback = Fallback(one_line(reason), remedy)
    # Of several threads that get here at once, only the one whose record is kept warns.
    if _recorded.setdefault(name, fallback) is not fallback:
        return
    warnings.warn(
        f"gpuclust is using a slower route in place of {name}, because {fallback.reason}. "
        f"It is just as exact. {remedy}",
        FallbackWarning,
        stacklevel=stack_level_of_user(),
    )


def has_fallen_back(name: str) -> bool:
    """Whether `record_fallback` has been called for `name` in this process."""
    return name in _recorded


def recorded_fallbacks() -> dict[str, Fallback]:
    """The fallbacks of this process by name, in the order in which they happened."""
    return dict(_recorded)


def one_line(text: str) -> str:
    """`text` on one line of limited length."""
    return " ".join(text.split())[:_LONGEST_REASON]


def describe_error(error: BaseException) -> str:
    """An exception's type and message, on one line."""
    return one_line(f"{type(error).__name__}: {error}")


def stack_level_of_user() -> int:
    """The `stacklevel` that makes our caller's warning point at the code that called gpuclust."""
    frames = traceback.walk_stack(sys._getframe(1))
    is_ours = [frame.f_code.co_filename.startswith(_PACKAGE) for frame, _ in frames]
    # Our outermost frame, since those of contextlib and functools may lie between ours.
    outermost = max((level for level, ours in enumerate(is_ours, start=1) if ours), default=0)
    return outermost + 1
