"""Parquet folders as data pipelines write them."""

import os
from datetime import date
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import gpuclust
from gpuclust.tables.read import read_table

posix = pytest.mark.skipif(os.name != "posix", reason="needs links")


def write_part(path, **columns):
    """Two rows of the measurement x, and these columns."""
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table({**columns, "x": [0.5, 7.25]}), path)


def written(source, tmp_path, columns=None):
    rows = gpuclust.scan(source, columns)
    rows.write(tmp_path / "out.parquet", {"cluster": np.zeros(len(rows), int)})
    return pq.read_table(tmp_path / "out.parquet").drop_columns("cluster").to_pydict()


def categories(*values):
    return pa.DictionaryArray.from_arrays(pa.array([0, len(values) - 1], "int8"), list(values))


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ([7, 8], ["00007", "x"], ["7", "8", "00007", "x"]),
        ([2**62 + 1, 8], [3.0, None], [2**62 + 1, 8, 3, None]),
        ([1, 2], [0.5, 3.0], [1, 2, 0.5, 3]),
        ([1, 2], pa.array([2**63 + 1, 3], "uint64"), [1, 2, 2**63 + 1, 3]),
        (pa.array([1, 2], "int8"), [2**40, 3], [1, 2, 2**40, 3]),
        ([Decimal(1), Decimal(2)], [Decimal(10**30 + 1), None], [1, 2, 10**30 + 1, None]),
        (pa.nulls(2), ["a", "b"], [None, None, "a", "b"]),
        (pa.nulls(2, "float64"), ["a", "b"], [None, None, "a", "b"]),
        (None, ["a", "b"], [None, None, "a", "b"]),
        (categories("a", "b"), pa.array(["c", "d"], pa.large_string()), list("abcd")),
        (categories("a", "b"), pa.array(pd.Categorical(["c", "d"])), list("abcd")),
        ([[], []], [["a"], []], [[], [], ["a"], []]),
    ],
)
def test_ids_reach_the_output_unchanged(tmp_path, first, second, expected, order):
    for name, ids in zip("ab"[::order], (first, second), strict=True):
        write_part(tmp_path / "in" / f"{name}.parquet", **({} if ids is None else {"id": ids}))
    found = written(tmp_path / "in", tmp_path, "x")["id"]
    assert found == (expected if order == 1 else expected[2:] + expected[:2])


def test_categories_outgrow_the_index_of_the_first_file(tmp_path):
    (folder := tmp_path / "in").mkdir()
    shops = [f"shop {number}" for number in range(400)]
    for number, some in enumerate([shops[:3], shops[3:100], shops[100:]]):
        part = pd.DataFrame({"shop": pd.Categorical(some), "x": np.sqrt(range(len(some)))})
        part.to_parquet(folder / f"{number}.parquet")
    assert written(folder, tmp_path) == {"shop": shops}
    assert pd.read_parquet(tmp_path / "out.parquet")["shop"].tolist() == shops


@pytest.mark.parametrize(
    ("first", "second"), [([2**62 + 1, 1], [0.5, 1]), ([1, 2], [date(2024, 1, 1)] * 2)]
)
def test_types_that_would_lose_values_are_refused_before_the_fit(tmp_path, first, second):
    write_part(tmp_path / "a.parquet", id=first)
    write_part(tmp_path / "b.parquet", id=second)
    with pytest.raises(ValueError, match=r"'id' holds .*b\.parquet and int64 in .*a\.parquet"):
        gpuclust.scan(tmp_path, "x").kept("out.parquet", None, [])


def test_columns_are_judged_as_in_one_file(rng, tmp_path):
    table = pd.DataFrame({"n": range(300), "visits": rng.integers(9, size=300), "x": 0.5})
    table.loc[:4, "visits"] = range(5)
    table.to_parquet(tmp_path / "whole.parquet")
    (folder := tmp_path / "in").mkdir()
    table[:5].to_parquet(folder / "0.parquet")
    table[:0][["n"]].to_parquet(folder / "1.parquet")
    table[5:].assign(added=rng.random(295)).to_parquet(folder / "2.parquet")
    whole, parts = gpuclust.scan(tmp_path / "whole.parquet"), gpuclust.scan(folder)
    assert parts.names == whole.names == ["visits", "x"]
    assert parts.left_out == whole.left_out | {"added": "not in every file"}
    assert list(written(folder, tmp_path)) == ["n", "added"]


