"""Collapsing equal rows into weights, as n equal rows would otherwise take n rounds."""

from typing import NamedTuple

import numpy as np

from gpuclust.backend.arrays import Array
from gpuclust.distance.copies import find_originals
from gpuclust.kernels.records import Merges


class Duplicates(NamedTuple):
    """The sets of equal rows, on the host."""

    distinct: Array  # the first row of each set
    weights: Array  # the total of each set
    merges: Merges  # those that form the sets, at a height of 0


def find_duplicates(X: Array, weights: Array | None) -> Duplicates | None:
    """The sets of equal float64 rows, or None if all rows differ. `weights` are on the host."""
    originals = find_originals(X)
    if originals is None:
        return None
    is_original = originals == np.arange(len(X))
    distinct = np.flatnonzero(is_original)
    copies = np.flatnonzero(~is_original)
    totals = np.bincount(originals, weights)[distinct].astype("float64")
    return Duplicates(distinct, totals, Merges(originals[copies], copies, np.zeros(len(copies))))
