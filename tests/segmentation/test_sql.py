"""The query gives the segments of `assign`, on SQLite and DuckDB, from typed columns or text."""

import json
import sqlite3
from contextlib import closing
from datetime import date, timedelta
from itertools import product

import duckdb
import numpy as np
import polars as pl
import pytest

import gpuclust
from gpuclust.segmentation.reading.columns import Column
from gpuclust.segmentation.reading.notation import notation_of
from gpuclust.segmentation.sql.cells import Answers, Wanted, add_reading
from gpuclust.segmentation.sql.dates import Calendar
from gpuclust.segmentation.sql.syntax import Query
from gpuclust.segmentation.sql.tables import add_numbered
from gpuclust.storage.schema import Notation
from gpuclust.tables.read import read_table
from tests.segmentation.logs import SHOP, shop
from tests.segmentation.samples import customers

SQL_TYPES = {pl.Int64: "BIGINT", pl.Float64: "DOUBLE", pl.Date: "DATE", pl.Boolean: "BOOLEAN"}


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


def in_sqlite(query, tables, on_progress=None):
    with closing(sqlite3.connect(":memory:")) as database:
        database.set_progress_handler(on_progress, 1000)
        for name, frame in tables.items():
            columns = [
                f"{quoted(cells.name)} {SQL_TYPES.get(cells.dtype, 'TEXT')}" for cells in frame
            ]
            database.execute(f"CREATE TABLE {quoted(name)} ({', '.join(columns)})")
            rows = frame.with_columns(pl.col(pl.Date).cast(str)).rows()
            marks = ", ".join("?" * frame.width)
            database.executemany(f"INSERT INTO {quoted(name)} VALUES ({marks})", rows)
        return columns_of(database.execute(query))


def in_duckdb(query, tables):
    with duckdb.connect(config={"threads": 2}) as database:
        for name, frame in tables.items():
            database.register(name, frame.to_arrow())
        return columns_of(database.execute(query))


def columns_of(cursor):
    names = [column[0] for column in cursor.description]
    return dict(zip(names, map(list, zip(*cursor.fetchall(), strict=True)), strict=True))


@pytest.fixture(params=[in_sqlite, in_duckdb], ids=["SQLite", "DuckDB"])
def run(request):
    return request.param


def as_text(frame):
    """As SQLite's `.import` loads a file: every cell is text, and an empty one is not NULL."""
    return frame.select(pl.all().cast(str).fill_null(""))


def with_gaps(frame, seed=1):
    random = np.random.default_rng(seed)
    gaps = [
        cells.scatter(np.unique(random.choice(len(cells), 30)), None) for cells in frame.clone()
    ]
    return pl.concat([pl.DataFrame(gaps), frame.clear(1)])


def assert_agrees(run, model, table, name="customers", **options):
    expected = model.assign(table, **options).table
    assert expected["segment"].n_unique() > 1
    for stored in (lambda frame: frame, as_text):
        tables = {name: stored(table)} | {key: stored(frame) for key, frame in options.items()}
        found = run(model.sql(), tables)
        assert found["segment"] == expected["segment"].to_list()
        assert found["segment_name"] == expected["segment_name"].to_list()
    return found, expected


def test_numbers_dates_categories_and_gaps(run):
    def table(seed):
        rows = customers(seed).with_columns(vip=pl.col("age") % 2 == 0, tier=pl.col("age") % 3)
        coded = pl.when(pl.col("age") % 7 == 0).then(-999).otherwise("visits")
        return rows.with_columns(visits=coded, spend=pl.col("spend") - 200)

    features = "age,spend,visits,region,joined,churn,vip,tier"
    model = gpuclust.segment(table(0), features=features, k=7).model
    new = table(1).with_columns(pl.col("region").replace({"EU": " eu ", "None": "Mars"}))
    found, expected = assert_agrees(run, model, with_gaps(new))
    assert found["segment"][-1] is None
    assert found["id"][:-1] == expected["id"].fill_null("").to_list()[:-1]


