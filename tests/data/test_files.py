import tracemalloc

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy.spatial.distance import cdist

import gpuclust

FEW_BLOCKS = {"memory_limit": 12_000}


def write_lists(path, X, first_id=0, fixed=False):
    vectors = pa.FixedSizeListArray.from_arrays(X.ravel(), X.shape[1]) if fixed else list(X)
    ids = [f"id{i}" for i in range(first_id, first_id + len(X))]
    pq.write_table(pa.table({"id": ids, "vector": vectors}), path, row_group_size=128)


@pytest.mark.parametrize(
    "options", [{"init": "random", "n_init": 1}, {"n_init": 2, "metric": "cosine"}]
)
def test_a_memory_map_in_many_blocks(engine, rows, same_fit, tmp_path, options):
    np.save(tmp_path / "x.npy", rows)
    mapped, weights = np.load(tmp_path / "x.npy", mmap_mode="r"), np.arange(900) % 3
    with gpuclust.config(**FEW_BLOCKS):
        same_fit(mapped, rows, weights, algorithm="lloyd", **options)


@pytest.mark.parametrize("dtype", ["float16", "int8", "uint8", "int16", "int64", ">f4", "bool"])
@pytest.mark.parametrize("order", "CF")
def test_any_stored_numbers(rows, same_fit, tmp_path, dtype, order):
    X = np.asarray(np.abs(rows * 10).round() * (rows > 1), dtype, order)
    wide = X.astype("float32" if X.dtype.kind == "f" else "float64")
    np.save(tmp_path / "x.npy", X)
    with gpuclust.config(**FEW_BLOCKS):
        for source in X, tmp_path / "x.npy":
            model, expected = same_fit(source, wide, algorithm="lloyd")
        assert np.array_equal(model.transform(source), expected.transform(wide))


def test_narrow_rows_on_the_device(engine, rows):
    X = rows.astype("float16")
    expected = gpuclust.KMeans(5, init=X[:5], backend="numpy").fit(X.astype("float32"))
    model = gpuclust.KMeans(5, init=X[:5]).fit(engine.asarray(X))
    assert model.labels_.tolist() == expected.labels_.tolist()
    assert model.cluster_centers_.dtype == np.float32


@pytest.mark.parametrize("stored", ["int8", "float16", "mapped"])
def test_rows_are_not_copied_whole(rng, tmp_path, stored):
    X = rng.integers(100, size=(60_000, 96), dtype="int8")
    np.save(tmp_path / "x.npy", X.astype("float32"))
    X = tmp_path / "x.npy" if stored == "mapped" else X.astype(stored)
    with gpuclust.config(memory_limit=2 << 20):
        model = gpuclust.KMeans(4, algorithm="lloyd", max_iter=2).fit(X)
        tracemalloc.start()
        model.fit(X)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < 60_000 * 96


def test_the_default_fit_on_samples_and_mini_batches(rng, same_fit, tmp_path):
    X = rng.normal(size=(30_000, 3))
    for i, part in enumerate(np.split(X, [10, 10, 17_000])):
        np.save(tmp_path / f"part-{8 + i}.npy", part)
    (tmp_path / "_SUCCESS").touch()
    same_fit(tmp_path, X)
    same_fit(tmp_path, X, kind=gpuclust.MiniBatchKMeans)
    same_fit(tmp_path, X, metric="cityblock", algorithm="lloyd", max_iter=3)
    ours, whole = (gpuclust.MiniBatchKMeans(4, init=X[:4]).partial_fit(x) for x in (tmp_path, X))
    assert np.array_equal(ours.cluster_centers_, whole.cluster_centers_)


@pytest.mark.parametrize("fixed", [False, True])
def test_a_folder_of_embeddings_goes_back_to_parquet(rows, same_fit, tmp_path, fixed):
    (folder := tmp_path / "in").mkdir()
    write_lists(folder / "a.parquet", rows[:500], fixed=fixed)
    write_lists(folder / "b.parquet", rows[500:], 500, fixed=fixed)
    with gpuclust.config(**FEW_BLOCKS):
        model, _ = same_fit(found := gpuclust.scan(folder), rows, algorithm="lloyd")
        results = {"cluster": model.labels_, "distance": model.distances(found)}
    found.write(tmp_path / "out.parquet", results)
    written, distances = (
        pd.read_parquet(tmp_path / "out.parquet"),
        cdist(rows, model.cluster_centers_),
    )
    assert list(written) == ["id", "cluster", "distance"]
    assert written["id"].tolist() == [f"id{i}" for i in range(900)]
    assert np.array_equal(written["cluster"], distances.argmin(axis=1))
    assert written["distance"].to_numpy() == pytest.approx(distances.min(axis=1), rel=1e-6)
    with pytest.raises(ValueError, match="is the input file"):
        found.write(folder / "b.parquet", results)
    with pytest.raises(ValueError, match="has a column 'id' too"):
        found.write(tmp_path / "out.parquet", {"id": model.labels_})


