"""Dips: whether the rows thin out on the way from a cluster's centre to its neighbour's.

Take the prism that stands on the border between two clusters, along the line through their centres.
Cut three equal slices from it: one at each centre, and one at the border. In a cloud with one peak,
or in an even spread, the slice at the border holds no fewer rows than the thinner of the others.
The clusters themselves would not do in place of the prism: they narrow towards their border.
"""

from typing import NamedTuple

import numpy as np
from numpy.random import RandomState

from gpuclust.backend.arrays import Array
from gpuclust.distance.matrices import cdist
from gpuclust.selection.sweep import sweep

_SLICE = 1 / 3  # its thickness, as a share of the distance between the centres
_RESTARTS = 3

# In standard errors. Those of noise lie below 0 on average.
_CLEAR_DEPTH = 3.0
_LIKELY_SAG = 2.3


class Dip(NamedTuple):
    """The rows in the slices of some pairs of clusters, with an entry for each pair."""

    at_border: Array
    at_thinner: Array  # of the two centres
    at_thicker: Array

    @property
    def density(self) -> float:
        """At the borders, as a share of that at the thinner centres."""
        return float(self.at_border.sum() / max(self.at_thinner.sum(), 1))

    @property
    def depth(self) -> float:
        """By how many standard errors the borders have fewer rows than the thinner centres."""
        shortfall = (self.at_thinner - self.at_border).sum()
        return float(shortfall / max((self.at_thinner + self.at_border).sum(), 1) ** 0.5)

    @property
    def sag(self) -> float:
        """The same against the geometric mean of both centres.

        A Gaussian or an even spread does not fall below that either, and it shows a small group
        beside a large one sooner. But a heavy tail sags too.
        """
        shortfall = (np.sqrt(self.at_thinner * self.at_thicker) - self.at_border).sum()
        variance = ((self.at_thinner + self.at_thicker) / 4 + self.at_border).sum()
        return float(shortfall / max(variance, 1) ** 0.5)

    @property
    def is_clear(self) -> bool:
        return self.depth >= _CLEAR_DEPTH

    @property
    def is_likely(self) -> bool:
        return self.is_clear or (self.sag >= _LIKELY_SAG and self.density < 1)


class _Slices(NamedTuple):
    """The rows in the three slices of each of some pairs of clusters."""

    at_centres: Array  # (pairs, 2)
    at_border: Array  # (pairs,)


def held_out_dip(X: Array, k: int, random: RandomState, *, quick: bool = False) -> Dip:
    """The dip between k clusters that are fitted to each half of X, in the rows of the other half.

    K-means puts its borders in chance gaps, so the rows that it has seen show a dip even in noise.
    """
    if len(X) < 2 * k:
        return Dip(*np.zeros((3, 0)))
    order = random.permutation(len(X))
    halves = [X[order[::2]], X[order[1::2]]]
    counts = []
    for seen, held_out in (halves, halves[::-1]):
        (fit,) = sweep(seen, [k], random, 1 if quick else _RESTARTS, quick=quick)
        centres = fit.best.centres
        pairs = _neighbouring_pairs(centres, np.zeros(k))
        # The lesser of two counts is too low on average, so the seen rows say which is thinner.
        thinner_first = _slices(seen, centres, pairs).at_centres.argsort(axis=1)
        slices = _slices(held_out, centres, pairs)
        counts.append(
            [slices.at_border, *np.take_along_axis(slices.at_centres, thinner_first, 1).T]
        )
    return Dip(*np.concatenate(counts, axis=1))


def dip_within_islands(X: Array, labels: Array, islands: Array) -> Dip:
    """The dip between those of the given clusters that share an island."""
    members = [labels == label for label in np.unique(labels)]
    centres = np.array([X[rows].mean(axis=0) for rows in members])
    homes = np.array([np.bincount(islands[rows]).argmax() for rows in members])
    slices = _slices(X, centres, _neighbouring_pairs(centres, homes))
    return Dip(slices.at_border, slices.at_centres.min(axis=1), slices.at_centres.max(axis=1))


def _neighbouring_pairs(centres: Array, regions: Array) -> Array:
    """Each centre with the nearest other one of its region, as (pairs, 2), with no pair twice."""
    squares = _squares(centres, centres)
    squares[(squares == 0) | (regions[:, None] != regions)] = np.inf
    (paired,) = np.nonzero(squares.min(axis=1) < np.inf)
    pairs = np.column_stack([paired, squares.argmin(axis=1)[paired]])
    return np.unique(np.sort(pairs, axis=1), axis=0)


def _slices(X: Array, centres: Array, pairs: Array) -> _Slices:
    """Count the rows of X in the slices of these pairs of centres."""
    between = _squares(centres, centres)
    excess = _squares(X, centres)
    labels = excess.argmin(axis=1)
    excess -= excess.min(axis=1, keepdims=True)  # over the square to the row's own centre

    # Pair p has the sides 2p and 2p + 1. A row is counted for each side that is its own cluster.
    side_towards = np.full(between.shape, -1)
    side_towards[pairs.ravel(), pairs[:, ::-1].ravel()] = np.arange(pairs.size)
    rows, other = np.nonzero((side_towards >= 0)[labels])
    own = labels[rows]
    sides = side_towards[own, other]
    # As a share of the distance between the centres, so that it is a half at the own centre.
    way_to_border = excess[rows, other] / (2 * between[own, other])

    # A row is in the prism if, moved along the line to the border, it has no nearer third centre.
    # By the law of cosines, this is how fast each centre's excess falls on the way.
    approach = between[own, other][:, None] + between[own] - between[other]
    has_nearer = excess[rows] < way_to_border[:, None] * approach
    has_nearer[np.arange(len(rows)), other] = False
    in_prism = ~has_nearer.any(axis=1)

    def count(in_slice: Array) -> Array:
        return np.bincount(sides[in_prism & in_slice], minlength=pairs.size).reshape(-1, 2)

    at_centres = count(np.abs(way_to_border - 0.5) < _SLICE / 2)
    at_border = count(way_to_border < _SLICE / 2).sum(axis=1)
    return _Slices(at_centres, at_border)


def _squares(X: Array, centres: Array) -> Array:
    return cdist(X, centres, "sqeuclidean", backend="numpy")
