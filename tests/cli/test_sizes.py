import numpy as np
import polars as pl
import pytest

import gpuclust

VALUES = [0.0, 1, 2, 3, 10, 11]  # in threes, WithinSS is 2 and 38


@pytest.fixture
def table(tmp_path):
    path = tmp_path / "rows.csv"
    pl.DataFrame({"x": VALUES}).write_csv(path)
    return path


@pytest.mark.parametrize(
    ("options", "title"),
    [
        (["--size-max", 3], "sizes up to 3"),
        (["--size-min", 3], "sizes from 3"),
        (["--size-min", 2, "--size-max", 3], "sizes 2 to 3"),
    ],
)
def test_the_report_and_the_labels_keep_the_limits(run, table, tmp_path, options, title):
    result = run("kmeans", table, "-k", 2, *options, "-o", tmp_path / "out.csv")
    assert f"K-means, k=2, {title} (" in result.stdout
    assert "WithinSS   40\n" in result.stdout
    assert pl.read_csv(tmp_path / "out.csv")["cluster"].to_list() == [0, 0, 0, 1, 1, 1]


def test_the_saved_model_has_them_and_assign_gives_the_nearest_centre(run, table, tmp_path):
    model = tmp_path / "model.json"
    run("kmeans", table, "-k", 2, "--size-max", 3, "--save", model)
    loaded = gpuclust.load_model(model)
    assert (loaded.size_min, loaded.size_max, loaded.inertia_) == (None, 3, 40)
    run("assign", model, table, "-o", tmp_path / "labels.npy")
    assert np.load(tmp_path / "labels.npy").tolist() == [0, 0, 0, 0, 1, 1]


def test_in_blocks_the_distance_is_to_the_row_s_own_centre(run, tmp_path):
    (folder := tmp_path / "parts").mkdir()
    for number, part in enumerate([VALUES[:2], VALUES[2:]]):
        pl.DataFrame({"x": part}).write_parquet(folder / f"{number}.parquet")
    result = run("kmeans", folder, "-k", 2, "--size-max", 3, "-o", tmp_path / "out.parquet")
    assert "WithinSS   40\n" in result.stdout
    assert pl.read_parquet(tmp_path / "out.parquet")["distance"].to_list() == [1, 0, 1, 5, 2, 3]


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        (["-k", 2, "--size-max", 2], 1, "hold 4 rows, and there are 6. Raise --size-max to 3"),
        (["-k", 2, "--size-min", 4], 1, "need 8 rows, and there are 6. Lower --size-min to 3"),
        (["-k", 2, "--size-min", 4, "--size-max", 3], 1, "--size-min 4 is above --size-max 3"),
        (["-k", "auto", "--size-max", 3], 2, "need a number for -k"),
    ],
)
def test_refusals_name_the_options(run, table, options, status, message):
    assert message in run("kmeans", table, *options, status=status).stderr
