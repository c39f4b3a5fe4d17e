"""The printed centres, `--save`, and the names on a dendrogram's leaves."""

import json
import re

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist

import gpuclust
from gpuclust.models.scaling import Scaling


def people(rng, n=90):
    """Age decides the groups, but income has the larger numbers."""
    age = rng.normal(25 + 20 * (np.arange(n) % 3), 2)
    names = [f"P{number:03}" for number in range(n)]
    return pl.DataFrame({"name": names, "age": age, "收入": rng.normal(6e4, 9e3, n), "fee": 0.1})


def printed_centres(output):
    """The figures under each heading, from all the blocks."""
    blocks = output.split("Centres, in the file's units")[1].split("\n", 1)[1].split("\n\n")
    centres = {}
    for block in (block for block in blocks if block.startswith("Cluster")):
        for name, *cells in zip(*map(str.split, block.splitlines()), strict=True):
            centres[name] = [float(cell.replace(",", "")) for cell in cells]
    del centres["Cluster"]
    return centres


@pytest.mark.parametrize("command", ["kmeans", "linkage"])
@pytest.mark.parametrize("scale", [[], ["--scale"]])
def test_the_centres_are_the_means_in_the_files_units(run, rng, tmp_path, command, scale):
    people(rng).write_csv(tmp_path / "in.csv")
    result = run(command, tmp_path / "in.csv", "-k", 3, *scale, "-o", tmp_path / "out.csv")
    means = pl.read_csv(tmp_path / "out.csv").drop("name").group_by("cluster").mean()
    centres = printed_centres(result.stdout)
    assert list(centres) == ["age", "收入", "fee"]
    for name, figures in centres.items():
        assert_allclose(figures, means.sort("cluster")[name], rtol=1e-6)


@pytest.mark.parametrize(("width", "shown"), [(30, 30), (101, 6)])
def test_wide_centres_keep_within_the_line(run, rng, tmp_path, width, shown):
    np.save(tmp_path / "in.npy", rng.normal(size=(20, width)))
    printed = run("kmeans", tmp_path / "in.npy", "-k", 2).stdout
    assert len(printed_centres(printed)) == shown
    assert max(map(len, printed.splitlines())) <= 100


@pytest.mark.parametrize("k", [3, "auto"])
@pytest.mark.parametrize("dtype", [pl.Float32, pl.Float64])
def test_assign_repeats_the_fit_from_a_file_and_from_a_folder(run, rng, tmp_path, k, dtype):
    table = people(rng).cast({pl.Float64: dtype})
    file, model, folder = tmp_path / "in.parquet", tmp_path / "model.json", tmp_path / "parts"
    table.write_parquet(file)
    folder.mkdir()
    for number, part in enumerate(table.select(reversed(table.columns)).iter_slices(40)):
        part.write_parquet(folder / f"{number}.parquet")
    run("kmeans", file, "-k", k, "--scale", "--save", model, "-o", tmp_path / "fit.npy")
    for source in (file, folder):
        run("assign", model, source, "-o", tmp_path / "again.npy")
        assert_array_equal(np.load(tmp_path / "again.npy"), np.load(tmp_path / "fit.npy"))


def test_new_rows_are_scaled_as_the_old_were(run, rng, tmp_path, engine):
    old = people(rng)
    new = people(rng, 30).with_columns(pl.col("age") / 2 + 20, fee=1e12)
    old.write_csv(tmp_path / "old.csv")
    new.write_csv(tmp_path / "new.csv")
    model, labelled = tmp_path / "model.json", tmp_path / "out.csv"
    run("kmeans", tmp_path / "old.csv", "-k", 3, "--scale", "--save", model, "-o", labelled)
    run("assign", model, tmp_path / "new.csv", "-o", tmp_path / "new.npy")

    X = old["age", "收入"].to_numpy()
    labels = pl.read_csv(labelled)["cluster"].to_numpy()
    means = [X[labels == label].mean(axis=0) for label in range(3)]
    distances = cdist(new["age", "收入"], means, "seuclidean", V=X.var(axis=0, ddof=1))
    assert_array_equal(np.load(tmp_path / "new.npy"), distances.argmin(axis=1))

    gpuclust.load_model(model).save(tmp_path / "copy.json")
    loaded = gpuclust.load_model(tmp_path / "copy.json")
    rows = new.drop("name")
    assert_array_equal(loaded.predict(rows), distances.argmin(axis=1))
    assert_allclose(loaded.transform(rows), distances)
    assert_allclose(loaded.distances(rows), distances.min(axis=1))
    assert_allclose(loaded.score(rows), -np.sum(distances.min(axis=1) ** 2))
    assert not hasattr(loaded.fit(rows), "scaling_")


def test_a_scaled_model_labels_dask_arrays(run, rng, tmp_path):
    dask_array = pytest.importorskip("dask.array")
    X = (rng.normal(size=(60, 2)) * [1, 1000]).astype("float32")
    np.save(tmp_path / "in.npy", X)
    model, labels = tmp_path / "model.json", tmp_path / "out.npy"
    run("kmeans", tmp_path / "in.npy", "-k", 3, "--scale", "--save", model, "-o", labels)
    lazy = gpuclust.load_model(model).predict(dask_array.from_array(X, chunks=(25, 2)))
    assert_array_equal(lazy.compute(), np.load(labels))


