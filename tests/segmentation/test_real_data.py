import pytest
from numpy.testing import assert_array_equal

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
