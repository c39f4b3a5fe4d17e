from datetime import date, datetime, time, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import gpuclust

FRAMES = {"polars": pl.DataFrame, "pandas": pd.DataFrame, "arrow": pa.table}
CALLS = gpuclust.KMeans(2).fit, gpuclust.linkage, gpuclust.pdist, gpuclust.choose_k


@pytest.mark.parametrize("cell", [date(2024, 1, 2), datetime(2024, 1, 2), time(3), timedelta(1)])
def test_dates_get_one_error_in_any_frame(cell):
    messages = set()
    for frame in FRAMES.values():
        for call in CALLS:
            with pytest.raises(ValueError, match=r"dates or durations.*'when'") as refusal:
                call(frame({"x": [1.0, 2.0, 4.0], "when": [cell] * 3}))
            messages.add(str(refusal.value).partition(" The metric gower")[0])
    assert len(messages) == 1


@pytest.mark.parametrize("kind", [*FRAMES, "polars array", "polars series"])
def test_a_list_column_holds_the_rows(rng, kind):
    X = rng.normal(size=(40, 3)).astype("float32")
    columns = {"id": range(40), "when": [date(2024, 1, 2)] * 40}
    if kind == "polars array":
        frame = pl.DataFrame(columns | {"vector": X})
    elif kind.startswith("polars"):
        frame = pl.DataFrame(columns | {"vector": pl.Series(X.tolist(), dtype=pl.List(pl.Float32))})
    else:
        frame = FRAMES[kind](columns | {"vector": list(X)})
    if kind == "polars series":
        frame = frame["vector"]
    model, expected = (gpuclust.KMeans(3, init=X[:3]).fit(rows) for rows in (frame, X))
    assert model.cluster_centers_.dtype == np.float32
    assert np.array_equal(model.cluster_centers_, expected.cluster_centers_)
    assert np.array_equal(model.predict(frame), expected.predict(X))
    assert np.array_equal(gpuclust.linkage(frame), gpuclust.linkage(X))
    assert gpuclust.AgglomerativeClustering().fit(frame).n_features_in_ == 3


@pytest.mark.parametrize("kind", FRAMES)
@pytest.mark.parametrize(
    ("cell", "cause"),
    [([1.0], "1 numbers at row 2"), (None, "0 numbers at row 2"), ([1.0, None], "NaN at row 2")],
)
def test_lists_must_be_whole(kind, cell, cause):
    with pytest.raises(ValueError, match=cause):
        gpuclust.KMeans(2).fit(FRAMES[kind]({"v": [[1.0, 2.0], [3.0, 4.0], cell]}))


def test_two_list_columns_are_refused():
    with pytest.raises(ValueError, match="several list columns"):
        gpuclust.pdist(pl.DataFrame({"a": [[1], [2]], "b": [[1], [2]]}))


def test_a_lazy_frame_is_named():
    with pytest.raises(ValueError, match=r"is a LazyFrame. Pass its `collect\(\)`"):
        gpuclust.pdist(pl.LazyFrame({"a": [1, 2]}))
