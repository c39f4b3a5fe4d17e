"""A few outermost members of each cluster, whose farthest pair is a tight floor for its costs."""

from itertools import product

import numpy as np

from gpuclust.backend.arrays import Array, move, namespace
from gpuclust.backend.by_label import places_of_least
from gpuclust.kernels.records import Groups, Merges


class Corners:
    """Each cluster's outermost row along each axis and each diagonal, both ways.

    The diagonals are 2^d, so this is for rows of a few columns.
    """

    def __init__(self, X: Array, owner: Array, live: Array) -> None:
        """`owner` has each row's cluster, and `live` all clusters, in rising order."""
        xp = namespace(X)
        n, d = X.shape
        diagonals = np.array(list(product((-1.0, 1.0), repeat=d)))
        self._X = X
        self._directions = move(np.vstack([np.eye(d), -np.eye(d), diagonals]), xp)
        self._place = xp.zeros(n, "int64")  # of each live cluster, in the table
        self._place[live] = xp.arange(len(live))

        row_places = self._place[owner]
        corners = [
            places_of_least(xp.einsum("ij,j->i", X, direction), row_places, len(live))
            for direction in self._directions
        ]
        self._table = xp.stack(corners, axis=1).astype("int64")
        count = len(corners)
        self.groups = Groups(
            members=self._table.reshape(-1),  # a view, which follows the merges
            shares=xp.ones(self._table.size),
            starts=self._place * count,
            sizes=xp.full(n, count, "int64"),
        )

    def merge(self, merges: Merges) -> None:
        """Give each `kept` cluster the outer of the two rows in each direction."""
        xp = namespace(self._X)
        kept = self._place[merges.kept]
        kept_rows = self._table[kept]
        gone_rows = self._table[self._place[merges.gone]]
        lead = ((self._X[kept_rows] - self._X[gone_rows]) * self._directions).sum(axis=2)
        self._table[kept] = xp.where(lead <= 0, kept_rows, gone_rows)
