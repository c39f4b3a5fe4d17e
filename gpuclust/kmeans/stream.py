"""Mini-batches: each centre is a ratio of moving averages, of its rows' sum and of their weight.

The decaying step and the reuse of idle centres follow e-means (arXiv 2611.09501).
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
_STEPS = 80
_FIRST_STEP = 0.5  # the share of the past that the first mini-batch replaces
_REVIVE_EVERY = 3  # steps
_REVIVE_UNTIL = 0.6  # of the run
_FETCHED_BYTES = 32 << 20  # rows are fetched this many at a time, whatever the source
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
        self.steps = 0
        self.rows = 0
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
        any_direction = space.xp.ones_like(self.centres)
        return space.stored(space.geometry.placed(self.centres, any_direction))


def streamed(
    space: Space,
    averages: Averages,
    rows: int,
    random: np.random.RandomState,
    batch_rows: int | None = None,
    revive: bool = True,
) -> Averages:
    """Show `averages` this many rows, in mini-batches. Only a single set can be revived."""
    k = averages.k
    batch_rows = batch_rows or max(rows // _STEPS, 2 * k, 1024)
    first_step = _FIRST_STEP * min(1, _STEPS * batch_rows / rows)
    revive_every = _REVIVE_EVERY * max(1, rows // (_STEPS * batch_rows), 2 * k // batch_rows)
    reviver = None
    if revive and k > 2 and not space.source.wide:
        reviver = Reviver(space, kernels.MovingAverages(averages.centres, averages.masses))
    replay = None
    if space.grids.product_errors is None and can_replay(space.xp):
        kind = "mini-batches", type(space.geometry), space.source.weights is None
        replay = Replay(kind, [averages.centres, averages.masses])
    per_call = 1 if replay is None or reviver is not None else _PER_GRAPH

    def learn(keeps: Array, X: Array, weights: Array | None = None) -> None:
        """Take in consecutive mini-batches, one for each of `keeps`."""
        for step, part in enumerate(_parts(Block(X, weights, 0), batch_rows)):
            labels, sums = averages.learn(space, part, keeps[step : step + 1])
            if reviver is not None:
                reviver.observe(part, labels, sums)

    with progress("mini-batches", rows, "rows") as advance:
        for fetched in _fetched(space, rows, batch_rows, random):
            # The step falls from `first_step` to 0 along half a cosine.
            done = (averages.rows + np.arange(0, len(fetched.X), batch_rows)) / rows
            keeps = np.array([1 - first_step * (1 + cos(pi * x)) / 2 for x in done])
            keeps = space.on_device(keeps)
            for call, block in enumerate(_parts(fetched, per_call * batch_rows)):
                own_keeps = keeps[call * per_call : (call + 1) * per_call]
                arguments = [own_keeps, block.X]
                if block.weights is not None:
                    arguments.append(block.weights)
                if replay is not None and len(block.X) == _PER_GRAPH * batch_rows:
                    replay.run(learn, *arguments)
                else:
                    learn(*arguments)
                averages.steps += len(own_keeps)
                averages.rows += len(block.X)
                is_due = averages.steps % revive_every == 0 and done[call] < _REVIVE_UNTIL
                if reviver is not None and is_due:
                    reviver.revive()
                advance(len(block.X))
    return averages


def _parts(block: Block, rows: int) -> Iterator[Block]:
    for start in range(0, len(block.X), rows):
        part = slice(start, start + rows)
        yield Block(block.X[part], None if block.weights is None else block.weights[part], 0)


def _fetched(
    space: Space, rows: int, batch_rows: int, random: np.random.RandomState
) -> Iterator[Block]:
    """This many rows, some whole mini-batches at a time. Each epoch has a new order."""
    source = space.source
    at_once = batch_rows * max(1, _FETCHED_BYTES // (8 * batch_rows * source.shape[1]))
    while rows > 0:
        order = Shuffle(source, random)
        in_epoch = min(rows, order.size)
        for first in range(0, in_epoch, at_once):
            stop = min(first + at_once, in_epoch)
            if source.weights is None:
                yield Block(source.subset(order.rows(first, stop, space.xp)), None, 0)
            else:
                taken = order.rows(first, stop)
                yield Block(source.subset(taken), space.on_device(source.weights[taken]), 0)
        rows -= in_epoch
