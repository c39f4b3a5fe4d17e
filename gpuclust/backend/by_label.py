"""Reductions by label, where NumPy and CuPy need different code."""

import numpy as np

from gpuclust.backend.arrays import Array, namespace


def add_by_label(values: Array, labels: Array, count: int) -> Array:
    """A weighted `bincount`. On a GPU it adds in any order, and does not wait for the device."""
    xp = namespace(values)
    if xp is np:
        return np.bincount(labels, values, minlength=count)
    totals = xp.zeros(count)
    xp.add.at(totals, labels, values)
    return totals


def least_by_label(values: Array, labels: Array, count: int) -> Array:
    """The least float64 value of each label, and infinity for a label without any."""
    xp = namespace(values)
    least = xp.full(count, xp.inf)
    if xp is np:
        np.minimum.at(least, labels, values)
        return least
    # CuPy's float64 atomic minimum rounds to float32, so compare integers of the same order.
    keys = least.view("int64")
    xp.minimum.at(keys, labels, _flip_negatives(values.view("int64")))
    return _flip_negatives(keys).view("float64")


def places_of_least(values: Array, labels: Array, count: int) -> Array:
    """The int32 index of each label's least value: the last if tied, and 0 if it has none."""
    xp = namespace(values)
    least = least_by_label(values, labels, count)
    places = xp.zeros(count, "int32")
    numbers = xp.arange(len(values), dtype="int32")
    xp.maximum.at(places, labels, numbers * (values == least.take(labels)))
    return places


def _flip_negatives(bits: Array) -> Array:
    """Make the int64 bits of floats sort as the floats do. Doing it twice restores them."""
    return bits ^ (bits >> 63 & (2**63 - 1))
