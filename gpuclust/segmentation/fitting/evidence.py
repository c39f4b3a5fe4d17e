"""Whether a candidate's segments are groups, by the test that `choose_k` uses."""

from collections.abc import Sequence

import numpy as np
from numpy.random import RandomState

from gpuclust.backend.arrays import Array
from gpuclust.distance.matrices import cdist
from gpuclust.distance.neighbours import nearest
from gpuclust.scores.matching import shared_rows
from gpuclust.segmentation.fitting.candidates import Candidate
from gpuclust.segmentation.fitting.encoding import coordinates_of
from gpuclust.selection.evidence.sketch import Sketch
from gpuclust.selection.evidence.weighing import Evidence, weigh_with_categories
from gpuclust.storage.schema import Feature, marks_skips, width_of

_FEW_CUT_OFF = 0.1  # of the smaller segment


class Examiner:
    """Tests candidates on a sample of points. A verdict does not depend on those before it.

    Attributes:
        verdicts: The evidence for each number of segments that was tested so far.
    """

    def __init__(self, points: Array, features: Sequence[Feature], seed: int) -> None:
        # The coordinates for skips are left out: with one, a scale would pass for a category.
        self._widths = [width_of(feature) - marks_skips(feature) for feature in features]
        starts = [place.start for place in coordinates_of(features)]
        self._coordinates = np.concatenate(
            [start + np.arange(width) for start, width in zip(starts, self._widths, strict=True)]
        )
        self._points = points.take(self._coordinates, axis=1)
        self._seed = seed
        self.verdicts: dict[int, Evidence] = {}

    def evidence_for(self, tried: Candidate) -> Evidence:
        """The evidence that the rows form groups, as far as these segments show it."""
        if tried.k not in self.verdicts:
            self.verdicts[tried.k] = self._weigh(self._points, self._labels(tried))
        return self.verdicts[tried.k]

    def headline_for(self, chosen: Candidate) -> Evidence:
        """The evidence for the chosen segments themselves.

        The rows may have clear groups that these segments cut further. Then they overlap.
        """
        evidence = self.evidence_for(chosen)
        is_clear = evidence.level == "clear" and len(chosen.fitted_centres) > 1
        if is_clear and self.closest_pair(chosen).level == "none":
            reason = f"{evidence.reason}, but the two nearest segments run into each other"
            evidence = self.verdicts[chosen.k] = Evidence("weak", reason)
        return evidence

    def closest_pair(self, tried: Candidate) -> Evidence:
        """The evidence that even the two nearest segments are two groups, and not one."""
        centres = self._centres(tried)
        gaps = cdist(centres, centres, backend="numpy")
        np.fill_diagonal(gaps, np.inf)
        first, second = np.unravel_index(gaps.argmin(), gaps.shape)
        labels = self._labels(tried)
        in_pair = (labels == first) | (labels == second)
        points = self._points[in_pair]
        sides = (labels[in_pair] == first).astype(np.int64)
        at_border = self._island_at_border(points, sides)
        return self._weigh(points[at_border], sides[at_border])

    def _island_at_border(self, points: Array, sides: Array) -> Array:
        """The rows of the island that a border cuts most, or all if it runs through empty space.

        Any other island would count as evidence, though it says nothing of this border.
        """
        is_number = np.repeat(self._widths, self._widths) == 1
        if not is_number.any():
            return np.arange(len(points))
        sketch = Sketch(np.ascontiguousarray(points[:, is_number]), RandomState(self._seed))
        on_each_side = shared_rows(
            sketch.islands, sides[sketch.numbers], sketch.islands.max() + 1, 2
        )
        cut_off = on_each_side.min(axis=1)
        if cut_off.max() <= _FEW_CUT_OFF * on_each_side.sum(axis=0).min():
            return np.arange(len(points))
        return sketch.numbers[sketch.islands == cut_off.argmax()]

    def _centres(self, tried: Candidate) -> Array:
        return tried.fitted_centres.take(self._coordinates, axis=1)

    def _labels(self, tried: Candidate) -> Array:
        indices, _ = nearest(self._points, self._centres(tried), k=1, backend="numpy")
        return indices[:, 0]

    def _weigh(self, points: Array, labels: Array) -> Evidence:
        return weigh_with_categories(points, labels, self._widths, RandomState(self._seed))