def test_parquet_columns_keep_their_names(rows, same_fit, tmp_path):
    frame = pd.DataFrame(rows, columns=list("abcde"), index=np.arange(900)[::-1] ** 2)
    frame.to_parquet(path := tmp_path / "x.parquet")
    model, _ = same_fit(str(path), frame)
    assert model.feature_names_in_.tolist() == list("abcde")
    same_fit(gpuclust.scan(path, ["d", "a"]), rows[:, [3, 0]])
    with pytest.raises(ValueError, match="same order"):
        model.predict(gpuclust.scan(path, list("edcba")))
    with pytest.raises(ValueError, match="no column named 'z'"):
        gpuclust.scan(path, "z")
    frame.assign(name="x").to_parquet(path)
    assert gpuclust.scan(path).left_out["name"] == "not numbers"
    with pytest.raises(ValueError, match=r"Column 'name' of .*x\.parquet holds"):
        gpuclust.scan(path, "name")


def test_a_saved_model_labels_a_file(engine, rows, tmp_path):
    np.save(tmp_path / "x.npy", rows)
    model = gpuclust.KMeans(4, init=rows[:4]).fit(tmp_path / "x.npy")
    model.save(tmp_path / "model.json")
    loaded = gpuclust.load_model(tmp_path / "model.json")
    assert np.array_equal(loaded.predict(tmp_path / "x.npy"), model.labels_)


@pytest.mark.parametrize("suffix", ["npy", "parquet"])
def test_a_fault_in_the_last_block_names_the_file_and_row(rows, tmp_path, suffix):
    write = np.save if suffix == "npy" else write_lists
    write(tmp_path / f"a.{suffix}", rows)
    rows[899, 2] = np.nan
    write(last := tmp_path / f"b.{suffix}", rows)
    fault = rf"b\.{suffix} contains NaN at row 899, column 2"
    with gpuclust.config(**FEW_BLOCKS), pytest.raises(ValueError, match=fault):
        gpuclust.KMeans(3).fit(tmp_path)
    write(last, rows[:899])
    last.write_bytes(last.read_bytes()[:-30])
    where = "ends at row 897 of 899" if suffix == "npy" else "row 0"
    with pytest.raises(ValueError, match=rf"b\.{suffix}(: it)? is truncated.*{where}"):
        gpuclust.KMeans(3).fit(tmp_path)


@pytest.mark.parametrize(
    ("cell", "message"),
    [([1.0], "1 numbers at row 2"), (None, "0 numbers at row 2"), ([1, None], "value at row 2")],
)
def test_lists_must_be_whole(tmp_path, cell, message):
    pq.write_table(pa.table({"v": [[1.0, 2.0], [3.0, 4.0], cell]}), tmp_path / "x.parquet")
    with pytest.raises(ValueError, match=rf"x\.parquet has .*{message}, column 'v'"):
        gpuclust.KMeans(2).fit(tmp_path / "x.parquet")


def test_files_that_make_no_table_are_refused(rows, tmp_path):
    with pytest.raises(ValueError, match=r"holds no \.npy"):
        gpuclust.scan(tmp_path)
    with pytest.raises(FileNotFoundError):
        gpuclust.scan(tmp_path / "a.npy")
    np.save(tmp_path / "a.npy", rows)
    for other, message in (rows[:, :2], "has 2 numbers in a row"), (rows[0], "not rows by columns"):
        np.save(tmp_path / "b.npy", other)
        with pytest.raises(ValueError, match=message):
            gpuclust.scan(tmp_path)
    write_lists(tmp_path / "c.parquet", rows)
    with pytest.raises(ValueError, match=r"all \.npy or all \.parquet"):
        gpuclust.scan(tmp_path)


def test_choose_k_fits_all_rows_and_examines_a_sample(rng, tmp_path, monkeypatch):
    monkeypatch.setattr("gpuclust.selection.examined._MOST_ROWS", 400)
    X = rng.normal(size=(2000, 3)) + 8 * np.eye(3)[rng.integers(3, size=2000)]
    np.save(tmp_path / "a.npy", X[:700])
    np.save(tmp_path / "b.npy", X[700:])
    ours, whole = (gpuclust.choose_k(x, range(1, 5), gap=True) for x in (tmp_path, X))
    assert (ours.best_k, ours.rows_examined, whole.rows_examined) == (3, 400, None)
    assert np.array_equal(ours.labels, whole.labels)
    assert ours.calinski_harabasz == pytest.approx(whole.calinski_harabasz, nan_ok=True)
    assert ours.gap == pytest.approx(whole.gap, abs=0.2)
    assert "other evidence from 400" in " ".join(repr(ours).split())
