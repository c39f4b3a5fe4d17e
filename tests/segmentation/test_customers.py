"""A log's customers: refunds, summaries of its other columns, and joined attributes."""

import json
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gpuclust
from gpuclust.segmentation.options import Options, ReadOptions
from gpuclust.segmentation.reading.log_plan import read_customers
from gpuclust.segmentation.reading.reader import ColumnReader
from gpuclust.tables.frames import table_of_frame
from tests.cli.conftest import run  # noqa: F401
from tests.segmentation.logs import SHOP, customers_by_loops, shop, standing_purchases


def summed_up(log, **options):
    """The customers and the plan, without a fit."""
    reader = ColumnReader(table_of_frame(log), ReadOptions())
    return read_customers(reader, Options(**SHOP | options))


def rows_of(table):
    return table.rows_by_key("customer", named=True, unique=True)


def assert_same_customers(table, expected):
    found = rows_of(table)
    assert found.keys() == expected.keys()
    for customer, figures in expected.items():
        assert {name: found[customer][name] for name in figures} == pytest.approx(figures, abs=1e-6)


def march(lines):
    """One customer's lines, each an invoice, a day of March and an amount."""
    rows = [("A", invoice, date(2024, 3, day), float(amount)) for invoice, day, amount in lines]
    schema = {"customer": str, "order_id": str, "day": pl.Date, "amount": float}
    return pl.DataFrame(rows, schema, orient="row")


@pytest.mark.parametrize(
    ("seed", "as_of", "window"), [(0, date(2023, 12, 1), 330), (1, date(2023, 8, 1), 90)]
)
def test_every_figure_is_that_of_plain_loops(seed, as_of, window):
    log = shop(seed)
    customers = summed_up(log, as_of=as_of, window=window).reader.table.cells
    assert_same_customers(customers, customers_by_loops(log, as_of, window))


@pytest.mark.parametrize(
    ("lines", "frequency", "recency"),
    [
        ([("1", 1, 100), ("1", 5, -100)], 0, 5),
        ([("1", 1, 100), ("1", 3, -60), ("1", 5, -40)], 0, 5),
        ([("1", 1, 100), ("1", 5, -60)], 1, 4),
        ([("1", 1, 100), ("C1", 5, -100)], 0, 5),
        ([(None, 1, 100), (None, 5, -100)], 0, 5),
        ([("1", 1, 100), ("2", 3, 100), ("C2", 5, -100)], 1, 4),
        ([("C0", 1, -100), ("1", 5, 100)], 1, 0),
        ([("1", 1, 100), ("2", 2, 30), ("1", 5, -130)], 1, 3),
    ],
)
def test_a_refund_cancels_its_purchase_on_any_day(lines, frequency, recency):
    customer = summed_up(march(lines)).reader.table.cells.row(0, named=True)
    assert (customer["frequency"], customer["recency_days"]) == (frequency, recency)


LINE = st.tuples(st.sampled_from([None, *"abcdef"]), st.integers(1, 6), st.integers(-2, 2))


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(LINE, max_size=10).filter(lambda lines: any(amount > 0 for *_, amount in lines)))
def test_refunds_pair_off_as_in_a_plain_loop(lines):
    log = march(lines)
    customer = summed_up(log).reader.table.cells.row(0, named=True)
    purchases = standing_purchases(log.to_dicts())
    assert customer["frequency"] == len(purchases)
    tenures = [(log["day"].max() - first).days for first, _ in purchases]
    assert customer["tenure_days"] == max(tenures, default=None)


def test_a_model_of_format_1_keeps_its_refunds_and_its_columns(tmp_path):
    log = shop()
    gpuclust.segment(log, **SHOP, k=2).model.save(tmp_path / "model.json")
    fields = json.loads((tmp_path / "model.json").read_text())
    assert fields["version"] == 2
    for name in ("refunds", "measures", "summaries"):
        del fields["transactions"][name]
    fields["transactions"]["carried"] = ["profit"]
    (tmp_path / "model.json").write_text(json.dumps(fields | {"version": 1}))
    later = march([("1", 1, 100), ("1", 5, -100)]).with_columns(profit=pl.Series([7, 9]))
    table = gpuclust.load_model(tmp_path / "model.json").assign(later).table
    assert table.columns[:6] == [
        "customer",
        "recency_days",
        "frequency",
        "monetary",
        "profit",
        "segment",
    ]
    assert table.row(0)[:5] == ("A", 4, 1, 0, 9)


