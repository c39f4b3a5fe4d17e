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


class Dip(NamedTuple):
    """The rows in the slices at some borders, and in those at the thinner centre beside each."""

    at_borders: int
    at_centres: int

    @property
    def density(self) -> float:
        """At the borders, as a share of that at the centres."""
        return self.at_borders / max(self.at_centres, 1)

    @property
    def z(self) -> float:
        """By how many standard errors the borders have fewer rows."""
        return (self.at_centres - self.at_borders) / max(
            self.at_centres + self.at_borders, 1
        ) ** 0.5


class _Slices(NamedTuple):
    """The rows in the three slices of each of some pairs of clusters."""

    at_centres: Array  # (pairs, 2)
    at_border: Array  # (pairs,)


def held_out_dip(X: Array, k: int, random: RandomState, *, quick: bool = False) -> Dip:
    """The dip between k clusters that are fitted to each half of X, in the rows of the other half.

    K-means puts its borders in chance gaps, so the rows that it has seen show a dip even in noise.
    """
    if len(X) < 2 * k:
        return Dip(0, 0)
    order = random.permutation(len(X))
    halves = [X[order[::2]], X[order[1::2]]]
    at_borders = 0
    at_centres = 0
    for seen, held_out in (halves, halves[::-1]):
        (fit,) = sweep(seen, [k], random, restarts=1, quick=quick)
        centres = fit.best.centres
        pairs = _neighbouring_pairs(centres, np.zeros(k))
        # The lesser of two counts is too low on average, so the seen rows say which is thinner.
        thinner = _slices(seen, centres, pairs).at_centres.argmin(axis=1)
        slices = _slices(held_out, centres, pairs)
        at_borders += int(slices.at_border.sum())
        at_centres += int(slices.at_centres[np.arange(len(pairs)), thinner].sum())
    return Dip(at_borders, at_centres)


def dip_within_islands(X: Array, labels: Array, islands: Array) -> Dip:
    """The dip between those of the given clusters that share an island."""
    members = [labels == label for label in np.unique(labels)]
    centres = np.array([X[rows].mean(axis=0) for rows in members])
    homes = np.array([np.bincount(islands[rows]).argmax() for rows in members])
    slices = _slices(X, centres, _neighbouring_pairs(centres, homes))
    return Dip(int(slices.at_border.sum()), int(slices.at_centres.min(axis=1).sum()))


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
