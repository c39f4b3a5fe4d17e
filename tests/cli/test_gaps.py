"""`gpuclust linkage` under the metrics that allow gaps and categories."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_array_equal

import gpuclust

PEOPLE = """\
id,name,age,region,has_car,joined
1,Ann,23,north,true,2020-01-15
2,Bob,25,,TRUE,2020-02-15
3,Cyd,NA, north ,true,2020-03-01
4,Dee,61,south,false,2023-01-09
5,Eve,58,south,,2023-05-01
6,Fay,64,NA,false,2023-07-01
"""


@pytest.fixture
def people(tmp_path):
    path = tmp_path / "people.csv"
    path.write_text(PEOPLE)
    return path


@pytest.fixture
def numbers(rng):
    X = rng.normal(size=(40, 8)) * 2.0 ** np.arange(8)
    X[rng.random(X.shape) < 0.1] = np.nan
    return X


def written(X, folder):
    path = folder / "rows.csv"
    pl.DataFrame(X, [f"level {letter}" for letter in "abcdefgh"], nan_to_null=True).write_csv(path)
    return path


def cut(X, metric, k):
    return gpuclust.cut_tree(gpuclust.linkage(X, "average", metric), n_clusters=k)[:, 0]


def test_gower_uses_the_categories_and_no_identifier(run, people):
    result = run("linkage", people, "-k", 2, "--metric", "gower")
    lines = [" ".join(line.split()) for line in result.stdout.splitlines()]
    assert "Columns used (3): age, region, has_car" in lines
    assert "Left out (dates): joined" in lines
    assert "Average linkage, k=2 (metric: gower)" in lines
    assert lines[-2:] == ["0 24 north (100%) true (100%)", "1 61 south (67%) false (100%)"]
    assert "NA counts as a category of region" in result.stderr
    table = pl.DataFrame(
        {
            "age": [23, 25, None, 61, 58, 64],
            "region": ["north", None, "north", "south", "south", "NA"],
            "has_car": [True, True, True, False, None, False],
        }
    )
    silhouette = gpuclust.silhouette_score(table, [0, 0, 0, 1, 1, 1], metric="gower")
    assert f"Mean silhouette {silhouette:.3f}" in lines


def test_gower_takes_listed_dates_and_needs_no_numbers(run, people):
    result = run("linkage", people, "-k", 2, "--metric", "gower", "--columns", "joined,has_car")
    assert result.stdout.split()[-8:-4] == ["0", "2020-02-15", "true", "(100%)"]


def test_a_parquet_file_keeps_its_ordered_categories(run, tmp_path):
    sizes = pl.Series(["S", "S", "XL", "XL", "XL", "M"], dtype=pl.Enum(["S", "M", "L", "XL"]))
    pl.DataFrame({"size": sizes}).write_parquet(tmp_path / "sizes.parquet")
    output = tmp_path / "labels.npy"
    run("linkage", tmp_path / "sizes.parquet", "-k", 2, "--metric", "gower", "-o", output)
    assert np.load(output).tolist() == [0, 0, 1, 1, 1, 0]


@pytest.mark.parametrize("metric", ["nan_euclidean", "nan_correlation"])
def test_rows_with_gaps_are_kept_and_scaled(run, numbers, tmp_path, metric):
    output = tmp_path / "labels.npy"
    run("linkage", written(numbers, tmp_path), "-k", 4, "--metric", metric, "--scale", "-o", output)
    scores = (numbers - np.nanmean(numbers, axis=0)) / np.nanstd(numbers, axis=0, ddof=1)
    assert_array_equal(np.load(output), cut(scores, metric, 4))


def test_rows_that_are_half_gaps_can_be_skipped(run, numbers, tmp_path):
    numbers[3] = [1, 2, 3, 4, *[np.nan] * 4]
    numbers[7] = numbers[3, ::-1]
    output = tmp_path / "labels.npy"
    command = ["linkage", written(numbers, tmp_path), "-k", 2, "--metric", "nan_euclidean"]
    assert "Pass --skip-incomplete" in run(*command, status=1).stderr
    run(*command, "--skip-incomplete", "-o", output)
    assert_array_equal(np.load(output) < 0, np.isnan(numbers).sum(axis=1) >= 4)


@pytest.mark.parametrize(
    ("rows", "metric", "message"),
    [
        ("1.5,2\n3.5,\n,4\n", "nan_euclidean", "Row 3 and row 4 have no column in common"),
        ("1.5,2\n3.5,\n7,4\n2,oops\n", "nan_euclidean", "Row 5, column 'b' holds 'oops'"),
        ("1.5,2\n3.5,\n7,4\n2,oops\n", "gower", "Row 5, column 'b' holds 'oops'"),
        ("1.5,2\n3.5,\n7,4\n", "cityblock", "nan_euclidean, nan_correlation and gower allow gaps"),
    ],
)
def test_errors_name_the_rows_of_the_file(run, tmp_path, rows, metric, message):
    path = tmp_path / "rows.csv"
    path.write_text("a,b\n" + rows)
    assert message in run("linkage", path, "-k", 2, "--metric", metric, status=1).stderr


@pytest.mark.parametrize("metric", ["gower", "nan_correlation"])
def test_pictures(run, people, numbers, tmp_path, metric):
    file = people if metric == "gower" else written(numbers, tmp_path)
    plot, heatmap = tmp_path / "plot.svg", tmp_path / "map.svg"
    run("linkage", file, "-k", 2, "--metric", metric, "--plot", plot, "--heatmap", heatmap)
    assert "Mean silhouette" in plot.read_text()
    assert "<image" in heatmap.read_text()


def test_k_is_chosen_for_a_mixed_table(run, rng, tmp_path):
    group = np.arange(90) % 3
    table = {"spend": 10 * group + rng.normal(size=90), "town": np.array(list("abc"))[group]}
    pl.DataFrame(table).write_csv(tmp_path / "rows.csv")
    result = run("linkage", tmp_path / "rows.csv", "-k", "auto", "--metric", "gower")
    assert "Average linkage, k=3 (metric: gower)" in result.stdout
