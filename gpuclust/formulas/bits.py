"""The Hamming and Jaccard distances between rows of flags that are packed into 64-bit words.

The words of a packed row are followed by one figure, which the last pass reads. For Hamming it is
the number of flags. For Jaccard it is the number that are set, so that a pair needs only one count:
that of the flags which both rows have.
"""

from gpuclust.formulas.operations import Operand, Ops
from gpuclust.formulas.stages import Metric, Operands, Pass

_WORDS = (0, -1)
_FIGURE = (-1, None)


def _count_different(ops: Ops, x: Operand, y: Operand, p: Operand) -> Operands:
    return (ops.bitwise_count(x ^ y),)


def _count_shared(ops: Ops, x: Operand, y: Operand, p: Operand) -> Operands:
    return (ops.bitwise_count(x & y),)


def _counted(ops: Ops, totals: Operands, p: Operand) -> Operands:
    return totals


def _hamming(ops: Ops, flags: Operand, _: Operand, counts: Operands) -> Operand:
    (different,) = counts
    return different / flags


def _jaccard(ops: Ops, set_in_x: Operand, set_in_y: Operand, counts: Operands) -> Operand:
    (shared,) = counts
    set_in_either = set_in_x + set_in_y - shared
    return (set_in_either - shared) / ops.maximum(set_in_either, 1.0)


HAMMING = Metric(
    "hamming of bits",
    _hamming,
    earlier=(Pass(1, _count_different, _counted, columns=_WORDS, on_words=True),),
    columns=_FIGURE,
)
JACCARD = Metric(
    "jaccard of bits",
    _jaccard,
    earlier=(Pass(1, _count_shared, _counted, columns=_WORDS, on_words=True),),
    columns=_FIGURE,
)
