import numpy as np
import polars as pl
import pytest
from distributed import LocalCluster

import gpuclust
from gpuclust.cli import routes
from tests.clusters import LOOPBACK


@pytest.fixture
def X(rng):
    return (rng.normal(size=(300, 4)) + 9 * np.eye(3, 4)[rng.integers(3, size=300)]).astype("f4")


@pytest.fixture
def folder(X, tmp_path):
    """Two files of embeddings."""
    (path := tmp_path / "embeddings").mkdir()
    table = pl.DataFrame({"doc": [f"d{i}" for i in range(300)], "vector": X.tolist()})
    table = table.cast({"vector": pl.List(pl.Float32)})
    table[:200].write_parquet(path / "0.parquet", row_group_size=64)
    table[200:].write_parquet(path / "1.parquet")
    return path


def expected(X):
    return gpuclust.KMeans(3, n_init=10, random_state=0).fit(X)


def check_written(path, X):
    written, model = pl.read_parquet(path), expected(X)
    assert written.columns == ["doc", "cluster", "distance"]
    assert written["doc"].to_list() == [f"d{i}" for i in range(300)]
    assert np.array_equal(written["cluster"], model.labels_)
    offsets = X - model.cluster_centers_[model.labels_]
    assert written["distance"].to_numpy() == pytest.approx(np.linalg.norm(offsets, axis=1), 1e-5)


def test_a_folder_of_embeddings(run, folder, X, tmp_path):
    result = run("kmeans", folder, "-k", 3, "-o", tmp_path / "out.parquet")
    assert "Rows used: 300, from 2 files\nColumns used (4 numbers): vector" in result.stdout
    check_written(tmp_path / "out.parquet", X)
    assert "k=3 is recommended" in run("choose-k", folder / "0.parquet", "--ks", "1-5").stdout


@pytest.mark.slow
def test_on_a_cluster(run, folder, X, tmp_path):
    with LocalCluster(n_workers=1, processes=False, **LOOPBACK) as cluster:
        on_it = "-k", 3, "--scheduler", cluster.scheduler_address
        run("kmeans", folder, *on_it, "-o", tmp_path / "out.parquet")
        check_written(tmp_path / "out.parquet", X)
        X[299, 1] = np.inf
        np.save(tmp_path / "x.npy", X)
        message = run("kmeans", tmp_path / "x.npy", *on_it, status=1).stderr
    assert "x.npy contains infinity at row 300, column 2" in message


def test_a_large_table_gives_the_clusters_of_a_small_one(run, X, tmp_path, monkeypatch):
    table = pl.DataFrame(X, schema=list("wxyz")).with_row_index("customer_id")
    table.with_columns(cluster=1).write_parquet(file := tmp_path / "in.parquet")
    np.save(tmp_path / "in.npy", X)
    monkeypatch.setattr(routes, "_MOST_CELLS_IN_MEMORY", 100)
    printed = run("kmeans", file, "-k", 3, "-o", tmp_path / "out.parquet").stdout
    assert "Left out (identifier): customer_id" in printed
    written = pl.read_parquet(tmp_path / "out.parquet")
    assert written.columns == ["customer_id", "cluster", "cluster_2", "distance"]
    assert np.array_equal(written["cluster_2"], expected(X).labels_)
    assert "1 file" in run("kmeans", tmp_path / "in.npy", "-k", 3, "-o", tmp_path / "o.npy").stdout
    assert np.array_equal(np.load(tmp_path / "o.npy"), expected(X).labels_)
    assert "Scaling: z-scores" in run("kmeans", file, "-k", 3, "--scale").stdout


def test_what_a_folder_cannot_do_is_refused(run, folder, tmp_path):
    def refusal(*options, status=1):
        return run("kmeans", folder, "-k", 3, *options, status=status).stderr

    assert "--scale does not apply" in refusal("--scale", status=2)
    assert "must end in one of .parquet, .npy" in refusal("-o", tmp_path / "out.csv")
    assert "would join the input" in refusal("-o", folder / "out.parquet")
    assert "not numbers" in refusal("--columns", "doc")


def test_a_saved_model_labels_a_folder(run, folder, X, tmp_path):
    expected(X).save(tmp_path / "model.json")
    run("assign", tmp_path / "model.json", folder, "-o", tmp_path / "out.parquet")
    check_written(tmp_path / "out.parquet", X)
    expected(X[:, :2]).save(tmp_path / "model.json")
    assert (
        "takes 2 columns, not 4" in run("assign", tmp_path / "model.json", folder, status=1).stderr
    )


def test_a_saved_model_finds_its_columns_in_a_folder(run, X, tmp_path):
    table = pl.DataFrame(X, schema=list("wxyz"))
    (model := expected(table)).save(tmp_path / "model.json")
    (folder := tmp_path / "in").mkdir()
    table.select(*"zyxw", other=1.5).write_parquet(folder / "0.parquet")
    run("assign", tmp_path / "model.json", folder, "-o", tmp_path / "out.npy")
    assert np.array_equal(np.load(tmp_path / "out.npy"), model.labels_)


@pytest.mark.parametrize("gap", [None, np.nan])
def test_a_bad_cell_has_one_place_however_the_file_is_read(run, X, tmp_path, monkeypatch, gap):
    table = pl.DataFrame(X, schema=list("wxyz"))
    expected(table).save(model := tmp_path / "model.json")
    table[6, "y"] = gap
    table.with_row_index("id").write_parquet(file := tmp_path / "in.parquet")
    for cells in (routes._MOST_CELLS_IN_MEMORY, 100):
        monkeypatch.setattr(routes, "_MOST_CELLS_IN_MEMORY", cells)
        for command in (["kmeans", file, "-k", 3], ["assign", model, file]):
            assert "row 7, column 'y'" in run(*command, status=1).stderr.lower()


def test_a_long_vector_is_one_column(run, X, tmp_path, monkeypatch):
    np.save(tmp_path / "in.npy", X[:, 0])
    monkeypatch.setattr(routes, "_MOST_CELLS_IN_MEMORY", 100)
    assert "Columns used (1)" in run("kmeans", tmp_path / "in.npy", "-k", 2).stdout
