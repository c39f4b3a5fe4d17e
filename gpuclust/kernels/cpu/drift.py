"""The nearest centres again, after the centres have drifted a little since the last search.

Each row keeps Hamerly's bounds: an upper one on its distance to its own centre, and a lower one on
that to any other. A centre's drift loosens them by no more than its length, and while they do not
meet the row keeps its label. A few centres that moved far, the "movers", would loosen every lower
bound, so all rows are screened against those alone.

The labels are those of a full search, so nothing here changes a result.
"""

from typing import NamedTuple, Protocol

import numpy as np

from gpuclust.backend import threads
from gpuclust.backend.arrays import Array
from gpuclust.formulas import rounding
from gpuclust.formulas.rounding import UNIT32, Frame
from gpuclust.kernels.cpu.jit import loop
from gpuclust.kernels.cpu.screening import FETCHING
from gpuclust.kernels.cpu.screens import ABOVE_BEST, BELOW_BEST, BELOW_OTHERS, new_bounds
from gpuclust.kernels.cpu.tiles import LANES32, sweep_cost

_LEAST_WORK = 4e5  # cycles in a search, below which the bookkeeping would cost more than it saves
_LEAST_ROW_WORK = 12 * LANES32  # likewise for one row, in k (d + 4) comparisons of coordinates
_PROBED_ROWS = 256  # that always get bounds, to show how large a row's gap typically is
_ALWAYS_BOUNDED = 128 * LANES32  # centres times columns, from which writing bounds costs little
_SLOW_DRIFT = 0.45  # of that gap, at most; measured on default fits with k from 16 to 1,024
_READING = 2 * LANES32  # centres that take as long as the rest of a pass for the movers

# Factors that make up for the rounding of a loosened bound.
_UP = np.float32(1 + 8 * UNIT32)
_DOWN = np.float32(1 - 8 * UNIT32)
_FAR = np.float32(1e30)  # beyond any distance in a frame


class Search(Protocol):
    """Full searches. They also write the bounds of those rows for which `bounds` has room."""

    def all_rows(self, centres: Array, sizes: Array, bounds: Array) -> Array:
        """The labels (s, n), by sets of centres."""

    def listed_rows(self, listed: Array, centres: Array, labels: Array, bounds: Array) -> None:
        """Overwrite these rows' labels (n,), by one set."""


class LastSearch(NamedTuple):
    """What a search leaves for the next."""

    centres: Array  # (k, d)
    labels: Array  # (n,), or none if only the probed rows have bounds
    bounds: Array  # as `new_bounds` makes them


def bounds_pay(n: int, k: int, d: int) -> bool:
    """Whether a search of n rows takes long enough to gain by them."""
    is_costly = k * (d + 4) >= _LEAST_ROW_WORK and n * k * sweep_cost(d, 2) >= _LEAST_WORK
    return is_costly and n > _PROBED_ROWS and k > 1


def search_again(
    search: Search, n: int, centres: Array, frame: Frame, last: LastSearch | None
) -> tuple[Array, LastSearch]:
    """The labels of all n rows, and a record for the next search. It overwrites the `last`."""
    k, d = centres.shape
    is_slow = False
    if last is not None and last.centres.shape == centres.shape:
        drifts = rounding.framed_drifts(last.centres, centres, frame)
        (movers,) = np.nonzero(drifts > _slow_drift(last))
        is_slow = len(movers) == 0 or len(movers) + _READING <= 2 * k / 3
        if is_slow and len(last.labels) == n:
            doubtful = _loosen(search, centres, drifts, movers, last)
            if len(doubtful) * (k + FETCHING) < n * k:
                search.listed_rows(doubtful, centres, last.labels, last.bounds)
                return last.labels.copy(), last._replace(centres=centres.copy())
    bounds_all = is_slow or k * d >= _ALWAYS_BOUNDED
    room = n if bounds_all else _PROBED_ROWS
    bounds = last.bounds if last is not None and last.bounds.shape[1] == room else new_bounds(room)
    labels = _labels(search, centres, bounds)
    return labels, LastSearch(centres.copy(), labels[: n if bounds_all else 0].copy(), bounds)


def _labels(search: Search, centres: Array, bounds: Array) -> Array:
    return search.all_rows(centres[None], np.full(1, len(centres)), bounds)[0]


def _slow_drift(last: LastSearch) -> float:
    """The longest drift that brings few enough rows into doubt, as a share of their median gap.

    A row's gap is how much nearer it is to its own centre than to the next. With more centres it
    costs less to fetch a row than to compare it, so more doubts are worth having.
    """
    k = len(last.centres)
    probed = last.bounds[:, :_PROBED_ROWS]
    gaps = np.sort(probed[BELOW_OTHERS] - probed[ABOVE_BEST])
    return float(gaps[_PROBED_ROWS // 2]) * _SLOW_DRIFT * k / (k + FETCHING)


def _loosen(
    search: Search, centres: Array, drifts: Array, movers: Array, last: LastSearch
) -> Array:
    """Make the bounds hold for the new centres, and list the rows whose bounds then meet."""
    n = len(last.labels)
    to_movers = new_bounds(n if len(movers) else 0)
    nearest_mover = _labels(search, centres[movers], to_movers) if len(movers) else last.labels
    drift_of_others = np.delete(drifts, movers).max()

    def task(start: int, stop: int) -> Array:
        listed = np.empty(stop - start, "int64")
        found = (movers, nearest_mover, to_movers)
        count = _loosen_rows(
            last.labels, last.bounds, drifts, drift_of_others, found, start, stop, listed
        )
        return listed[:count]

    return np.concatenate(threads.run(task, threads.spans(n, cost=3, each=1)))


@loop
def _loosen_rows(
    labels: Array,
    bounds: Array,
    drifts: Array,
    drift_of_others: float,
    found: tuple[Array, Array, Array],
    start: int,
    stop: int,
    listed: Array,
) -> int:
    movers, nearest_mover, to_movers = found
    count = np.uint64(0)  # an unsigned index is not tested for wrapping around
    for row in range(np.uint64(start), np.uint64(stop)):
        own = np.uint32(labels[row])
        upper = (bounds[ABOVE_BEST, row] + drifts[own]) * _UP
        lower = (bounds[BELOW_OTHERS, row] - drift_of_others) * _DOWN
        if len(movers):
            # By arithmetic, as a branch on this would be mispredicted too often.
            is_own = movers[np.uint32(nearest_mover[row])] == own
            upper = min(upper, to_movers[ABOVE_BEST, row] + np.float32(not is_own) * _FAR)
            lower = min(lower, to_movers[np.uint64(BELOW_BEST + is_own), row])  # or BELOW_OTHERS
        bounds[ABOVE_BEST, row] = upper
        bounds[BELOW_OTHERS, row] = lower
        listed[count] = row
        count += np.uint64(not upper < lower)
    return int(np.int64(count))
