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
@given(st.lists(st.dates(date(1970, 1, 1), date(2060, 1, 1)), max_size=4))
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
