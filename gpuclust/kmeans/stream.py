"""Mini-batches: each centre is a ratio of moving averages, of its rows' sum and of their weight.

The decaying learning rate and the reuse of idle centres follow e-means (arXiv 2611.09501).
"""

from collections.abc import Iterator
from math import cos, pi

import numpy as np

from gpuclust import kernels
from gpuclust.backend.arrays import Array, namespace
from gpuclust.backend.progress import progress
from gpuclust.data.sources import Block
from gpuclust.formulas.words import join_words
from gpuclust.kernels import Replay, can_replay
from gpuclust.kmeans.reviving import Reviver
from gpuclust.kmeans.shuffle import Shuffle
from gpuclust.kmeans.space import Space
from gpuclust.kmeans.sums import Sums, change_of_labels

# Measured on 500k x 96, k=1024: the loss varies by under 0.1% from 40 to 120 steps.
_STEPS = 80  # mini-batches in a run, by default
_FIRST_RATE = 0.5  # the share of the past that the first mini-batch replaces
_REVIVE_EVERY = 3  # mini-batches
_REVIVE_UNTIL = 0.6  # of the run
_FETCHED_BYTES = 32 << 20  # of rows that are read from the source at a time
_PER_GRAPH = 4  # mini-batches


class Averages:
    """Centres, each with the weight of the rows that it remembers. They are updated in place."""

    def __init__(
        self, centres: Array, masses: Array | None = None, sizes: Array | None = None
    ) -> None:
        """With `sizes`, the centres are the sets of a `Batch`, laid end to end."""
        self.centres = centres.copy()
        self.masses = namespace(centres).zeros(len(centres)) if masses is None else masses.copy()
        self.k = len(centres) // (1 if sizes is None else len(sizes))
        self.steps = 0  # mini-batches so far
        self.rows = 0  # in all of them
        self._sizes = sizes

    def learn(self, space: Space, block: Block, keep: Array) -> tuple[Array, Sums]:
        """Label these rows and `add` them. Returns their labels (s, n) and their sums."""
        sets = space.geometry.compared(self.centres).reshape(-1, self.k, block.X.shape[1])
        labels = space.geometry.labels(block, sets, self._sizes, space.frame)
        sums, _ = change_of_labels(block, None, labels, self.k, space.grids)
        self.add(sums, keep)
        return labels, sums

    def add(self, sums: Sums, keep: Array) -> None:
        """Forget all but the share `keep` (1,) of the past, and take in the rows of these sums."""
        kernels.update_averages(
            kernels.MovingAverages(self.centres, self.masses),
            sums.means().reshape(self.centres.shape),
            join_words(sums.weights).reshape(-1),
            keep,
        )

    def stored(self, space: Space) -> Array:
        """The centres as a model keeps them."""
        if not space.geometry.on_sphere:
            return space.stored(self.centres)
        any_direction = space.geometry.any_direction(space.xp, self.centres.shape[-1])
        return space.stored(space.geometry.placed(self.centres, any_direction))


