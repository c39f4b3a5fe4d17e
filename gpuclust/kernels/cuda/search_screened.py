"""Searches by lower bounds on the costs, from fine matrix products.

A cost is `centroid_cost`: a numerator, which is the squared distance plus the two spreads, over the
sum of the two inverse weights. Plain points have no spread and an inverse weight of 1/2. Each pair
is tested without dividing, and only those that enter a list are divided.

A tagged number is a float32's bits as an int32, with a place in the lowest bits. One minimum or
maximum then finds both a value and where it is. Losing those bits leaves a lower bound valid.
"""

from typing import NamedTuple

import numpy as np
import triton
import triton.language as tl

from gpuclust.backend.arrays import Array, namespace
from gpuclust.formulas.rounding import Frame
from gpuclust.kernels.cuda import halves, search_lists, settings, tiles
from gpuclust.kernels.cuda.halves import Halves
from gpuclust.kernels.cuda.launch import Aligned, cdiv, launch
from gpuclust.kernels.cuda.search_lists import SPAN_MULTIPLE, Lists
from gpuclust.kernels.cuda.tiles import INF
from gpuclust.kernels.records import Points

_QUERIES = tl.constexpr(64)
_PREPARED = tl.constexpr(32)  # points that one program prepares
_PASSED_OVER = tl.constexpr(2**31 - 1)  # above every tagged number
_SHAVE = tl.constexpr(1 - 2.0**-20)  # more than the last roundings of a float32 cost can add
# Within these limits no float32 cost overflows, and reaching them lowers a cost.
_LARGEST_SPREAD = tl.constexpr(2.0**20)
_LEAST_INVERSE_WEIGHT = tl.constexpr(2.0**-100)
_LEAST_COST = tl.constexpr(1e-30)  # lower ones count as 0, since underflow may have rounded up


class Prepared(NamedTuple):
    """Points in a frame, padded to whole tiles with points that are infinitely far."""

    halves: Halves  # `squares` holds a point's share of the numerator, lowered by its error
    group: Array | None  # int32
    inverse_weight: Array  # float32