def test_a_survey_with_scales_ticks_missing_codes_skips_and_weights(run, tmp_path):
    def survey(seed):
        random = np.random.default_rng(seed)
        words = [
            "Strongly disagree",
            "Disagree",
            "Neutral",
            "Agree",
            "Strongly agree",
            "Don't know",
        ]
        answers = {f"q{number}": random.choice(words, 300) for number in range(3)}
        answers |= {f"r{number}": random.choice([1, 2, 3, 4, 5, 9], 300) for number in range(3)}
        answers |= {name: random.choice([name, None], 300).tolist() for name in ("Bus", "Train")}
        answers |= {"seat": random.choice(["Window", "Aisle", "Côté"], 300)}
        skipped = pl.when(pl.int_range(300) >= 60).then(pl.all())
        return pl.DataFrame(answers).select(skipped)

    lines = [f'[columns.{name}]\nrole = "feature"\nweight = 2.5' for name in ("q0", "Bus", "seat")]
    (tmp_path / "settings.toml").write_text("\n".join(lines))
    model = gpuclust.segment(survey(0), settings=tmp_path / "settings.toml", k=6).model
    features = model.stored.features
    assert {feature.type for feature in features} == {"scale", "tick", "category"}
    assert any(feature.marks_skips for feature in features)
    assert {"9", "Don't know"} <= {code for feature in features for code in feature.missing_codes}
    new = survey(1).with_columns(pl.col("seat").str.to_uppercase(), pl.col("q1").fill_null("n/a"))
    assert_agrees(run, model, with_gaps(new))


def test_ticks_that_are_listed_in_one_cell(run):
    random = np.random.default_rng(0)
    hobbies = ["Golf", "Mini Golf", "Wine", "Rock 'n' roll"]
    lists = ["; ".join(random.permutation(hobbies)[: random.integers(5)]) for _ in range(200)]
    table = pl.DataFrame({"id": range(200), "hobbies": [listed or None for listed in lists]})
    model = gpuclust.segment(table, k=5).model
    assert [feature.listed.column for feature in model.stored.features] == ["hobbies"] * 4
    assert_agrees(run, model, table)


def test_a_tie_goes_to_the_lower_number(run):
    table = pl.DataFrame({"a": ["x", "y"] * 10, "b": ["p", "q"] * 10})
    model = gpuclust.segment(table, k=2).model
    found, _ = assert_agrees(run, model, pl.concat([table, pl.DataFrame({"a": "y", "b": "p"})]))
    assert found["segment"][-1] == 0


def test_users_text_stays_text(run):
    attack = "x\"; DROP TABLE customers; -- ' */ \\ $1 ? %s {0}\n"
    table = customers().select(
        pl.col("age").alias(attack.strip()),
        pl.col("region").replace({"EU": f"O'{attack}", "NA": "北美"}).alias("select"),
        pl.col("spend").alias("Segment"),
    )
    found = gpuclust.segment(table, features=table.columns, k=4).renamed({0: attack, 1: "a\0b"})
    rows = run(found.model.sql("centres"), {"centres": table})
    assert rows["segment_2"] == found.labels.tolist()
    assert {attack, "a\ufffdb"} < set(rows["segment_name"])
    renamed = table.rename({"select": attack})
    query = found.model.sql(attack, columns={"select": attack + "!"})
    assert (
        run(query, {attack: renamed.rename({attack: attack + "!"})})["segment_2"]
        == rows["segment_2"]
    )


def test_a_missing_column_is_an_error(run, result):
    with pytest.raises((sqlite3.OperationalError, duckdb.BinderException), match="spend"):
        run(result.model.sql(), {"customers": customers().drop("spend")})


def test_the_folder_has_the_query_for_the_file_as_it_was_typed(run, tmp_path):
    def euros(amount):
        return f"{amount:,.2f} €".translate(str.maketrans(",.", ".,"))

    rows = customers()
    typed = pl.DataFrame(
        {
            "Spend  in all": list(map(euros, rows["spend"])),
            "Share": [f"{visits:.1f}%".replace(".", ",") for visits in rows["visits"]],
            "Joined": rows["joined"].dt.strftime("%d.%m.%y"),
        }
    )
    typed.write_csv(tmp_path / "typed.csv", separator=";")
    found = gpuclust.segment(tmp_path / "typed.csv", features="1-3", k=5).save(tmp_path / "out")
    query = (tmp_path / "out" / "segments.sql").read_text(encoding="utf-8")
    assert run(query, {"customers": typed})["segment"] == found.labels.tolist()
    loaded = pl.DataFrame([rows["spend"], rows["visits"] / 100, rows["joined"]], typed.columns)
    assert run(query, {"customers": loaded})["segment"] == found.labels.tolist()


