"""The Triton nearest centre gives the labels of the deciding sum, and computes few such sums."""

from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.spatial.distance import cdist

from gpuclust.bench.families import generate
from gpuclust.formulas.rounding import Frame
from gpuclust.kernels.cuda import centres as cuda
from gpuclust.kernels.cuda import for_this_device, halves, settings
from gpuclust.kernels.cuda.self_checks import EXAMPLES, VARIANTS
from gpuclust.kernels.records import KnownLabels
from tests.kernels.cuda import runs

pytestmark = pytest.mark.usefixtures("arithmetic")


def naive(X, centres):
    sums = np.zeros((len(centres), len(X), centres.shape[1]))
    for column in range(X.shape[1]):
        difference = X[None, :, None, column].astype("float64") - centres[:, None, :, column]
        sums += difference * difference
    return sums.argmin(axis=2).astype("int32")


def frame_of(X, centres):
    origin = np.median(X, axis=0).astype("float64")
    extent = max(abs(X - origin).max(), abs(centres - origin).max())
    _, exponent = np.frexp(extent)
    return Frame(origin, float(np.ldexp(1.0, -exponent)))


def label(*args, memory_limit=None):
    labels, _ = runs.kernel("nearest_centre", args, memory_limit)
    return labels


def assert_exact(X, centres, memory_limit=None):
    found = label(X, centres, frame_of(X, centres), memory_limit=memory_limit)
    assert_array_equal(found, naive(X, centres), strict=True)


def close_calls(rng, n, centres):
    """Rows near the midpoints of pairs of centres, at every degree of nearness."""
    a, b = centres[rng.integers(len(centres), size=(2, n))]
    return (a + b) / 2 + (a - b) * np.logspace(-1, -17, n)[:, None]


@pytest.fixture
def left(monkeypatch):
    """The first set's rows that each screen left in doubt in the last call, and their limits."""
    found = SimpleNamespace()
    decide = cuda._Labeller.decide

    def first_of(lists):
        return lists.rows.get()[0, : lists.lengths.get()[0]]

    def note_and_decide(self, rows):
        found.doubtful = first_of(self.doubtful)
        found.contested = first_of(self.contested)
        found.limits = self.limits.get()[0, found.contested]
        decide(self, rows)

    monkeypatch.setattr(cuda._Labeller, "decide", note_and_decide)
    return found


def test_by_hand():
    X = np.array([[0.0], [1.0], [2.0], [9.0]])
    centres = np.array([[[2.0], [0.0], [8.0]]])
    assert label(X, centres, Frame(np.zeros(1), 1 / 16)).tolist() == [[1, 0, 0, 2]]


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
    ],
)
def test_shapes(rng, n, d, k, sets, dtype):
    centres = rng.normal(size=(sets, k, d))
    assert_exact(close_calls(rng, n, centres[-1]).astype(dtype), centres)


def test_ties_go_to_the_lowest_index_across_tiles(rng):
    X = rng.integers(5, size=(150, 3)).astype("float32")
    assert_exact(X, 2.0 * rng.integers(3, size=(2, 140, 3)))


def test_the_order_of_the_columns_decides(rng):
    """Permutations of one vector are equally far from the diagonal, but for rounding."""
    centres = rng.permuted(np.tile(rng.random(9), (30, 1)), axis=1)[None]
    X = np.repeat(rng.random((40, 1)), 9, axis=1)
    assert len(np.unique(naive(X, centres))) > 3
    assert_exact(X, centres)


@pytest.mark.parametrize(
    ("offset", "size", "dtype"),
    [
        (1e9, 1, "float64"),
        (0, 1e-160, "float64"),
        (0, 1e-170, "float64"),
        (0, 1e150, "float64"),
        (1e5, 1, "float32"),
        (0, 1e-17, "float32"),
        (0, 1e-42, "float32"),
        (0, 1e37, "float32"),
    ],
)
def test_offsets_and_sizes(rng, offset, size, dtype):
    centres = rng.normal(size=(1, 7, 5))
    X = close_calls(rng, 60, centres[0]) * size + offset
    assert_exact(X.astype(dtype), centres * size + offset)


@pytest.mark.parametrize("far", [1e4, 1e8, 1e12, 1e30])
def test_a_far_centre(rng, far):
    centres = rng.normal(size=(1, 7, 5))
    X = close_calls(rng, 100, centres[0])
    centres[0, 3] = far
    assert_exact(X, centres)


def test_padding_never_wins_at_the_origin():
    found = label(np.zeros((3, 2)), np.ones((1, 3, 2)), Frame(np.zeros(2), 1.0))
    assert found.tolist() == [[0, 0, 0]]


def test_a_small_memory_limit_changes_nothing(rng):
    centres = rng.normal(size=(2, 6, 3))
    assert_exact(close_calls(rng, 100, centres[1]).astype("float32"), centres, memory_limit=3000)


def test_a_set_ends_at_its_size_whatever_follows(rng):
    centres = rng.normal(size=(3, 70, 4))
    sizes = np.array([70, 1, 65])
    X = close_calls(rng, 100, centres[2])
    frame = frame_of(X, centres)
    expected = np.concatenate([naive(X, centres[[s], :k]) for s, k in enumerate(sizes)])
    centres[1, 1:] = X[:69]
    centres[2, 65:] = 1e300
    assert_array_equal(label(X, centres, frame, None, sizes), expected)


