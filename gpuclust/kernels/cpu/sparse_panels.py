"""The traced steps that compare sparse rows.

Two rows are merged, column by column, for their deciding value. For many pairs, a panel holds a few
rows across the SIMD lanes, dense in the columns that any of them has, and other rows are swept past
it. If a metric adds up its terms, a pair's totals are those of each row against a row of zeros,
corrected in the columns that both have. So a sweep takes one step for each value of the swept row.
"""

from typing import Generic, NamedTuple

import numpy as np

from gpuclust.backend.arrays import Array
from gpuclust.formulas.metrics import Metric
from gpuclust.kernels.cpu import values as ops
from gpuclust.kernels.cpu.jit import read_only, read_only_or_none
from gpuclust.kernels.cpu.memory import A, Memory, first_lanes
from gpuclust.kernels.cpu.tiles import LANES64
from gpuclust.kernels.cpu.totals import Totals
from gpuclust.kernels.cpu.tracing import Specialised, traced
from gpuclust.kernels.cpu.values import F64, I64, Value, Variable
from gpuclust.kernels.portable.aligned import aligned
from gpuclust.kernels.portable.sparse_rows import SparseRows, values_per_row

LANES = 2 * LANES64  # rows in a panel: enough registers to hide the latency of an addition

# A rank below this share of the two rows' own totals has cancelled, and the rows are merged.
_CANCELS = 1 / 16
_UNDERFLOWS = 1e-280  # as they are below this
_MERGE_CYCLES = 8  # for each column of a merge
_POWER_CYCLES = 60


class Compressed(NamedTuple, Generic[A]):
    """The arrays of `SparseRows`. Row i is stored from `starts[i]` to `starts[i + 1]`."""

    values: A
    columns: A
    starts: A
    backgrounds: A | None


class Panel(NamedTuple, Generic[A]):
    """Up to `LANES` rows, less their backgrounds."""

    slots: A  # (d,) int32: the line of each column, and 0 for those that no row has
    lines: A  # (lines, LANES), of which the first is zeros
    rows: A  # (LANES,) int64: their numbers
    totals: A  # (totals, LANES): of each row against a row of zeros
    backgrounds: A  # (LANES,)
    scratch: A  # (LANES,)


def compressed(X: SparseRows) -> Compressed[Array]:
    values, columns, starts = map(read_only, (X.values, X.columns, X.starts))
    return Compressed(values, columns, starts, read_only_or_none(X.backgrounds))


def new_panel(X: SparseRows, longest: int, metric: Metric) -> Panel[Array]:
    """Room for any rows of X, of which none stores more than `longest` values."""
    lines = aligned((min(LANES * longest, X.width, len(X.values)) + 1, LANES), "float64")
    lines[0] = 0
    totals = np.zeros((metric.totals, LANES))
    slots = np.zeros(X.width, "int32")
    return Panel(slots, lines, np.zeros(LANES, "int64"), totals, np.zeros(LANES), np.zeros(LANES))


def _sweeps(metric: Metric) -> bool:
    """Whether a panel serves the metric. Other powers would cost three times what a merge does."""
    return metric.adds_terms and metric.power in (0, 1, 2)


def merge_cost(X: SparseRows, Y: SparseRows, metric: Metric) -> float:
    """Rough cycles to merge a pair of rows."""
    columns = values_per_row(X) + values_per_row(Y) if X.backgrounds is None else X.width
    return (columns + 4) * (_MERGE_CYCLES if metric.power in (0, 1, 2) else _POWER_CYCLES)


def sweep_cost(X: SparseRows, Y: SparseRows, metric: Metric) -> float:
    """Rough cycles to sweep a row of X past a panel of Y, if no pair cancels."""
    return 5 * values_per_row(X) + 60 if _sweeps(metric) else LANES * merge_cost(X, Y, metric)


def _totals(metric: Specialised, lanes: int = 0) -> Totals:
    (only_pass,) = metric.formula.passes
    return Totals(only_pass, metric.p, F64, lanes)


class _Cursor:
    """A place in a stored row, whose column is `d` once the row has ended."""

    def __init__(self, X: Compressed[Memory], row: Value, d: Value) -> None:
        self._X = X
        self._d = d
        self._at = Variable(X.starts[row])
        self._stop = X.starts[row + 1]
        self._background = 0.0 if X.backgrounds is None else X.backgrounds[row]
        self.length = self._stop - self._at.value

    def entry(self) -> tuple[Value, Value]:
        column = Variable(self._d)
        value = Variable(ops.cast(0, F64))
        with ops.when(self._at.value < self._stop):
            column.value = ops.cast(self._X.columns[self._at.value], I64)
            value.value = ops.cast(self._X.values[self._at.value], F64)
        return column.value, value.value

    def read(self, column: Value, entry: tuple[Value, Value]) -> Value:
        """The row's value in a column that is not beyond its `entry`, which it then passes."""
        is_stored = entry[0] == column
        self._at.value += ops.where(is_stored, ops.cast(1, I64), 0)
        return ops.where(is_stored, entry[1], self._background)


