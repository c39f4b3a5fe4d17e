import numpy as np
import polars as pl
import pytest

import gpuclust
from gpuclust.segmentation.options import Options, ReadOptions
from gpuclust.segmentation.reading.reader import ColumnReader
from gpuclust.segmentation.roles.assign_roles import assign_roles
from gpuclust.tables.frames import table_of_frame
from tests.segmentation.samples import customers

N = 300
RANDOM = np.random.default_rng(1)


def roles_of(frame, **options):
    roles = assign_roles(ColumnReader(table_of_frame(frame), ReadOptions()), Options(**options))
    return {role.name: role.use for role in roles.all}


@pytest.mark.parametrize(
    ("name", "cells", "use"),
    [
        ("balance", RANDOM.choice(10**6, N, replace=False), "feature"),
        ("Account No", RANDOM.choice(10**6, N), "identifier"),
        ("ref", RANDOM.permutation(N) + 5000, "identifier"),
        ("ref", [f"{j:05}" for j in RANDOM.integers(9999, size=N)], "identifier"),
        ("mail", [f"user{j}@example.invalid" for j in range(N)], "identifier"),
        ("客户编号", RANDOM.choice(10**6, N), "identifier"),
        ("Channel", RANDOM.integers(1, 9, N), "descriptive"),
        ("opted", RANDOM.integers(2, size=N), "descriptive"),
        ("month", RANDOM.integers(1, 13, N), "descriptive"),
        ("since", 20200100 + RANDOM.integers(1, 29, N), "descriptive"),
        ("joined on", RANDOM.integers(43_000, 45_000, N), "descriptive"),
        ("spend to date", RANDOM.integers(43_000, 45_000, N), "feature"),
        ("pdays", np.where(np.arange(N) % 5, -1, np.arange(N)), "descriptive"),
        ("Exited", RANDOM.integers(2, size=N), "outcome"),
        ("fee", [3.5] * N, "unusable"),
        ("blank", pl.Series([None] * N, dtype=pl.String), "unusable"),
        ("nothing", [None] * N, "unusable"),
        ("town", [f"town {j % 80}" for j in range(N)], "unusable"),
        ("lists", [[1]] * N, "unusable"),
        ("start", ["01/02/2024", "03/04/2024"] * (N // 2), "unusable"),
        ("cluster", RANDOM.integers(6, size=N), "unusable"),
        ("Segment", RANDOM.choice(["Home", "Office"], N), "descriptive"),
    ],
)
def test_a_column_gets_its_role(name, cells, use):
    assert roles_of(customers().with_columns(pl.Series(name, cells)))[name] == use


def test_options_override_the_defaults(result):
    assert {name: use for name, (use, _) in result.roles.items()} == {
        "id": "identifier",
        **dict.fromkeys(["age", "spend", "visits"], "feature"),
        **dict.fromkeys(["region", "joined"], "descriptive"),
        "churn": "outcome",
    }
    roles = roles_of(customers(), features="AGE,region,joined", outcome=["spend"], ignore="7")
    assert list(roles.values()) == [
        *("identifier", "feature", "outcome", "descriptive", "feature", "feature", "unusable")
    ]


def test_categories_are_features_when_numbers_are_scarce():
    roles = roles_of(customers().select("region", "churn"))
    assert roles == {"region": "feature", "churn": "outcome"}


def test_numbers_that_may_be_dates_get_a_note_unless_their_role_is_given():
    table = table_of_frame(customers().with_columns(alta=45_292 + np.arange(N) % 31))
    for options, noted in (({}, 1), ({"describe": "alta"}, 0), ({"features": "alta"}, 0)):
        reader = ColumnReader(table, ReadOptions())
        assign_roles(reader, Options(**options))
        assert sum("dates 2024-01-01 to 2024-01-31" in note for note in reader.notes) == noted


def test_an_earlier_output_segments_as_its_input_did(result):
    assert np.array_equal(gpuclust.segment(result.table).labels, result.labels)


def wide(columns, cells):
    return pl.DataFrame({f"c{j}": cells for j in range(columns)})


@pytest.mark.parametrize(
    ("table", "options", "cause"),
    [
        (customers(), {"features": "age", "outcome": "age"}, "both `features` and `outcome`"),
        (customers(), {"features": "spnd"}, "Did you mean 'spend'"),
        (customers(), {"features": "id", "categories": "id"}, "limit is 50 categories"),
        (customers(), {"value": "region"}, "'region' does not hold numbers"),
        (customers(), {"k": 21}, "At most 20"),
        (customers(), {"min_k": 4, "min_share": 0.3}, "Lower `min_k` or `min_share`"),
        (customers().head(9), {}, "at least 10 customers"),
        (customers().select("id", "churn"), {}, "no column to segment on"),
        (wide(1001, np.arange(12) / 2), {}, "limit is 1,000"),
        (wide(201, np.arange(12) / 2), {}, "limit is 200"),
        (wide(11, [f"k{j % 50}" for j in range(100)]), {}, "limit is 500"),
        (wide(1, ["a", "b"] * 10), {"k": 3}, "too much alike"),
    ],
)
def test_a_refusal_names_its_cause(table, options, cause):
    with pytest.raises(ValueError, match=cause):
        gpuclust.segment(table, **options)
