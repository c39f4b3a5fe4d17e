"""Compiling with Numba, and keeping the result on disk.

Numba's own cache fails without a writable folder or on a truncated file, misses edits in other
modules, and shares one index between processes. This one keeps a checked file per compilation,
named after everything that it depends on, and treats any trouble as a miss.
"""

import hashlib
import os
import pickle
import sys
import tempfile
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import FunctionType
from typing import Any

import numba
import numpy as np
import platformdirs
from numba.core import caching, compiler, serialize
from numba.core.types import unliteral

_PACKAGE = Path(__file__).parents[2]
_DIGEST_BYTES = 32


@cache
def _digest(*sources: Path) -> str:
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()


@cache
def _shared_sources() -> list[Path]:
    folders = ("formulas", "kernels/cpu", "kernels/portable")
    return sorted(path for folder in folders for path in (_PACKAGE / folder).glob("*.py"))


class _DiskCache(caching.NullCache):
    def __init__(self, function: Callable[..., Any], callees: Iterable[Any]) -> None:
        self._function = function
        self.files = {Path(function.__code__.co_filename)}.union(*(c._cache.files for c in callees))

    def _path(self, signature: Any, codegen: Any) -> Path:
        function = self._function
        closure = [cell.cell_contents.__qualname__ for cell in function.__closure__ or ()]
        sources = _digest(*_shared_sources()), _digest(*sorted(self.files))
        versions = sys.version, numba.__version__, np.__version__, codegen.magic_tuple()
        key = repr((function.__module__, closure, signature, sources, versions))
        folder = numba.config.CACHE_DIR or platformdirs.user_cache_dir("gpuclust", appauthor=False)
        return Path(folder, f"{function.__name__}-{hashlib.sha256(key.encode()).hexdigest()[:32]}")

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        with suppress(OSError):
            stored = self._path(sig, target_context.codegen()).read_bytes()
            payload = stored[_DIGEST_BYTES:]
            if hashlib.sha256(payload).digest() == stored[:_DIGEST_BYTES]:
                # Numba's own cache refreshes the context first, which only compiling needs.
                return compiler.CompileResult._rebuild(target_context, *pickle.loads(payload))
        return None

    def save_overload(self, sig: Any, data: Any) -> None:
        payload = serialize.dumps(data._reduce())
        with suppress(OSError):
            path = self._path(sig, data.codegen)
            path.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
                draft = Path(scratch, path.name)
                draft.write_bytes(hashlib.sha256(payload).digest() + payload)
                os.replace(draft, path)


def loop(function: Callable[..., Any], callees: dict[str, Any] | None = None) -> Any:
    """Compile a serial function that releases the GIL. It cannot allocate arrays.

    `callees` are compiled loops that stand in for its globals of those names.
    """
    if callees:
        function = FunctionType(
            function.__code__, function.__globals__ | callees, closure=function.__closure__
        )
    options = {"error_model": "numpy", "no_cfunc_wrapper": True}
    dispatcher = numba.njit(function, nogil=True, _nrt=False, **options)
    dispatcher._cache = _DiskCache(function, (callees or {}).values())
    template = dispatcher.get_call_template  # would compile again for each constant that is passed
    dispatcher.get_call_template = lambda args, kws: template(tuple(map(unliteral, args)), kws)
    return dispatcher


def frozen(array: np.ndarray) -> np.ndarray:
    """A read-only view, so that read-only and writable inputs share one compilation."""
    view = np.ascontiguousarray(array).view()
    view.setflags(write=False)
    return view
