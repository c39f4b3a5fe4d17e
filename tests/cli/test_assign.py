import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_array_equal

import gpuclust
from gpuclust.cli import routes


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "cityblock"])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_the_labels_are_those_of_predict(run, rng, tmp_path, engine, metric, dtype):
    X = rng.normal(size=(300, 3)).astype(dtype)
    fitted = gpuclust.KMeans(5, metric=metric, random_state=0).fit(X[:50])
    fitted.save(tmp_path / "model.json")
    np.save(tmp_path / "in.npy", X)
    run("assign", tmp_path / "model.json", tmp_path / "in.npy", "-o", tmp_path / "out.npy")
    assert_array_equal(np.load(tmp_path / "out.npy"), fitted.predict(X))


@pytest.mark.parametrize("cells", [routes._MOST_CELLS_IN_MEMORY, 10], ids=["whole", "in blocks"])
@pytest.mark.parametrize("name", ["1", "1-1"])
def test_a_name_that_is_a_number_is_no_position(run, rng, tmp_path, monkeypatch, cells, name):
    monkeypatch.setattr(routes, "_MOST_CELLS_IN_MEMORY", cells)
    table = pl.DataFrame(rng.normal(size=(50, 3)), schema=["other", "x", name])
    model, file, output = tmp_path / "model.json", tmp_path / "in.parquet", tmp_path / "out.npy"
    (fitted := gpuclust.KMeans(3, random_state=0).fit(table[name, "x"])).save(model)
    table.write_parquet(file)
    run("assign", model, file, "-o", output)
    assert_array_equal(np.load(output), fitted.labels_)
    table.drop(name).write_parquet(file)
    assert f"There is no column {name!r}" in run("assign", model, file, status=1).stderr


@pytest.mark.parametrize("cells", [routes._MOST_CELLS_IN_MEMORY, 2], ids=["whole", "in blocks"])
def test_a_row_of_zeros_is_in_no_cluster_under_cosine(run, tmp_path, monkeypatch, cells):
    monkeypatch.setattr(routes, "_MOST_CELLS_IN_MEMORY", cells)
    model, file, output = (tmp_path / name for name in ("m.json", "in.parquet", "out.parquet"))
    seeds = [[1.0, 0], [0, 1]]
    gpuclust.KMeans(2, init=seeds, metric="cosine").fit(seeds).save(model)
    pl.DataFrame({"a": [0.5, 0, 3.5, 0], "b": [2.5, 0, 0.5, 0]}).write_parquet(file)
    result = run("assign", model, file, "-o", output)
    assert result.stderr.count("2 rows are all zeros") == 1
    assert pl.read_parquet(output)["cluster"].to_list() == [1, -1, 0, -1]
