"""Streaming to a small stand-in GPU, whose copies happen as early or as late as CUDA allows."""

import sys
import weakref
from types import SimpleNamespace

import numpy as np
import pytest

import gpuclust
from gpuclust.data.opening import opened


class Copies:
    """A stream of copies. Unless `early`, each is made only when something waits for it."""

    def __init__(self, early):
        self.early, self.queue, self.made, self.bytes = early, [], 0, 0
        self.allowed = 0  # how much of the compute stream these copies wait for

    def record(self):
        count = len(self.queue)
        return SimpleNamespace(synchronize=lambda: self.make(count))

    def wait_event(self, event):
        self.allowed = max(self.allowed, event.work)

    def synchronize(self):
        self.make(len(self.queue))

    def make(self, count):
        for target, source in self.queue[self.made : count]:
            target[...] = source
        self.made = max(self.made, count)


@pytest.fixture(params=["early", "late"])
def card(request, fake_cupy, monkeypatch):
    """A GPU with 40 kB free. `reads` logs the device rows that `read` has been run on."""
    copies, pinned, reads = Copies(request.param == "early"), [], []

    def allocate(nbytes):
        pinned.append(np.zeros(nbytes, "uint8"))
        return pinned[-1]

    def upload(target, source, stream):
        assert stream is copies
        assert (source.shape, source.dtype) == (target.shape, target.dtype)
        assert any(np.shares_memory(source, buffer) for buffer in pinned)
        assert not any(np.shares_memory(target._host, rows) for rows in reads[copies.allowed :])
        copies.queue.append((target._host, source))
        copies.bytes += source.nbytes
        if copies.early:
            copies.synchronize()

    compute = SimpleNamespace(
        record=lambda: SimpleNamespace(work=len(reads), synchronize=lambda: None),
        wait_event=lambda event: event.synchronize(),
        synchronize=lambda: None,
    )
    for name, value in {
        "alloc_pinned_memory": allocate,
        "Stream": lambda non_blocking: copies,
        "get_current_stream": lambda: compute,
    }.items():
        monkeypatch.setattr(fake_cupy.cuda, name, value, raising=False)
    monkeypatch.setattr(fake_cupy.ndarray, "set", upload, raising=False)
    monkeypatch.setattr(fake_cupy.cuda.Device, "mem_info", (40_000, 40_000))
    with gpuclust.config(backend="cupy", kernels="portable"):
        yield SimpleNamespace(copies=copies, reads=reads)


@pytest.fixture
def X(rng):
    return rng.normal(size=(500, 16)) + rng.integers(3, size=(500, 1))


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_it_gives_the_in_memory_fit(card, X, same_fit, metric):
    weights = np.arange(500) % 3
    model, expected = same_fit(X, X, weights, n_clusters=3, algorithm="lloyd", metric=metric)
    assert card.copies.bytes > X.nbytes
    assert model.transform(X) == pytest.approx(expected.transform(X))


def test_narrow_rows_cross_as_they_are(card, rng, same_fit):
    X = rng.integers(-100, 100, size=(500, 96), dtype="int8")
    model, _ = same_fit(X, X.astype("float64"), init=X[:6], max_iter=3)
    assert {source.dtype.name for _, source in card.copies.queue} == {"int8"}
    assert np.array_equal(model.predict(X), model.labels_)


def test_what_fits_stays_and_each_block_is_sent_while_the_last_is_worked_on(card, X):
    def read(block):
        card.reads.append(block.X._host)
        return block.X.get(), card.copies.bytes

    with opened(X, None, "cupy", 1) as (source, _):
        staying = card.copies.bytes
        blocks, sent = zip(*source.map(read), strict=True)
        assert 0 < staying < 40_000
        assert sent[-1] == X.nbytes
        assert np.array_equal(np.concatenate(blocks), X)
        ends = np.cumsum([block.nbytes for block in blocks])
        assert np.array_equal(
            np.array(sent[:-1])[ends[:-1] > staying], ends[1:][ends[:-1] > staying]
        )
        assert np.array_equal(np.concatenate([rows for rows, _ in source.map(read)]), X)
        assert card.copies.bytes == 2 * X.nbytes - staying


def test_labels_that_cannot_fit_are_refused(card):
    with pytest.raises(MemoryError, match="Labelling 5,000,000 rows needs"):
        gpuclust.KMeans(2).fit(np.zeros((5_000_000, 1), "int8"))


def test_a_folder_of_files(card, X, same_fit, tmp_path):
    np.save(tmp_path / "a.npy", X[:123].astype(">f4"))
    np.save(tmp_path / "b.npy", np.asfortranarray(X[123:], ">f4"))
    same_fit(tmp_path, X.astype("float32"), init=X[:4], n_clusters=4)


@pytest.mark.parametrize("engine", ["gpu"], indirect=True)
def test_on_a_card(engine, rng, same_fit, monkeypatch):
    # Only long copies can race with the kernels, and on the software device nothing can.
    n = 2000 if "tests.softgpu" in sys.modules else 400_000
    X = rng.normal(size=(n, 32)).astype("float32")
    monkeypatch.setattr("gpuclust.backend.memory.free", lambda xp: X.nbytes // 2)
    same_fit(X, X, init=X[:6], max_iter=5)


def test_results_are_added_up_as_they_arrive(card, X):
    def large_result(block):
        result = block.xp.ones(3)
        made.append(weakref.ref(result))
        alive.append(sum(reference() is not None for reference in made))
        return result

    made, alive = [], []
    with opened((10 * X).astype("int8").repeat(8, axis=1), None, "cupy", 1) as (source, _):
        assert source.sum(large_result).tolist() == [len(made)] * 3
    assert len(made) > 20
    assert max(alive) <= 3  # the total so far, and the last two


def test_a_mapped_file_that_fits_is_uploaded_as_one_block(fake_cupy, X, tmp_path):
    np.save(tmp_path / "rows.npy", np.tile(X, (600, 1)))
    with opened(tmp_path / "rows.npy", None, "cupy", 1) as (source, _):
        assert np.array_equal(source.take(np.array([3, 299_999])).get(), X[[3, 499]])
        assert source.in_one_block
