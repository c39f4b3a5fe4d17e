"""Every command agrees about a file's columns, and reads lists of them alike."""

import json
import re

import numpy as np
import polars as pl
import pytest

import gpuclust

N = 60
MEASURED = ["消費金額", "Brand 57, 144"]


@pytest.fixture
def members(rng):
    group = np.arange(N) % 2
    return pl.DataFrame(
        {
            "會員編號": rng.integers(10**4, 10**5, N),
            "電話": rng.integers(5 * 10**7, 10**8, N),
            "bestelling": 880_000 + rng.permutation(N),
            "Dt_Customer": 41_000 + 37 * np.arange(N),
            "消費金額": rng.normal(1000 + 8000 * group, 100).round(),
            "Brand 57, 144": rng.normal(10 + 20 * group).round(1),
            "Segment": np.where(group, "Home", "Office"),
            "CLUSTER": np.where(group, "north", "south"),
        }
    )


@pytest.fixture
def file(members, tmp_path):
    members.write_csv(tmp_path / "in.csv")
    return tmp_path / "in.csv"


def columns_used(result):
    return re.search(r"Columns used.*?: (.*)", result.stdout)[1]


def test_the_commands_use_the_same_columns(run, members, file, tmp_path):
    folder = tmp_path / "parts"
    folder.mkdir()
    members[:5].write_parquet(folder / "0.parquet")
    members[5:].write_parquet(folder / "1.parquet")
    model = tmp_path / "model.json"
    gpuclust.KMeans(2, random_state=0).fit(members[MEASURED].to_numpy()).save(model)
    for command in (
        ("kmeans", file, "-k", 2),
        ("kmeans", folder, "-k", 2),
        ("linkage", file, "-k", 2),
        ("choose-k", file, "--ks", "1-3"),
        ("assign", model, file),
        ("assign", model, folder),
    ):
        assert columns_used(run(*command)) == '消費金額, "Brand 57, 144"'
    assert gpuclust.scan(folder).names == MEASURED
    roles = gpuclust.segment(file, k=2).roles
    assert [name for name, (use, _) in roles.items() if use == "feature"] == MEASURED


@pytest.mark.parametrize(
    "lists", [['5,"Brand 57, 144"'], ["消費金額", "Brand 57, 144"], ["5", "5-6"]], ids=str
)
def test_lists_take_quoted_names_and_add_up(run, file, lists):
    options = [word for listed in lists for word in ("--columns", listed)]
    assert columns_used(run("kmeans", file, "-k", 2, *options)) == '消費金額, "Brand 57, 144"'


def test_segments_lists_add_up_and_its_columns_differ_in_more_than_case(run, file, tmp_path):
    out = tmp_path / "out"
    run("segment", file, "-k", 2, "--features", "5", "--features", '"Brand 57, 144"', "-o", out)
    features = json.loads((out / "model.json").read_bytes())["features"]
    assert [feature["column"] for feature in features] == MEASURED
    assert pl.read_csv(out / "segments.csv").columns[6:9] == ["Segment", "CLUSTER", "segment_2"]

    again = tmp_path / "again.csv"
    run("assign", out / "model.json", file, "--previous", out / "segments.csv", "-o", again)
    assert not pl.read_csv(again)["moved"].any()


def test_the_column_of_clusters_differs_in_more_than_case(run, members, file, tmp_path):
    (tmp_path / "parts").mkdir()
    members.write_parquet(tmp_path / "parts" / "0.parquet")
    for source in (file, tmp_path / "parts"):
        run("kmeans", source, "-k", 2, "-o", tmp_path / "out.parquet")
        names = pl.read_parquet(tmp_path / "out.parquet").columns
        assert [name for name in names if "cluster" in name.lower()] == ["CLUSTER", "cluster_2"]
