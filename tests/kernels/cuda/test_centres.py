"""The Triton nearest centre gives the labels of the deciding sum."""

from types import SimpleNamespace

import numpy as np
import pytest

from gpuclust.formulas.rounding import Frame
from gpuclust.kernels.cuda.centres import _Labelling
from tests.kernels.cuda import runs


def naive(X, centres):
    sums = np.zeros((len(centres), len(X), centres.shape[1]))
    for column in range(X.shape[1]):
        difference = X[None, :, None, column].astype("float64") - centres[:, None, :, column]
        sums += difference * difference
    return sums.argmin(axis=2).astype("int32")


def frame_of(X, centres):
    origin = np.median(X, axis=0).astype("float64")
    extent = max(abs(X - origin).max(), abs(centres - origin).max())
    return Frame(origin, float(np.ldexp(1.0, -np.frexp(extent)[1])))


def label(run, *args, memory_limit=None):
    return run(runs.kernel, "nearest_centre", args, memory_limit)[0]


def assert_exact(run, X, centres, memory_limit=None):
    found = label(run, X, centres, frame_of(X, centres), memory_limit=memory_limit)
    np.testing.assert_array_equal(found, naive(X, centres), strict=True)


def close_calls(random, n, centres):
    """Rows near the midpoints of pairs of centres, at every degree of nearness."""
    a, b = centres[random.integers(len(centres), size=(2, n))]
    return (a + b) / 2 + (a - b) * np.logspace(-1, -17, n)[:, None]


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.fixture
def left(monkeypatch):
    """The first set's rows that each screen left in doubt, in the last call."""
    lists = SimpleNamespace()
    decide = _Labelling.decide

    def note_and_decide(self, rows):
        for name in ("doubtful", "contested"):
            listed = getattr(self, name)
            setattr(lists, name, listed.rows.get()[0, : listed.lengths.get()[0]])
        decide(self, rows)

    monkeypatch.setattr(_Labelling, "decide", note_and_decide)
    return lists


def test_by_hand(run):
    X = np.array([[0.0], [1.0], [2.0], [9.0]])
    centres = np.array([[[2.0], [0.0], [8.0]]])
    found = label(run, X, centres, Frame(np.zeros(1), 1 / 16))
    assert found.tolist() == [[1, 0, 0, 2]]


@pytest.mark.parametrize(
    ("n", "d", "k", "sets", "dtype"),
    [
        (1, 1, 1, 1, "float64"),
        (129, 3, 5, 3, "float32"),
        (128, 16, 64, 1, "float64"),
        (70, 17, 65, 2, "float64"),
        (50, 64, 130, 1, "float16"),
        (40, 65, 70, 2, "float32"),
        (20, 2, 700, 1, "float64"),
        (9, 300, 3, 1, "float64"),
    ],
)
def test_shapes(run, random, n, d, k, sets, dtype):
    centres = random.normal(size=(sets, k, d))
    assert_exact(run, close_calls(random, n, centres[-1]).astype(dtype), centres)


def test_ties_go_to_the_lowest_index_across_tiles(run, random):
    X = random.integers(5, size=(150, 3)).astype("float32")
    assert_exact(run, X, 2.0 * random.integers(3, size=(2, 140, 3)))


def test_the_order_of_the_columns_decides(run, random):
    """Permutations of one vector are equally far from the diagonal, but for rounding."""
    centres = random.permuted(np.tile(random.random(9), (30, 1)), axis=1)[None]
    X = np.repeat(random.random((40, 1)), 9, axis=1)
    assert len(np.unique(naive(X, centres))) > 3
    assert_exact(run, X, centres)


@pytest.mark.parametrize(("offset", "size"), [(1e9, 1), (0, 1e-160), (0, 1e-170), (0, 1e150)])
def test_offsets_and_sizes(run, random, offset, size):
    centres = random.normal(size=(1, 7, 5))
    X = close_calls(random, 60, centres[0])
    assert_exact(run, X * size + offset, centres * size + offset)


@pytest.mark.parametrize("far", [1e4, 1e8, 1e12, 1e30])
def test_a_far_centre(run, random, far):
    centres = random.normal(size=(1, 7, 5))
    X = close_calls(random, 100, centres[0])
    centres[0, 3] = far
    assert_exact(run, X, centres)


def test_padding_never_wins_at_the_origin(run):
    found = label(run, np.zeros((3, 2)), np.ones((1, 3, 2)), Frame(np.zeros(2), 1.0))
    assert found.tolist() == [[0, 0, 0]]


def test_a_small_memory_limit_changes_nothing(run, random):
    centres = random.normal(size=(2, 6, 3))
    assert_exact(run, close_calls(random, 100, centres[1]).astype("float32"), centres, 300)


def test_a_set_ends_at_its_size_whatever_follows(run, random):
    centres, sizes = random.normal(size=(3, 70, 4)), np.array([70, 1, 65])
    X = close_calls(random, 100, centres[2])
    frame, expected = (
        frame_of(X, centres),
        [naive(X, centres[[s], :k])[0] for s, k in enumerate(sizes)],
    )
    centres[1, 1:], centres[2, 65:] = X[:69], 1e300
    np.testing.assert_array_equal(label(run, X, centres, frame, None, sizes), expected)


@pytest.mark.parametrize(("d", "far"), [(8, 1), (8, 1e5), (200, 1)])
def test_ordinary_rows_need_no_more_than_the_first_screen(run, random, left, d, far):
    X, centres = random.normal(size=(256, d)), random.normal(size=(1, 20, d))
    centres[0, 0] *= far
    assert_exact(run, X, centres)
    assert len(left.doubtful) < 0.2 * len(X)
    assert len(left.contested) < 0.02 * len(X)


def test_the_screens_doubt_what_their_sums_get_wrong(run, random, left):
    """The tensor cores' cut-off errors add up for the centre near 1, and not for the one at 0."""
    d = 512
    centres = np.stack([np.zeros(d), 0.9 + 0.1 * random.random(d)])[None]
    X = centres[0, 1] * (0.5 + np.logspace(-3, -8, 32)[:, None])
    found = label(run, X, centres, Frame(np.zeros(d), 1.0))
    np.testing.assert_array_equal(found, naive(X, centres))
    assert 0 < len(left.contested) < len(X)
