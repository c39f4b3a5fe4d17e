"""What the definition of a metric consists of.

A distance is computed in five stages. The rows are prepared. Each column gives a `term`, and the
terms are combined into a total. The total gives a `rank`, which orders pairs as the distance does
but is cheaper: for the Euclidean distance, it is the square. Last, `finish` gives the distance.

A metric may keep several `totals`, which all start at 0. Its `term` then gives a tuple, its
`combine` takes the tuples of totals and of terms, and its `rank` takes the tuple of totals. If its
terms depend on the whole pair of rows, as on their means, `earlier` passes find that out first.
A pass may cover only some `columns`, so a prepared row can hold figures of different meanings.

A rank in float64, with its terms combined in column order and no fused multiply-add, is called the
deciding value: it is what every kernel means by "nearer".
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import TypeAlias

from gpuclust.backend.arrays import Array
from gpuclust.formulas.operations import Operand, Ops

Operands: TypeAlias = tuple[Operand, ...]
Columns: TypeAlias = tuple[int, int | None]  # the start and stop of a slice

ALL_COLUMNS: Columns = (0, None)
CHORD_ERROR = 1e-14  # absolute; it allows for the rounding of coordinates up to 1, and of a rank


def _add(ops: Ops, total: Operand, term: Operand) -> Operand:
    if isinstance(total, tuple):
        return tuple(one + more for one, more in zip(total, term, strict=True))
    return total + term


def _total_as_rank(ops: Ops, total: Operand) -> Operand:
    return total


def _rank_as_distance(ops: Ops, rank: Operand, d: Operand, p: Operand) -> Operand:
    return rank


@dataclass(frozen=True)
class Pass:
    """One pass over the columns of a pair of rows, which keeps some totals that start at 0.

    `known` is what the pass before concluded, which is a tuple, and in the first pass it is `p`.
    """

    totals: int
    terms: Callable[[Ops, Operand, Operand, Operand], Operands]  # (ops, x, y, known)
    conclude: Callable[[Ops, Operands, Operand], Operand]  # (ops, totals, known)
    combine: Callable[[Ops, Operands, Operands], Operands] = _add  # (ops, totals, terms)
    columns: Columns = ALL_COLUMNS
    # Whether x and y are the 64-bit words that the rows hold, and the terms whole numbers. Other
    # passes get floats, and so does every `conclude`.
    on_words: bool = False

    def span(self, d: Operand) -> tuple[Operand, Operand]:
        """The first of the pass's columns and the one after its last, in rows of d columns."""
        start, stop = (d if end is None else d + end if end < 0 else end for end in self.columns)
        return start, stop


@dataclass(frozen=True)
class Metric:
    """The stages of one metric. `d` is the number of columns, and `p` is `power`."""

    name: str
    term: Callable[[Ops, Operand, Operand, Operand], Operand]  # (ops, x, y, p)
    combine: Callable[[Ops, Operand, Operand], Operand] = _add  # (ops, total, term)
    rank: Callable[[Ops, Operand], Operand] = _total_as_rank  # (ops, total)
    finish: Callable[[Ops, Operand, Operand, Operand], Operand] = _rank_as_distance  # (.., d, p)
    totals: int = 1  # that are kept for each pair of rows
    earlier: tuple[Pass, ...] = ()  # if any, `term` gets their last conclusion in place of `p`
    columns: Columns = ALL_COLUMNS  # that give a `term`
    least_common: int = 0  # columns with no gap that two rows must share; 0 if gaps are refused
    prepare: Callable[[Array], Array] | None = None  # gives the float64 rows that are compared
    unit_length: bool = False  # whether each row is then divided by its norm
    undefined_for: str = ""  # the rows whose norm is then 0, as an error describes them
    power: float = 0.0  # the term is |x - y| ** power; 0 if it is no power
    in_float32: bool = False  # whether float32 arithmetic is accurate enough for float32 rows
    linear: bool = False  # whether the distance is a multiple of the squared Euclidean one
    # Whether rank ** (1 / power) is a norm of x - y, and the distance is that norm or, if `linear`,
    # a multiple of its square. Only then do centroids and the triangle inequality give bounds.
    normed: bool = False
    # A metric with no `power` has boxes and bounds all the same if its first few columns are
    # `coordinates`. Their Euclidean distance is the chord. To within `CHORD_ERROR`, it rises with
    # the metric's distance and is never longer.
    coordinates: int | None = None
    floor: "Metric | None" = None  # then, one sum over the coordinates whose rank is never higher
    deciding: bool = False  # whether even a matrix of distances comes from the deciding values

    @property
    def squares(self) -> bool:
        """Whether the rank is the squared Euclidean distance, which a product can screen."""
        return self.power == 2

    @property
    def adds_terms(self) -> bool:
        """Whether there is one pass, whose totals are plain sums."""
        return self.combine is _add and not self.earlier

    @property
    def has_boxes(self) -> bool:
        """Whether boxes around some rows' `coordinates_of` bound their ranks."""
        return bool(self.power or self.coordinates)

    def coordinates_of(self, rows: Array) -> Array:
        """A view of the columns that k-d order and boxes go by: as a rule, all of them."""
        return rows[:, : self.coordinates] if self.coordinates else rows

    @property
    def is_one_sum(self) -> bool:
        """Whether there is one pass with one total, to which equal values add nothing."""
        return self.totals == 1 and not self.earlier

    @property
    def on_words(self) -> bool:
        """Whether the prepared rows are 64-bit words, and not floats."""
        return any(one_pass.on_words for one_pass in self.earlier)

    @property
    def passes(self) -> tuple[Pass, ...]:
        """All the passes, as kernels run them. The last concludes with the rank."""
        return (*self.earlier, _last_pass(self))


@cache
def _last_pass(metric: Metric) -> Pass:
    """The metric's own stages, with a single total in a tuple like several."""
    several = metric.totals > 1

    def terms(ops: Ops, x: Operand, y: Operand, known: Operand) -> Operands:
        found = metric.term(ops, x, y, known)
        return found if several else (found,)

    def combine(ops: Ops, totals: Operands, terms: Operands) -> Operands:
        if several:
            return metric.combine(ops, totals, terms)
        return (metric.combine(ops, totals[0], terms[0]),)

    def conclude(ops: Ops, totals: Operands, known: Operand) -> Operand:
        return metric.rank(ops, totals if several else totals[0])

    return Pass(metric.totals, terms, conclude, combine, metric.columns)
