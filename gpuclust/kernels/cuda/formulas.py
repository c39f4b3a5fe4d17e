"""The functions of `gpuclust.formulas` as Triton functions.

Triton compiles source text, and takes no closures or lambdas. So a formula is run once on values
that write down what is done to them, and the resulting lines are compiled. The formula
`lambda x, y: abs(x - y)` becomes:

    def formula_<hash>(a0, a1):
        v0 = a0 - a1
        v1 = tl.abs(v0)
        return v1
"""

import hashlib
import inspect
import linecache
from collections.abc import Callable
from functools import cache, partial
from types import SimpleNamespace
from typing import TypeAlias

import triton
import triton.language as tl
from triton.language.extra import libdevice

from gpuclust.formulas.linkages import Linkage
from gpuclust.formulas.operations import Operand
from gpuclust.formulas.stages import Metric, Pass


class _Value:
    """A variable of the function whose `lines` are being written."""

    def __init__(self, name: str, lines: list[str]) -> None:
        self.name = name
        self.lines = lines

    def __invert__(self) -> "_Value":
        return _write("~{}", self)

    def __neg__(self) -> "_Value":
        return _write("-{}", self)


_ValueOrNumber: TypeAlias = _Value | int | float


def _write(template: str, *operands: _ValueOrNumber) -> _Value:
    """Add a line that assigns the filled-in template to a new variable."""
    lines = next(operand.lines for operand in operands if isinstance(operand, _Value))
    name = f"v{len(lines)}"
    expression = template.format(*map(_spell, operands))
    lines.append(f"{name} = {expression}")
    return _Value(name, lines)


def _spell(operand: _ValueOrNumber) -> str:
    if isinstance(operand, _Value):
        return operand.name
    if isinstance(operand, int):
        return repr(operand)
    return f"tl.full((), {operand!r}, a0.dtype)"  # Triton would round a bare float to float32


_OPERATORS = {
    "add": "{} + {}",
    "sub": "{} - {}",
    "mul": "{} * {}",
    "truediv": "{} / {}",
    "floordiv": "{} // {}",
    "pow": "libdevice.pow({}, {})",
    "eq": "{} == {}",
    "ne": "{} != {}",
    "lt": "{} < {}",
    "le": "{} <= {}",
    "gt": "{} > {}",
    "ge": "{} >= {}",
    "and": "{} & {}",
    "or": "{} | {}",
    "xor": "{} ^ {}",
}


def _add_operator(name: str, template: str) -> None:
    """Give `_Value` an operator, with the value on either side."""
    setattr(_Value, f"__{name}__", lambda value, other: _write(template, value, other))
    setattr(_Value, f"__r{name}__", lambda value, other: _write(template, other, value))


for _name, _template in _OPERATORS.items():
    _add_operator(_name, _template)

# What a formula gets as its `ops`.
OPS = SimpleNamespace(
    abs=partial(_write, "tl.abs({})"),
    sqrt=partial(_write, "tl.sqrt({})"),
    floor=partial(_write, "tl.floor({})"),
    isnan=partial(_write, "{0} != {0}"),
    bitwise_count=partial(_write, "libdevice.popc({})"),
    minimum=partial(_write, "tl.minimum({}, {})"),
    maximum=partial(_write, "tl.maximum({}, {})"),
    where=partial(_write, "tl.where({}, {}, {})"),
)


class Traced(triton.JITFunction):
    """A formula as a Triton function."""

    # Every launch hashes its formulas, and Triton's own hash takes a lock.
    __hash__ = object.__hash__

    # The `ADD` of a pass has these too: some fields of its `Pass`, and the passes before it.
    totals: int
    on_words: bool
    span: "Traced"
    earlier_adds: tuple["Traced", ...]
    earlier_conclusions: tuple["Traced", ...]


