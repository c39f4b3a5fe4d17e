"""Self-checks of the searches for pairs up to a rank."""

from collections.abc import Callable, Hashable

import numpy as np

from gpuclust.backend.arrays import Array, to_host
from gpuclust.formulas.metrics import CITYBLOCK, SQEUCLIDEAN, Metric
from gpuclust.formulas.rounding import Frame
from gpuclust.kernels.cuda.self_checks.side import OTHERS, ROWS, WIDEST, Result, Side, put_in_order
from gpuclust.kernels.portable.terms import ranks


def pairs_up_to(
    side: Side,
    X: Array,
    Y: Array,
    metric: Metric,
    limit: float,
    most: int,
    frame: Frame | None = None,
) -> Result:
    options = {} if frame is None else {"frame": side.frame(min(X.shape[1], WIDEST))}
    return _within_and_across(side, X, metric, options)


def nearby_pairs_up_to(
    side: Side, X: Array, Y: Array, metric: Metric, limit: float, most: int
) -> Result:
    return _within_and_across(side, X, metric, {})


def _within_and_across(
    side: Side, like: Array, metric: Metric, options: dict[str, Frame]
) -> Result:
    """Rows among themselves, and against copies of some of them."""
    rows = Side(side.run, np).rows(like, ROWS, metric=metric)
    if metric.has_boxes and not options:
        put_in_order(rows, metric)
    # The limit lies between two ranks, so that it does not matter how a library rounds a power.
    distinct = np.unique(ranks(rows[:9, None], rows, metric).round(9))
    limit = float(distinct[len(distinct) // 20 :][:2].mean())
    X = side.put(rows, like)
    found = [side.run(X, Y, metric, limit, ROWS**2, **options) for Y in (X, X[:OTHERS])]
    return [np.sort(to_host(keys)) for keys in found], 0


_ROW = np.zeros((1, 9))
_WIDE = np.zeros((1, 130))

CHECKS = pairs_up_to, nearby_pairs_up_to
VARIANTS: dict[str, Callable[..., Hashable]] = {}
EXAMPLES = {
    "pairs_up_to direct": (_ROW, _ROW, CITYBLOCK, 1.0, 1),
    "pairs_up_to screened": (_WIDE, _WIDE, SQEUCLIDEAN, 1.0, 1, Frame(_WIDE[0], 1.0)),
    "nearby_pairs_up_to": (_ROW[:, :2], _ROW[:, :2], SQEUCLIDEAN, 1.0, 1),
}
