import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gpuclust

RETAIL = {
    "customer": "CustomerID",
    "date": "InvoiceDate",
    "quantity": "Quantity",
    "price": "UnitPrice",
}
TABLES = {
    "mall_customers.csv": {},
    "wholesale_customers.csv": {},
    "cc_general.csv": {},
    "marketing_campaign.csv": {},
    "bank.csv": {},
    "telco_churn.csv": {},
    "online_retail.csv.gz": RETAIL,
    "CDNOW_master.txt": {"customer": "customer_id", "date": "date", "amount": "dollar_value"},
}
QUICK = ("mall_customers.csv",)
RESAVED = {
    "marketing_campaign.csv": ["marketing_bom_semicolon.csv", "marketing_semicolon_dayfirst.csv"],
    "wholesale_customers.csv": ["wholesale_side_notes_bad_utf8.csv", "wholesale_with_id.csv"],
}


@pytest.mark.parametrize(
    "name",
    [name if name in QUICK else pytest.param(name, marks=pytest.mark.slow) for name in TABLES],
)
def test_a_public_table_gives_usable_segments_that_its_model_reproduces(
    shared_data, tmp_path, name
):
    path = shared_data / "tables" / name
    found = gpuclust.segment(path, **TABLES[name])
    assert found.k == len(set(found.names)) > 1
    assert min(segment.share for segment in found.segments) >= 0.03
    assert min(segment.rule.accuracy for segment in found.segments) > 0.8
    found.model.save(tmp_path / "model.json")
    again = gpuclust.load_model(tmp_path / "model.json").assign(path)
    assert again.table.equals(found.table)
    assert again.warnings == []
    for other in RESAVED.get(name, []):
        encoding = "latin-1" if "bad_utf8" in other else "utf-8"
        resaved = gpuclust.segment(path.parent / "resaved" / other, encoding=encoding)
        assert_array_equal(resaved.labels, found.labels)
        if "Dt_Customer" in found.roles:
            assert resaved.profiles.equals(found.profiles)
    if TABLES[name]:
        with pytest.raises(ValueError, match="looks like transactions"):
            gpuclust.segment(path)


def test_superstores_customers_are_those_of_pandas(shared_data):
    path = shared_data / "tables" / "superstore.csv.gz"
    options = {
        "customer": "Customer ID",
        "date": "Order Date",
        "amount": "Sales",
        "value": "Profit",
    }
    found = gpuclust.segment(path, **options, k=3)
    customers = found.table.to_pandas().set_index("Customer ID").sort_index()
    log = pd.read_csv(path, parse_dates=["Order Date"], date_format="%d/%m/%y")
    lines = log.groupby("Customer ID")
    last_day = log["Order Date"].max()
    spend = log.pivot_table("Sales", "Customer ID", "Category", "sum", fill_value=0)
    expected = {
        "recency_days": (last_day - lines["Order Date"].max()).dt.days,
        "frequency": lines["Order ID"].nunique(),
        "monetary": lines["Sales"].sum(),
        "order_value": lines["Sales"].sum() / lines["Order ID"].nunique(),
        "tenure_days": (last_day - lines["Order Date"].min()).dt.days,
        "Profit": lines["Profit"].sum(),
        "Discount": lines["Discount"].mean(),
        **{f"Category: {name} share": spend[name] / spend.sum(axis=1) for name in spend},
    }
    for name, figures in expected.items():
        assert_allclose(customers[name], figures, atol=1e-6, err_msg=name)
    profits = log.groupby(log["Customer ID"].map(customers["segment_2"]))["Profit"].sum()
    assert_allclose([segment.value_share for segment in found.segments], profits / profits.sum())
