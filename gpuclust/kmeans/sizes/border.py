"""The rows near a border, each with the centres that it may take. All of it is on the host."""

from typing import NamedTuple

import numpy as np

from gpuclust.backend.arrays import Array
from gpuclust.kernels import sequential


class Border(NamedTuple):
    """m rows. The options of the i-th lie from `starts[i]` to `starts[i + 1]`, its own included."""

    rows: Array  # (m,) their numbers in the source
    labels: Array  # (m,) int32
    starts: Array  # (m + 1,)
    centres: Array  # int32, of each option
    costs: Array  # of each option

    def take(self, places: Array) -> "Border":
        """The rows at these places."""
        lengths = np.diff(self.starts)[places]
        starts = np.append(0, lengths.cumsum())
        options = np.arange(starts[-1]) + (self.starts[places] - starts[:-1]).repeat(lengths)
        rows = self.rows[places]
        return Border(rows, self.labels[places], starts, self.centres[options], self.costs[options])

    def joined(self, other: "Border") -> "Border":
        """The rows and options of both. Their rows must rise, and agree on their labels."""
        rows = len(self.rows) + len(other.rows)
        options = len(self.centres) + len(other.centres)
        both = Border(
            rows=np.empty(rows, "int64"),
            labels=np.empty(rows, "int32"),
            starts=np.zeros(rows + 1, "int64"),
            centres=np.empty(options, "int32"),
            costs=np.empty(options),
        )
        rows = _merge(self, other, both)
        starts = both.starts[: rows + 1]
        centres = both.centres[: starts[-1]].copy()  # a view would hold on to the unused room
        costs = both.costs[: starts[-1]].copy()
        return Border(both.rows[:rows], both.labels[:rows], starts, centres, costs)

    def cheapest(self, prices: Array) -> Array:
        """Each row's centre of least cost plus price. On a tie it keeps its label."""
        labels = np.empty_like(self.labels)
        _choose_cheapest(self, prices, labels)
        return labels

    def costs_at(self, labels: Array) -> Array:
        """Each row's cost at one of its centres."""
        return self.costs[self.centres == labels.repeat(np.diff(self.starts))]


@sequential
def _choose_cheapest(border: Border, prices: Array, labels: Array) -> None:
    for row in range(len(labels)):
        least = np.inf
        for option in range(border.starts[row], border.starts[row + 1]):
            centre = border.centres[option]
            priced = border.costs[option] + prices[centre]
            if priced < least or (priced == least and centre == border.labels[row]):
                least = priced
                labels[row] = centre


@sequential
def _merge(a: Border, b: Border, both: Border) -> int:
    """Write the rows of a and b in rising order, and return how many there are."""
    in_a = in_b = count = 0
    while in_a < len(a.rows) or in_b < len(b.rows):
        from_a = in_b == len(b.rows) or (in_a < len(a.rows) and a.rows[in_a] <= b.rows[in_b])
        from_b = in_a == len(a.rows) or (in_b < len(b.rows) and b.rows[in_b] <= a.rows[in_a])
        both.starts[count + 1] = both.starts[count]
        if from_a:
            _copy_row(a, in_a, both, count)
            in_a += 1
        if from_b:
            _copy_row(b, in_b, both, count)
            in_b += 1
        count += 1
    return count


@sequential
def _copy_row(border: Border, place: int, out: Border, last: int) -> None:
    """Give the `last` row of `out` those options of the row at `place` that it lacks."""
    out.rows[last] = border.rows[place]
    out.labels[last] = border.labels[place]
    had = out.starts[last + 1]
    for option in range(border.starts[place], border.starts[place + 1]):
        is_new = True
        for old in range(out.starts[last], had):
            is_new &= out.centres[old] != border.centres[option]
        if is_new:
            out.centres[out.starts[last + 1]] = border.centres[option]
            out.costs[out.starts[last + 1]] = border.costs[option]
            out.starts[last + 1] += 1