def read_in_sql(run, cells, reading):
    query = Query(taken=["cells"])
    numbered = add_numbered(query, "input", "cells")
    values = add_reading(query, "own", numbered, {"x": Wanted("t.x", reading)})
    text = query.ending_in(f"SELECT x FROM {values} ORDER BY segment_row")
    return np.array(run(text, {"cells": pl.DataFrame({"x": cells})})["x"], dtype=float)


def test_numbers_as_people_write_them(run):
    cells = ["12", " -0.5 ", "+.5", "5.", "1e3", "1.5E-07", "1,234.5", "(12)", "12-", "\u22123"]
    cells += ["US$ 4", "-$4", "12.5 %", "0.91萬", "1'000", "", "NA", "C1001", "1.2.3", "e5", "1e"]
    cells += ["-", ".", "--1", "1-2", "1e-5.2", "inf", "nan", "1..2e3"]
    marks = ["US$ ", "$", " %", "萬", "'", "-", "\u2212"]
    found = read_in_sql(run, cells, Notation(marks=marks))
    np.testing.assert_allclose(found, Column(pl.Series(cells), "number").numbers(), rtol=1e-15)


def test_a_currency_or_a_percent_sign_that_the_models_file_lacked(run):
    cells = ["$1,200", "-£4.5", "12 €", "¥ 7", "12.5%"]
    found = read_in_sql(run, cells, Notation())
    np.testing.assert_allclose(found, [1200, -4.5, 12, 7, 0.125], rtol=1e-15)


def test_full_width_numbers_in_the_models_file(run):
    wide = {code: code + 0xFEE0 for code in range(ord("!"), ord("~"))}
    numbers = [1234.5, 67_890, 8]
    cells = [f"{number:,}".translate(wide) + unit for number in numbers for unit in ("元", "萬")]
    notation = notation_of(Column(pl.Series(cells), "number"))
    expected = [number * unit for number in numbers for unit in (1, 10_000)]
    np.testing.assert_allclose(read_in_sql(run, cells, notation), expected, rtol=1e-15)


def test_answers_in_any_letter_case_or_width(run):
    answers = ["Élan été", "Да", "ÿ[*?]\\", "VIP会员"]
    cells = ["éLAN Été", "дА", "Ÿ[*?]\\", "\uff36\uff29\uff30会员", "д", "Ÿ[ab]\\", "Èlan été"]
    assert read_in_sql(run, cells, Answers(answers)).tolist() == [0, 1, 2, 3, -1, -1, -1]


def test_no_short_text_stops_the_query_or_is_read_as_another_number(run):
    cells = ["".join(letters) for size in range(7) for letters in product("1.e-", repeat=size)]
    expected = Column(pl.Series(cells), "number").numbers()
    found = read_in_sql(run, cells, Notation(marks=["-"]))
    is_read = np.isfinite(found)
    assert is_read.sum() > 0.7 * np.isfinite(expected).sum()
    np.testing.assert_allclose(found[is_read], expected[is_read], rtol=1e-14)


