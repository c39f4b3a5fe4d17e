"""The loops over stored values behind `sparse`."""

from typing import NamedTuple

import numpy as np

from gpuclust.backend.arrays import Array
from gpuclust.kernels.compiling import sequential

IN_DOUBT = -1  # the label of a row that the screen cannot settle
_STRIP = 32  # columns transposed together


class Compressed(NamedTuple):
    """The arrays of some sparse rows. Row i is stored from `starts[i]` to `starts[i + 1]`."""

    values: Array
    columns: Array
    starts: Array


class CentreSquares(NamedTuple):
    """Each centre's squared norm, cut into two words so that terms can be taken out of it."""

    rounders: Array  # that cut the high word from a square
    high: Array  # the exact sum of the high words
    low: Array  # the sum of what remains
    non_zeros: Array  # int64: how many terms it has


@sequential
def row_squares(X: Compressed, out: Array) -> None:
    """Write each row's sum of squares."""
    for i in range(len(out)):
        total = 0.0
        for at in range(X.starts[i], X.starts[i + 1]):
            total += np.float64(X.values[at]) * X.values[at]
        out[i] = total


@sequential
def column_statistics(X: Compressed, statistics: Array, counts: Array) -> None:
    """Add the stored values to their columns' statistics, and count them."""
    lowest = statistics[0]
    highest = statistics[1]
    least_magnitude = statistics[2]
    total = statistics[3]
    for at in range(len(X.values)):
        j = X.columns[at]
        x = np.float64(X.values[at])
        lowest[j] = min(lowest[j], x)
        highest[j] = max(highest[j], x)
        if x != 0:
            least_magnitude[j] = min(least_magnitude[j], abs(x))
        total[j] += x
        counts[j] += 1


@sequential
def transpose(centres: Array, out: Array, start: int, stop: int) -> None:
    """Write some columns of the centres (k, d) as rows of `out` (d, k)."""
    for first in range(start, stop, _STRIP):
        for c in range(len(centres)):
            for j in range(first, min(first + _STRIP, stop)):
                out[j, c] = centres[c, j]


@sequential
def products(X: Compressed, first: int, by_column: Array, out: Array) -> None:
    """Write the rows from `first` on, times the transposed centres (d, k)."""
    values, columns, starts = X
    for i in range(len(out)):
        totals = out[i]
        for c in range(len(totals)):
            totals[c] = 0
        at = starts[first + i]
        stop = starts[first + i + 1]
        while at + 4 <= stop:  # four values at a time keep the loads busy
            x0, x1, x2, x3 = values[at], values[at + 1], values[at + 2], values[at + 3]
            y0, y1 = by_column[columns[at]], by_column[columns[at + 1]]
            y2, y3 = by_column[columns[at + 2]], by_column[columns[at + 3]]
            for c in range(len(totals)):
                totals[c] += (x0 * y0[c] + x1 * y1[c]) + (x2 * y2[c] + x3 * y3[c])
            at += 4
        for rest in range(at, stop):
            x0 = values[rest]
            y0 = by_column[columns[rest]]
            for c in range(len(totals)):
                totals[c] += x0 * y0[c]


@sequential
def screen(
    scores: Array,
    centre_squares: Array,
    row_squares: Array,
    relative_error: float,
    absolute_error: float,
    labels: Array,
) -> bool:
    """Label rows from their products with the centres, or as `IN_DOUBT`. Says whether any is.

    Each product in `scores` becomes a number that is at most 0 if that centre may be the nearest.
    """
    any_doubt = False
    for i in range(len(labels)):
        line = scores[i]
        ceiling = np.inf  # the best score is no higher
        for c in range(len(line)):
            score = centre_squares[c] - 2 * line[c]
            error = relative_error * (row_squares[i] + centre_squares[c]) + absolute_error
            line[c] = score - error
            if score + error < ceiling:
                ceiling = score + error
                labels[i] = c
        contenders = 0
        for c in range(len(line)):
            line[c] -= ceiling
            if line[c] <= 0:
                contenders += 1
        if contenders > 1:
            labels[i] = IN_DOUBT
            any_doubt = True
    return any_doubt


@sequential
def decide(X: Compressed, first: int, centres: Compressed, scores: Array, labels: Array) -> None:
    """Settle the doubts of `screen`, for the rows from `first` on, by the deciding values."""
    for i in range(len(labels)):
        if labels[i] != IN_DOUBT:
            continue
        least = np.inf
        for c in range(scores.shape[1]):
            if scores[i, c] > 0:
                continue
            square = _deciding_square(X, first + i, centres, c)
            if square < least:
                least = square
                labels[i] = c


@sequential
def _deciding_square(X: Compressed, i: int, Y: Compressed, c: int) -> float:
    """The squared distance between two sparse rows, by merging them in column order."""
    total = 0.0
    b = Y.starts[c]
    end = Y.starts[c + 1]
    for a in range(X.starts[i], X.starts[i + 1]):
        while b < end and Y.columns[b] < X.columns[a]:
            total += Y.values[b] * Y.values[b]
            b += 1
        offset = np.float64(X.values[a])
        if b < end and Y.columns[b] == X.columns[a]:
            offset -= Y.values[b]
            b += 1
        total += offset * offset
    for rest in range(b, end):
        total += Y.values[rest] * Y.values[rest]
    return total


@sequential
def own_squares(
    X: Compressed, centres: Array, squares: CentreSquares, rows: Array, labels: Array, out: Array
) -> None:
    """Write the squared distance of each listed row to the centre that is listed with it.

    The columns that a row lacks add |c|^2, less the centre's squares in those that it has.
    """
    for place in range(len(rows)):
        row = rows[place]
        c = labels[place]
        rounder = squares.rounders[c]
        high = squares.high[c]
        low = squares.low[c]
        lacking = squares.non_zeros[c]
        stored = 0.0
        for at in range(X.starts[row], X.starts[row + 1]):
            y = centres[c, X.columns[at]]
            offset = X.values[at] - y
            stored += offset * offset
            word = (y * y + rounder) - rounder
            high -= word
            low -= y * y - word
            if y != 0:
                lacking -= 1
        out[place] = stored + max(high + low, 0.0) if lacking > 0 else stored


@sequential
def add_words(
    X: Compressed, weights: Array, rows: Array, labels: Array, grid: Array, sign: int, sums: Array
) -> None:
    """Add `sign` times the words of the listed rows, weighted, to their clusters' sums."""
    for i in rows:
        for at in range(X.starts[i], X.starts[i + 1]):
            j = X.columns[at]
            rest = X.values[at] * weights[i]
            for place in range(len(grid)):
                word = (rest + grid[place, j]) - grid[place, j]
                sums[labels[i], place, j] += sign * word
                rest -= word
