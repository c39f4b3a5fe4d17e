"""The least and the most rows that a cluster may have."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gpuclust.backend import memory
from gpuclust.backend.arrays import Array
from gpuclust.backend.settings import check_count
from gpuclust.kmeans.space import Space
from gpuclust.tables.arguments import argument, setting

_BYTES_PER_ROW = 600  # on the host, while the first flow holds the options of all rows


class SizeLimits(NamedTuple):
    """They count rows of non-zero weight. None is no limit."""

    size_min: int | None = None
    size_max: int | None = None

    @property
    def are_set(self) -> bool:
        return bool(self.size_min) or self.size_max is not None

    @property
    def least(self) -> int:
        """The fewest rows in a cluster. As in plain K-means, none is left empty."""
        return max(int(self.size_min or 0), 1)

    def most(self, n: int) -> int:
        """The most of n rows in a cluster."""
        return n if self.size_max is None else min(int(self.size_max), n)

    def given(self) -> dict[str, int]:
        """Those that are not None, by name."""
        return {name: value for name, value in self._asdict().items() if value is not None}

    def check(self) -> None:
        """Refuse limits that no rows could meet."""
        if self.size_min is not None and self.size_min != 0:
            check_count("size_min", self.size_min)
        if self.size_max is None:
            return
        if (self.size_min or 0) > check_count("size_max", self.size_max):
            raise ValueError(
                f"{setting(size_min=self.size_min)} is above {setting(size_max=self.size_max)}."
            )

    def check_rows(self, space: Space, ks: Sequence[int]) -> None:
        """Refuse limits that these rows cannot meet in k clusters, or that there is no room for."""
        if not self.are_set:
            return
        source = space.source
        n = source.shape[0] if source.weights is None else int(np.count_nonzero(source.weights))
        rows = "rows" if n == source.shape[0] else "rows that count"
        for k in ks:
            if k * self.least > n:
                raise ValueError(
                    f"{k:,} clusters of at least {self.least:,} need {k * self.least:,} {rows}, "
                    f"and there are {n:,}. Lower {argument('size_min')} to {n // k}, or make fewer "
                    "clusters."
                )
            if (held := k * self.most(n)) < n:
                raise ValueError(
                    f"{k:,} clusters of at most {self.most(n):,} hold {held:,} {rows}, and there "
                    f"are {n:,}. Raise {argument('size_max')} to {-(-n // k)}, or make more "
                    "clusters."
                )
        advice = "Fit fewer rows, or set no limits."
        memory.check_free(np, _BYTES_PER_ROW * n, "Limiting the clusters' sizes", advice)


NO_LIMITS = SizeLimits()


def moves_into_limits(labels: Array, k: int, least: int, most: int) -> tuple[Array, Array]:
    """As few moves as make the labels keep the limits, at any cost: rising places, and labels."""
    counts = np.bincount(labels, minlength=k)
    sizes = counts.clip(least, most)
    left_over = len(labels) - int(sizes.sum())
    room = most - sizes if left_over > 0 else sizes - least
    room_before = room.cumsum() - room
    sizes += np.sign(left_over) * (abs(left_over) - room_before).clip(0, room)

    by_cluster = labels.argsort(kind="stable")
    rank_in_cluster = np.arange(len(labels)) - (counts.cumsum() - counts).repeat(counts)
    leaving = np.sort(by_cluster[rank_in_cluster >= sizes.repeat(counts)])
    return leaving, np.arange(k, dtype="int32").repeat(np.maximum(sizes - counts, 0))