@pytest.mark.parametrize(
    ("pattern", "order"),
    [
        *((pattern, None) for pattern in ("%F", "%FT%T", "%Y/%-m/%-d 9:30", "%Y%m%d", "%Y%m%d.0")),
        *(
            (pattern, None)
            for pattern in ("%-d %b %Y", "%A, %B %-d, %Y", "%Y年%-m月%-d日", "%d-%b-%y")
        ),
        ("%d%b%Y", None),
        ("%d/%m/%Y", "dmy"),
        ("%d. %m. %y", "dmy"),
        ("%-m/%-d/%y 8:26", "mdy"),
        ("%y-%m-%d", "ymd"),
    ],
)
def test_dates_as_people_write_them(run, pattern, order):
    days = [date(1995, 1, 1) + timedelta(day) for day in range(0, 10_000, 13)] + [date(2000, 2, 29)]
    cells = pl.Series(days).dt.strftime(pattern.replace("%T", "10:00:00")).to_list()
    others = ["", "soon", "2023-02-29", "2024-13-01", "9999-12-31", "1900-01-01", "1970-01-01", "7"]
    found = read_in_sql(run, [*cells, "45000.5", *others], Calendar(order, 9131, 19_131, 2057))
    expected = [*pl.Series(days).to_physical(), 45_000 - 25_569, *[np.nan] * len(others)]
    np.testing.assert_array_equal(found, expected)


def test_a_log_with_every_summary_and_attributes(run):
    def log(seed):
        lines = shop(seed).with_columns(pl.col("customer").str.slice(1), units=2)
        return lines.with_columns(churn=pl.col("discount") > 0.2)

    people = pl.DataFrame({"Customer": range(5, 70), "age": [20 + 7 * n % 50 for n in range(65)]})
    features = "2-7,profit,discount,shipping,category,country,churn,age"
    options = {"customer": "customer", "date": "day", "quantity": "units", "price": "amount"}
    model = gpuclust.segment(
        log(0), **options, customers=people, features=features, window=200, k=6
    ).model
    assert len({summary.how for summary in model.stored.transactions.summaries}) == 7
    found, expected = assert_agrees(run, model, with_gaps(log(1)), "transactions", customers=people)
    for feature in model.stored.features:
        if expected[feature.column].dtype == pl.Float64:
            assert found[feature.column] == pytest.approx(
                expected[feature.column].to_list(), abs=2e-6
            )


def test_the_work_in_sqlite_grows_in_step_with_the_rows():
    def tables(size):
        numbers = np.arange(size)
        days = np.datetime64("2001-01-01") + numbers
        log = pl.DataFrame({"customer": numbers, "day": days, "amount": 5 + numbers % 7})
        people = pl.DataFrame({"customer": numbers, "born": days - 9000, "seen": days})
        return {"transactions": log, "customers": people}

    def work(model, size):
        calls = []
        in_sqlite(model.sql(), tables(size), lambda: calls.append(1))
        return len(calls)

    log, people = tables(100).values()
    of_log = gpuclust.segment(log, **SHOP, customers=people, features="2,born,seen", k=2)
    for model in (of_log.model, gpuclust.segment(people, features="born,seen", k=2).model):
        assert work(model, 2000) < 2.05 * work(model, 1000)


def test_the_models_own_log_is_taken_at_the_models_date(run):
    log = shop().with_columns(pl.col("day").dt.epoch("ms"))
    model = gpuclust.segment(log, **SHOP, as_of="2023-07-01", invoice="", k=4).model
    found, expected = assert_agrees(run, model, log, "transactions")
    assert found["recency_days"] == expected["recency_days"].to_list()


def test_a_log_model_of_format_1(run, tmp_path):
    path = tmp_path / "model.json"
    gpuclust.segment(shop(), **SHOP, k=4).model.save(path)
    fields = json.loads(path.read_text())
    for name in ("refunds", "measures", "summaries"):
        del fields["transactions"][name]
    path.write_text(json.dumps(fields))
    found, expected = assert_agrees(run, gpuclust.load_model(path), shop(1), "transactions")
    assert found["frequency"] == expected["frequency"].to_list()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("marketing_campaign.csv", {"features": "Income,Dt_Customer,Education,MntWines"}),
        ("flying.csv.gz", {}),
        ("bfi.csv.gz", {}),
        ("superstore.csv.gz", {"customer": "Customer ID", "date": "Order Date", "amount": "Sales"}),
    ],
)
def test_public_tables_as_text(shared_data, name, options):
    path = shared_data / "tables" / name
    found = gpuclust.segment(path, **options, k=4)
    cells = as_text(read_table(path).cells)
    for run in (in_sqlite, in_duckdb):
        assert run(found.model.sql("t"), {"t": cells})["segment"] == found.labels.tolist()
