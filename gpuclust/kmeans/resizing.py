"""Adding centres to settled sets, and taking some away.

The choices are made on the host, for all sets at once. The centres move on their device, where
they are addressed by their place among those of all sets.
"""

import numpy as np

from gpuclust.backend.arrays import Array
from gpuclust.kernels import sequential
from gpuclust.kmeans.sample import coarse, stable_order
from gpuclust.kmeans.settling import Losses, SettlingSets, share_of

# The marks of the places of a set that loses some centres.
_UNUSED = 0
_DROPPED = 1
_KEPT = 2
_PROTECTED = 3  # kept, and the heir of a centre that is dropped


def add_centres(
    sets: SettlingSets,
    which: np.ndarray,
    needs: np.ndarray,
    counts: np.ndarray,
    once_each: bool = False,
) -> None:
    """Add `counts` centres to the sets `which`, whose clusters have these `needs`, not all 0.

    The neediest clusters get one each, at their `splits`. But one cluster may hide many groups, as
    of rare rows, outliers or the topics of texts. So each is expected to deserve a share of the
    centres in proportion to its squared need, and those beyond its first are drawn separately.
    With `once_each`, that happens only where there are too few clusters to split.
    """
    space = sets.sample.space
    centres, firsts = _flat(sets, which)
    ends = firsts + sets.sizes[which]
    needs = coarse(needs)
    needs /= needs.max(axis=1, keepdims=True)
    merits = needs * needs
    expected = coarse(counts[:, None] * (merits / merits.sum(axis=1, keepdims=True)))
    beyond_first = np.maximum(np.floor(expected) - 1, 0).sum(axis=1).astype("int64")
    wanted = counts if once_each else counts - beyond_first
    splits = np.minimum(wanted, np.count_nonzero(needs, axis=1))

    (short,) = np.nonzero(splits < counts)
    if len(short):
        extras = (counts - splits)[short]
        claims = np.maximum(expected[short] - 1, 0) / np.where(needs[short] > 0, needs[short], 1)
        drawn = sets.more_splits(which[short], claims, int(extras.max()))
        line, turn = _first_places(extras)
        listed = np.array([(ends + splits)[short][line] + turn, line * drawn.shape[1] + turn])
        places, draws = space.on_device(listed)
        centres[places] = drawn.reshape(-1, centres.shape[1]).take(draws, axis=0)

    line, rank = _first_places(splits)
    clusters = (-needs).argsort(kind="stable")[line, rank]
    places, parents = space.on_device(np.array([ends[line] + rank, firsts[line] + clusters]))
    centres[places] = sets.splits.reshape(centres.shape).take(parents, axis=0)
    sets.sizes[which] += counts


def remove_centres(
    sets: SettlingSets, which: np.ndarray, losses: Losses, counts: np.ndarray, merge: bool
) -> None:
    """Take from the sets `which` the `counts` centres that would be missed least.

    With `merge`, the heir of each moves to the mean of their two clusters.
    """
    space = sets.sample.space
    centres, firsts = _flat(sets, which)
    sizes = sets.sizes[which]
    place = np.arange(sets.centres.shape[1])
    is_used = place < sizes[:, None]
    marks = np.where(is_used, _KEPT, _UNUSED)
    _mark_dropped(stable_order(np.where(is_used, losses.losses, 0)), losses.heirs, counts, marks)
    if merge:
        _move_heirs(sets, which, losses, marks)

    # The last centres fill the gaps, so that the others keep their numbers and their rows.
    is_past_end = place >= (sizes - counts)[:, None]
    flat_places = firsts[:, None] + place
    gaps = flat_places[(marks == _DROPPED) & ~is_past_end]
    fillers = flat_places[(marks >= _KEPT) & is_past_end]
    if len(gaps):
        targets, sources = space.on_device(np.array([gaps, fillers]))
        centres[targets] = centres.take(sources, axis=0)
    sets.sizes[which] -= counts


@sequential
def _mark_dropped(
    order: np.ndarray, heirs: np.ndarray, counts: np.ndarray, marks: np.ndarray
) -> None:
    """Mark `counts` centres of each set as dropped, taking them in `order`.

    Two close centres each seem useless, so the heir of a dropped centre is protected, and goes only
    if too few others are left.
    """
    for s in range(len(counts)):
        left = counts[s]
        for highest_mark in range(_KEPT, _PROTECTED + 1):
            for rank in range(order.shape[1]):
                c = order[s, rank]
                if left > 0 and _KEPT <= marks[s, c] <= highest_mark:
                    if marks[s, heirs[s, c]] == _KEPT:
                        marks[s, heirs[s, c]] = _PROTECTED
                    marks[s, c] = _DROPPED
                    left -= 1


def _move_heirs(sets: SettlingSets, which: np.ndarray, losses: Losses, marks: np.ndarray) -> None:
    """Merge dropped clusters into those of their heirs. An heir of several takes the first."""
    space = sets.sample.space
    centres, firsts = _flat(sets, which)
    line, dropped = np.nonzero(marks == _DROPPED)
    heirs = losses.heirs[line, dropped]
    shares = share_of(losses.weights[line, dropped], losses.weights[line, heirs])
    heir_places, first = np.unique(firsts[line] + heirs, return_index=True)
    moving, towards = space.on_device(np.array([heir_places, (firsts[line] + dropped)[first]]))
    start = centres.take(moving, axis=0)
    step = (centres.take(towards, axis=0) - start) * space.on_device(shares[first, None])
    centres[moving] = start + step


def _flat(sets: SettlingSets, which: np.ndarray) -> tuple[Array, np.ndarray]:
    """A view of the centres of all sets end to end, and the first place of each set of `which`."""
    _, capacity, d = sets.centres.shape
    return sets.centres.reshape(-1, d), which * capacity


def _first_places(counts: np.ndarray) -> tuple[np.ndarray, ...]:
    """The lines and columns of the first `counts` entries in each line of a table."""
    return np.nonzero(np.arange(counts.max()) < counts[:, None])
