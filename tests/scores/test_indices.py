import subprocess
import sys

import numpy as np
import pytest
from sklearn import metrics

import gpuclust
from tests.shapes import column

NAMES = ["calinski_harabasz_score", "davies_bouldin_score"]


def test_worked_by_hand(engine):
    X, labels = column([0, 1, 2, 10, 11, 12]), list("aaabbb")
    assert gpuclust.calinski_harabasz_score(X, labels) == 150
    assert gpuclust.davies_bouldin_score(X, labels) == pytest.approx(4 / 3 / 10)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(
    ("offset", "dtype"), [(0, "float64"), (1.7e9, "float64"), (1e5, "float32")]
)
def test_scikit_learns_value_at_any_offset(engine, rng, name, offset, dtype):
    labels = rng.integers(7, size=150)
    X = rng.integers(50, size=(150, 4)) + 9.0 * labels[:, None]
    with gpuclust.config(memory_limit=1000):
        found = getattr(gpuclust, name)((X + offset).astype(dtype), labels)
    assert found == pytest.approx(getattr(metrics, name)(X, labels), rel=1e-11)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("values", [[4, 4, 9, 9], [1, 1, 1, 1], [0, 2, 2, 0]])
def test_no_spread_and_equal_means_follow_scikit_learn(engine, name, values):
    X, labels = column(values), [0, 0, 1, 1]
    assert getattr(gpuclust, name)(X, labels) == getattr(metrics, name)(X, labels)


@pytest.mark.parametrize("name", NAMES)
def test_bad_input_is_named(name):
    with pytest.raises(ValueError, match="Number of labels is 1"):
        getattr(gpuclust, name)(column([0, 1, 2]), [0, 0, 0])
    with pytest.raises(ValueError, match="infinity at row 1"):
        getattr(gpuclust, name)(column([0, np.inf, 2]), [0, 0, 1])


def test_the_scores_need_numpy_alone():
    code = """if True:
        import sys
        sys.modules.update(dict.fromkeys(["numba", "scipy", "sklearn", "psutil", "threadpoolctl"]))
        import gpuclust
        X, labels = [[0], [1], [2], [10], [11], [12]], list("aaabbb")
        for name in "silhouette", "calinski_harabasz", "davies_bouldin":
            print(round(getattr(gpuclust, name + "_score")(X, labels), 4))
    """
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.stdout.split() == ["0.8657", "150.0", "0.1333"], done.stderr