def test_a_scaled_model_refuses_what_it_cannot_scale(run, rng, tmp_path):
    X = rng.normal(size=(20, 2))
    np.save(tmp_path / "in.npy", X)
    model = tmp_path / "model.json"
    run("kmeans", tmp_path / "in.npy", "-k", 2, "--scale", "--save", model)
    with pytest.raises(ValueError, match="must be dense"):
        gpuclust.load_model(model).predict(sparse.csr_array(X))
    X[7, 1] = np.nan
    with pytest.raises(ValueError, match="row 7"):
        gpuclust.load_model(model).predict(X)
    fields = json.loads(model.read_text())
    fields["scaling"]["means"].pop()
    model.write_text(json.dumps(fields))
    assert "2 means" in run("assign", model, tmp_path / "in.npy", status=1).stderr


@pytest.mark.parametrize(("scale", "version"), [([], 1), (["--scale"], 2)])
def test_only_scaling_needs_the_second_format(run, six_rows, tmp_path, scale, version):
    run("kmeans", six_rows, "-k", 2, *scale, "--save", tmp_path / "model.json")
    fields = json.loads((tmp_path / "model.json").read_text())
    assert (fields["version"], "scaling" in fields) == (version, bool(scale))
    assert fields["columns"] == ["x"]


def test_a_folders_model_is_saved_and_its_centres_printed(run, rng, tmp_path):
    (tmp_path / "parts").mkdir()
    people(rng).write_parquet(tmp_path / "parts" / "0.parquet")
    printed = run("kmeans", tmp_path / "parts", "-k", 2, "--save", tmp_path / "model.json").stdout
    loaded = gpuclust.load_model(tmp_path / "model.json")
    centres = printed_centres(printed)
    assert list(centres) == loaded.feature_names_in_.tolist() == ["age", "收入", "fee"]
    assert_allclose(list(centres.values()), loaded.cluster_centers_.T, rtol=1e-6)


def test_a_model_has_no_empty_cluster(run, tmp_path):
    file, model = tmp_path / "in.csv", tmp_path / "model.json"
    file.write_text("x\n5\n5\n9\n9\n9\n")
    run("kmeans", file, "-k", 4, "--save", model, "-o", tmp_path / "fit.npy")
    centres = gpuclust.load_model(model).cluster_centers_
    assert len(centres) == 2
    assert centres[np.load(tmp_path / "fit.npy"), 0].tolist() == [5, 5, 9, 9, 9]


def test_a_model_that_cannot_be_saved_is_refused_before_the_fit(run, six_rows, tmp_path):
    result = run("kmeans", six_rows, "-k", 2, "--save", six_rows, status=1)
    assert ".json" in result.stderr
    assert not result.stdout
    result = run("choose-k", six_rows, "--method", "ward", "--save", tmp_path / "m.json", status=2)
    assert "--save is for K-means" in result.stderr


def test_z_scores_use_n_minus_one_and_zero_a_constant_column():
    def standardized(X):
        return Scaling.of(X).z_scores(X)

    X = np.array([[1, 0.1, 1e200, 1.7e9], [2, 0.1, 2e200, 1.7e9 + 1], [3, 0.1, 3e200, 1.7e9 + 2]])
    before = X.copy()
    assert_allclose(standardized(X), np.outer([-1, 0, 1], [1, 0, 1, 1]), atol=1e-15)
    assert_array_equal(standardized(X)[:, 1], 0)
    assert_array_equal(X, before)
    assert_array_equal(standardized(X[:1]), 0)
    assert standardized(X[:, :2].astype("f4")).dtype == "f4"


def texts_in(picture):
    """Matplotlib writes each text of an SVG file as a comment or as an element."""
    return set(re.findall(r"(?:<!-- |>)([^<>\n]+?)(?: -->|</text>)", picture.read_text()))


@pytest.mark.parametrize("n", [12, 200])
def test_the_leaves_carry_the_identifiers_of_the_used_rows(run, rng, tmp_path, n):
    table = people(rng, n).drop("收入").with_row_index("")
    table[3, "age"] = None
    table[5, "name"] = None
    table.write_csv(tmp_path / "in.csv")
    picture = tmp_path / "tree.svg"
    run("linkage", tmp_path / "in.csv", "-k", 3, "--skip-incomplete", "--plot", picture)
    leaves = {text for text in texts_in(picture) if re.fullmatch(r"P\d+|row \d+", text)}
    assert leaves == set(table.drop_nulls()["name"]) | {"row 7"}


def test_the_identifier_can_be_given(run, tmp_path):
    (tmp_path / "in.csv").write_text("id,year,x\n1,1997,0\n2,2003,1\n3,1984,9\n")
    picture = tmp_path / "tree.svg"
    result = run("linkage", tmp_path / "in.csv", "-k", 1, "--id", "year", "--plot", picture)
    assert "Columns used (1): x" in result.stdout
    assert {"1997", "2003", "1984"} <= texts_in(picture)
