import numpy as np
import pytest
from scipy.spatial import distance

import gpuclust
from gpuclust.distance import handoff


@pytest.mark.parametrize(
    ("metric", "options"),
    [
        ("canberra", {}),
        ("seuclidean", {"V": None}),
        ("mahal", {}),
        ("minkowski", {"p": 2.5, "w": [1, 2, 3]}),
    ],
)
def test_scipy_is_called_on_tiles_and_gives_its_usual_distances(rng, monkeypatch, metric, options):
    X, Y = rng.normal(size=(23, 3)), rng.normal(size=(9, 3))
    full, condensed = distance.cdist(X, Y, metric, **options), distance.pdist(X, metric, **options)
    sizes = []

    def counted(A, B, *args, cdist=distance.cdist, **keywords):
        sizes.append(len(A) * len(B))
        return cdist(A, B, *args, **keywords)

    monkeypatch.setattr(distance, "cdist", counted)
    monkeypatch.setattr(handoff, "_MOST_TILE_ROWS", 4)
    np.testing.assert_allclose(gpuclust.cdist(X, Y, metric, **options), full, rtol=1e-13)
    np.testing.assert_allclose(gpuclust.pdist(X, metric, **options), condensed, rtol=1e-13)
    assert max(sizes) == 16
