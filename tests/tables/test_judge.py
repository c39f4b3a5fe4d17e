"""The one judge of columns. All tables here are invented."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gpuclust.tables.features import select_features
from gpuclust.tables.frames import table_of_frame
from gpuclust.tables.judge.of_arrow import judge_arrow
from gpuclust.tables.judge.of_table import judge_table
from gpuclust.tables.judge.verdict import JUDGED_ROWS
from gpuclust.tables.read import read_table

N = 300
R = np.random.default_rng(7)
SPEND = R.lognormal(5, 1, N).round(2)
COUNTS = R.poisson(3, N)
MEMBERS = R.integers(20_000, 70_000, N)
DAYS = R.integers(44_000, 45_500, N)
UNSPOKEN = "kolom"  # a heading that the judge has no word for


def bell(mean, deviation):
    return R.normal(mean, deviation, N).round().astype(int)


def meaning_of(heading, cells):
    """The same for typed columns, for their text, and for Parquet that is read in blocks."""
    frame = pl.DataFrame({"spend": SPEND, heading: cells})
    verdict = judge_table(table_of_frame(frame))[heading]
    assert judge_table(table_of_frame(frame.cast(pl.String)))[heading] == verdict
    assert judge_arrow(frame.to_arrow(), N)[heading] == verdict
    return verdict.meaning


@pytest.mark.parametrize(
    "heading",
    [
        *(
            "Member No.",
            "Loyalty Card Number",
            "Order #",
            "Sales Order Number",
            "Customer ID (old)",
        ),
        *(
            "會員編號",
            "会员编号",
            "會員號碼",
            "訂單號",
            "订单号",
            "單據編號",
            "帳號",
            "學號",
            "郵遞區號",
        ),
        *("產品代碼", "客戶ID", "會員卡", "會員", "卡號2", "ＩＤ"),  # noqa: RUF001
    ],
)
def test_a_heading_names_an_identifier(heading):
    assert meaning_of(heading, MEMBERS) == "identifier"


@pytest.mark.parametrize("heading", ["Tel", "Mobile No", "電話", "联系电话", "手機(私人)", "傳真"])
def test_a_phone_needs_its_digits(heading):
    phones = np.where(np.arange(N) % 3, 0, R.integers(2_000_000, 99_999_999, N))
    assert meaning_of(heading, phones) == "identifier"
    assert meaning_of(heading, COUNTS) == "measurement"


@pytest.mark.parametrize(
    "heading",
    ["Dt_Customer", "ORDERDATE", "created_at", "Payment time", "入會日期", "消費時間", "注册日"],
)
def test_a_heading_names_serial_dates(heading):
    assert meaning_of(heading, DAYS + R.random(N)) == "date"
    assert meaning_of(heading, COUNTS) == "measurement"


@pytest.mark.parametrize(
    ("heading", "cells", "meaning"),
    [
        ("出生日期", R.integers(12_000, 38_000, N), "time"),
        ("日期", 1_130_100 + R.integers(1, 29, N), "time"),  # in the years of Taiwan's calendar
        ("month", 202_400 + R.integers(1, 4, N), "time"),
        ("subject", np.arange(N) // 10, "identifier"),
        ("Member", R.integers(2, size=N), "measurement"),
        ("Children No", COUNTS, "measurement"),
        ("Agent No", np.repeat([7, 82, 415, 1203, 88_051], N // 5), "identifier"),
        ("Invoice", SPEND.astype(int), "measurement"),
        ("Lines of code", MEMBERS, "measurement"),
        ("信號", COUNTS, "measurement"),
        *((name, MEMBERS, "identifier") for name in ("Sales Order", "Payment Reference", "SHOPID")),
        ("Unnamed: 0.1", MEMBERS, "identifier"),
        *((name, DAYS, "date") for name in ("Last Payment", "最後消費", "購買日", "Expiry")),
        ("Last Payment", SPEND, "measurement"),
        *((name, MEMBERS, "measurement") for name in ("Loan", "Claim")),
        *((name, DAYS, "measurement") for name in ("CLV", "Purchases", "業績", "月收")),
        ("Rank", R.permutation(N), "measurement"),
        ("age", 18 + np.arange(N), "measurement"),
        ("Income per month", DAYS, "measurement"),
        ("Mobile subscribers", R.lognormal(18, 1, N).astype(int), "measurement"),
    ],
)
def test_heading_and_values_decide_together(heading, cells, meaning):
    assert meaning_of(heading, cells) == meaning


BY_VALUES = {
    "Hong Kong phones": (R.choice([5, 6, 9], N) * 10**7 + R.integers(10**7, size=N), "identifier"),
    "mainland phones": (
        R.choice([13, 15, 18], N) * 10**9 + R.integers(10**9, size=N),
        "identifier",
    ),
    "random member numbers": (R.integers(10**4, 10**5, N), "identifier"),
    "the same after a 5": (R.integers(5 * 10**6, 6 * 10**6, N), "identifier"),
    "shuffled, with gaps": (70_000 + R.choice(4 * N, N, replace=False), "identifier"),
    "the lines of orders": (536_000 + (R.random(N) < 0.3).cumsum(), "identifier"),
    "serial dates": (DAYS, "date"),
    "with times of day": (DAYS + R.integers(1440, size=N) / 1440, "date"),
    "written dates": (20_240_300 + R.integers(1, 32, N), "date"),
    "Unix milliseconds": (1000 * R.integers(1_600_000_000, 1_700_000_000, N), "time"),
}


@pytest.mark.parametrize("kind", BY_VALUES)
def test_values_speak_unless_the_heading_names_a_quantity(kind):
    cells, meaning = BY_VALUES[kind]
    assert meaning_of(UNSPOKEN, cells) == meaning
    if kind != "written dates":
        for heading in ("Annual income", "年收入", "營業額(千元)"):
            assert meaning_of(heading, cells) == "measurement"


MEASURED = {
    "salaries": bell(55_000, 9_000),
    "salaries in cents": DAYS + R.integers(100, size=N) / 100,
    "air pressure": bell(101_325, 40),
    "distinct balances": R.choice(10**6, N, replace=False),
    "round prices": 10_000 * R.integers(1_000, 9_999, N),
    "large, and in step with spend": (2e7 + 1e6 * np.sqrt(SPEND)).astype(int),
    "far from the origin": 1_700_000_000 + bell(0, 500),
    "ranks of spend": SPEND.argsort().argsort() + 1,
    "a running total": R.integers(1, 9, N).cumsum(),
    "sorted, and close together": np.sort(bell(101_325, 15)),
    "sorted": np.sort(bell(5_000, 900)),
    "years": R.integers(1950, 2005, N),
}


@pytest.mark.parametrize("kind", MEASURED)
def test_measurements_need_no_heading(kind):
    assert meaning_of(UNSPOKEN, MEASURED[kind]) == "measurement"


def test_many_columns_of_long_numbers_are_measurements():
    frame = pl.DataFrame(R.integers(10**7, 10**8, (N, 5)))
    assert all(verdict.is_measurement for verdict in judge_table(table_of_frame(frame)).values())


def test_a_slight_correlation_does_not_make_phones_a_measurement():
    phones = R.integers(5 * 10**7, 10**8, JUDGED_ROWS)
    frame = pl.DataFrame({"age": R.normal(phones / 1e7, 10), UNSPOKEN: phones})
    assert judge_table(table_of_frame(frame))[UNSPOKEN].meaning == "identifier"


def test_a_currency_sign_marks_a_quantity():
    frame = pl.DataFrame({UNSPOKEN: [f"${day}" for day in DAYS]})
    assert judge_table(table_of_frame(frame))[UNSPOKEN].is_measurement
    assert judge_arrow(frame.to_arrow(), N)[UNSPOKEN].is_measurement


def test_a_guess_at_dates_is_noted():
    features = select_features(table_of_frame(pl.DataFrame({"spend": SPEND, UNSPOKEN: DAYS})))
    (note,) = features.notes
    assert note.startswith(f"{UNSPOKEN} is taken as dates")


@pytest.mark.parametrize("index", [["age"], ["age", "visits"]])
def test_a_pandas_index_is_no_measurement(tmp_path, index):
    frame = pd.DataFrame({"spend": SPEND, "age": bell(40, 9), "visits": COUNTS}).set_index(index)
    frame.to_parquet(tmp_path / "in.parquet")
    for table in (table_of_frame(frame), read_table(tmp_path / "in.parquet")):
        assert select_features(table).left_out == dict.fromkeys(index, "pandas index")


def test_a_long_table_is_judged_by_its_first_filled_cells():
    n = 2 * JUDGED_ROWS
    late = pl.Series([None] * JUDGED_ROWS + [1.5] * JUDGED_ROWS)
    frame = pl.DataFrame({"late": late, UNSPOKEN: R.permutation(n)})
    verdicts = judge_table(table_of_frame(frame))
    assert [verdict.meaning for verdict in verdicts.values()] == ["measurement", "identifier"]
    assert judge_arrow(frame.to_arrow(), n)[UNSPOKEN] == verdicts[UNSPOKEN]


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.sampled_from([UNSPOKEN, "date", "time", "Tel", "No", "member", "price", "cluster"]),
    st.one_of(
        st.lists(st.none() | st.floats(), min_size=1, max_size=30),
        st.lists(st.none() | st.integers(-(2**63), 2**63 - 1), min_size=1, max_size=30),
        st.lists(st.text("0123456789.,$€ e-", max_size=6), min_size=1, max_size=30),
    ),
)
def test_no_cell_makes_the_judge_fail(heading, cells):
    frame = pl.DataFrame({heading: cells})
    verdict = judge_table(table_of_frame(frame))[heading]
    in_blocks = judge_arrow(frame.to_arrow(), len(cells))[heading]
    if frame[heading].dtype.is_numeric():
        assert in_blocks == verdict