class ScreenedSearch:
    """Searches among some columns, which are prepared once."""

    def __init__(self, columns: Points, frame: Frame) -> None:
        self._cupy = namespace(columns.rows)
        self._card = settings.current_card(self._cupy)
        self._frame = frame
        self.product = halves.fine_product(self._card, columns.rows.shape[1])
        self._columns = columns
        self.prepared_columns = self.prepare(columns)

    def search(self, queries: Points, length: int) -> Lists:
        """For each query and span, the `length` columns with the lowest bounds."""
        q = len(queries.rows)
        m = len(self._columns.rows)
        x = self.prepared_columns if queries is self._columns else self.prepare(queries)
        y = self.prepared_columns
        lists = search_lists.for_spans(self._cupy, q, m, length, _QUERIES.value)
        launch(
            _screen_span,
            cdiv(q, _QUERIES.value) * lists.spans,
            lists.costs, lists.columns, lists.spans, np.int32(lists.span),
            Aligned(x.halves.high), Aligned(x.halves.low), x.halves.squares,
            x.group, x.inverse_weight,
            Aligned(y.halves.high), Aligned(y.halves.low), y.halves.squares,
            y.group, y.inverse_weight,
            q, np.int32(m), 1 / float(self._frame.scale),
            stages=2,
            registers=255,
            LENGTH=length,
            COLUMNS=64 if self._card.tensor_cores and length <= 16 else 32,
            PRODUCT=self.product,
        )  # fmt: skip
        return lists

    def prepare(self, points: Points) -> Prepared:
        n, d = points.rows.shape
        padded = cdiv(n, SPAN_MULTIPLE) * SPAN_MULTIPLE
        prepared = Prepared(
            halves=halves.empty(self._cupy, padded, d),
            group=None if points.group is None else self._cupy.empty(padded, "int32"),
            inverse_weight=self._cupy.empty(padded, "float32"),
        )
        # A squared distance errs by at most `error` / 2 times (|x| + |y| + 2 floor)^2, which is at
        # most `error` times the sum of each point's (norm + floor)^2. And that square is at most
        # 1.1 norm^2 + 11 floor^2.
        score = halves.score_error(self.product, d, self._frame.scale)
        error = 2 * (float(score.relative) + float(score.deciding))
        shrink = 1 - 1.1 * error
        slack = 11 * error * float(score.norm_floor) ** 2 + float(score.absolute)
        # A spread is rounded once more for each step of the product that is added to it.
        spread_shrink = _SHAVE.value - (self.product.width // self.product.step) * 2.0**-23
        launch(
            _prepare_points,
            padded // _PREPARED.value,
            points.rows, points.group, points.spread, points.inverse_weight, n, d,
            self._frame.origin, float(self._frame.scale),
            np.float32(shrink), np.float32(slack), np.float32(spread_shrink),
            prepared.halves.high, prepared.halves.low, prepared.halves.squares,
            prepared.group, prepared.inverse_weight,
            WIDTH=self.product.width,
            IN_FLOAT32=halves.frames_in_float32(self._card, points.rows, self._frame),
        )  # fmt: skip
        return prepared


@triton.jit
def _prepare_points(
    X: tl.tensor, group: tl.tensor, spread: tl.tensor, inverse_weight: tl.tensor,
    n: tl.tensor, d: tl.tensor, origin: tl.tensor, scale: tl.tensor,
    shrink: tl.tensor, slack: tl.tensor, spread_shrink: tl.tensor,
    high: tl.tensor, low: tl.tensor, shares: tl.tensor,
    prepared_group: tl.tensor, prepared_inverse_weight: tl.tensor,
    WIDTH: tl.constexpr, IN_FLOAT32: tl.constexpr,
) -> None:  # fmt: skip
    """Write a tile of a `Prepared`."""
    places = tl.program_id(0).to(tl.int64) * _PREPARED + tl.arange(0, _PREPARED)
    rows = tl.minimum(places, n - 1)
    stored = tl.full((_PREPARED,), True, tl.int1)
    frame = Frame(origin, scale)
    norms = halves.split_tile(X + rows * d, d, frame, high, low, places, stored, WIDTH, IN_FLOAT32)
    share = norms * shrink - slack
    narrow_inverse_weight = tl.full((_PREPARED,), 0.5, tl.float32)
    if spread is not None:
        framed_spread = (tl.load(spread + rows) * scale * scale).to(tl.float32)
        share += tl.minimum(framed_spread, _LARGEST_SPREAD) * spread_shrink
        narrow_inverse_weight = tl.load(inverse_weight + rows).to(tl.float32)
        narrow_inverse_weight = tl.maximum(narrow_inverse_weight, _LEAST_INVERSE_WEIGHT)
    tl.store(shares + places, tl.where(places < n, share, INF))
    tl.store(prepared_inverse_weight + places, narrow_inverse_weight)
    if group is not None:
        tl.store(prepared_group + places, tl.load(group + rows))


@triton.jit
def _screen_span(
    all_costs: tl.tensor, all_columns: tl.tensor, spans: tl.tensor, span: tl.tensor,
    x_high: tl.tensor, x_low: tl.tensor, x_shares: tl.tensor,
    x_group: tl.tensor, x_inverse_weight: tl.tensor,
    y_high: tl.tensor, y_low: tl.tensor, y_shares: tl.tensor,
    y_group: tl.tensor, y_inverse_weight: tl.tensor,
    q: tl.tensor, m: tl.tensor, unscale: tl.tensor,
    LENGTH: tl.constexpr, COLUMNS: tl.constexpr, PRODUCT: tl.constexpr,
) -> None:  # fmt: skip
    """A tile of queries against one span of the columns."""
    tile, which_span = tiles.split_program(spans)
    queries = tile * _QUERIES + tl.arange(0, _QUERIES)
    held = halves.hold(x_high, x_low, queries, PRODUCT)
    share = tl.load(x_shares + queries)
    inverse_weight = tl.load(x_inverse_weight + queries)
    columns = Halves(y_high, y_low, y_shares)
    lanes = tl.arange(0, COLUMNS)[None, :]
    slots = tl.arange(0, LENGTH)[None, :]

    costs = _tagged(tl.full((_QUERIES, LENGTH), INF, tl.float32), slots, LENGTH)
    ids = tl.full((_QUERIES, LENGTH), -1, tl.int32)
    worst = tl.max(costs, axis=1)
    start = which_span.to(tl.int32) * span
    for first in range(start, start + tl.minimum(span, m - start), COLUMNS):
        numerators = share[:, None] + halves.scores(held, columns, first, COLUMNS, PRODUCT)
        tile_inverse_weight = tl.load(y_inverse_weight + first + lanes)
        tile_inverse_weight = tile_inverse_weight.broadcast_to(numerators.shape)
        to_beat = _cost_to_beat(worst, LENGTH)[:, None]
        may_enter = numerators < tl.fma(
            to_beat, tile_inverse_weight, to_beat * inverse_weight[:, None]
        )
        if x_group is not None:
            may_enter &= tl.load(x_group + queries)[:, None] != tl.load(y_group + first + lanes)
        candidates = tl.where(may_enter, _tagged(numerators, lanes, COLUMNS), _PASSED_OVER)
        top_divisor = inverse_weight + tl.max(tile_inverse_weight, axis=1)
        costs, ids, worst = _admit(
            costs, ids, worst, candidates, first, inverse_weight, y_inverse_weight, top_divisor
        )

    bounds = _untagged(costs, LENGTH)
    bounds = tl.where(bounds > _LEAST_COST, bounds * _SHAVE, 0.0).to(tl.float64)
    bounds = bounds * unscale * unscale
    lists = queries * spans + which_span
    search_lists.store(all_costs, all_columns, lists, queries < q, bounds, ids, 1)


@triton.jit
def _admit(
    costs: tl.tensor, ids: tl.tensor, worst: tl.tensor, candidates: tl.tensor, first: tl.tensor,
    inverse_weight: tl.tensor, y_inverse_weight: tl.tensor, top_divisor: tl.tensor,
) -> tuple[tl.tensor, tl.tensor, tl.tensor]:  # fmt: skip
    """Let a tile's candidates displace the lists' `worst` costs, one for each query at a time.

    `costs` and `worst` are tagged with slots. The candidates are numerators tagged with lanes, and
    their columns are numbered from `first`. No divisor of a query's is above its `top_divisor`.
    """
    LENGTH: tl.constexpr = costs.shape[1]
    COLUMNS: tl.constexpr = candidates.shape[1]
    slots = tl.arange(0, LENGTH)[None, :]
    candidate = tl.min(candidates, axis=1)
    may_enter = candidate != _PASSED_OVER
    while tiles.any_of(may_enter):
        column = first + (candidate & (COLUMNS - 1))
        numerator = tl.maximum(_untagged(candidate, COLUMNS), 0.0)
        cost = numerator / (inverse_weight + tl.load(y_inverse_weight + column))
        entering = may_enter & (cost < _untagged(worst, LENGTH))
        place = entering[:, None] & (costs == worst[:, None])
        costs = tl.where(place, _tagged(cost[:, None], slots, LENGTH), costs)
        ids = tl.where(place, column[:, None], ids)
        worst = tl.max(costs, axis=1)
        candidates = tl.where(candidates == candidate[:, None], _PASSED_OVER, candidates)
        candidate = tl.min(candidates, axis=1)
        # Numerators rise, so a query is done once no divisor could bring one into its list.
        within_reach = _untagged(candidate, COLUMNS) < _cost_to_beat(worst, LENGTH) * top_divisor
        may_enter = (candidate != _PASSED_OVER) & within_reach
    return costs, ids, worst


@triton.jit
def _cost_to_beat(worst: tl.tensor, LENGTH: tl.constexpr) -> tl.tensor:
    """What a cost must be below to enter a list. None enters a list of zeros."""
    cost = _untagged(worst, LENGTH)
    return tl.where(cost > 0, cost, -INF)


@triton.jit
def _tagged(values: tl.tensor, places: tl.tensor, PLACES: tl.constexpr) -> tl.tensor:
    return (values.to(tl.int32, bitcast=True) & -PLACES) | places


@triton.jit
def _untagged(tagged: tl.tensor, PLACES: tl.constexpr) -> tl.tensor:
    return (tagged & -PLACES).to(tl.float32, bitcast=True)