@pytest.mark.parametrize("heading", ["Profit", "Deckung"])
def test_the_value_is_over_all_purchases_even_where_it_never_changes(heading):
    days = [date(2024, 6, 1) + timedelta(day) for day in range(20)]
    regulars = [(f"R{number}", day, 100, 10 + number) for number in range(10) for day in days]
    lapsed = [(f"L{number}", date(2024, 1, 1), 50, 10) for number in range(30)]
    log = pl.DataFrame(regulars + lapsed, [*SHOP.values(), heading], orient="row")
    found = gpuclust.segment(log, **SHOP, value=heading, k=2)
    assert [segment.value for segment in found.segments] == [300, 2900]


def test_each_kind_of_column_gets_its_own_summary():
    log = shop().with_row_index("line_id")
    number = pl.col("customer").str.slice(1).cast(int)
    log = log.with_columns(
        age=20 + number,
        vip=pl.when(number < 9).then(pl.lit("Yes")),
        blank=None,
        tags=[1, 2],
        total_profit=pl.sum("profit").over("customer"),
        rebate=pl.when(pl.col("line_id") < 4).then(5).otherwise(0),
        rating=pl.col("line_id") % 5 + 1,
        qty=pl.lit(1),
        store_type=pl.col("line_id") % 3 + 1,
        churn=pl.when(pl.col("line_id") < 20).then(pl.lit("Yes")),
        shipped=pl.col("day") + timedelta(2),
        remark=pl.format("note {}", "line_id"),
    )
    assert {summary.column: summary.how for summary in summed_up(log).plan.summaries} == {
        **dict.fromkeys(["country", "age", "vip", "blank", "total_profit"], "last"),
        **dict.fromkeys(["profit", "rebate", "qty"], "sum"),
        **dict.fromkeys(["discount", "rating"], "mean"),
        **dict.fromkeys(["category", "store_type"], "shares"),
        **dict.fromkeys(["line_id", "shipped", "remark", "tags"], "omit"),
        "shipping": "sum_by_invoice",
        "churn": "ever",
    }
    given = summed_up(log, summaries={"rating": "sum"}, ignore="profit").reader.table.cells
    assert given["rating"].sum() == log["rating"].sum()
    assert "profit" not in given
    with pytest.raises(ValueError, match="'remark' differs among a customer's purchases"):
        summed_up(log, describe="remark")
    with pytest.raises(ValueError, match="summary of 'rating'"):
        summed_up(log, summaries={"rating": "median"})


def test_an_attribute_is_the_latest_filled_cell_whatever_the_order_of_the_rows():
    log = march([("3", 9, 1), ("2", 5, 1), ("1", 1, 1)]).with_columns(
        town=pl.Series([None, "Lyon", "Nice"])
    )
    assert summed_up(log, summaries={"town": "last"}).reader.table.cells["town"][0] == "Lyon"


def test_summaries_can_be_features_and_take_in_the_history(tmp_path):
    log = shop()
    found = gpuclust.segment(log, **SHOP, features="amount,category,profit,tenure_days", k=3)
    assert {feature.column for feature in found.model.stored.features} == {
        *("monetary", "profit", "tenure_days"),
        *(f"category: {name} share" for name in ("Food", "Toys", "Tools")),
    }
    found.model.save(tmp_path / "model.json")
    model = gpuclust.load_model(tmp_path / "model.json")
    assert model.assign(log).table.equals(found.table)
    recent = log.filter(pl.col("day") > date(2023, 8, 1)).rename({"profit": "Profit"})
    assert_same_customers(model.assign(recent, history=log).table, rows_of(found.table))
    with pytest.raises(ValueError, match="lacks 1 column of the model: 'profit'"):
        model.assign(recent, history=log.drop("profit"))


def test_the_settings_of_a_log_give_the_same_result_and_can_be_edited(tmp_path):
    shop().write_csv(tmp_path / "log.csv")
    found = gpuclust.segment(tmp_path / "log.csv", **SHOP, k=2).save(tmp_path / "out")
    path = tmp_path / "out" / "settings.toml"
    assert gpuclust.segment(tmp_path / "log.csv", settings=path).table.equals(found.table)
    path.write_text(path.read_text().replace('discount = "mean"', 'discount = "sum"'))
    edited = gpuclust.segment(shop().drop("shipping"), settings=path)
    assert edited.table["discount"].sum() == pytest.approx(shop()["discount"].sum())


