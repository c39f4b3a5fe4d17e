"""The loops over stored values behind `sparse`. `X` is (values, columns, starts) of some rows."""

from typing import Any

import numpy as np

from gpuclust.kernels.dispatch import sequential


@sequential
def row_squares(X: Any, out: Any) -> None:
    values, _, starts = X
    for i in range(len(out)):
        total = 0.0
        for at in range(starts[i], starts[i + 1]):
            total += np.float64(values[at]) * values[at]
        out[i] = total


@sequential
def column_statistics(X: Any, found: Any, counts: Any) -> None:
    values, columns, _ = X
    for at in range(len(values)):
        j, x = columns[at], np.float64(values[at])
        found[0, j], found[1, j] = min(found[0, j], x), max(found[1, j], x)
        if x != 0:
            found[2, j] = min(found[2, j], abs(x))
        found[3, j] += x
        counts[j] += 1


@sequential
def transpose(centres: Any, table: Any, start: int, stop: int) -> None:
    for first in range(start, stop, 32):
        for c in range(len(centres)):
            for j in range(first, min(first + 32, stop)):
                table[j, c] = centres[c, j]


@sequential
def products(X: Any, first: int, table: Any, out: Any) -> None:
    """Rows from `first` on, times `table` (d, k). Four values at a time keep the loads busy."""
    values, columns, starts = X
    for i in range(len(out)):
        total, at, stop = out[i], starts[first + i], starts[first + i + 1]
        for c in range(len(total)):
            total[c] = 0
        while at + 4 <= stop:
            p, q = table[columns[at]], table[columns[at + 1]]
            r, s = table[columns[at + 2]], table[columns[at + 3]]
            w, x, y, z = values[at], values[at + 1], values[at + 2], values[at + 3]
            for c in range(len(total)):
                total[c] += (w * p[c] + x * q[c]) + (y * r[c] + z * s[c])
            at += 4
        for rest in range(at, stop):
            p, w = table[columns[rest]], values[rest]
            for c in range(len(total)):
                total[c] += w * p[c]


@sequential
def screen(scores: Any, squares: Any, row_squares: Any, error: Any, labels: Any) -> bool:
    """Label rows from their products with the centres, -1 where in doubt. Says if any is.

    Each product becomes a number that is at most 0 if that centre may be the nearest.
    """
    doubts = False
    for i in range(len(labels)):
        line, ceiling = scores[i], np.inf
        for c in range(len(line)):
            score = squares[c] - 2 * line[c]
            slack = error[0] * (row_squares[i] + squares[c]) + error[1]
            line[c] = score - slack
            if score + slack < ceiling:
                ceiling, labels[i] = score + slack, c
        contenders = 0
        for c in range(len(line)):
            line[c] -= ceiling
            contenders += line[c] <= 0
        if contenders > 1:
            labels[i], doubts = -1, True
    return doubts


@sequential
def decide(X: Any, first: int, centres: Any, scores: Any, labels: Any) -> None:
    """Settle the doubts of `screen` by the deciding values, from the centres as sparse rows."""
    (values, columns, starts), (others, other_columns, other_starts) = X, centres
    for i in range(len(labels)):
        best = np.inf
        for c in range(scores.shape[1] if labels[i] < 0 else 0):
            if scores[i, c] > 0:
                continue
            total, b, end = 0.0, other_starts[c], other_starts[c + 1]
            for a in range(starts[first + i], starts[first + i + 1]):
                while b < end and other_columns[b] < columns[a]:
                    total, b = total + others[b] * others[b], b + 1
                offset = np.float64(values[a])
                if b < end and other_columns[b] == columns[a]:
                    offset, b = offset - others[b], b + 1
                total += offset * offset
            for rest in range(b, end):
                total += others[rest] * others[rest]
            if total < best:
                best, labels[i] = total, c


@sequential
def own_squares(X: Any, sides: Any, pairs: Any, span: Any, out: Any) -> None:
    (values, columns, starts), (centres, rounders, totals), (rows, labels) = X, sides, pairs
    for i in range(span[0], span[1]):
        c, inside = labels[i], 0.0
        high, low, lacking = totals[c, 0], totals[c, 1], totals[c, 2]
        for at in range(starts[rows[i]], starts[rows[i] + 1]):
            y = centres[c, columns[at]]
            word = (y * y + rounders[c]) - rounders[c]
            high, low, lacking = high - word, low - (y * y - word), lacking - (y != 0)
            inside += (values[at] - y) * (values[at] - y)
        out[i] = inside + max(high + low, 0.0) if lacking else inside


@sequential
def add_words(X: Any, weights: Any, rows: Any, labels: Any, grid: Any, sign: int, out: Any) -> None:
    values, columns, starts = X
    for i in rows:
        for at in range(starts[i], starts[i + 1]):
            j, rest = columns[at], values[at] * weights[i]
            for place in range(len(grid)):
                word = (rest + grid[place, j]) - grid[place, j]
                out[labels[i], place, j] += sign * word
                rest -= word
