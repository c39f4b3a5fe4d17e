"""Parts of a long loop that are not compiled by themselves."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])


def inlined(function: F) -> F:
    """Let Numba paste a function into the `loop` that calls it, which should do so in one place.

    A `loop` is optimised again inside each loop above it, so deep calls take seconds to compile.
    """
    return cast(F, numba.njit(function, inline="always"))
