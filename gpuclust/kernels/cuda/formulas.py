"""The functions of `gpuclust.formulas` as Triton functions.

Triton compiles source text, and takes no closures or lambdas. So a formula is run once on values
that write down what is done to them, and the resulting lines are compiled.
"""

import hashlib
import inspect
import linecache
from collections.abc import Callable
from functools import cache, partial
from types import SimpleNamespace
from typing import Any

import triton
import triton.language as tl
from triton.language.extra import libdevice

from gpuclust.formulas.linkages import Linkage
from gpuclust.formulas.metrics import Metric


class _Value:
    """A variable of the function whose `lines` are being written."""

    def __init__(self, name: str, lines: list[str]) -> None:
        self.name, self.lines = name, lines

    def __invert__(self) -> "_Value":
        return _write("~{}", self)

    def __neg__(self) -> "_Value":
        return _write("-{}", self)


def _write(template: str, *operands: Any) -> _Value:
    lines = next(operand.lines for operand in operands if isinstance(operand, _Value))
    lines.append(f"v{len(lines)} = " + template.format(*map(_spell, operands)))
    return _Value(f"v{len(lines) - 1}", lines)


def _spell(operand: Any) -> str:
    if isinstance(operand, _Value):
        return operand.name
    # Triton would round a bare float to float32.
    return repr(operand) if isinstance(operand, int) else f"tl.full((), {operand!r}, a0.dtype)"


for _name, _template in {
    "add": "{} + {}", "sub": "{} - {}", "mul": "{} * {}", "truediv": "{} / {}",
    "floordiv": "{} // {}", "pow": "libdevice.pow({}, {})", "ne": "{} != {}",
    "eq": "{} == {}", "lt": "{} < {}", "le": "{} <= {}", "gt": "{} > {}", "ge": "{} >= {}",
    "and": "{} & {}", "or": "{} | {}",
}.items():  # fmt: skip
    setattr(_Value, f"__{_name}__", lambda a, b, t=_template: _write(t, a, b))
    setattr(_Value, f"__r{_name}__", lambda a, b, t=_template: _write(t, b, a))

_OPS = SimpleNamespace(
    where=partial(_write, "tl.where({}, {}, {})"),
    **{name: partial(_write, f"tl.{name}({{}})") for name in ("abs", "sqrt", "floor")},
    **{name: partial(_write, f"tl.{name}({{}}, {{}})") for name in ("minimum", "maximum")},
)


def traced(formula: Callable[..., Any]) -> Any:
    """`formula` as a Triton function. Its float constants take the type of its first argument."""
    lines: list[str] = []
    names = [f"a{place}" for place in range(len(inspect.signature(formula).parameters))]
    result = formula(*(_Value(name, lines) for name in names))
    returned = ", ".join(map(_spell, result)) if isinstance(result, tuple) else result.name
    body = "\n    ".join([f"({', '.join(names)}):", *lines, f"return {returned}\n"])
    return _compiled(body)


@cache
def _compiled(body: str) -> Any:
    name = "formula_" + hashlib.sha256(body.encode()).hexdigest()[:16]
    source, path = f"def {name}{body}", f"<{name}>.py"
    linecache.cache[path] = (len(source), None, source.splitlines(keepends=True), path)
    scope = {"__name__": __name__, "tl": tl, "libdevice": libdevice}
    exec(compile(source, path, "exec"), scope)
    return triton.jit(scope[name])


@cache
def rank_of(metric: Metric) -> dict[str, Any]:
    """The constants `ADD` and `RANK` of `tiles.ranks`."""

    def add(total: Any, x: Any, y: Any) -> Any:
        return metric.combine(_OPS, total, metric.term(_OPS, x, y, metric.power))

    return {"ADD": traced(add), "RANK": traced(lambda total: metric.rank(_OPS, total))}


@cache
def distance_of(metric: Metric) -> dict[str, Any]:
    """Those, and `FINISH(rank, d)`."""
    finish = traced(lambda rank, d: metric.finish(_OPS, rank, d, metric.power))
    return rank_of(metric) | {"FINISH": finish}


@cache
def update_of(method: Linkage) -> Any:
    return traced(partial(method.update, _OPS))


@cache
def pool_of(method: Linkage) -> Any:
    return traced(partial(method.pool, _OPS))  # type: ignore[arg-type, misc]
