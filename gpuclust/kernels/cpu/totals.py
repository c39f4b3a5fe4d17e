"""A metric's totals in traced code, where they stay in registers."""

from llvmlite import ir

from gpuclust.formulas.operations import Operand
from gpuclust.formulas.stages import Operands, Pass
from gpuclust.kernels.cpu import values as ops
from gpuclust.kernels.cpu.values import I64, Value, Variable


class Totals:
    """The totals of one pass, for a pair of rows in each lane."""

    def __init__(self, one_pass: Pass, known: Operand, floats: ir.Type, lanes: int = 0) -> None:
        """`floats` is the precision in which the metric is computed."""
        self._pass = one_pass
        self._known = known
        self._floats = floats
        self._element = I64 if one_pass.on_words else floats
        zero = ops.cast(0, self._element, lanes)
        self._variables = [Variable(zero) for _ in range(one_pass.totals)]

    @property
    def values(self) -> Operands:
        return tuple(variable.value for variable in self._variables)

    def terms_of(self, x: Value, y: Value) -> Operands:
        """The terms of one column, in the type of the totals. A scalar y serves every lane."""
        x = ops.cast(x, self._element)
        y = ops.cast(y, self._element, x.lanes)
        terms = self._pass.terms(ops, x, y, self._known)
        return tuple(ops.cast(term, self._element) for term in terms)

    def add_terms(self, terms: Operands) -> None:
        combined = self._pass.combine(ops, self.values, terms)
        for variable, total in zip(self._variables, combined, strict=True):
            variable.value = total

    def add_column(self, x: Value, y: Value) -> None:
        self.add_terms(self.terms_of(x, y))

    def conclude(self) -> Operand:
        """What is known after the pass. After the last, that is the rank."""
        totals = tuple(ops.cast(total, self._floats) for total in self.values)
        return self._pass.conclude(ops, totals, self._known)
