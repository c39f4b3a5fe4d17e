from collections import defaultdict
from datetime import date

import polars as pl
import pytest

import gpuclust
from tests.segmentation.samples import LOG_COLUMNS, purchases

MEASURES = ["recency_days", "frequency", "monetary"]


def by_hand(log, as_of, window):
    """Each customer's measures, from a plain loop."""
    days = defaultdict(lambda: defaultdict(float))
    for customer, day, amount in log.select("customer", "day", "amount").rows():
        if day <= as_of:
            days[customer][(as_of - day).days] += amount * ((as_of - day).days < window)
    bought = {c: [ago for ago, net in own.items() if net > 0] for c, own in days.items()}
    return {
        c: (min(bought[c], default=window), len(bought[c]), pytest.approx(sum(own.values())))
        for c, own in days.items()
    }


def measures(table):
    return {row[0]: row[1:] for row in table.select("customer", *MEASURES).rows()}


def test_measures_at_a_stated_date_and_window():
    found = gpuclust.segment(purchases(), **LOG_COLUMNS, as_of="2023-11-30", window=300)
    assert measures(found.table) == by_hand(purchases(), date(2023, 11, 30), 300)
    assert "As of 2023-11-30, over 300 days" in str(found)
    assert "after 2023-11-30" in found.notes[0]
    assert "before the window" in found.notes[1]


def test_returns_are_netted_invoices_counted_and_gaps_reported():
    log = purchases().with_row_index("InvoiceNo").with_columns(units=1, land=pl.lit("FR"))
    last = log["day"].max()
    more = [
        (9000, "X", date(2023, 1, 1), 100.0, 1000, "DE"),
        (9000, "X", date(2023, 1, 1), 2.9, 1, "DE"),
        (9001, "X", date(2023, 1, 1), 1.0, 1, "DE"),
        (9002, "X", last, 100.0, -1000, "DE"),
        (9003, None, last, 5.0, 1, "DE"),
    ]
    log = pl.concat([log, pl.DataFrame(more, schema=log.schema, orient="row")])
    found = gpuclust.segment(log, customer="customer", date="day", quantity="units", price="amount")
    assert measures(found.table)["X"] == ((last - date(2023, 1, 1)).days, 2, 3.9)
    assert found.table["land"][-1] == "DE"
    assert found.notes[0].startswith("Left out 1 transaction")
    assert found.notes[1] == "Subtracted 1 return, worth 100,000.00 in all."


def test_an_outcome_is_taken_from_every_transaction_and_ids_keep_their_type():
    log = purchases().with_columns(
        pl.col("customer").str.slice(1).cast(pl.Int64), left=pl.col("day") < date(2023, 2, 1)
    )
    found = gpuclust.segment(log, **LOG_COLUMNS, outcome="left")
    ever = log.group_by("customer", maintain_order=True).agg(pl.any("left"))
    assert found.table.select("customer", pl.col("left") == "Yes").equals(ever)


def test_a_log_is_not_segmented_row_by_row_without_a_word():
    with pytest.raises(ValueError, match="`customer='customer', date='day', amount='amount'`"):
        gpuclust.segment(purchases())
    assert len(gpuclust.segment(purchases(), each_row=True).labels) == purchases().height


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"customer": "customer"}, "Transactions need"),
        (LOG_COLUMNS | {"price": "amount"}, "Transactions need"),
        (LOG_COLUMNS | {"as_of": "1/2/2023"}, "such as 2024-12-31"),
        (LOG_COLUMNS | {"as_of": "2020-01-01"}, "No transaction lies"),
        (LOG_COLUMNS | {"date": "amount", "amount": "day"}, "does not hold"),
    ],
)
def test_a_refusal_names_its_cause(options, cause):
    with pytest.raises(ValueError, match=cause):
        gpuclust.segment(purchases(), **options)


def test_next_month_uses_a_window_of_the_same_length_and_shows_moves():
    year = purchases().filter(pl.col("day") < date(2024, 1, 1))
    returning = [("C001", date(2024, 1, day), 80.0) for day in range(1, 31)]
    added = pl.DataFrame([*returning, ("NEW", date(2024, 1, 31), 9.0)], year.schema, orient="row")
    both = pl.concat([purchases(), added])
    month = both.filter(pl.col("day") >= date(2024, 1, 1))
    first = gpuclust.segment(year, **LOG_COLUMNS, k=2)
    window = first.model.stored.transactions.window_days

    now = first.model.assign(month, history=purchases(), previous=first.table)
    assert measures(now.table) == by_hand(both, date(2024, 1, 31), window)
    assert measures(first.model.assign(both).table) == measures(now.table)
    assert now.table.filter("moved")["customer"].to_list() == ["C001"]
    routes = {(a, b): n for a, b, n in now.moves.rows()}
    assert routes[tuple(first.names)] == 1
    assert sum(n for (origin, _), n in routes.items() if origin == "(new)") == 1
    assert "`history`" in first.model.assign(month).warnings[0]


def test_history_that_a_late_booking_pushes_out_is_reported():
    log = purchases()
    model = gpuclust.segment(log, **LOG_COLUMNS).model
    late = pl.DataFrame({"customer": "new", "day": [date(2023, 6, 1), date(2024, 2, 5)]})
    lost = log.filter(pl.col("day") >= date(2023, 6, 1))
    found = model.assign(late.with_columns(amount=9.5), history=log).warnings
    assert f"Left out {lost.height:,} transactions of the history" in found[0]
    assert not any("history" in warning for warning in model.assign(lost, history=log).warnings)


def test_the_training_log_is_assigned_at_the_training_date():
    first = gpuclust.segment(purchases(), **LOG_COLUMNS, as_of="2023-10-01")
    assert first.model.assign(purchases()).table.equals(first.table)