@pytest.mark.parametrize("valid", [[1, 0], [1, 1]])
@pytest.mark.parametrize("memory_limit", [None, 3000])
def test_known_labels_are_copied(rng, valid, memory_limit):
    centres = rng.normal(size=(2, 6, 3))
    X = close_calls(rng, 100, centres[1])
    known = KnownLabels(rng.integers(6, size=(2, 100), dtype="int32"), np.array(valid, "int32"))
    found = label(X, centres, frame_of(X, centres), None, None, known, memory_limit=memory_limit)
    assert_array_equal(found, np.where(known.valid[:, None], known.labels, naive(X, centres)))


@pytest.mark.parametrize(("d", "far"), [(8, 1), (8, 1e5), (768, 1)])
def test_ordinary_rows_need_no_more_than_the_first_screen(rng, left, d, far):
    X = rng.normal(size=(128, d)).astype("float32")
    centres = rng.normal(size=(1, 20, d))
    centres[0, 0] *= far
    assert_exact(X, centres)
    assert len(left.doubtful) < 0.2 * len(X)
    assert len(left.contested) < 0.02 * len(X)


def test_the_screens_doubt_what_their_sums_get_wrong(rng, left):
    """The tensor cores' cut-off errors add up for the centre near 1, and not for the one at 0."""
    d = 768
    centres = np.stack([np.zeros(d), 0.9 + 0.1 * rng.random(d)])[None]
    X = (centres[0, 1] * (0.5 + np.logspace(-3, -8, 32)[:, None])).astype("float32")
    assert_array_equal(label(X, centres, Frame(np.zeros(d), 1.0)), naive(X, centres))
    assert 0 < len(left.contested) < len(X)


def test_rows_of_separated_blobs_meet_few_centres_in_float64(left):
    """Ten blobs share 256 centres, so each row has about 25 that are nearly as close."""
    k = 256
    rows = generate("separated", 10_000, 768, "float32", groups=10)
    nearest = ((rows[:k] ** 2).sum(axis=1) - 2 * rows @ rows[:k].T).argmin(axis=1)
    means = np.stack([rows[nearest == c].mean(axis=0, dtype="float64") for c in range(k)])
    X = rows[-128:]
    assert_exact(X, means[None])

    origin, scale = frame_of(X, means)
    contested = X[left.contested]
    scores = cdist(contested, means, "sqeuclidean") - cdist(contested, [origin], "sqeuclidean")
    contenders = (scores * scale**2 <= left.limits[:, None]).sum(axis=1)
    assert len(contested) > 0
    assert contenders.max() < k / 10
    assert contenders.sum() < 0.01 * k * len(X)


def test_only_contenders_are_compared_in_float64(gpu, monkeypatch):
    """After the screens, the other centres move onto the row, where any of them would win."""
    X = np.zeros((1, 2))
    centres = np.full((1, 70, 2), 0.9)
    centres[0, [5, 40]] = [[0.5, 0], [0.5 - 1e-12, 0]]
    decide = cuda._Labeller.decide

    def move_and_decide(self, rows):
        self.centres = gpu.asarray(np.where(centres == 0.9, 0, centres))
        decide(self, rows)

    monkeypatch.setattr(cuda._Labeller, "decide", move_and_decide)
    assert label(X, centres, Frame(np.zeros(2), 1.0)).tolist() == [[40]]


def test_a_call_is_four_launches_and_nothing_else(softgpu, gpu, rng):
    X = gpu.asarray(rng.random((300, 5)))
    centres = gpu.asarray(rng.random((3, 40, 5)))
    frame = Frame(gpu.asarray(np.zeros(5)), 1.0)
    packed = cuda.pack(X, frame)
    with softgpu.counting() as counts:
        cuda.nearest_centre(X, centres, frame, packed)
    assert counts.calls == counts.launches <= 4
    assert counts.waits == counts.uploaded == counts.downloaded == 0


def test_all_the_calls_of_a_fit_share_their_compiled_kernels(softgpu, gpu, rng):
    X = gpu.asarray(rng.random((9, 5)))
    frame = Frame(gpu.asarray(np.zeros(5)), 1.0)
    sizes = gpu.asarray(np.array([2]))
    known = KnownLabels(gpu.asarray(np.zeros((1, 9), "int32")), gpu.asarray(np.zeros(1, "int32")))
    with softgpu.counting() as counts:
        packed = cuda.pack(X, frame)
        for k in (2, 20, 90):
            centres = gpu.asarray(rng.random((1, k, 5)))
            cuda.nearest_centre(X, centres, frame)
            cuda.nearest_centre(X, centres, frame, packed, sizes)
            cuda.nearest_centre(X, centres, frame, packed, sizes, known)
    assert len({launch.ptx for launch in counts.log}) <= 5


@pytest.mark.parametrize("k", [1, 96, 97, 5000])
def test_a_self_check_has_the_tile_of_its_call(gpu, k):
    _, checked_k = VARIANTS["nearest_centre"](np.zeros((1, 2)), np.zeros((1, k, 2)))
    card = settings.current_card(gpu)
    assert settings.first_screen(card, checked_k) == settings.first_screen(card, k)


def test_the_self_check_fails_without_the_error_bound(monkeypatch):
    monkeypatch.setattr(halves, "score_error", lambda *_: halves.FlooredError(*np.zeros(4, "f4")))
    guarded = for_this_device()["nearest_centre"]
    assert "self-check values wrong" in guarded.check(*EXAMPLES["nearest_centre narrow"])
