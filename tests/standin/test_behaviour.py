"""The stand-in refuses what CuPy refuses, and counts what crosses to and from the device."""

import pickle

import numpy as np
import pytest

from tests.standin import cupy

HOST = np.arange(6.0).reshape(2, 3)


@pytest.fixture
def a():
    array = cupy.asarray(HOST)
    cupy.counts.reset()
    return array


@pytest.mark.parametrize(
    ("code", "error"),
    [
        ("np.asarray(a)", TypeError),
        ("np.zeros(9)[a.argmax()]", (TypeError, IndexError)),
        ("range(a.argmax())", TypeError),
        ("cupy.zeros(a.argmax())", TypeError),
        ("a + HOST", TypeError),
        ("HOST + a", TypeError),
        ("a * [1, 2, 3]", TypeError),
        ("a @ HOST.T", TypeError),
        ("cupy.sum(HOST)", TypeError),
        ("cupy.concatenate([a, HOST])", TypeError),
        ("cupy.where(a > 0, a, HOST)", TypeError),
        ("cupy.lexsort((a[0], a[1]))", TypeError),
        ("a[:] = HOST", ValueError),
        ("a.min(initial=0)", TypeError),
        ("cupy.add(a, a, where=a > 0)", TypeError),
        ("a.argsort(kind='heapsort')", ValueError),
        ("cupy.errstate", AttributeError),
        ("a.flags.writeable", AttributeError),
        ("cupy.minimum.reduceat(a, [0])", NotImplementedError),
        ("cupy.add.at(a.astype('int8'), [0], 1)", TypeError),
        ("cupy.minimum.at(a, [0], 1)", TypeError),
        ("cupy.asarray(['one'])", ValueError),
        ("a.astype(object)", ValueError),
        ("cupy.from_dlpack(HOST)", BufferError),
        ("pickle.dumps(a)", TypeError),
    ],
)
def test_refuses(a, code, error):
    with pytest.raises(error):
        exec(code, {"a": a, "cupy": cupy, "np": np, "HOST": HOST, "pickle": pickle})


@pytest.mark.parametrize(
    "code",
    [
        "a.sum()",
        "a[1, 2]",
        "xp.count_nonzero(a)",
        "np.float32(2) * a - 1",
        "np.sqrt(a) @ a.T",
        "a[a > 2]",
        "a[[1, 0], 1:]",
        "a.reshape(3, 2).astype('int32').argmin(axis=1)",
        "xp.einsum('ij,ij->i', a, a)",
        "xp.stack([a, a], axis=1)",
        "xp.asarray([a[0, 1], a[1, 1]])",
        "xp.add.reduceat(a, [0, 2], axis=1)",
        "xp.subtract.outer(a[0], a[1])",
        "xp.unique(a // 2, return_counts=True)[1]",
        "xp.linalg.norm(a, axis=1)",
    ],
)
def test_gives_numpys_answer_as_a_device_array(a, code):
    found = eval(code, {"a": a, "xp": cupy, "np": np})
    assert type(found) is cupy.ndarray
    expected = eval(code, {"a": HOST, "xp": np, "np": np})
    np.testing.assert_array_equal(found.get(), np.asarray(expected), strict=True)


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("(a * a).sum(axis=0).argmin()", (0, 0, 0)),
        ("a[a > 1] = 0", (0, 0, 1)),
        ("cupy.asarray(a)", (0, 0, 0)),
        ("cupy.asarray([1, 2])", (1, 0, 0)),
        ("a[[0, 1]]", (1, 0, 0)),
        ("cupy.asnumpy(a)", (0, 1, 1)),
        ("bool(a.any())", (0, 1, 1)),
        ("a[a > 1]", (0, 0, 1)),
        ("cupy.flatnonzero(a)", (0, 0, 1)),
        ("cupy.cuda.get_current_stream().synchronize()", (0, 0, 1)),
    ],
)
def test_counts(a, code, expected):
    exec(code, {"a": a, "cupy": cupy})
    counts = cupy.counts
    assert (counts.uploads, counts.downloads, counts.synchronisations) == expected


def test_transfers_copy_and_dlpack_does_not(a):
    assert not np.shares_memory(a.get(), HOST)
    cupy.from_dlpack(a)[0, 0] = 9
    assert (float(a[0, 0]), HOST[0, 0]) == (9, 0)


def test_an_element_is_a_view(a):
    element = a[0, 1]
    a += 1
    assert float(element) == 2


def test_the_last_write_to_a_repeated_index_need_not_win():
    target = cupy.zeros(2)
    target[cupy.asarray([0, 0, 1])] = cupy.asarray([1.0, 2.0, 3.0])
    assert target.tolist() == [1, 3]


def test_no_floating_point_warnings(a):
    with np.errstate(all="raise"):
        assert np.isinf((1 / a).get()[0, 0])
        assert np.isinf((a * 1e300).astype("float32").get()[0, 1])


def test_fresh_memory_is_dirty():
    assert np.isnan(cupy.empty(3).get()).all()
