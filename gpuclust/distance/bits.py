"""Rows of flags under the Hamming and Jaccard distances: recognising them, and packing them."""

from collections.abc import Iterator, Sequence

import numpy as np

from gpuclust.backend import memory
from gpuclust.backend.arrays import Array, Namespace, UserArray, all_true, cast, move, namespace
from gpuclust.data.checks import as_numbers
from gpuclust.data.extent import Extent, extent_of
from gpuclust.formulas import bits
from gpuclust.formulas.stages import Metric

WORD_BITS = 64

_FLAG_BYTES = 12  # of temporaries, at most
_HOST_PART = 4 << 20  # bytes of those


def read_flags(given: Sequence[UserArray], metric: Metric) -> tuple[list[Array], Metric]:
    """The rows in their own dtypes and a metric that counts bits, wherever one can serve.

    Jaccard asks only whether a value is 0. Hamming tells 1 from 2, so it needs rows of 0 and 1.
    """
    named = zip(given, "XY", strict=False)
    sides = [as_numbers(side, name, keep_integers=True) for side, name in named]
    if metric.name == "jaccard":
        return sides, bits.JACCARD
    if all(_is_zeros_and_ones(side) for side in sides):
        return sides, bits.HAMMING
    return [side if side.dtype.kind == "f" else cast(side, "float64") for side in sides], metric


def _is_zeros_and_ones(X: Array) -> bool:
    if X.dtype == bool:
        return True
    return all(all_true((part == 0) | (part == 1)) for _, part in _parts(X.reshape(-1, 1)))


def _parts(rows: Array) -> Iterator[tuple[slice, Array]]:
    """A few rows at a time. On a GPU floats are widened, or a subnormal number would count as 0."""
    xp = namespace(rows)
    widens = xp is not np and rows.dtype.kind == "f"
    for part in memory.tiles(xp, _FLAG_BYTES * rows.shape[1], len(rows), _HOST_PART):
        yield part, cast(rows[part], "float64") if widens else rows[part]


def prepared(sides: Sequence[Array], metric: Metric, xp: Namespace) -> tuple[list[Array], Extent]:
    """The packed rows in `xp`. Words have no range, so their extent is that of zeros."""
    for side, name in zip(sides, "XY", strict=False):
        if side.dtype.kind == "f":
            extent_of(side, name)  # which refuses NaN and infinity
    packed = [move(_packed(side, metric), xp) for side in sides]
    width = packed[0].shape[-1]
    return packed, Extent(np.zeros((4, width)), sum(side.size // width for side in packed))


def _packed(X: Array, metric: Metric) -> Array:
    """Rows as `formulas/bits.py` describes them, on the side of X. What is not 0 is a set flag."""
    xp = namespace(X)
    d = X.shape[-1]
    rows = X.reshape(-1, d)
    word_count = -(-d // WORD_BITS)
    packed = xp.empty((len(rows), word_count + 1), "uint64")
    for part, values in _parts(rows):
        flags = xp.zeros((len(values), word_count * WORD_BITS), bool)
        flags[:, :d] = values
        words = xp.packbits(flags).view("uint64").reshape(len(values), word_count)
        packed[part, :-1] = words
        packed[part, -1] = xp.bitwise_count(words).sum(axis=1) if metric is bits.JACCARD else d
    return packed.reshape(*X.shape[:-1], word_count + 1)
