import csv

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from gpuclust.tables.read import read_table
from gpuclust.tables.write import check_output, write_labels

LABELS, USED = np.array([1, 0]), np.array([True, False, True])


@pytest.mark.parametrize(
    ("text", "name", "expected"),
    [
        (
            'id,x,x \n001,1.50,"a,b"\n002,,NA\n003,-3,\n',
            "out.csv",
            'id,x,x ,cluster\n001,1.50,"a,b",1\n002,,NA,\n003,-3,,0\n',
        ),
        (";x\na;1,5\nb;\nc;2\n", "OUT.CSV", ";x;cluster\na;1,5;1\nb;;\nc;2;0\n"),
        ("x\n1\nNA\n3\n", "out.tsv", "x\tcluster\n1\t1\nNA\t\n3\t0\n"),
        ("1 2\n3 ?\n5 6\n", "out.csv", "column_1,column_2,cluster\n1,2,1\n3,?,\n5,6,0\n"),
        ("cluster\n1\n2\n3\n", "out.csv", "cluster,cluster_2\n1,1\n2,\n3,0\n"),
        ("年龄\n1\n2\n3\n", "out.csv", "\ufeff年龄,cluster\n1,1\n2,\n3,0\n"),
    ],
)
def test_text_output_is_the_input_as_typed_plus_clusters(table_of, tmp_path, text, name, expected):
    write_labels(tmp_path / name, table_of(text), LABELS, USED)
    assert (tmp_path / name).read_bytes().decode() == expected


def test_formulas_stay_text_and_signed_numbers_stay_numbers(table_of, tmp_path):
    table = table_of("=name,x,y\n=1+1,-5,@SUM(A1)\n +A1,+1.5e3,-\n-2+3,-$4,a=b\n")
    write_labels(tmp_path / "out.csv", table, LABELS, USED)
    assert list(csv.reader((tmp_path / "out.csv").read_text().splitlines())) == [
        ["'=name", "x", "y", "cluster"],
        ["'=1+1", "-5", "'@SUM(A1)", "1"],
        ["' +A1", "+1.5e3", "-", ""],
        ["'-2+3", "-$4", "a=b", "0"],
    ]
    assert table.cells[0, 0] == "=1+1"


def test_parquet_keeps_types_and_categories_are_guarded_in_csv(tmp_path):
    frame = pl.DataFrame(
        {"kind": pl.Series(["=a", "b", "b"], dtype=pl.Categorical), "x": [1, 2, 3]}
    )
    frame.write_parquet(tmp_path / "in.parquet")
    table = read_table(tmp_path / "in.parquet")
    write_labels(tmp_path / "out.parquet", table, LABELS, USED)
    expected = frame.with_columns(cluster=pl.Series([1, None, 0]))
    assert pl.read_parquet(tmp_path / "out.parquet").equals(expected)
    write_labels(tmp_path / "out.csv", table, LABELS, USED)
    assert (tmp_path / "out.csv").read_text().splitlines()[1] == "'=a,1,1"


def test_an_array_gets_labels_alone(tmp_path):
    np.save(tmp_path / "in.npy", np.zeros((3, 2)))
    table = read_table(tmp_path / "in.npy")
    write_labels(tmp_path / "out.npy", table, LABELS, USED)
    assert_array_equal(np.load(tmp_path / "out.npy"), [1, -1, 0])
    write_labels(tmp_path / "out.csv", table, LABELS, USED)
    assert (tmp_path / "out.csv").read_text() == "cluster\n1\n\n0\n"


def test_a_failed_write_leaves_the_earlier_file_and_nothing_else(tmp_path):
    pl.DataFrame({"lists": [[1], [2], [3]]}).write_parquet(tmp_path / "in.parquet")
    (tmp_path / "out.csv").write_text("earlier")
    with pytest.raises(ValueError, match=r"Cannot write out\.csv"):
        write_labels(tmp_path / "out.csv", read_table(tmp_path / "in.parquet"), LABELS, USED)
    assert (tmp_path / "out.csv").read_text() == "earlier"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.parquet", "out.csv"]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("folder/../in.csv", "is the input file"),
        ("link.csv", "is the input file"),
        ("out.pdf", "must end in"),
        ("absent/out.csv", "does not exist"),
    ],
)
def test_a_bad_output_is_refused(tmp_path, name, message):
    (tmp_path / "folder").mkdir()
    (tmp_path / "in.csv").touch()
    (tmp_path / "link.csv").hardlink_to(tmp_path / "in.csv")
    with pytest.raises(ValueError, match=message):
        check_output(tmp_path / name, tmp_path / "in.csv")
