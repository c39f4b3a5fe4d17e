"""Drawing rows at random."""

from typing import TypeVar

import numpy as np
from numpy.random import RandomState

from gpuclust.backend.arrays import Array, move, namespace
from gpuclust.kernels import SparseRows

Rows = TypeVar("Rows", Array, SparseRows)


def row_numbers(n: int, most: int, random: RandomState) -> Array:
    """The numbers of all n rows, or of `most` drawn at random, in order and on the host."""
    if n <= most:
        return np.arange(n)
    # A Generator draws without replacement in time that grows with `most`, not with n.
    generator = np.random.default_rng(random.randint(2**31))
    return np.sort(generator.choice(n, most, replace=False))


def some_rows(X: Array, most: int, random: RandomState) -> Array:
    """`row_numbers` for X, on its device."""
    return move(row_numbers(len(X), most, random), namespace(X))


def taken(X: Rows, numbers: Array) -> Rows:
    """The rows with these rising numbers, which are on the host. All of them need no copy."""
    return X if len(numbers) == len(X) else X[move(numbers, namespace(X))]
