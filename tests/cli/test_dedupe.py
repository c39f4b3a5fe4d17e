import numpy as np
import polars as pl
import pytest

from gpuclust.cli import routes

VECTORS = np.array([[1, 0], [0, 2], [5, 0.1], [0, 1], [1, 1]], "float32")
FIRST = [0, 1, 0, 1, 4]
BY_ANGLE = "--radius", 0.05, "--metric", "cosine"


@pytest.fixture
def folder(tmp_path):
    (path := tmp_path / "embeddings").mkdir()
    table = pl.DataFrame({"text": list("abcde"), "vector": VECTORS.tolist(), "kept": range(5)})
    table[:3].write_parquet(path / "0.parquet", row_group_size=2)
    table[3:].write_parquet(path / "1.parquet")
    return path


def test_a_list_column_is_marked_beside_the_other_columns(run, folder, tmp_path):
    printed = run("dedupe", folder, *BY_ANGLE, "-o", tmp_path / "out.parquet").stdout
    assert "Kept        3\nDuplicates  2 (40.0%)" in printed
    assert pl.read_parquet(tmp_path / "out.parquet").to_dict(as_series=False) == {
        "text": list("abcde"),
        "kept": list(range(5)),
        "kept_2": [True, True, False, False, True],
        "kept_row": FIRST,
    }


def test_dropping_keeps_every_column(run, folder, tmp_path):
    run("dedupe", folder, *BY_ANGLE, "--drop", "-o", tmp_path / "out.parquet")
    assert pl.read_parquet(tmp_path / "out.parquet").equals(pl.read_parquet(folder)[[0, 1, 4]])


@pytest.mark.parametrize("in_blocks", [False, True])
def test_an_array(run, tmp_path, monkeypatch, in_blocks):
    if in_blocks:
        monkeypatch.setattr(routes, "_MOST_CELLS_IN_MEMORY", 1)
    np.save(file := tmp_path / "rows.npy", VECTORS)
    run("dedupe", file, *BY_ANGLE, "-o", tmp_path / "first.npy")
    assert np.load(tmp_path / "first.npy").tolist() == FIRST
    run("dedupe", file, *BY_ANGLE, "--drop", "-o", tmp_path / "kept.npy")
    assert np.array_equal(np.load(tmp_path / "kept.npy"), VECTORS[[0, 1, 4]])
    run("dedupe", file, *BY_ANGLE, "--drop", "-o", tmp_path / "kept.parquet")
    written = pl.read_parquet(tmp_path / "kept.parquet")
    assert np.array_equal(np.reshape(written.rows(), (3, 2)), VECTORS[[0, 1, 4]])


def test_a_table_with_a_row_that_cannot_be_compared(run, tmp_path):
    (file := tmp_path / "rows.csv").write_text("name,x\na,\nb,0.50\nc,7.25\nd,0.75\n")
    output = tmp_path / "out.csv"
    assert "--skip-incomplete" in run("dedupe", file, "--radius", 1, status=1).stderr
    run("dedupe", file, "--radius", 1, "--skip-incomplete", "-o", output)
    assert output.read_text().splitlines() == [
        "name,x,kept,kept_row",
        "a,,true,",
        "b,0.50,true,1",
        "c,7.25,true,2",
        "d,0.75,false,1",
    ]
    run("dedupe", file, "--radius", 1, "--skip-incomplete", "--drop", "-o", output)
    assert output.read_text().splitlines() == ["name,x", "a,", "b,0.50", "c,7.25"]


def test_mistakes_are_named_and_nothing_is_written(run, folder, tmp_path):
    output = tmp_path / "out.parquet"

    def error(file, *options, status=1):
        return run("dedupe", file, *options, status=status).stderr

    assert "--radius" in error(folder, "--radius", -1, status=2)
    assert "--drop needs -o" in error(folder, *BY_ANGLE, "--drop", status=2)
    assert "--metric must be one of" in error(folder, "--radius", 1, "--metric", "angle")
    assert "would join the input" in error(folder, *BY_ANGLE, "-o", folder / "out.parquet")
    file = tmp_path / "bad.parquet"
    pl.DataFrame({"vector": [[1.0, 0.0], [0.0, 0.0]]}).write_parquet(file)
    assert "Row 2 is all zeros" in error(file, *BY_ANGLE, "-o", output)
    pl.DataFrame({"vector": [[1.0, 0.0], [np.nan, 0.0]]}).write_parquet(file)
    assert "bad.parquet contains NaN at row 2, column 1" in error(file, *BY_ANGLE, "-o", output)
    assert not output.exists()