def test_unix_times_date_the_purchases():
    log = shop()
    expected = summed_up(log).reader.table.cells
    for unit in ("s", "ms", "ns"):
        timed = log.with_columns(pl.col("day").dt.epoch(unit) + 7)
        assert summed_up(timed).reader.table.cells.equals(expected)


def people():
    """The shop's customers but the first five, and three who never bought, in another order."""
    numbers = np.arange(62, 4, -1)
    return pl.DataFrame(
        {
            "row": np.arange(len(numbers)),
            "ref": [f"C{number:03}" for number in numbers],
            "age": 20 + numbers,
            "Country": "Peru",
        }
    )


def test_attributes_are_joined_and_what_did_not_match_is_counted():
    found = gpuclust.segment(shop(), **SHOP, customers=people().to_pandas(), k=2)
    ages = dict(found.table.select("customer", "age").rows())
    assert ages == {f"C{number:03}": 20 + number if number > 4 else None for number in range(60)}
    assert found.roles["age"][0] == "descriptive"
    assert "Country_2" in found.table
    (note,) = [note for note in found.notes if "table of customers" in note]
    assert "has 55 of the log's 60 customers, by ref. It lacks 5" in note
    assert "Left out 3 rows" in note


def test_ids_match_without_the_zeros_that_a_spreadsheet_drops_unless_those_tell_them_apart():
    log = pl.DataFrame(
        {"customer": ["007", "08", "8", "9.0"], "day": date(2024, 1, 1), "amount": 1}
    )
    attributes = pl.DataFrame({"Customer": [7, 8, 9, 9], "age": [70, 80, 90, 90]})
    joined = summed_up(log, customers=attributes).reader.table.cells
    assert joined["age"].to_list() == [70, None, 80, 90]


def test_row_numbers_are_not_taken_for_the_ids():
    log = pl.DataFrame({"customer": range(1, 21), "day": date(2024, 1, 1), "amount": 1})
    attributes = pl.DataFrame({"line": range(1, 21), "ref": range(24, 4, -1)})
    assert summed_up(log, customers=attributes).plan.attributes.key == "ref"
    with pytest.raises(ValueError, match="No column of `customers` holds the IDs"):
        summed_up(log, customers=attributes.with_columns(customer=pl.col("ref") + 100))


def test_attributes_that_cannot_be_joined_are_refused(tmp_path):
    (tmp_path / "people.csv").write_text("customer;income\nC001;1.200\nC002;35.250\n")
    with pytest.raises(ValueError, match=r"could mean 1\.2 or 1200"):
        summed_up(shop(), customers=tmp_path / "people.csv")
    with pytest.raises(ValueError, match="C040 of row 23 has several rows that differ in 'age'"):
        summed_up(
            shop(), customers=pl.concat([people(), people()[22].with_columns(age=-pl.col("age"))])
        )
    with pytest.raises(ValueError, match="No column of `customers` holds the IDs"):
        summed_up(shop(), customers=people().drop("ref"))


def test_the_commands_join_attributes_that_are_features(run, tmp_path, monkeypatch):  # noqa: F811
    monkeypatch.chdir(tmp_path)
    shop().write_csv("log.csv")
    people().write_csv("people.csv", separator=";")
    segment = [
        "segment",
        "log.csv",
        "-o",
        "out",
        *(f"--{key}={name}" for key, name in SHOP.items()),
    ]
    assign = ["assign", "out/model.json", "log.csv"]

    run(*segment, "--customers", "people.csv", "--features", "age,monetary", "-k", 2)
    assert "Pass it in --customers" in run(*assign, status=1).stderr
    run(*assign, "--customers", "people.csv", "-o", "new.csv")
    assert (tmp_path / "new.csv").read_text() == (tmp_path / "out" / "segments.csv").read_text()

    people().write_csv("out/profiles.csv")
    run(*assign, "--customers", "out/profiles.csv", "-o", "out/profiles.csv", status=1)
    run(*segment, "--customers", "out/profiles.csv", status=1)
    assert pl.read_csv("out/profiles.csv").equals(people())
