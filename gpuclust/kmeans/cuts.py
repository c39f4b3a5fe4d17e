"""Cutting sorted, weighted points on a line into k runs of the least WithinSS.

It is the dynamic programme of Wang and Song (Ckmeans.1d.dp, 2011). The best place for a cut never
moves left when the next cut moves right, so each cut is found by divide and conquer.

A cut at position p lies before point p. Cut 0 is at position 0, and cut k after the last point.
"""

from typing import NamedTuple

import numpy as np

from gpuclust.kernels import sequential

# What `_Runs.summaries` holds of a run.
_WEIGHT, _MEAN, _SCATTER = range(3)


class Line(NamedTuple):
    """Points with rising values and positive weights."""

    values: np.ndarray
    weights: np.ndarray


class Windows(NamedTuple):
    """The first and last positions that each of the k + 1 cuts may have. Neither list falls."""

    first: np.ndarray
    last: np.ndarray

    @property
    def starts(self) -> np.ndarray:
        """Where each window begins in a list of all their positions, and where the last ends."""
        return np.append(0, (self.last - self.first + 1).cumsum())


class _Runs(NamedTuple):
    """A table that gives the WithinSS of any run of points at once: a disjoint sparse table.

    Differences of running sums would lose the digits of tight groups far apart, and of light points
    beside heavy ones. So at level l the points lie in blocks of 2^(l + 1), and each has a summary
    of the run from it to the middle of its block. Any run is two of those.
    """

    summaries: np.ndarray  # (levels, points, 3); a mean is measured from the middle
    levels: np.ndarray  # at the XOR of a run's first and last point, the level that holds it


def best_cuts(line: Line, windows: Windows) -> tuple[np.ndarray, np.ndarray]:
    """The k + 1 best cuts, and the least cost with a cut at each position of each window."""
    m = len(line.values)
    before, previous = _costs_up_to(line, windows)
    mirrored = Line(-line.values[::-1], line.weights[::-1].copy())
    after, _ = _costs_up_to(mirrored, Windows(m - windows.last[::-1], m - windows.first[::-1]))
    shifts = windows.starts[:-1] - windows.first
    cuts = [m]
    for shift in shifts[:0:-1].tolist():
        cuts.append(int(previous[shift + cuts[-1]]))
    before += after[::-1]
    return np.array(cuts[::-1]), before


def _costs_up_to(line: Line, windows: Windows) -> tuple[np.ndarray, np.ndarray]:
    """For each position of each window: the least cost before it, and the cut that precedes it."""
    m = len(line.values)
    depth = m.bit_length()
    levels = np.frexp(np.arange(1 << depth))[1].astype("int64") - 1
    runs = _Runs(np.empty((depth, m, 3)), levels)
    _summarise(line.values, line.weights, runs.summaries)
    starts = windows.starts
    costs = np.zeros(starts[-1])
    previous = np.zeros(starts[-1], "int32")
    _fill_windows(runs, windows, starts, costs, previous)
    return costs, previous


@sequential
def _summarise(values: np.ndarray, weights: np.ndarray, summaries: np.ndarray) -> None:
    """Fill the table outwards from each middle, by Welford's updates."""
    m = len(values)
    for level in range(len(summaries)):
        half = 1 << level
        for middle in range(half, m, 2 * half):
            for side in range(2):
                weight = mean = scatter = 0.0
                for step in range(min(half, m - middle) if side else half):
                    point = middle + step if side else middle - 1 - step
                    gap = (values[point] - values[middle]) - mean
                    share = weights[point] / (weight + weights[point])
                    scatter += gap * gap * share * weight
                    mean += gap * share
                    weight += weights[point]
                    summaries[level, point, _WEIGHT] = weight
                    summaries[level, point, _MEAN] = mean
                    summaries[level, point, _SCATTER] = scatter


@sequential
def _run_cost(runs: _Runs, start: int, stop: int) -> float:
    """The WithinSS of the points between two positions."""
    last = stop - 1
    if last <= start:
        return 0.0
    level = runs.levels[start ^ last]
    left = runs.summaries[level, start]
    right = runs.summaries[level, last]
    gap = right[_MEAN] - left[_MEAN]
    share = right[_WEIGHT] / (left[_WEIGHT] + right[_WEIGHT])
    return left[_SCATTER] + right[_SCATTER] + gap * gap * share * left[_WEIGHT]


@sequential
def _fill_windows(
    runs: _Runs, windows: Windows, starts: np.ndarray, costs: np.ndarray, previous: np.ndarray
) -> None:
    """Positions are taken at ever halving strides, so that two solved ones bound each new one."""
    for cut in range(1, len(windows.first)):
        size = starts[cut + 1] - starts[cut]
        earlier_shift = starts[cut - 1] - windows.first[cut - 1]
        stride = 1
        while 2 * stride <= size:
            stride *= 2
        while stride:
            for place in range(stride - 1, size, 2 * stride):
                entry = starts[cut] + place
                position = windows.first[cut] + place
                low = previous[entry - stride] if place >= stride else windows.first[cut - 1]
                high = previous[entry + stride] if place + stride < size else windows.last[cut - 1]
                least = np.inf
                for earlier in range(low, min(high, position) + 1):
                    cost = costs[earlier_shift + earlier] + _run_cost(runs, earlier, position)
                    if cost < least:
                        least = cost
                        previous[entry] = earlier
                costs[entry] = least
            stride //= 2
