"""Keeping compiled loops on disk.

Numba's own cache fails without a writable folder or on a truncated file, misses edits in other
modules, and shares one index between processes. This one keeps a checked file per compilation,
named after everything that the machine code depends on.

It reaches into Numba's private parts, so any exception here counts as a miss.
"""

import hashlib
import os
import pickle
import re
import sys
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from copy import copy
from functools import cache
from importlib import import_module
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

import numba
import numpy as np

from gpuclust.kernels.accounts import cache_folder

_ROOT = Path(__file__).parents[3]  # the folder that holds the package
_CHECKSUM_BYTES = 32
_KERNEL_IMPORT = re.compile(
    r"^ *from (gpuclust\.kernels\.(?:cpu|portable|records)[\w.]*) import (\([^)]*\)|.*)",
    re.MULTILINE,
)


def keep_on_disk(dispatcher: Any, options: Mapping[str, object]) -> None:
    """Have a Numba function, made with these `options`, load and save its compilations."""
    with suppress(Exception):
        files = _CompiledFiles(dispatcher.py_func, options)
        # Any other method that Numba calls stays that of its own cache, which does nothing.
        hooks = copy(dispatcher._cache)
        hooks.load_overload = files.load
        hooks.save_overload = files.save
        dispatcher._cache = hooks


class _CompiledFiles:
    """The files of one function: one for each signature."""

    def __init__(self, function: FunctionType, options: Mapping[str, object]) -> None:
        self._function = function
        self._options = options

    def load(self, *arguments: Any, **_: Any) -> Any:
        """Numba's result for a signature and a target context, or None."""
        with suppress(Exception):
            signature, context = arguments
            stored = self._path(signature, context.codegen()).read_bytes()
            checksum, payload = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
            if hashlib.sha256(payload).digest() == checksum:
                if self._options.get("_nrt", True):
                    context.refresh()  # slow, but it loads the runtime that such code links to
                result_class = import_module("numba.core.compiler").CompileResult
                result = result_class._rebuild(context, *pickle.loads(payload))
                if isinstance(result, result_class):
                    return result
        return None

    def save(self, *arguments: Any, **_: Any) -> None:
        """Store Numba's result for a signature. Other processes see all of the file or none."""
        with suppress(Exception):
            signature, result = arguments
            payload = import_module("numba.core.serialize").dumps(result._reduce())
            path = self._path(signature, result.codegen)
            path.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
                draft = Path(scratch, path.name)
                draft.write_bytes(hashlib.sha256(payload).digest() + payload)
                os.replace(draft, path)

    def _path(self, signature: tuple[Any, ...], codegen: Any) -> Path:
        key = (
            _describe_loop(self._function),
            self._options,
            [_describe_type(argument) for argument in signature],
            _shared_digest(),
            (sys.version, numba.__version__, np.__version__),
            codegen.magic_tuple(),  # the processor and its features
        )
        digest = hashlib.sha256(repr(key).encode()).hexdigest()
        folder = numba.config.CACHE_DIR or cache_folder()
        if folder is None:
            raise FileNotFoundError("there is no folder for compiled code")
        return Path(folder, f"{self._function.__name__}-{digest[:32]}")


def _describe_loop(function: FunctionType) -> object:
    """A loop's source, and the outside values that Numba freezes into it."""
    scope = function.__globals__
    named = [scope[name] for name in function.__code__.co_names if name in scope]
    enclosed = [cell.cell_contents for cell in function.__closure__ or ()]
    return [_describe(value) for value in (function, *named, *enclosed)]


def _describe(value: Any) -> object:
    """Something whose `repr` is the same in every process, and changes if the value does."""
    if hasattr(value, "py_func"):  # another compiled loop
        return _describe_loop(value.py_func), value.targetoptions
    if isinstance(value, FunctionType):
        code = value.__code__
        source = _source_digest(Path(code.co_filename))
        return value.__module__, value.__qualname__, code.co_firstlineno, source
    if isinstance(value, ModuleType):
        return value.__name__
    return value, getattr(value, "_fields", None)


def _describe_type(argument: Any) -> object:
    """A Numba type, with the field names that its own name leaves out."""
    if not isinstance(argument, numba.types.BaseTuple):
        return str(argument)
    parts = [_describe_type(part) for part in argument]
    return str(argument), getattr(argument, "fields", None), parts


@cache
def _shared_digest() -> list[str]:
    """What any loop may depend on: formulas, which arrive as arguments, and their tracer."""
    formulas = sorted((_ROOT / "gpuclust" / "formulas").glob("*.py"))
    return [_source_digest(path) for path in (*formulas, Path(__file__).with_name("tracing.py"))]


@cache
def _source_digest(path: Path) -> str:
    """A digest of a file and of the kernel modules that it imports, directly or not."""
    reached = [path]
    for source in reached:  # the list grows as it is read
        reached.extend(found for found in _kernel_imports(source) if found not in reached)
    return hashlib.sha256("".join(map(_text, reached)).encode()).hexdigest()


@cache
def _kernel_imports(path: Path) -> list[Path]:
    candidates = []
    for module, names in _KERNEL_IMPORT.findall(_text(path)):
        place = _ROOT.joinpath(*module.split("."))
        if place.is_dir():
            candidates += [place / f"{name}.py" for name in re.findall(r"\w+", names)]
        else:
            candidates.append(place.with_suffix(".py"))
    return [candidate for candidate in candidates if candidate.is_file()]


@cache
def _text(path: Path) -> str:
    return path.read_text(encoding="utf-8")