@traced
def merged_rank(
    metric: Specialised, X: Compressed[Memory], i: Value, Y: Compressed[Memory], j: Value, d: Value
) -> Value:
    """The deciding value. Steps past the ends of both rows add the term of two zeros."""
    x = _Cursor(X, i, d)
    y = _Cursor(Y, j, d)
    totals = _totals(metric)
    skips_zeros = X.backgrounds is None
    for step in ops.each(0, x.length + y.length if skips_zeros else d):
        x_entry = x.entry()
        y_entry = y.entry()
        first = ops.where(x_entry[0] < y_entry[0], x_entry[0], y_entry[0])
        column = first if skips_zeros else step
        totals.add_column(x.read(column, x_entry), y.read(column, y_entry))
    return totals.conclude()


def _less_background(X: Compressed[Memory], row: Value, at: Value) -> Value:
    value = ops.cast(X.values[at], F64)
    return value if X.backgrounds is None else value - X.backgrounds[row]


@traced
def load_panel(
    metric: Specialised, panel: Panel[Memory], Y: Compressed[Memory], count: Value
) -> None:
    """Fill a cleared panel with the first `count` of its `rows`."""
    used = Variable(ops.cast(0, I64))
    for lane in ops.each(0, count):
        row = panel.rows[lane]
        alone = _totals(metric)
        for at in ops.each(Y.starts[row], Y.starts[row + 1]):
            column = Y.columns[at]
            with ops.when(panel.slots[column] == 0):
                used.value += 1
                panel.slots[column] = used.value
                panel.lines[used.value] = ops.cast(0, F64, LANES)
            y = _less_background(Y, row, at)
            panel.lines[panel.slots[column], lane] = y
            alone.add_column(y, ops.cast(0, F64))
        for place, total in enumerate(alone.values):
            panel.totals[place, lane] = total
        if Y.backgrounds is not None:
            panel.backgrounds[lane] = Y.backgrounds[row]


@traced
def clear_panel(panel: Panel[Memory], Y: Compressed[Memory], count: Value) -> None:
    for lane in ops.each(0, count):
        row = panel.rows[lane]
        for at in ops.each(Y.starts[row], Y.starts[row + 1]):
            panel.slots[Y.columns[at]] = 0


@traced
def swept_distances(
    metric: Specialised,
    X: Compressed[Memory],
    i: Value,
    Y: Compressed[Memory],
    panel: Panel[Memory],
    count: Value,
) -> Value:
    """The distances from row i of X to a panel of `count` rows of Y, and 0 in the other lanes."""
    d = panel.slots.shape[0]
    present = first_lanes(count, LANES)
    to_merge = present
    if _sweeps(metric.formula):
        ranks, cancelled = _swept_ranks(metric, X, i, panel)
        panel.scratch[0] = ranks
        to_merge = present & cancelled
    for lane in ops.each_bit(ops.bits(to_merge)):
        panel.scratch[lane] = merged_rank(metric, X, i, Y, panel.rows[lane], d)
    distances = metric.formula.finish(ops, panel.scratch.load(0, LANES), ops.cast(d, F64), metric.p)
    return ops.where(present, distances, 0.0)


def _swept_ranks(
    metric: Specialised, X: Compressed[Memory], i: Value, panel: Panel[Memory]
) -> tuple[Value, Value]:
    """The ranks, and whether each has cancelled. Exchanging a pair's rows changes neither."""
    formula = metric.formula
    zero = ops.cast(0, F64)
    alone = _totals(metric)
    shared = _totals(metric, LANES)
    product = Variable(ops.cast(0, F64, LANES))
    for at in ops.each(X.starts[i], X.starts[i + 1]):
        x = _less_background(X, i, at)
        y = panel.lines.load(panel.slots[X.columns[at]], LANES)
        alone.add_column(x, zero)
        if formula.squares:  # for which the correction is -2 x y
            with ops.fused():
                product.value += x * y
        else:
            terms = shared.terms_of(x, y), shared.terms_of(x, zero), shared.terms_of(y, zero)
            shared.add_terms(tuple(both - (a + b) for both, a, b in zip(*terms, strict=True)))

    apart = [total + panel.totals.load(place, LANES) for place, total in enumerate(alone.values)]
    corrections = [-2.0 * product.value] if formula.squares else shared.values
    totals = tuple(a + b for a, b in zip(apart, corrections, strict=True))
    ranks = formula.passes[0].conclude(ops, totals, metric.p)
    if X.backgrounds is not None:  # centring takes the difference of the means out of each column
        gap = panel.backgrounds.load(0, LANES) - X.backgrounds[i]
        ranks -= gap * gap * panel.slots.shape[0]
    # Counts are exact, and never negative.
    return ranks, ranks < (_CANCELS * apart[0] + _UNDERFLOWS if formula.power else 0.0)
