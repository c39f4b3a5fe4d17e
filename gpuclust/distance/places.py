"""Checking latitudes and longitudes, and preparing them for the haversine distance."""

from collections.abc import Sequence
from math import pi

import numpy as np

from gpuclust.backend.arrays import Array, Namespace, move, namespace
from gpuclust.data.checks import describe_place
from gpuclust.data.extent import Extent, extent_of, joined
from gpuclust.distance.prepare import in_parts
from gpuclust.formulas.places import PREPARED_COLUMNS, prepared_places
from gpuclust.formulas.stages import Metric

_ROUNDED_UP = 1 + 2**-23  # as a limit may have been, in float32
# By column: its name, its largest magnitude, and that in words.
_LIMITS = (("latitude", pi / 2, "pi / 2"), ("longitude", 2 * pi, "2 pi"))


def prepared(sides: Sequence[Array], metric: Metric, xp: Namespace) -> tuple[list[Array], Extent]:
    """The places as the metric compares them, in `xp`, and the extent of those rows."""
    ready = []
    for side, name in zip(sides, "XY", strict=False):
        places = move(side, xp)
        _check_radians(places, name)
        ready.append(_prepared_in_parts(places))
    return ready, joined([extent_of(side) for side in ready])


def _check_radians(X: Array, name: str) -> None:
    if X.shape[-1] != len(_LIMITS):
        raise ValueError(
            "The haversine distance needs 2 columns, latitude and longitude in radians; "
            f"{name} has {X.shape[-1]}."
        )
    largest = extent_of(X, name).largest
    for column, (what, limit, in_words) in enumerate(_LIMITS):
        if largest[column] > limit * _ROUNDED_UP:
            row = np.unravel_index(int(abs(X[..., column]).argmax()), X.shape[:-1])
            place = (*map(int, row), column)
            raise ValueError(
                f"{name} has a {what} of {float(X[place]):g} at {describe_place(place)}, but in "
                f"radians none is beyond {in_words}. The haversine distance needs latitude first "
                f"and then longitude. If they are in degrees, pass np.radians({name})."
            )


def _prepared_in_parts(X: Array) -> Array:
    places = X.reshape(-1, 2)
    out = namespace(X).empty((len(places), PREPARED_COLUMNS))

    def task(start: int, stop: int) -> None:
        out[start:stop] = prepared_places(places[start:stop])

    in_parts(task, out)
    return out.reshape(*X.shape[:-1], PREPARED_COLUMNS)