def default_batch_rows(rows: int, k: int) -> int:
    """The size of a mini-batch, in a run that sees this many rows."""
    return max(rows // _STEPS, 2 * k, 1024)


def streamed(
    space: Space,
    averages: Averages,
    rows: int,
    random: np.random.RandomState,
    batch_rows: int | None = None,
    revive: bool = True,
) -> Averages:
    """Update `averages` from this many rows, in mini-batches. `revive` needs a single set."""
    batch_rows = batch_rows or default_batch_rows(rows, averages.k)
    stream = _Stream(space, averages, rows, batch_rows, revive)
    with progress("mini-batches", rows, "rows") as advance:
        for numbers in _row_numbers(space, rows, batch_rows, random):
            stream.learn(_fetched(space, numbers))
            advance(len(numbers))
    return averages


class _Stream:
    """One run of mini-batches. Its learning rate falls to 0 along half a cosine."""

    def __init__(
        self, space: Space, averages: Averages, rows: int, batch_rows: int, revive: bool
    ) -> None:
        self._space = space
        self._averages = averages
        self._rows = rows
        self._batch_rows = batch_rows
        k = averages.k
        # A run of more mini-batches than usual forgets less at each, and so as much in all.
        self._first_rate = _FIRST_RATE * min(1, _STEPS * batch_rows / rows)
        # With many small mini-batches, a centre needs more of them to show that it is idle.
        slower = max(1, rows // (_STEPS * batch_rows), 2 * k // batch_rows)
        self._revive_every = _REVIVE_EVERY * slower
        self._reviver = None
        self._replay = None
        if revive and k > 2 and not space.source.wide:
            self._reviver = Reviver(
                space, kernels.MovingAverages(averages.centres, averages.masses)
            )
        elif (
            space.grids.product_errors is None and not space.source.sparse and can_replay(space.xp)
        ):
            kind = f"mini-batches on {space.kind}"
            self._replay = Replay(kind, [averages.centres, averages.masses])

    def learn(self, block: Block) -> None:
        """Learn from the next rows, which are one or more mini-batches."""
        averages = self._averages
        done = (averages.rows + np.arange(0, len(block.X), self._batch_rows)) / self._rows
        rates = [self._first_rate * (1 + cos(pi * share)) / 2 for share in done]
        keeps = self._space.on_device(1 - np.array(rates))  # of the past, at each mini-batch
        if self._reviver is None:
            self._learn_in_graphs(block, keeps)
        else:
            self._learn_and_revive(self._reviver, block, keeps, done)
        averages.steps += len(rates)
        averages.rows += len(block.X)

    def _learn_and_revive(
        self, reviver: Reviver, block: Block, keeps: Array, done: np.ndarray
    ) -> None:
        """`done` is the share of the run that lies before each mini-batch."""
        for step, minibatch in enumerate(_parts(block, self._batch_rows)):
            labels, sums = self._averages.learn(self._space, minibatch, keeps[step : step + 1])
            reviver.observe(sums)
            is_due = (self._averages.steps + step + 1) % self._revive_every == 0
            if is_due and done[step] < _REVIVE_UNTIL:
                reviver.revive(minibatch, labels)

    def _learn_in_graphs(self, block: Block, keeps: Array) -> None:
        """Each full group of mini-batches is a replay, where the device has graphs."""
        group_rows = _PER_GRAPH * self._batch_rows
        for place, group in enumerate(_parts(block, group_rows)):
            arguments = [keeps[place * _PER_GRAPH : (place + 1) * _PER_GRAPH], group.X]
            if group.weights is not None:
                arguments.append(group.weights)
            if self._replay is not None and len(group.X) == group_rows:
                self._replay.run(self._learn_group, *arguments)
            else:
                self._learn_group(*arguments)

    def _learn_group(self, keeps: Array, X: Array, weights: Array | None = None) -> None:
        for step, minibatch in enumerate(_parts(Block(X, weights, 0), self._batch_rows)):
            self._averages.learn(self._space, minibatch, keeps[step : step + 1])


def _parts(block: Block, rows: int) -> Iterator[Block]:
    for start in range(0, len(block.X), rows):
        part = slice(start, start + rows)
        yield Block(block.X[part], None if block.weights is None else block.weights[part], 0)


def _row_numbers(
    space: Space, rows: int, batch_rows: int, random: np.random.RandomState
) -> Iterator[Array]:
    """The numbers of the rows to fetch, some mini-batches at a time. Each epoch is reshuffled."""
    source = space.source
    at_once = batch_rows * max(1, _FETCHED_BYTES // (8 * batch_rows * source.shape[1]))
    xp = space.xp if source.weights is None else np  # the weights are on the host
    while rows > 0:
        order = Shuffle(source, random)
        in_epoch = min(rows, order.size)
        for first in range(0, in_epoch, at_once):
            yield order.rows(first, min(first + at_once, in_epoch), xp)
        rows -= in_epoch


def _fetched(space: Space, numbers: Array) -> Block:
    weights = space.source.weights
    own_weights = None if weights is None else space.on_device(weights[numbers])
    return Block(space.source.minibatch(numbers), own_weights, 0)