def traced(formula: Callable[..., Operand]) -> Traced:
    """`formula` as a Triton function. Its float constants take the type of its first argument."""
    return _defined(_source(formula, len(inspect.signature(formula).parameters))[0])


def _source(formula: Callable[..., Operand], operands: int) -> tuple[str, int]:
    """The parameters and body of a formula's function, and its number of results."""
    lines: list[str] = []
    names = [f"a{place}" for place in range(operands)]
    result = formula(*(_Value(name, lines) for name in names))
    results = result if isinstance(result, tuple) else (result,)
    comma = "," if results is result else ""  # which keeps a tuple of one a tuple
    lines.append(f"return {', '.join(map(_spell, results))}{comma}")
    body = "".join(f"    {line}\n" for line in lines)
    return f"({', '.join(names)}):\n{body}", len(results)


@cache
def _defined(parameters_and_body: str) -> Traced:
    """Formulas with the same lines share one function, and so their compiled kernels."""
    name = "formula_" + hashlib.sha256(parameters_and_body.encode()).hexdigest()[:16]
    source = f"def {name}{parameters_and_body}"
    path = f"<{name}>.py"
    # Triton reads a function's source through `inspect`, which looks here before the disk.
    linecache.cache[path] = (len(source), None, source.splitlines(keepends=True), path)
    scope = {"__name__": __name__, "tl": tl, "libdevice": libdevice}
    exec(compile(source, path, "exec"), scope)
    return Traced(scope[name])


@cache
def rank_of(metric: Metric) -> dict[str, Traced]:
    """A kernel's constants `ADD` and `RANK`, as `tiles.ranks` takes them.

    They are the last pass: `ADD(*totals, x, y, *known)` and `RANK(*totals, *known)`.
    """
    adds: tuple[Traced, ...] = ()
    conclusions: tuple[Traced, ...] = ()
    known = 0
    for one_pass in metric.passes:
        add_source, _ = _source(partial(_add, one_pass, metric.power), one_pass.totals + 2 + known)
        # Triton tells functions apart by their source, which must so tell all that they hold.
        earlier = [function.__name__ for function in adds + conclusions]
        add_source += f"    # {one_pass.columns}, {one_pass.on_words}, after {earlier}\n"
        add = _defined(add_source)
        add.totals = one_pass.totals
        add.on_words = one_pass.on_words
        add.span = traced(one_pass.span)
        add.earlier_adds = adds
        add.earlier_conclusions = conclusions
        source, known = _source(partial(_conclude, one_pass, metric.power), one_pass.totals + known)
        adds += (add,)
        conclusions += (_defined(source),)
    return {"ADD": adds[-1], "RANK": conclusions[-1]}


def _add(one_pass: Pass, p: float, *operands: Operand) -> Operand:
    totals = operands[: one_pass.totals]
    x, y, *known = operands[one_pass.totals :]
    totals = one_pass.combine(OPS, totals, one_pass.terms(OPS, x, y, tuple(known) or p))
    return totals if len(totals) > 1 else totals[0]


def _conclude(one_pass: Pass, p: float, *operands: Operand) -> Operand:
    return one_pass.conclude(OPS, operands[: one_pass.totals], operands[one_pass.totals :] or p)


@cache
def distance_of(metric: Metric) -> dict[str, Traced]:
    """The constants of `rank_of`, and `FINISH(rank, d)`, which makes a rank a distance."""

    def finish(rank: Operand, d: Operand) -> Operand:
        return metric.finish(OPS, rank, d, metric.power)

    return rank_of(metric) | {"FINISH": traced(finish)}


@cache
def update_of(method: Linkage) -> Traced:
    """A linkage's distance to a merged cluster."""
    return traced(partial(method.update, OPS))


@cache
def pool_of(method: Linkage) -> Traced:
    """How a linkage joins the distances of its members. Not all have one."""
    if method.pool is None:
        raise ValueError(f"{method.name} linkage does not pool its members' distances.")
    return traced(partial(method.pool, OPS))