def test_a_model_reads_its_own_columns_from_a_path(rng, tmp_path):
    pd.DataFrame(rng.random((30, 2)), columns=["a", "b"]).to_parquet(tmp_path / "old.parquet")
    new = pd.DataFrame({"a": range(30), "b": rng.random(30)})  # `a` looks like row numbers
    new.to_parquet(tmp_path / "new.parquet")
    model = gpuclust.KMeans(2).fit(tmp_path / "old.parquet")
    assert np.array_equal(model.predict(tmp_path / "new.parquet"), model.predict(new))
    batches = gpuclust.MiniBatchKMeans(2).partial_fit(tmp_path / "old.parquet")
    assert batches.partial_fit(tmp_path / "new.parquet").feature_names_in_.tolist() == ["a", "b"]


def test_partition_keys_are_columns(tmp_path):
    folder = tmp_path / "run=1"
    write_part(folder / "year=2024/zip=00123/_day=a%2Fb/000000_0")
    write_part(folder / "year=999/zip=7/_day=__HIVE_DEFAULT_PARTITION__/part.parquet")
    (folder / "README").write_text("Not Parquet")
    keys = {
        "year": [999, 999, 2024, 2024],
        "zip": ["7", "7", "00123", "00123"],
        "_day": [None, None, "a/b", "a/b"],
    }
    assert gpuclust.scan(folder).left_out == dict.fromkeys(keys, "partition key")
    assert written(folder, tmp_path) == keys
    assert written(gpuclust.scan(folder).files, tmp_path) == keys
    chosen = gpuclust.scan(folder, ["year", "x"])
    assert chosen.to_dask().compute()[::3].tolist() == [[999, 0.5], [2024, 7.25]]


def test_a_key_that_the_files_hold_too_is_one_column(tmp_path):
    write_part(tmp_path / "in/shop=1/a.parquet", shop=["1", "1"])
    assert written(tmp_path / "in", tmp_path) == {"shop": ["1", "1"]}


@posix
def test_links_are_followed_or_refused(tmp_path):
    write_part((folder := tmp_path / "in") / "year=1/a.parquet")
    write_part(tmp_path / "archive/a.parquet")
    (folder / "year=2").symlink_to(tmp_path / "archive")
    assert written(folder, tmp_path) == {"year": [1, 1, 2, 2]}
    causes = {"absent": "does not exist", "z": "does not exist", ".": "once", "year=1": "once"}
    for target, cause in causes.items():
        (folder / "z").symlink_to(target)
        with pytest.raises(ValueError, match=cause):
            gpuclust.scan(folder)
        (folder / "z").unlink()


def test_a_table_with_a_log_is_refused(tmp_path):
    write_part(tmp_path / "a.parquet")
    (tmp_path / "_delta_log").mkdir()
    with pytest.raises(ValueError, match="Delta Lake"):
        gpuclust.scan(tmp_path)
    assert len(gpuclust.scan([tmp_path / "a.parquet"])) == 2


def test_a_page_that_fails_its_checksum_is_an_error(rng, tmp_path):
    x = rng.random(100)
    options = {"compression": None, "use_dictionary": False, "write_statistics": False}
    path = tmp_path / "a.parquet"
    pq.write_table(pa.table({"x": x}), path, write_page_checksum=True, **options)
    path.write_bytes(path.read_bytes().replace(x[50].tobytes(), x[51].tobytes()))
    for read in gpuclust.KMeans(2).fit, read_table:
        with pytest.raises(ValueError, match=r"a\.parquet is damaged.*checksum"):
            read(path)


def test_an_index_that_pandas_saved_as_a_range_reaches_the_output(tmp_path):
    path = tmp_path / "in.parquet"
    frame = pd.DataFrame({"x": [0.5, 7.25, 3]}, pd.RangeIndex(101, 107, 2, name="user"))
    frame.to_parquet(path, row_group_size=2)
    assert written(path, tmp_path) == {"user": [101, 103, 105]}
    table = read_table(path)
    assert (table.index, table.cells["user"].to_list()) == (("user",), [101, 103, 105])

    pq.write_table(pq.read_table(path).slice(1), path)  # the range no longer fits the rows
    assert read_table(path).cells.columns == ["x"]


def test_an_index_that_another_program_dropped(tmp_path):
    frame = pd.DataFrame({"x": [0.5, 7.25, 3]}, [9, 2, 4])
    pq.write_table(pa.Table.from_pandas(frame).select(["x"]), tmp_path / "in.parquet")
    assert read_table(tmp_path / "in.parquet").cells.columns == ["x"]
