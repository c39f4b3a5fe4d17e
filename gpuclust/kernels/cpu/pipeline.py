"""Numba's compiler, without the work that our loops gain nothing from.

Numba gives each loop a wrapper that unpacks Python's arguments. It is often longer than the loop
and runs once for each call, so it is left unoptimised. The loop's own machine code is unchanged.

This uses parts of Numba that are not public. Where they have changed, the usual steps run.
"""

import gc
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any

from llvmlite import binding
from numba.core.compiler import Compiler


class LeanCompiler(Compiler):
    """A `pipeline_class` for `numba.njit`."""

    def compile_extra(self, func: Any) -> Any:
        with suppress(Exception):
            if self.state.library is None and _can_mark_functions():
                self.state.library = _library_for(func, self.state.targetctx.codegen())
        with _collector_paused():
            return super().compile_extra(func)


@cache
def _can_mark_functions() -> bool:
    """llvmlite 0.43 puts a function's attribute on its result, which makes the module invalid."""
    module = binding.parse_assembly("define i32 @f() { ret i32 0 }")
    module.get_function("f").add_function_attribute("noinline")
    try:
        module.verify()
    except RuntimeError:
        return False
    return True


def _library_for(function: Any, codegen: Any) -> Any:
    """The holder of a function's LLVM modules, which optimises all but that of the wrapper."""
    library = codegen.create_library(function.__qualname__)
    library.enable_object_caching()
    optimise = library._optimize_functions
    data_layout = codegen._data_layout

    def optimise_unless_wrapper(module: Any) -> None:
        if module.name != "wrapper":
            optimise(module)
            return
        module.data_layout = data_layout
        for part in module.functions:
            if not part.is_declaration and "cpython" in part.name:
                part.add_function_attribute("noinline")  # which LLVM requires with the next
                part.add_function_attribute("optnone")

    library._optimize_functions = optimise_unless_wrapper
    return library


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Compiling makes so many objects that looking for garbage would take an eighth of its time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
