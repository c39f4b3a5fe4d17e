from datetime import date, datetime

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gpuclust.tables.dates import find_order, holds_dates, parse_dates

FORMS = [
    *(
        "%Y-%m-%d",
        "%Y/%m/%d",
        "%Y%m%d",
        "%Y年%m月%d日",
        "%Y-%m-%dT%H:%M:%SZ",
        "%d/%m/%Y",
        "%d.%m.%Y",
    ),
    *("%m/%d/%Y %I:%M %p", "%d-%m-%y", "%m/%d/%y", "%d %b %Y", "%d-%b-%y", "%B %d, %Y"),
    *("%A, %d %B %Y", "%d%b%Y"),
]


def read(*cells):
    column = pl.Series("day", cells)
    return parse_dates(column, find_order(column)).to_list()


@pytest.mark.parametrize("form", FORMS)
@given(st.lists(st.dates(date(1970, 1, 2), date(2025, 1, 1)), max_size=4))
def test_each_spelling_gives_the_days_that_were_written(form, days):
    days = [date(1999, 3, 25), date(2012, 9, 4), *days]
    # Windows formats only ASCII, so the Chinese letters are put in afterwards.
    plain = form.replace("年", "<").replace("月", ">").replace("日", "|")
    cells = [day.strftime(plain).translate(str.maketrans("<>|", "年月日")) for day in days]
    assert holds_dates(pl.Series(cells))
    assert read(*cells) == days


def test_one_cell_settles_the_order_for_the_column():
    assert read("04/09/2012", "21/08/2013")[0] == date(2012, 9, 4)
    assert read("04/09/2012", "08/21/2013")[0] == date(2012, 4, 9)


@pytest.mark.parametrize(
    ("cells", "options"),
    [(["04/09/2012", "05/05/2012"], "dmy.*mdy"), (["24-01-15", "24-01-16"], "dmy.*ymd")],
)
def test_an_ambiguous_column_names_the_option(cells, options):
    with pytest.raises(ValueError, match=f"{cells[0]}.*`date_order='{options}"):
        read(*cells)


def test_a_fallback_yields_to_evidence():
    assert find_order(pl.Series(["04/09/2012"]), "mdy") == "mdy"
    assert find_order(pl.Series(["14/09/2012"]), "mdy") == "dmy"


def test_impossible_days_are_missing_and_serial_numbers_are_days():
    assert read("2023-02-30", "soon", None, "45292.5") == [None, None, None, date(2024, 1, 1)]
    assert read(datetime(2024, 1, 1, 23, 59)) == [date(2024, 1, 1)]


@pytest.mark.parametrize("cells", [[45292, 45293], [1.5, 2.5], ["1.2.3"], ["may"], [20129999]])
def test_other_columns_are_not_dates(cells):
    assert not holds_dates(pl.Series(cells))


NOW = date.today().year


@pytest.mark.parametrize(
    ("heading", "years"),
    [
        ("day", range(NOW - 77, NOW - 33)),
        ("day", range(NOW - 3, NOW + 6)),
        ("day", [NOW - 60, NOW - 1, NOW]),
        ("day", range(NOW - 104, NOW - 18)),
        ("Date of birth", [NOW - 99, NOW - 98, NOW - 20]),
        ("出生日期", range(NOW - 102, NOW - 90)),
        ("Expiry", [NOW - 2, NOW + 30]),
    ],
)
def test_years_of_two_digits_get_the_century_that_keeps_them_together(heading, years):
    cells = pl.Series(heading, [f"13/05/{year % 100:02}" for year in years] + ["13/05/1850"])
    assert parse_dates(cells, "dmy").dt.year().to_list() == [*years, 1850]


def test_a_whole_century_of_short_years_is_refused():
    with pytest.raises(ValueError, match="years of four digits"):
        parse_dates(pl.Series([f"13/05/{year:02}" for year in range(100)]), "dmy")


@pytest.mark.parametrize(
    "placeholder",
    [
        *("9999-12-31", "31/12/9999", "99991231", "2999-01-01", "2099-12-31", "4712-12-31"),
        *("1900-01-01", "1899-12-30 00:00:00", "1753-01-01", "0001-01-01", "0000-00-00"),
        *("1970-01-01", "31/12/99", "01/01/1900", "1601-01-01", "2106-02-07", "2060-12-31"),
    ],
)
def test_a_placeholder_is_no_date(placeholder):
    cells = ["2024-03-25", "2025-04-26", placeholder, placeholder]
    assert holds_dates(pl.Series(cells))
    assert parse_dates(pl.Series(cells), "dmy").to_list()[1:3] == [date(2025, 4, 26), None]


def test_placeholders_among_typed_dates_and_real_days_like_them():
    assert read(datetime(2024, 3, 5), datetime(9999, 12, 31, 23, 59)) == [date(2024, 3, 5), None]
    births = [date(1962, 3, 4), date(1970, 1, 1), date(1995, 6, 7), date(2000, 1, 1)]
    assert read(*births) == births
