import numpy as np
import pytest
from numpy.testing import assert_allclose

from gpuclust import sum_of_squares
from tests.shapes import column


@pytest.mark.parametrize("offset", [0, 1.7e9])
def test_worked_by_hand(engine, offset):
    within, between, total = sum_of_squares(offset + column([0, 1, 2, 10, 12, 14]), list("bbbaaa"))
    assert (within.tolist(), between, total) == ([8, 2], 181.5, 191.5)


def test_weights_are_repeats(engine, rng):
    X, labels, weights = (
        rng.normal(size=(60, 3)),
        rng.integers(4, size=60),
        rng.integers(3, size=60),
    )
    found = sum_of_squares(X, labels, sample_weight=weights)
    X, labels = X.repeat(weights, axis=0), labels.repeat(weights)
    assert_allclose(
        found.within, [X[labels == c].var(0).sum() * sum(labels == c) for c in range(4)]
    )
    assert_allclose(found.total, X.var(axis=0).sum() * len(X))


@pytest.mark.parametrize(
    ("labels", "message"),
    [([0], "one value per row"), ([0, np.nan], "NaN"), (["a", None], "missing")],
)
def test_bad_labels_are_named(labels, message):
    with pytest.raises(ValueError, match=message):
        sum_of_squares(column([1, 2]), labels)
