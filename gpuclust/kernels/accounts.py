"""When to compile a CPU kernel or a loop that only small jobs have used.

Each has an account of the time that it has run uncompiled, and is compiled once that is about as
long as compiling takes. So a short script never imports Numba, a long loop of small calls becomes
fast, and neither takes much more than twice the time of the better choice.

Accounts are kept beside the compiled code, so that repeated commands add up too, and so that a
later process knows what it need only load. They are hints: a lost or damaged one counts as empty.
"""

import os
import sys
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from math import inf
from pathlib import Path
from time import thread_time
from typing import Any, ClassVar, TypeVar

import gpuclust
from gpuclust.backend.jobs import compile_from_here, must_compile
from gpuclust.backend.optional import if_installed

T = TypeVar("T")

LOADING_SECONDS = 0.5  # to import Numba and the kernels
COMPILING_SECONDS = 0.6  # for one kernel or loop
_FIRST_COMPILING_SECONDS = 1.5  # in a process that has yet to import Numba and warm it up

_WORTH_SAVING = 0.02  # seconds


class Account:
    """The time that one kernel or loop has run uncompiled."""

    spent_by_all: ClassVar[float] = 0.0  # in this process
    is_paid = False  # whether this process runs it compiled from now on

    def __init__(self, name: str) -> None:
        self.name = name
        self._unsaved = 0.0
        self._saved: float | None = None  # read on first use; infinite once it has been compiled

    def is_due(self, is_large: bool = False) -> bool:
        """Whether a call should run compiled. A large one shows that its whole job is large."""
        if self.is_paid or must_compile():
            return True
        if is_large:
            compile_from_here()
            return True
        spent = self._spent_earlier() + self._unsaved
        if _is_numba_loaded():
            return spent >= COMPILING_SECONDS
        return _is_worth_loading() and spent >= _FIRST_COMPILING_SECONDS

    def pay(self) -> None:
        """Note that it runs compiled from now on."""
        self.is_paid = True
        if self._spent_earlier() < inf:
            self._save(inf)

    def charge(self, uncompiled: Callable[..., T], *arguments: Any, **options: Any) -> T:
        """Make a call, and add its time."""
        start = thread_time()  # which a busy machine does not inflate
        result = uncompiled(*arguments, **options)
        seconds = thread_time() - start
        self._unsaved += seconds
        Account.spent_by_all += seconds
        if self._unsaved >= _WORTH_SAVING and _is_worth_loading():
            # Another process may have added to the file, or it may be unwritable.
            self._save(max(self._read(), self._spent_earlier()) + self._unsaved)
        return result

    def _spent_earlier(self) -> float:
        if self._saved is None:
            self._saved = self._read()
        return self._saved

    def _read(self) -> float:
        folder = _accounts_folder()
        with suppress(OSError, ValueError):
            if folder is not None and (seconds := float((folder / self.name).read_bytes())) > 0:
                return seconds
        return 0.0

    def _save(self, seconds: float) -> None:
        self._saved = seconds
        self._unsaved = 0.0
        folder = _accounts_folder()
        if folder is not None:
            with suppress(OSError):
                folder.mkdir(parents=True, exist_ok=True)
                (folder / self.name).write_text(str(seconds))


def _is_worth_loading() -> bool:
    """Loading Numba recurs in every process, so compiled code cannot help one that is shorter."""
    return Account.spent_by_all >= LOADING_SECONDS or _is_numba_loaded()


def _is_numba_loaded() -> bool:
    return "gpuclust.kernels.cpu" in sys.modules


def cache_folder() -> Path | None:
    """Where compiled code is kept, or None if there is no such place."""
    if given := os.environ.get("NUMBA_CACHE_DIR"):
        return Path(given)
    platformdirs = if_installed("platformdirs")
    if platformdirs is None:
        return None
    return Path(platformdirs.user_cache_dir("gpuclust", appauthor=False))


@cache
def _accounts_folder() -> Path | None:
    """One for each installation, as compiled code serves no other. None without Numba."""
    numba = find_spec("numba")
    folder = cache_folder()
    if numba is None or numba.origin is None or folder is None:
        return None
    # Numba's version would take an import to find, but its folder of metadata is named after it.
    releases = [path.name for path in Path(numba.origin).parents[1].glob("numba-*")]
    installation = gpuclust.__version__, sys.version, sorted(releases)
    return folder / f"accounts-{zlib.crc32(repr(installation).encode()):08x}"
